"""A graph as its publisher stored it: a list of edges that may be larger than memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farhop.data.arrays import StoredArray, fingerprint, key_of
from farhop.data.errors import FarhopError

MAX_NODES = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Graph:
    """
    Args:
        edges: Node ids of shape (E, 2), source then target, or of shape (2, E) through `edges.T`.
        num_nodes: Ids run from 0 to `num_nodes - 1`.
        undirected: Each row stands for both directions.
    """

    edges: np.ndarray
    num_nodes: int
    undirected: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.num_nodes <= MAX_NODES:
            raise FarhopError(f"A graph has from 1 to {MAX_NODES:,} nodes, not {self.num_nodes:,}.")
        # What comes from the cache was checked on its way in.
        if isinstance(self.edges, StoredArray):
            return
        edges = np.asarray(self.edges)
        if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
            raise FarhopError(f"Edges must be integers of shape (E, 2), not {edges.dtype} {edges.shape}.")
        check_node_ids(edges, self.num_nodes, "The edge list")
        object.__setattr__(self, "edges", edges.astype(np.int32, copy=False))

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @cached_property
    def key(self) -> str:
        return key_of(fingerprint(self.edges), int(self.num_nodes), self.undirected)


def check_node_ids(ids: np.ndarray, num_nodes: int, source: str) -> None:
    if ids.size and (ids.min() < 0 or ids.max() >= num_nodes):
        stray = ids[(ids < 0) | (ids >= num_nodes)][0]
        raise FarhopError(f"{source} names node {stray}, but ids run from 0 to {num_nodes - 1}.")
