"""A graph as its publisher stored it: a list of edges that may be larger than memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from farhop.data.arrays import StoredArray, fingerprint, key_of, spans
from farhop.data.errors import FarhopError, suggest
from farhop.data.schema import Relation, Schema

MAX_NODES = 2**31 - 1
# Sums of such weights still fit in float32.
LARGEST = 1e28

Weighting = Literal["raw", "log", "none"]
# Whom a node hears: all its neighbours, those with an edge to it, those with one from it, or these two apart.
Direction = Literal["undirected", "in", "out", "both"]


@dataclass(frozen=True, eq=False)
class Graph:
    """A list of edges, with the node types and relations if it has several.

    Args:
        edges: Node ids of shape (E, 2), source then target, or of shape (2, E) through `edges.T`.
        num_nodes: Ids run from 0 to `num_nodes - 1`.
        undirected: Each row stands for both directions.
        schema: Of a typed graph, which `typed` and `from_heterograph` build.
        weights: Shape (E,), none negative. Those of repeated edges add up.
        times: Shape (E,): each edge's date, in the unit of the nodes' dates. `split=time` hides the later edges.
        attributes: Shape (E, K): further numbers, for a module that takes `edge_attr`. They are not in the `key`.
    """

    edges: np.ndarray
    num_nodes: int
    undirected: bool = False
    schema: Schema | None = None
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    attributes: np.ndarray | None = None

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
        for name, least in [("weights", 0), ("times", -LARGEST)]:
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, _for_each_edge(np.asarray(values), len(self.edges), name, least))
        if self.attributes is not None and (self.attributes.ndim != 2 or len(self.attributes) != len(self.edges)):
            raise FarhopError(f"{len(self.edges):,} edges need a row of attributes each, not {self.attributes.shape}.")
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
    def attribute_width(self) -> int:
        """Without attributes, an edge's weight stands in."""
        return 1 if self.attributes is None else self.attributes.shape[1]

    @property
    def num_classified(self) -> int:
        """The nodes that can have a class. They come first."""
        return self.num_nodes if self.schema is None else next(iter(self.schema.nodes.values()))

    @cached_property
    def key(self) -> str:
        types = [list(self.schema.nodes.items()), list(self.schema.relations.items())] if self.schema else []
        carried = [fingerprint(self.weights), fingerprint(self.times)]
        carried = carried if any(carried) else []
        return key_of(fingerprint(self.edges), int(self.num_nodes), self.undirected, *types, *carried)

    @cached_property
    def has_one_way_edges(self) -> bool:
        """Whether some edge lacks its reverse: the hashes of the edges and of their reverses have other sums."""
        if self.undirected:
            return False
        balance = 0
        for piece in self.edge_pieces(2**20):
            sources, targets = piece.astype(np.uint64).T
            balance += _hash_sum(sources << np.uint64(32) | targets) - _hash_sum(targets << np.uint64(32) | sources)
        return balance % 2**64 != 0

    def follows(self, ranks: np.ndarray | None = None) -> bool:
        """Whether all edges run up the nodes' ids or `ranks`, or all down: an undirected graph that lists each once."""
        steps = (np.diff(piece if ranks is None else ranks[piece]) for piece in self.edge_pieces(2**20))
        return not {-1, 1} <= {int(np.sign(end)) for step in steps for end in (step.min(), step.max())}

    def weighted(self, how: Weighting) -> "Graph":
        if self.weights is None or how == "raw":
            return self
        return replace(self, weights=np.log1p(self.weights) if how == "log" else None)

    @property
    def bare(self) -> "Graph":
        return Graph(self.edges, self.num_nodes, self.undirected, self.schema)

    def only(self, places: np.ndarray) -> "Graph":
        """With the edges at these sorted places."""
        if schema := self.schema:
            counts = np.diff(places.searchsorted([0, *(span.stop for span in schema.edge_spans.values())])).tolist()
            schema = Schema(schema.nodes, dict(zip(schema.relations, counts, strict=True)))
        carried = (None if each is None else each[places] for each in (self.weights, self.times, self.attributes))
        return Graph(np.asarray(self.edges)[places], self.num_nodes, self.undirected, schema, *carried)

    def edge_pieces(self, size: int) -> Iterator[np.ndarray]:
        return (self.edges[span] for span in spans(self.num_edges, size))


@dataclass(frozen=True, eq=False)
class PartialGraph:
    """All nodes of a typed graph, and the edges of some relations. It offers what propagation reads of a `Graph`."""

    whole: Graph
    relations: tuple[Relation, ...]
    undirected = True

    @property
    def num_nodes(self) -> int:
        return self.whole.num_nodes

    @property
    def num_edges(self) -> int:
        return sum(span.stop - span.start for span in self._spans)

    @cached_property
    def key(self) -> str:
        return key_of(self.whole.key, self.relations)

    @cached_property
    def weights(self) -> np.ndarray | None:
        every = self.whole.weights
        return None if every is None else np.concatenate([every[:0], *(every[span] for span in self._spans)])

    def edge_pieces(self, size: int) -> Iterator[np.ndarray]:
        for span in self._spans:
            yield from (self.whole.edges[span][piece] for piece in spans(span.stop - span.start, size))

    @property
    def _spans(self) -> list[slice]:
        assert self.whole.schema
        return [self.whole.schema.edge_spans[relation] for relation in self.relations]


Edges = Graph | PartialGraph


class Sight(NamedTuple):
    """What one step of an inductive task may see: some sorted nodes, and their edges that are dated `before`."""

    nodes: np.ndarray
    before: float = np.inf

    def among(self, graph: Graph, node_type: str) -> np.ndarray:
        """Its nodes of one type, in that type's own ids. A graph without such a type counts as a whole."""
        span = (graph.schema.node_spans if graph.schema else {}).get(node_type, slice(0, graph.num_nodes))
        return self.nodes[slice(*self.nodes.searchsorted([span.start, span.stop]))] - span.start

    def edges_of(self, graph: Graph) -> np.ndarray:
        """A mask."""
        is_seen = np.zeros(graph.num_nodes, bool)
        is_seen[self.nodes] = True
        among_seen = is_seen[graph.edges].all(axis=1)
        return among_seen if graph.times is None else among_seen & (graph.times < self.before)


def mixed_bits(numbers: np.ndarray) -> np.ndarray:
    """A hash of each uint64."""
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 1):
        numbers = (numbers ^ numbers >> np.uint64(29)) * np.uint64(factor)
    return numbers


def _hash_sum(numbers: np.ndarray) -> int:
    return int(mixed_bits(numbers).sum())


def _pairs(edges: np.ndarray, source: str) -> np.ndarray:
    edges = np.asarray(edges)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise FarhopError(f"{source} must be integers of shape (E, 2), not {edges.dtype} {edges.shape}.")
    return edges


def _for_each_edge(values: np.ndarray, edges: int, name: str, least: float) -> np.ndarray:
    if values.shape != (edges,) or values.dtype.kind not in "biuf":
        raise FarhopError(f"{edges:,} edges need {name} of shape ({edges},), not {values.dtype} {values.shape}.")
    if len(stray := np.flatnonzero(~((values >= least) & (values <= np.float64(LARGEST))))):
        raise FarhopError(
            f"Edge {stray[0]} has {values[stray[0]]} among its {name}, which run from {least:g} to {LARGEST:g}."
        )
    return values.astype(np.float64, copy=False)


def can_be_weights(values: np.ndarray) -> bool:
    """Of numbers that nobody named as weights. Equal ones would change nothing."""
    is_plain = values.ndim == 1 and values.size > 0 and values.dtype.kind in "iuf"
    return is_plain and 0 <= float(values.min()) < float(values.max()) <= LARGEST


def check_node_ids(ids: np.ndarray, num_nodes: int, source: str) -> None:
    if ids.size and (ids.min() < 0 or ids.max() >= num_nodes):
        stray = ids[(ids < 0) | (ids >= num_nodes)][0]
        raise FarhopError(f"{source} names node {stray}, but ids run from 0 to {num_nodes - 1}.")
