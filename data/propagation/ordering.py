"""Renumbering nodes so that neighbours lie close in memory, and a hop reads from the CPU's cache."""

import numpy as np

from farhop.data.cache import EntryWriter
from farhop.data.compiling import cached_njit
from farhop.data.propagation.adjacency import EDGES_AT_ONCE, Adjacency, cut_rows, offsets_of

# Rows this close are likely to be cached together: 8,192 rows of 100 floats take 3 MiB.
NEAR = 8192
SWEEPS = 6
NEIGHBOURS_POLLED = 32
SAMPLED_ROWS = 4096


def locality_order(adjacency: Adjacency) -> np.ndarray:
    """Node ids, cluster by cluster."""
    clusters = _cluster(adjacency.offsets, adjacency.sources)
    return np.argsort(clusters, kind="stable").astype(np.int32)


def positions(order: np.ndarray) -> np.ndarray:
    position = np.empty_like(order)
    position[order] = np.arange(len(order), dtype=order.dtype)
    return position


def near_share(adjacency: Adjacency, position: np.ndarray | None = None) -> float:
    """The share of arcs whose two ends lie near each other, estimated from evenly spaced rows."""
    rows = np.arange(0, adjacency.num_nodes, max(1, adjacency.num_nodes // SAMPLED_ROWS))
    sample = adjacency.select(rows)
    targets, sources = rows.repeat(sample.in_degrees()), sample.sources
    if position is not None:
        targets, sources = position[targets], position[sources]
    return np.count_nonzero(np.abs(targets - sources) < NEAR) / max(len(sources), 1)


def write_reordered(entry: EntryWriter, adjacency: Adjacency, order: np.ndarray, position: np.ndarray) -> None:
    """Each row keeps its sources in their old sequence, so every sum is the same to the last bit."""
    offsets = offsets_of(adjacency.in_degrees()[order])
    entry.save("position", position)
    entry.save("offsets", offsets)
    pieces = (adjacency.select(order[rows]).sources for rows in cut_rows(offsets, len(order), EDGES_AT_ONCE))
    entry.stream("sources", (adjacency.num_arcs,), np.int32, map(position.take, pieces))


@cached_njit()
def _cluster(offsets: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Label propagation (Raghavan et al. 2007): each node joins the commonest cluster among some neighbours.

    A tie goes to the larger cluster, which speeds up the start. No cluster grows beyond NEAR nodes.
    """
    nodes = len(offsets) - 1
    cluster = np.arange(nodes, dtype=np.int32)
    size = np.ones(nodes, np.int32)
    polled = np.empty(NEIGHBOURS_POLLED, np.int32)
    for sweep in range(SWEEPS):
        for node in range(nodes):
            degree = offsets[node + 1] - offsets[node]
            count = min(degree, NEIGHBOURS_POLLED)
            first = offsets[node] + (sweep * NEIGHBOURS_POLLED) % (degree - count + 1)
            polled[count:] = -1
            for index in range(count):
                polled[index] = cluster[sources[first + index]]
            own = cluster[node]
            best, best_rank = own, 0
            for index in range(count):
                candidate = polled[index]
                votes = np.int32(0)
                for other in range(NEIGHBOURS_POLLED):
                    votes = np.int32(votes + np.int32(polled[other] == candidate))
                members = size[candidate]
                rank = votes * (NEAR + 1) + members if members < NEAR or candidate == own else 0
                if rank > best_rank:
                    best, best_rank = candidate, rank
            size[own] -= 1
            size[best] += 1
            cluster[node] = best
    return cluster
