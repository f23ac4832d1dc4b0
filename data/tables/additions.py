"""Further rows and edges for a graph of tables, read with the encoding of its run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from farhop.data.dataset import Encoding
from farhop.data.errors import FarhopError, suggest
from farhop.data.features.structural import STRUCTURAL
from farhop.data.sparse_features import dense
from farhop.data.tables.assembly import check_settings
from farhop.data.tables.cells import Cells
from farhop.data.tables.edge_columns import EdgeColumns, times_in
from farhop.data.tables.encoding import RELATION, Stored
from farhop.data.tables.end_types import own_id_column, stem
from farhop.data.tables.ends import numbered_edges
from farhop.data.tables.features import Features, joined
from farhop.data.tables.files import RowFile
from farhop.data.tables.links import linked
from farhop.data.tables.nodes import ROW, NodeIndex, Nodes
from farhop.data.tables.reader import EdgeTable, nodes_in
from farhop.data.tables.relations import Edges
from farhop.data.tables.several import SeveralTables
from farhop.data.tables.sources import Role
from farhop.data.workspace import Workspace

Sources = str | dict[str, str] | None


class GrownIndex(NodeIndex):
    """A graph's nodes of one type, and after them the `further` ones."""

    def __init__(self, old: NodeIndex, further: pl.Series | None = None) -> None:
        self._old, self.further = old, old.ids.clear() if further is None else further

    @cached_property
    def ids(self) -> pl.Series:  # type: ignore[override]
        return pl.concat([self._old.ids, self.further], rechunk=False)

    def numbers(self, wanted: pl.Series) -> np.ndarray:
        found = self._old.numbers(wanted)
        if len(self.further) and len(rows := np.flatnonzero(found < 0)):
            own = NodeIndex(self.further).numbers(wanted[rows])
            found[rows] = np.where(own < 0, -1, own + len(self._old.ids))
        return found

    def with_ids(self, ids: pl.Series) -> "GrownIndex":
        unknown = ids.filter(self.numbers(ids) < 0).alias(self.further.name)
        return GrownIndex(self._old, pl.concat([self.further, unknown]))


class GivenRows(NamedTuple):
    """Of one type, by its own numbers. `values` lacks any columns that are computed from the edges."""

    type: str
    numbers: np.ndarray
    values: np.ndarray | None
    times: np.ndarray | None = None


class Addition(NamedTuple):
    """What is to be added to a graph.

    Args:
        further: Each type's new ids.
        rows, unlisted: Those that were given, and empty ones for the nodes that only an edge names.
        links: Of the `edges`, those from a column of the rows. They replace all that these rows had.
    """

    further: dict[str, list[str]]
    rows: list[GivenRows]
    unlisted: list[GivenRows]
    edges: list[Edges]
    links: list[Edges]


class AdditionReader:
    """Reads as the run's `settings` did. `known` has the graph's nodes of each type."""

    def __init__(
        self, settings: SeveralTables, encoding: Encoding, known: Mapping[str, NodeIndex], workspace: Workspace
    ) -> None:
        self._trained, self._encoding, self._workspace = settings, encoding, workspace
        self._stored = Stored.of(encoding)
        self._first, self._index = next(iter(known)), {name: GrownIndex(each) for name, each in known.items()}
        self._tabled = list(settings.files("node")) or [self._first]
        check_settings(known, settings, self._stored)

    def read(self, nodes: Sources, edges: Sources, features: str | None) -> Addition:
        trained, relations = self._trained, [name for name in self._stored.relations or [RELATION] if "." not in name]
        if nodes and (trained.features not in (None, STRUCTURAL)) != bool(features):
            raise FarhopError(f"The model learnt with{'out' * bool(features)} further features. Pass the rows alike.")
        named = _by_name(nodes, self._tabled, "nodes", self._first), _by_name(edges, relations, "edges")
        self._settings = settings = replace(trained, nodes=named[0], edges=named[1], graph=None, features=None)
        given = {name: self._nodes(name, self._open(name, "node", nodes)) for name in named[0]}
        for name, each in given.items():
            self._index[name] = self._index[name].with_ids(each.index.ids)
        own = {self._first: replace(settings, features=features, feature_rows="table")}
        rows = [self._rows(name, each, own.get(name, settings)) for name, each in given.items()]

        # A table names the type in messages and tells the columns of its ends, and any id will do for that.
        types = {
            name: replace(given.get(name) or Nodes.without_a_table(name, index.ids[:1]), index=index)
            for name, index in self._index.items()
        }
        files = {name: self._open(name, "edge", edges) for name in named[1]}
        tables = [*settings.edge_tables(files, types, self._stored), *self._links(given)]
        if settings.ends == "rows":
            tables = [each._replace(ends=replace(each.ends, are_rows=not each.link)) for each in tables]
        unlisted = [rows for table in tables for rows in self._unlisted(table, types)]
        found = [self._edges(table) for table in tables]
        further = {name: index.further.to_list() for name, index in self._index.items()}
        return Addition(further, rows, unlisted, found, found[len(files) :])

    def _open(self, name: str, role: Role, sources: Sources) -> RowFile:
        if not isinstance(sources, str):
            return self._settings.open_table(name, role, self._workspace)
        alone = replace(self._settings.of_table(name), nodes=sources, edges=sources, tables=None)
        return alone.open_table(next(iter(alone.files(role))), role, self._workspace)

    def _nodes(self, name: str, file: RowFile) -> Nodes:
        own, stored, count = self._settings.of_table(name), self._stored, len(self._index[name].ids)
        table = own.node_table(file, stored)
        column = own.id or (stored.id if name == self._first else own_id_column(table, name, [], False))
        if column == ROW and not table.find(ROW):
            table = table.with_column(pl.int_range(count, count + table.height, eager=True).alias(ROW))
        if not table.find(column):
            raise FarhopError(f"{table.path} has no column {column}, which holds the nodes' ids. Add it.")
        return nodes_in(table, column)

    def _rows(self, name: str, nodes: Nodes, settings: SeveralTables) -> GivenRows:
        blocks = Features(nodes, settings, self._workspace).blocks(self._stored.types[name])
        values = dense(joined(blocks.dense, blocks.sparse, self._encoding.arrays.get(name), self._workspace))
        column = (time := settings.of_table(name).time) and nodes.table.find(time)
        times = times_in(Cells(nodes.table, settings.decimal, False), column)[0] if column else None
        return GivenRows(name, self._index[name].numbers(nodes.index.ids), values, times)

    def _links(self, given: dict[str, Nodes]) -> Iterator[EdgeTable]:
        relations = self._stored.relations
        with_ids = {*self._tabled, *(end for name in relations if "." not in name for end in relations[name].end_types)}
        own = replace(self._settings, weight=None, edge_values=[], edge_type=None, edge_time=None)
        for name, reading in relations.items():
            owner, _, key = name.partition(".")
            if key and (nodes := given.get(owner)):
                if (column := nodes.table.find(key)) is None:
                    raise FarhopError(f"{nodes.table.path} has no column {key}, which links its rows. Add it.")
                ends = linked(nodes, column, reading.end_types[1] in with_ids)
                yield EdgeTable(name, ends, reading.end_types, own, True, link=stem(column) or column)

    def _unlisted(self, table: EdgeTable, types: dict[str, Nodes]) -> Iterator[GivenRows]:
        for name in dict.fromkeys(table.types):
            if name in self._tabled and table.settings.unknown_nodes != "add":
                continue
            if len(ids := table.ends_of(name, replace(types[name], index=self._index[name])).unknown):
                self._index[name], nodes = self._index[name].with_ids(ids), Nodes.without_a_table(name, ids)
                keys, gaps = self._stored.types[name].columns, ids.clear(len(ids))
                empty = replace(nodes, table=nodes.table.with_columns(dict.fromkeys(keys, gaps)))
                yield self._rows(name, empty, self._settings)

    def _edges(self, table: EdgeTable) -> Edges:
        ends, own, reading = table.ends, table.settings, self._stored.reading(table.name)
        indices, advice = [self._index[name] for name in table.types], "Give that node a row among the new nodes."
        pairs, kept = numbered_edges(ends.table, ends.ids, indices, own.unknown_nodes == "drop", lambda _: advice)
        columns = EdgeColumns(ends.table, own, own.decimal, kept)
        if (weights := columns.weights(reading)[1]) is None and reading.weight:
            raise FarhopError(f"{ends.table.path} has no column {reading.weight}, which weighs the edges. Add it.")
        times, kinds = columns.times()[0], columns.kinds(reading.edge_types)[1]
        return Edges(table.link or table.name, reading, pairs, weights, times, kinds, columns.values())


def _by_name(sources: Sources, names: list[str], what: str, usual: str | None = None) -> dict[str, str]:
    if isinstance(sources, str):
        if not (usual or len(names) == 1):
            advice = f"Name each: {', '.join(names)}." if names else "Its links are columns of the rows."
            raise FarhopError(f"The graph has {len(names)} tables of {what}. {advice}")
        return {usual or names[0]: sources}
    for name in (sources or {}).keys() - set(names):
        raise FarhopError(f"The graph has no table of {what} named {name}. {suggest(name, names)}")
    return sources or {}
