"""A graph as its publisher stored it: a list of edges that may be larger than memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from farhop.data.arrays import StoredArray, fingerprint, key_of, spans
from farhop.data.errors import FarhopError, suggest
from farhop.data.schema import Relation, Schema

MAX_NODES = 2**31 - 1


class Edges(Protocol):
    """What propagation reads of a graph."""

    @property
    def num_nodes(self) -> int: ...
    @property
    def num_edges(self) -> int: ...
    @property
    def undirected(self) -> bool: ...
    @property
    def key(self) -> str: ...
    def edge_pieces(self, size: int) -> Iterator[np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Graph:
    """A list of edges, with the node types and relations if it has several.

    Args:
        edges: Node ids of shape (E, 2), source then target, or of shape (2, E) through `edges.T`.
        num_nodes: Ids run from 0 to `num_nodes - 1`.
        undirected: Each row stands for both directions.
        schema: Of a typed graph, which `typed` and `from_heterograph` build.
    """

    edges: np.ndarray
    num_nodes: int
    undirected: bool = False
    schema: Schema | None = None

    @staticmethod
    def typed(nodes: Mapping[str, int], relations: Mapping[Relation, np.ndarray]) -> "Graph":
        """From each type's size, with the classified type first, and each relation's edges in its types' own ids.

        Every relation also acts backwards, so give no reversed copies.
        """
        schema = Schema({name: int(n) for name, n in nodes.items()}, {key: len(e) for key, e in relations.items()})
        node_spans, edges = schema.node_spans, np.empty((sum(schema.relations.values()), 2), np.int32)
        for relation, span in schema.edge_spans.items():
            pairs = _pairs(relations[relation], f"The edges of {relation[1]}")
            for column, end in enumerate(relation[::2]):
                if end not in nodes:
                    raise FarhopError(f"{relation[1]} joins the unknown node type {end}. {suggest(end, nodes)}")
                check_node_ids(pairs[:, column], nodes[end], f"The {end} column of {relation[1]}")
                edges[span, column] = pairs[:, column].astype(np.int64) + node_spans[end].start
        return Graph(edges, sum(schema.nodes.values()), undirected=True, schema=schema)

    @staticmethod
    def from_heterograph(graph: Any, classified: str) -> "Graph":
        """The structure of a DGL heterograph, whose `classified` type has the labels."""
        if classified not in graph.ntypes:
            raise FarhopError(f"The graph has no node type {classified}. {suggest(classified, graph.ntypes)}")
        return Graph.typed(
            {name: graph.num_nodes(name) for name in [classified, *graph.ntypes]},
            {key: np.stack([ids.cpu() for ids in graph.edges(etype=key)], axis=1) for key in graph.canonical_etypes},
        )

    def __post_init__(self) -> None:
        if not 0 < self.num_nodes <= MAX_NODES:
            raise FarhopError(f"A graph has from 1 to {MAX_NODES:,} nodes, not {self.num_nodes:,}.")
        # What comes from the cache was checked on its way in.
        if isinstance(self.edges, StoredArray):
            return
        edges = _pairs(self.edges, "Edges")
        check_node_ids(edges, self.num_nodes, "The edge list")
        object.__setattr__(self, "edges", edges.astype(np.int32, copy=False))

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @property
    def num_classified(self) -> int:
        """The nodes that can have a class. They come first."""
        return self.num_nodes if self.schema is None else next(iter(self.schema.nodes.values()))

    @cached_property
    def key(self) -> str:
        types = [list(self.schema.nodes.items()), list(self.schema.relations.items())] if self.schema else []
        return key_of(fingerprint(self.edges), int(self.num_nodes), self.undirected, *types)

    def edge_pieces(self, size: int) -> Iterator[np.ndarray]:
        return (self.edges[span] for span in spans(self.num_edges, size))


def _pairs(edges: np.ndarray, source: str) -> np.ndarray:
    edges = np.asarray(edges)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise FarhopError(f"{source} must be integers of shape (E, 2), not {edges.dtype} {edges.shape}.")
    return edges


def check_node_ids(ids: np.ndarray, num_nodes: int, source: str) -> None:
    if ids.size and (ids.min() < 0 or ids.max() >= num_nodes):
        stray = ids[(ids < 0) | (ids >= num_nodes)][0]
        raise FarhopError(f"{source} names node {stray}, but ids run from 0 to {num_nodes - 1}.")
