"""The part of a graph that an inductive task may see, renumbered and kept in the cache."""

from collections.abc import Iterator

import numpy as np

from farhop.data.arrays import fingerprint, key_of, row_pieces, row_spans
from farhop.data.cache import Cache, EntryWriter
from farhop.data.graph import Graph, Sight
from farhop.data.schema import Schema
from farhop.data.sparse_features import SparseFeatures, as_features


def induced(graph: Graph, nodes: np.ndarray, cache: Cache, before: float = np.inf) -> Graph:
    """The edges among sorted `nodes`, without those dated `before` or later. Node i of the result is `nodes[i]`."""
    stretches = list(graph.schema.edge_spans.values()) if graph.schema else [slice(None)]
    counts = np.zeros(len(stretches), np.int64)

    def pieces() -> Iterator[np.ndarray]:
        position = np.full(graph.num_nodes, -1, np.int32)
        position[nodes] = np.arange(len(nodes))
        for index, stretch in enumerate(stretches):
            edges = graph.edges[stretch] if graph.times is None else graph.edges[stretch][graph.times[stretch] < before]
            for piece in row_pieces(edges):
                ends = position[piece]
                kept = ends[(ends >= 0).all(axis=1)]
                counts[index] += len(kept)
                yield kept

    def build(entry: EntryWriter) -> None:
        entry.stream("ends", (-1,), np.int32, pieces())
        entry.save("counts", counts)

    name = f"subgraph-{key_of(graph.key, fingerprint(nodes), *([] if graph.times is None else [before]))}"
    arrays, schema = cache.fetch(name, f"the edges among {len(nodes):,} visible nodes", build), graph.schema
    if schema:
        sizes = np.bincount(schema.types_of(nodes), minlength=len(schema.nodes))
        schema = Schema(
            dict(zip(schema.nodes, sizes.tolist(), strict=True)),
            dict(zip(schema.relations, arrays["counts"].tolist(), strict=True)),
        )
    weights, attributes = (
        None if each is None else each[Sight(nodes, before).edges_of(graph)]
        for each in (graph.weights, graph.attributes)
    )
    return Graph(arrays["ends"].reshape(-1, 2), len(nodes), graph.undirected, schema, weights, attributes=attributes)


def rows_of(features: np.ndarray, nodes: np.ndarray, cache: Cache) -> np.ndarray:
    if isinstance(features, SparseFeatures):
        return as_features(features.matrix[nodes])
    shape = (len(nodes), features.shape[1])
    name = f"subset-{key_of(fingerprint(features), fingerprint(nodes))}"
    pieces = (features[nodes[rows]] for rows in row_spans(*shape))
    return cache.fetch_rows(name, f"the features of {len(nodes):,} visible nodes", shape, pieces)
