"""A user's nodes and edges, in tables, in a file of another tool, or in a Python program's frames."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from farhop.data.dataset import Dataset, Encoding
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.tables.assembly import assemble
from farhop.data.tables.cells import Cells
from farhop.data.tables.direction import are_named_like_a_flow, seem_directed
from farhop.data.tables.edge_columns import NODE_TYPE, EdgeColumns, TimeUnit, times_in
from farhop.data.tables.encoding import Stored
from farhop.data.tables.ends import EndColumns, numbered_edges
from farhop.data.tables.guard import check_connected, check_unknown_ends
from farhop.data.tables.nodes import NodeIndex, Nodes
from farhop.data.tables.reader import TableReader
from farhop.data.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Tables(TableReader):
    """The loader of `dataset=table`."""

    time: str | None = None

    def read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        stored = encoding and Stored.of(encoding)
        ends, directed, is_array = self.find_ends(workspace, stored)
        nodes, explanation = self._with_unknown(ends), f"{ends.taken} {ends.comparison}"
        drops = self.unknown_nodes == "drop"
        pairs, kept = numbered_edges(ends.table, ends.ids, [nodes.index, nodes.index], drops, ends.advice)
        if directed is None:
            directed = seem_directed(pairs, nodes.index.ids, is_array or are_named_like_a_flow(ends.names))
        kind = "directed" if directed else "undirected"
        say(f"{ends.table.path}: {kind} edges from column {ends.names[0]} to {ends.names[1]}.")
        columns = EdgeColumns(ends.table, self, self.decimal, kept)
        weight, weights = columns.weights(stored)
        edge_times, unit = columns.times()
        graph = Graph(pairs, nodes.table.height, not directed, weights=weights, times=edge_times)
        values, typed = columns.values(graph), columns.typed(graph, stored.edge_types if stored else None)
        columns.mention_unused(ends.names)
        del columns, ends, kept  # The edge table is not needed any more.
        rest = self._dated(nodes, graph, unit, is_optional=stored is not None)
        edge_types = [name for _, name, _ in typed.schema.relations] if typed.schema else []
        rest |= {"direction_matters": directed, "values": values, "edge_types": edge_types, "weight": weight}
        if time := self.time and nodes.table.find(self.time):
            nodes = replace(nodes, own_columns=[*nodes.own_columns, time])
        dataset = assemble(typed, {NODE_TYPE: nodes}, self, workspace, encoding, **rest)
        if self.check_graph:
            check_connected(dataset, pairs, explanation)
        return dataset

    def _with_unknown(self, ends: EndColumns) -> Nodes:
        if self.check_graph and self.unknown_nodes != "refuse":
            check_unknown_ends(ends, self.unknown_nodes)
        if self.unknown_nodes != "add" or ends.unknown.is_empty():
            return ends.nodes
        say(f"{len(ends.unknown):,} nodes are only in {ends.table.path}, and are added without a label.")
        ends.nodes.table.add_empty_rows(len(ends.unknown))
        return replace(ends.nodes, index=NodeIndex(pl.concat([ends.nodes.index.ids, ends.unknown])))

    def _dated(self, nodes: Nodes, graph: Graph, edge_unit: TimeUnit | None, is_optional: bool) -> dict[str, Any]:
        """Without a column of its own, a node is as old as its first edge. A table to predict on needs no dates."""
        if self.time and not (is_optional and nodes.table.find(self.time) is None):
            name = nodes.table.require(self.time, "dataset.time")
            times, unit = times_in(Cells(nodes.table, self.decimal, are_features=False), name)
            if edge_unit not in (None, unit):
                raise FarhopError(
                    "One of dataset.time and dataset.edge_time has dates, and one numbers. Write both alike."
                )
            return {"read_times": lambda: times, "time_unit": unit}
        if graph.times is None:
            return {}
        firsts = np.full(graph.num_nodes, np.nan)
        np.fmin.at(firsts, graph.edges.ravel(), graph.times.repeat(2))
        return {"read_times": lambda: firsts, "time_unit": edge_unit}
