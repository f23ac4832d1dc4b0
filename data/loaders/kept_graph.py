"""A dataset that stays in memory, and takes further rows and edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from farhop.data.arrays import text_keys
from farhop.data.change import Change, Rows
from farhop.data.dataset import SPLITS, Dataset
from farhop.data.errors import FarhopError
from farhop.data.features.appended import Appended, with_appended
from farhop.data.features.edge_summaries import EdgeValues
from farhop.data.features.own_matrices import is_of_matrices, matrices_of
from farhop.data.features.structural import structural_features
from farhop.data.graph import Graph, mixed_bits
from farhop.data.loaders.arrays import read_addition
from farhop.data.loaders.table import times_of_all
from farhop.data.schema import Schema
from farhop.data.tables.additions import Addition, AdditionReader, Sources
from farhop.data.tables.encoding import EDGE_MOMENTS, NODE_TYPE, Stored
from farhop.data.tables.nodes import NodeIndex
from farhop.data.tables.relations import UNDATED, Edges, graphs_of, typed_graph
from farhop.data.tables.several import SeveralTables
from farhop.data.targets import UNLABELLED
from farhop.data.workspace import Workspace

WHOLE_GRAPH = "Predict on the whole grown graph, with `on` in Python or dataset.nodes and dataset.edges."


@dataclass(frozen=True, eq=False)
class Growth:
    """An addition in the graph's own terms.

    Args:
        asked, ids: The classified nodes of the given rows, or else those at the given edges.
        of_values: The change of the edges that `Dataset.edge_values` lists.
    """

    addition: Addition
    change: Change
    asked: np.ndarray
    ids: list[str]
    of_values: Change | None


@dataclass(frozen=True, eq=False)
class KeptGraph:
    """`tables` are the settings that it was read with, if it came from tables."""

    dataset: Dataset
    workspace: Workspace
    tables: SeveralTables | None
    is_structural: bool
    appended: Sequence[Appended]

    @cached_property
    def spans(self) -> dict[str, slice]:
        graph, encoding = self.dataset.graph, self.dataset.encoding
        if graph.schema:
            return graph.schema.node_spans
        is_table = encoding and not is_of_matrices(encoding)
        return {
            next(iter(Stored.of(encoding).types)) if encoding and is_table else NODE_TYPE: slice(0, graph.num_nodes)
        }

    @cached_property
    def index(self) -> dict[str, NodeIndex]:
        """The ids of any but the first type begin with its name."""
        ids = pl.Series("id", self.dataset.node_ids or range(self.dataset.graph.num_nodes)).cast(pl.String)
        spans = self.spans.items()
        return {name: NodeIndex(ids[at].str.strip_prefix(f"{name}/") if at.start else ids[at]) for name, at in spans}

    @property
    def reads_tables(self) -> bool:
        return bool(self.tables and self.dataset.encoding and not is_of_matrices(self.dataset.encoding))

    @property
    def has_edge_features(self) -> bool:
        return bool(self.is_structural or self.appended or self.dataset.edge_values)

    def number_of(self, node: Any) -> int:
        index = next(iter(self.index.values()))
        if (number := int(index.numbers(pl.Series([str(node)]))[0])) < 0:
            raise FarhopError(f"The graph has no node {node} to classify. Its ids are such as {index.ids[0]}.")
        return number

    def growth(self, nodes: Sources, edges: Sources, features: str | None) -> Growth:
        """From files, or from the objects that are held under these names."""
        dataset, old = self.dataset, self.dataset.graph
        if "spectral" in self.appended or (self.appended and old.schema) or dataset.graph_ids is not None:
            raise FarhopError(f"Nothing can be added to several graphs, or to these appended columns. {WHOLE_GRAPH}")
        if self.reads_tables and self.tables and dataset.encoding:
            reader = AdditionReader(self.tables, dataset.encoding, self.index, self.workspace)
            addition = reader.read(nodes, edges, features)
        elif old.schema or dataset.node_ids:
            raise FarhopError(f"Nodes can be added to a graph of tables, or to plain arrays. {WHOLE_GRAPH}")
        else:
            addition = read_addition(dataset, self.workspace, self.is_structural)

        sizes = {name: at.stop - at.start + len(addition.further[name]) for name, at in self.spans.items()}
        spans = Schema(sizes, {}).node_spans
        shifts = ((at, spans[name].start - at.start) for name, at in self.spans.items())
        moved = np.concatenate([np.arange(at.start, at.stop) + by for at, by in shifts]) if old.schema else None
        plain, added = self._added(sizes, addition.edges)
        relinked = [(rows.numbers + spans[rows.type].start, link) for link in addition.links for rows in addition.rows]
        change = Change(added, _replaced(old, _kinds(old), added, _kinds(added), moved, relinked), moved=moved)
        of_values = None
        if values := dataset.edge_values:
            kinds = np.concatenate([values.kinds[:0], *(table.edge_kinds for table in addition.edges)])
            of_values = Change(plain, _replaced(values.graph, values.kinds, plain, kinds, moved, relinked), moved=moved)

        first = next(iter(spans))
        given = [rows.numbers for rows in addition.rows if rows.type == first]
        asked = (given[0] if given else change.ends[change.ends < sizes[first]]).astype(np.int64)
        count, further = old.num_classified, addition.further[first]
        ids = [str(dataset.id_of(node)) if node < count else further[node - count] for node in asked]
        return Growth(addition, replace(change, rows=self._rows(addition, spans)), asked, ids, of_values)

    def grown(self, growth: Growth) -> Dataset:
        """Its further nodes have no label."""
        old, change, further = self.dataset, growth.change, growth.addition.further
        graph, first = change.graph(old.graph), next(iter(self.spans))
        places = np.arange(old.graph.num_nodes) if change.moved is None else change.moved
        gap = np.nan if old.target_kind == "number" else UNLABELLED
        labels = np.full((graph.num_nodes, *old.labels.shape[1:]), gap, old.labels.dtype)
        labels[places] = old.labels
        ids = old.node_ids and [
            each
            for name, at in self.spans.items()
            for each in (*old.node_ids[at], *(new if name == first else f"{name}/{new}" for new in further[name]))
        ]
        values = old.edge_values and growth.of_values and _values_after(old.edge_values, growth)
        fields = {"features": change.features(old.features, graph), "node_ids": ids, "edge_values": values}
        if old.read_times:
            times = self._times(growth, places)
            fields["read_times"] = lambda: times
        split = {name: getattr(old, name) for name in SPLITS if old.has_split}
        dataset = replace(old, graph=graph, labels=labels, hiding=None, **fields | split)
        return self._with_edge_features(dataset) if self.has_edge_features else dataset

    def _added(self, sizes: dict[str, int], tables: list[Edges]) -> tuple[Graph, Graph]:
        """Each edge once, and as the graph lists them."""
        old = self.dataset.graph
        if not tables:
            plain = Graph(np.empty((0, 2), np.int32), sum(sizes.values()))
            return plain, replace(plain, schema=old.schema and Schema(sizes, {}))
        _, plain, values = graphs_of(sizes, tables, None if old.weights is None else old.weights.mean())
        if old.times is not None and plain.times is None:
            plain = replace(plain, times=np.full(plain.num_edges, UNDATED))
        if old.schema:
            return plain, typed_graph(sizes, tables, plain)
        return plain, replace(plain, attributes=values.attributes if values else None)

    def _rows(self, addition: Addition, spans: dict[str, slice]) -> list[Rows]:
        """With room for the columns that are computed from the edges."""
        matrices, rows = matrices_of(self.dataset), []
        for name, numbers, values, _ in [*addition.rows, *addition.unlisted]:
            if (matrix := matrices.get(name, matrices.get(""))) is None or not len(numbers):
                continue
            values = np.empty((len(numbers), 0), np.float32) if values is None else np.asarray(values, np.float32)
            if (room := matrix.shape[1] - values.shape[1]) < 0 or bool(room) != self.has_edge_features:
                raise FarhopError(f"The new {name} have {values.shape[1]:,} features, and need {matrix.shape[1]:,}.")
            rows.append(Rows(numbers + spans[name].start, np.pad(values, [(0, 0), (0, room)])))
        return rows

    def _times(self, growth: Growth, places: np.ndarray) -> np.ndarray:
        added = growth.change.added
        sizes = added.schema.nodes if added.schema else dict.fromkeys(self.spans, added.num_nodes)
        times, spans = times_of_all(added, sizes, {}), Schema(sizes, {}).node_spans
        times[places] = np.where(np.isnan(old := self.dataset.times("Adding nodes")), times[places], old)
        for rows in growth.addition.rows:
            if rows.times is not None:
                times[rows.numbers + spans[rows.type].start] = rows.times
        return times

    def _with_edge_features(self, dataset: Dataset) -> Dataset:
        """They are each type's last columns."""
        graph, blocks = dataset.graph, []
        if self.is_structural:
            blocks.append(structural_features(graph, dataset.node_keys(), self.workspace))
        if dataset.edge_values and dataset.encoding:
            blocks.append(dataset.edge_values.features(dataset.encoding.arrays[EDGE_MOMENTS]))
        block, matrices = np.hstack([np.empty((graph.num_nodes, 0), np.float32), *blocks]), {}
        for name, matrix in matrices_of(dataset).items():
            own = matrix[:, : matrix.shape[1] // (1 + bool(self.appended)) - block.shape[1]]
            matrices[name] = np.hstack([own, block[graph.schema.node_spans[name]] if graph.schema and name else block])
        features: Any = dataset.features
        dataset = dataset.unchecked(features=matrices[""] if "" in matrices else features.join(matrices))
        if not self.appended:
            return dataset
        return with_appended(dataset, self.appended, self.workspace).unchecked(feature_names=dataset.feature_names)


def _kinds(graph: Graph) -> np.ndarray:
    """As `Edges.edge_kinds`."""
    if not graph.schema:
        return np.broadcast_to(np.int64(0), graph.num_edges)
    return text_keys(["/".join(relation) for relation in graph.schema.relations])[graph.schema.edge_relations]


def _replaced(
    old: Graph,
    old_kinds: np.ndarray,
    added: Graph,
    added_kinds: np.ndarray,
    moved: np.ndarray | None,
    relinked: list[tuple[np.ndarray, Edges]],
) -> np.ndarray:
    """The places of the old edges that come again, with the same ends, kind and date, and of the given rows' links."""

    def keys(ends: np.ndarray, kinds: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        sources, targets = (np.sort(ends, axis=1) if old.undirected and not old.schema else ends).astype(np.uint64).T
        mixed = mixed_bits(mixed_bits(sources << np.uint64(32) | targets) + kinds.astype(np.uint64))
        return mixed if times is None or old.times is None else mixed + times.view(np.uint64)

    edges, is_end = old.edges if moved is None else moved[old.edges], np.zeros(added.num_nodes, bool)
    is_end[added.edges] = True
    near = np.flatnonzero(is_end[edges[:, 0]] & is_end[edges[:, 1]])
    theirs = keys(edges[near], old_kinds[near], None if old.times is None else old.times[near])
    found = [near[np.isin(theirs, keys(added.edges, added_kinds, added.times))]]
    for rows, link in relinked:
        found.append(np.flatnonzero((old_kinds == link.kind_keys[0]) & np.isin(edges[:, 0], rows)))
    return np.concatenate(found)


def _values_after(old: EdgeValues, growth: Growth) -> EdgeValues:
    assert growth.of_values
    tables, dropped, columns = growth.addition.edges, growth.of_values.dropped, {}
    for key, column in old.columns.items():
        parts = [np.delete(column, dropped)]
        for table in tables:
            own = (values for (name, _), values in table.values.items() if key in (name, f"{table.name}.{name}"))
            parts.append(next(own, np.full(len(table.pairs), np.nan)))
        columns[key] = np.concatenate(parts)
    kinds = np.concatenate([np.delete(old.kinds, dropped), *(table.edge_kinds for table in tables)])
    return EdgeValues(growth.of_values.graph(old.graph), columns, old.titles, kinds)
