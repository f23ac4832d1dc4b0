"""The part of a graph that an inductive task may see, renumbered and kept in the cache."""

import numpy as np

from farhop.data.arrays import fingerprint, key_of, row_spans
from farhop.data.cache import Cache, EntryWriter
from farhop.data.graph import Graph


def induced(graph: Graph, nodes: np.ndarray, cache: Cache) -> Graph:
    """The edges among sorted `nodes`. Node i of the result is `nodes[i]`."""

    def build(entry: EntryWriter) -> None:
        position = np.full(graph.num_nodes, -1, np.int32)
        position[nodes] = np.arange(len(nodes))
        with entry.stream("ends", (-1,), np.int32) as writer:
            for rows in row_spans(graph.num_edges, 2):
                ends = position[graph.edges[rows]]
                writer.append(ends[(ends >= 0).all(axis=1)])

    name = f"subgraph-{key_of(graph.key, fingerprint(nodes))}"
    ends = cache.fetch(name, f"the edges among {len(nodes):,} visible nodes", build)["ends"]
    return Graph(ends.reshape(-1, 2), len(nodes), graph.undirected)


def rows_of(features: np.ndarray, nodes: np.ndarray, cache: Cache) -> np.ndarray:
    shape = (len(nodes), features.shape[1])

    def build(entry: EntryWriter) -> None:
        with entry.stream("rows", shape, np.float32) as writer:
            for rows in row_spans(*shape):
                writer.append(features[nodes[rows]])

    name = f"subset-{key_of(fingerprint(features), fingerprint(nodes))}"
    return cache.fetch(name, f"the features of {len(nodes):,} visible nodes", build)["rows"]
