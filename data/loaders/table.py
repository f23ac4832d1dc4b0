"""A user's nodes and edges, in tables, in a file of another tool, or in a Python program's frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.schema import Schema
from farhop.data.tables.assembly import assemble
from farhop.data.tables.cells import Cells
from farhop.data.tables.dates import Dates, in_one_unit
from farhop.data.tables.direction import are_named_like_a_flow, seem_directed
from farhop.data.tables.edge_columns import EdgeColumns, times_in
from farhop.data.tables.encoding import EdgeReading, Stored
from farhop.data.tables.ends import numbered_edges
from farhop.data.tables.guard import check_connected, check_unknown_ends
from farhop.data.tables.nodes import NodeIndex, Nodes
from farhop.data.tables.reader import EdgeTable
from farhop.data.tables.relations import UNDATED, Edges, graphs_of
from farhop.data.tables.several import OF_EDGES, SeveralTables
from farhop.data.tables.table import listed
from farhop.data.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Tables(SeveralTables):
    """The loader of `dataset=table`."""

    fill: Fill | None = None

    def read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        stored = encoding and Stored.of(encoding)
        types, tables = self.find_tables(workspace, stored)
        explanation = next((f"{each.ends.taken} {each.ends.comparison}" for each in tables if not each.link), "")
        dates = self._node_dates(types, is_optional=stored is not None)
        types = self._with_unknown(types, tables)
        found = [self._edges(each, types, stored) for each in tables]
        readings = {table.name: each.reading for table, (each, _) in zip(tables, found, strict=True)}
        del tables  # The edges' cells are not needed any more.
        edges, sizes = [each for each, _ in found], {name: nodes.table.height for name, nodes in types.items()}
        rest: dict[str, Any] = {"direction_matters": any(each.reading.directed for each in edges)}
        if columns := [*dates.values(), *(each for _, each in found if each)]:
            times, rest["time_unit"] = in_one_unit(columns)
            on_edges = iter(times[len(dates) :])
            edges = [replace(each, times=next(on_edges)) if dated else each for each, dated in found]
        graph, plain, values = graphs_of(sizes, edges)
        if columns:
            all_times = times_of_all(plain, sizes, dict(zip(dates, times, strict=False)))
            rest["read_times"] = lambda: all_times
        if graph.schema:
            _check_reached(graph.schema)
        del edges, found
        dataset = assemble(graph, types, self, workspace, encoding, readings, self.fill, values, **rest)
        if self.check_graph:
            check_connected(dataset, plain.edges, explanation)
        return dataset

    def _node_dates(self, types: dict[str, Nodes], is_optional: bool) -> dict[str, Dates]:
        """Their columns become no features. A table to predict on needs no dates."""
        dates, tables = {}, {name: nodes.table for name, nodes in types.items()}
        for name, nodes in types.items():
            time = self.of_table(name, tables).time
            if time and not (is_optional and nodes.table.find(time) is None):
                column, cells = nodes.table.require(time, "dataset.time"), Cells(nodes.table, self.decimal, False)
                dates[name] = Dates(self._key("time", name), *times_in(cells, column))
                types[name] = replace(nodes, own_columns=[*nodes.own_columns, column])
        return dates

    def _with_unknown(self, types: dict[str, Nodes], tables: Sequence[EdgeTable]) -> dict[str, Nodes]:
        """And with the types that have no table, whose nodes are the distinct ids at their ends."""
        untabled: dict[str, list[pl.Series]] = {}
        for table in tables:
            for name in dict.fromkeys(table.types):
                ends, policy = table.ends_of(name, types.get(name)), table.settings.unknown_nodes
                if name not in types:
                    untabled.setdefault(name, []).extend(ids.unique().alias("id") for ids in ends.ids)
                    continue
                if self.check_graph and policy != "refuse":
                    with self.advising(table.name, OF_EDGES), self.advising(name, ["id"]):
                        check_unknown_ends(ends, policy)
                if policy == "add" and (count := len(ends.unknown)):
                    say(f"{count:,} nodes are only in {ends.table.path}, and are added without a label.")
                    ids = pl.concat([types[name].index.ids, ends.unknown])
                    types[name].table.add_empty_rows(count)
                    types[name] = replace(types[name], index=NodeIndex(ids))
        for name, columns in sorted(untabled.items()):
            types[name] = Nodes.without_a_table(name, pl.concat(columns))
            say(f"The type {name} has no table. Its {types[name].table.height:,} distinct values become nodes.")
        return types

    def _edges(self, table: EdgeTable, types: dict[str, Nodes], stored: Stored | None) -> tuple[Edges, Dates | None]:
        def advice(end: int) -> str:
            name = table.types[end]
            return self.scoped(table.ends_of(name, types[name]).advice(), name, ["id"])

        ends, own, directed, is_within = table.ends, table.settings, table.directed, table.types[0] == table.types[1]
        trained, indices = stored and stored.reading(table.name), [types[t].index for t in table.types]
        with self.advising(table.name, OF_EDGES):
            pairs, kept = numbered_edges(ends.table, ends.ids, indices, own.unknown_nodes == "drop", advice)
            if directed is None and is_within:
                directed = seem_directed(pairs, indices[0].ids, table.is_array or are_named_like_a_flow(ends.names))
            kind = f"{'directed' if directed else 'undirected'} " * is_within
            between = f", which join {' and '.join(table.types)}" * (len(types) > 1)
            say(f"{ends.table.path}: {kind}edges from column {ends.names[0]} to {ends.names[1]}{between}.")
            columns = EdgeColumns(ends.table, own, self.decimal, kept)
            (weight, weights), (times, unit), values = columns.weights(trained), columns.times(), columns.values()
            names, kinds = columns.kinds(trained.edge_types if trained else None)
            columns.mention_unused(ends.names)
        reading = EdgeReading(end_types=[*table.types], edge_types=names, directed=bool(directed), weight=weight)
        dates = None if times is None or unit is None else Dates(self._key("edge_time", table.name), times, unit)
        return Edges(table.link or table.name, reading, pairs, weights, times, kinds, values), dates

    def _key(self, setting: str, table: str) -> str:
        return f"dataset.{setting}" + f" of {table}" * self.has_several


def times_of_all(plain: Graph, sizes: Mapping[str, int], own: Mapping[str, np.ndarray]) -> np.ndarray:
    """Without a column of its own, a node is as old as its first dated edge."""
    times, spans = np.full(plain.num_nodes, np.nan), Schema(dict(sizes), {}).node_spans
    if plain.times is not None and len(own) < len(sizes):
        is_dated = plain.times > UNDATED
        np.fmin.at(times, plain.edges[is_dated].ravel(), plain.times[is_dated].repeat(2))
    for name, column in own.items():
        times[spans[name]] = np.pad(column, (0, sizes[name] - len(column)), constant_values=np.nan)
    return times


def _check_reached(schema: Schema) -> None:
    reached = schema.within_reach([name for _, name, _ in schema.relations], len(schema.relations))
    if apart := schema.nodes.keys() - {end for relation in reached for end in relation[::2]}:
        raise FarhopError(
            f"No edges lead from {next(iter(schema.nodes))} to {listed(sorted(apart - {next(iter(schema.nodes))}))}. "
            "Add them with dataset.edges or dataset.link_by, or leave that table out."
        )
