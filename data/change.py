"""What differs between a graph and a changed version of it: some nodes' rows, further nodes, and some edges."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from farhop.data.graph import Graph
from farhop.data.schema import Schema
from farhop.data.sparse_features import SparseFeatures, as_features
from farhop.data.typed_features import TypedFeatures


class Rows(NamedTuple):
    """The features of some nodes of one type."""

    nodes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Change:
    """Nodes have their numbers in the changed graph.

    Args:
        added: All the nodes, and the further edges.
        dropped: Places in the old list of edges.
        rows: Every further node has one, if its type has features.
        moved: Each old node's number, if further nodes of a typed graph come between them.
    """

    added: Graph
    dropped: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    rows: Sequence[Rows] = ()
    moved: np.ndarray | None = None

    @staticmethod
    def none(graph: Graph) -> "Change":
        return Change(graph.only(np.empty(0, np.int64)))

    def graph(self, old: Graph, among: np.ndarray | None = None) -> Graph:
        """The changed one. Of the old edges it keeps at most those of the mask `among`."""
        is_kept = np.ones(old.num_edges, bool) if among is None else among.copy()
        is_kept[self.dropped] = False
        kept, added = old.only(np.flatnonzero(is_kept)), self.added
        order: Any = slice(None)
        if (schema := kept.schema) and added.schema:
            numbers = np.array([list(schema.relations).index(each) for each in added.schema.relations], np.int64)
            relations = np.r_[schema.edge_relations, numbers[added.schema.edge_relations]]
            counts = np.bincount(relations, minlength=len(schema.relations)).tolist()
            schema = Schema(added.schema.nodes, dict(zip(schema.relations, counts, strict=True)))
            order = relations.argsort(kind="stable")
        carried: dict[str, Any] = {
            name: np.concatenate([values, getattr(added, name) if added.num_edges else values[:0]])[order]
            for name in ("weights", "times", "attributes")
            if (values := getattr(kept, name)) is not None
        }
        edges = np.concatenate([kept.edges if self.moved is None else self.moved[kept.edges], added.edges])
        return Graph(edges[order], added.num_nodes, old.undirected, schema, **carried)

    def features(self, old: Any, graph: Graph) -> Any:
        """Of the changed `graph`."""
        if not (isinstance(old, TypedFeatures) and graph.schema):
            return None if old is None else self._with_rows(old, slice(0, graph.num_nodes))
        spans = graph.schema.node_spans
        by_type = {name: self._with_rows(matrix, spans[name]) for name, matrix in old.by_type.items()}
        return replace(old, graph=graph, by_type=by_type)

    def within(self, nodes: np.ndarray, edges: np.ndarray, part: Graph) -> "Change":
        """For a `part` of the old graph, which has the old edges at these sorted places.

        `nodes` are its nodes and then the further ones. The added edges' ends are among them.
        """
        inside = [(each, np.isin(each.nodes, nodes)) for each in self.rows]
        rows = [Rows(nodes.searchsorted(each.nodes[kept]), each.values[kept]) for each, kept in inside if kept.any()]
        schema = part.schema and Schema(part.schema.nodes, {})
        added = replace(self.added, edges=nodes.searchsorted(self.added.edges), num_nodes=len(nodes), schema=schema)
        return Change(added, np.flatnonzero(np.isin(edges, self.dropped)), rows)

    @cached_property
    def ends(self) -> np.ndarray:
        return np.unique(self.added.edges)

    def _with_rows(self, matrix: Any, span: slice) -> Any:
        if not (given := [each for each in self.rows if span.start <= each.nodes[0] < span.stop]):
            return matrix
        nodes = np.concatenate([each.nodes for each in given]) - span.start
        if isinstance(matrix, SparseFeatures):
            places = np.arange(span.stop - span.start)
            places[nodes] = len(matrix) + np.arange(len(nodes))
            parts = [matrix.matrix, *(scipy.sparse.csr_array(each.values) for each in given)]
            return as_features(scipy.sparse.vstack(parts, format="csr")[places])
        changed = np.empty((span.stop - span.start, matrix.shape[1]), np.float32)
        changed[: len(matrix)] = matrix
        changed[nodes] = np.concatenate([each.values for each in given])
        return changed
