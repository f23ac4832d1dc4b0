"""Walks from one node. They read only the rows of the index that they reach."""

from collections.abc import Iterator

import numpy as np

from farhop.data.propagation.adjacency import Adjacency, cut_rows, offsets_of, positive

ARCS_AT_ONCE = 2**22
UNREACHED = -1


def operator_rows(
    adjacency: Adjacency, node: int, steps: int, exponent: float = 0.0, laziness: float = 0.0
) -> Iterator[np.ndarray]:
    """Row `node` of (laziness I + (1 - laziness) T)^k for k = 0..steps, where T = D_in^(r-1) A D_out^(-r)."""
    after = positive(adjacency.in_weights()) ** (exponent - 1.0)
    before = positive(adjacency.out_weights()) ** -exponent if exponent else 1.0
    row = np.zeros(adjacency.num_nodes)
    row[node] = 1
    yield row
    for _ in range(steps):
        moved = np.zeros_like(row)
        for targets, sources, weights in _arcs_into(adjacency, np.flatnonzero(row)):
            np.add.at(moved, sources, row[targets] * after[targets] * weights)
        row = laziness * row + (1 - laziness) * moved * before
        yield row


def search_tree(adjacency: Adjacency, node: int, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's distance from `node` and its parent, searching until all `wanted` are found or out of reach."""
    distances, parents = np.full((2, adjacency.num_nodes), UNREACHED, np.int32)
    distances[node], frontier, distance = 0, np.array([node]), 0
    while len(frontier) and len(wanted := wanted[distances[wanted] == UNREACHED]):
        distance, found = distance + 1, []
        for targets, sources, _ in _arcs_into(adjacency, frontier):
            new = distances[sources] == UNREACHED
            distances[sources[new]], parents[sources[new]] = distance, targets[new]
            found.append(np.unique(sources[new]))
        frontier = np.concatenate(found)
    return distances, parents


def _arcs_into(adjacency: Adjacency, nodes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | int]]:
    offsets = offsets_of(adjacency.offsets[nodes + 1] - adjacency.offsets[nodes])
    for span in cut_rows(offsets, ARCS_AT_ONCE, ARCS_AT_ONCE):
        rows = adjacency.select(nodes[span])
        yield nodes[span][rows.targets()], rows.sources, 1 if rows.weights is None else rows.weights
