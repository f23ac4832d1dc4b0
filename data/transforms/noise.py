"""Noise in edges, labels and features. Under one seed, a smaller share of it is part of a larger one."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from farhop.data.arrays import computed, fingerprint, key_of, portable_name, row_pieces
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.workspace import Workspace

Share = Annotated[float, Field(ge=0, le=1)]
# Keep the three apart from each other, and from everything else that a run's seed decides.
EDGES, LABELS, FEATURES = 0xED6E, 0x1ABE1, 0xFEA7
BYTES_PER_EDGE = 100


def edge_noise(
    dataset: Dataset, seed: int, workspace: Workspace, share: Share, mode: Literal["rewire", "add", "remove"]
) -> Dataset:
    """Draws pairs of joined nodes, so that an edge, its reverse and its repeats stay together.

    A new edge has the relation, weight, date and attributes of the one that it was drawn for.
    """
    graph, random = dataset.graph, np.random.default_rng([seed, EDGES])
    workspace.require_memory(BYTES_PER_EDGE * graph.num_edges, "transform=edge_noise")
    ends = np.sort(graph.edges, axis=1).astype(np.int64)
    _, firsts, pair = np.unique(ends[:, 0] * graph.num_nodes + ends[:, 1], return_index=True, return_inverse=True)
    is_drawn = (random.permutation(len(firsts)) < round(share * len(firsts)))[pair]
    moved = _random_peers(dataset, ends[firsts], random)[pair]
    moved = np.where(graph.edges[:, :1] > graph.edges[:, 1:], moved[:, ::-1], moved)

    # For each row, whether the old edge stays and whether a new one follows it.
    is_kept = np.stack([~is_drawn | (mode == "add"), is_drawn & (mode != "remove")], axis=1)
    rows, schema = is_kept.nonzero()[0], graph.schema
    if schema:
        schema = replace(schema, relations={key: int(is_kept[span].sum()) for key, span in schema.edge_spans.items()})
    edges = np.stack([graph.edges, moved], axis=1)[is_kept]
    carried = (None if values is None else values[rows] for values in (graph.weights, graph.times, graph.attributes))
    return dataset.unchecked(graph=Graph(edges, graph.num_nodes, graph.undirected, schema, *carried))


def _random_peers(dataset: Dataset, pairs: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each node, a random one of its type in its graph. The two of a pair differ where they can."""
    nodes, schema = np.arange(dataset.graph.num_nodes), dataset.graph.schema
    groups = schema.types_of(nodes) * len(nodes) if schema else np.zeros_like(nodes)
    groups = np.unique(groups + (0 if dataset.graph_ids is None else dataset.graph_ids), return_inverse=True)[1]
    counts = np.bincount(groups)
    starts, sizes = (counts.cumsum() - counts)[groups[pairs]], counts[groups[pairs]]
    places = random.integers(sizes)
    other = (places[:, 0] + 1 + random.integers(np.maximum(sizes[:, 0] - 1, 1))) % sizes[:, 0]
    places[:, 1] = np.where(starts[:, 0] == starts[:, 1], other, places[:, 1])
    return groups.argsort(kind="stable")[starts + places]


def label_noise(dataset: Dataset, seed: int, share: Share) -> Dataset:
    """A drawn node gets another class. With several labels or a number, it gets those of a random node of its part."""
    labels, random = np.array(dataset.labels), np.random.default_rng([seed, LABELS])
    for part in (dataset.train, dataset.valid):
        nodes, count = random.permutation(part), round(share * len(part))
        if dataset.target_type.has_one_class:
            wrong = (labels[nodes] + random.integers(1, max(dataset.num_classes, 2), len(nodes))) % dataset.num_classes
        else:
            wrong = labels[np.roll(nodes, 1)]
        labels[nodes[:count]] = wrong[:count]
    return dataset.unchecked(labels=labels)


def feature_noise(dataset: Dataset, seed: int, workspace: Workspace, deviation: NonNegativeFloat) -> Dataset:
    if (features := dataset.features) is None:
        raise FarhopError(f"transform=feature_noise needs node features, but {dataset.why_no_features}.")
    random = np.random.default_rng([seed, FEATURES])
    pieces = (piece + deviation * random.standard_normal(piece.shape, np.float32) for piece in row_pieces(features))
    name = f"noisy-{key_of(fingerprint(features), seed, deviation)}"
    noisy = workspace.cache.fetch_rows(name, f"{len(features):,} rows of features, with noise", features.shape, pieces)
    return dataset.unchecked(features=computed(noisy, portable_name(features), seed, deviation))
