"""The limit of T^k X for growing k, in closed form."""

from collections.abc import Iterator

import numpy as np
import torch

from farhop.data.arrays import fingerprint, key_of, row_spans
from farhop.data.compiling import cached_njit
from farhop.data.errors import FarhopError
from farhop.data.propagation.propagator import Propagator
from farhop.data.tensors import as_tensor


def smoothing_limit(propagator: Propagator, features: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """x_i = d_i^r (sum_j d_j^(1-r) x_j) / (sum_j d_j), with both sums over the connected component of i."""
    structure = propagator.operator.structure.on(propagator.graph)
    if not structure.is_two_way or not structure.self_loops:
        raise FarhopError(
            "Smoothing attention needs undirected edges and self-loops, or the hops have no limit. "
            "Set model.operator to gcn, da_loops or mean_reversed_loops."
        )
    name = f"limit-{key_of(propagator.key, fingerprint(features), fingerprint(rows))}"
    shape = len(features if rows is None else rows), features.shape[1]
    pieces = _pieces(propagator, features, rows)
    return propagator.workspace.cache.fetch_rows(name, "the limit of the feature hops", shape, pieces)


def _pieces(propagator: Propagator, features: np.ndarray, rows: np.ndarray | None) -> Iterator[np.ndarray]:
    rows = np.arange(len(features)) if rows is None else rows
    adjacency, exponent, width = propagator.adjacency, propagator.operator.exponent, features.shape[1]
    roots = _component_roots(adjacency.offsets, adjacency.sources)
    # Components with no wanted row share one extra slot.
    wanted = np.unique(roots[rows])
    slots = np.full(len(roots), len(wanted), np.int32)
    slots[wanted] = np.arange(len(wanted))
    slots = slots[roots]
    propagator.workspace.require_memory(8 * len(wanted) * width + 32 * len(roots), "Smoothing attention")

    degrees = adjacency.in_weights().astype(np.float64)
    sums = torch.zeros(len(wanted) + 1, width, dtype=torch.float64)
    for span in row_spans(len(features), 2 * width):
        weighted = features[span] * degrees[span, None] ** (1 - exponent)
        sums.index_add_(0, as_tensor(slots[span]), as_tensor(weighted))
    volumes = np.bincount(slots, degrees)
    for span in row_spans(len(rows), 2 * width):
        nodes = rows[span]
        yield sums.numpy()[slots[nodes]] * (degrees[nodes] ** exponent / volumes[slots[nodes]])[:, None]


@cached_njit()
def _component_roots(offsets: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Union-find over one pass of the index. SciPy's version would copy the index and add a value per arc."""
    parent = np.arange(len(offsets) - 1, dtype=np.int32)
    for node in range(len(parent)):
        for arc in range(offsets[node], offsets[node + 1]):
            first, second = node, int(sources[arc])
            while parent[first] != first:
                parent[first] = parent[parent[first]]
                first = parent[first]
            while parent[second] != second:
                parent[second] = parent[parent[second]]
                second = parent[second]
            parent[max(first, second)] = min(first, second)
    # A parent always has a lower id than its child, so one upward pass reaches every root.
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent
