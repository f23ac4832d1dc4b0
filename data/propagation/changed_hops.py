"""A few nodes' hops on a changed graph, from the hops of the old one.

Hop j differs only within j steps of the change, and the last hop, K, needs it only within K - j steps of the nodes that
are asked for. So nothing further than K / 2 steps from either is computed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse

from farhop.data.change import Change
from farhop.data.graph import Graph
from farhop.data.memory_cache import MemoryCache
from farhop.data.propagation.adjacency import Adjacency, build_adjacency, positive
from farhop.data.propagation.propagator import Propagator


def rings(adjacency: Adjacency, seeds: np.ndarray) -> Iterator[np.ndarray]:
    """The nodes at each distance from 1 on, without end."""
    is_reached, ring = np.zeros(adjacency.num_nodes, bool), seeds
    while True:
        is_reached[ring] = True
        found = adjacency.select(ring).sources
        yield (ring := np.unique(found[~is_reached[found]]))


def old_hops_needed(depth: int) -> int:
    """From hop 0 on."""
    return depth // 2 + 1


class Surroundings:
    """The nodes around a change of an untyped graph, nearest first. The centre also has the `asked` ones.

    Args:
        neighbours: Of the old graph, in both directions.
    """

    def __init__(self, old: Graph, neighbours: Adjacency, change: Change, asked: np.ndarray, depth: int) -> None:
        further = np.arange(old.num_nodes, change.added.num_nodes)
        parts = [asked, further, change.ends, old.edges[change.dropped].ravel(), *(rows.nodes for rows in change.rows)]
        self.centre = np.unique(np.concatenate(parts))
        self.old_centre = self.centre[: len(self.centre) - len(further)]
        found = [ring for _, ring in zip(range(depth // 2), rings(neighbours, self.old_centre), strict=False)]
        self.nodes = np.concatenate([self.centre, *found])
        self.sizes = np.cumsum([len(self.centre), *map(len, found)])
        self.places = np.full(change.added.num_nodes, len(self.nodes), np.int32)
        self.places[self.nodes] = np.arange(len(self.nodes))

        # With all the edges at the centre, this gives the centre's arcs and degrees.
        is_central = self.places < len(self.centre)
        star = change.graph(old, is_central[old.edges[:, 0]] | is_central[old.edges[:, 1]])
        self.star_nodes = np.union1d(self.centre, star.edges)
        self.star = replace(star, edges=self.star_nodes.searchsorted(star.edges), num_nodes=len(self.star_nodes))

    def centre_of(self, old: np.ndarray) -> np.ndarray:
        """These nodes' rows, with zeros for the further nodes."""
        rows = np.zeros((len(self.centre), old.shape[1]), np.float32)
        rows[: len(self.old_centre)] = old[self.old_centre]
        return rows


class ChangeableWalk:
    """An operator on the old graph."""

    def __init__(self, walk: Propagator) -> None:
        self._walk = walk
        self._sent, self._received = self._scales(walk.adjacency)

    def hops(self, around: Surroundings, first: np.ndarray, old: Sequence[np.ndarray], depth: int) -> np.ndarray:
        """Shape (depth + 1, centre, F), from the centre's rows of hop 0 and the `old` graph's hops."""
        operator, values = self._operator(around, around.sizes[depth // 2]), first
        found = [first]
        for hop in range(1, depth + 1):
            rows = operator[: around.sizes[min(hop, depth - hop)]]
            places = around.places[rows.indices]
            is_new = places < len(values)
            values = _only(rows, is_new, places, len(values)) @ values
            if not is_new.all():
                values += _only(rows, ~is_new, rows.indices, len(old[hop - 1])) @ np.asarray(old[hop - 1])
            found.append(values[: len(first)].copy())
        return np.stack(found)

    def _scales(self, arcs: Adjacency) -> tuple[np.ndarray, np.ndarray]:
        exponent = self._walk.operator.exponent
        sent, received = (positive(degrees).astype(np.float32) for degrees in (arcs.out_weights(), arcs.in_weights()))
        return sent**-exponent, received ** (exponent - 1)

    def _operator(self, around: Surroundings, count: int) -> scipy.sparse.csr_array:
        """The changed graph's rows for the first nodes."""
        walk, centre, total = self._walk, around.centre, len(around.places)
        star = build_adjacency(around.star, walk.operator.structure, replace(walk.workspace, cache=MemoryCache()))
        in_star, scales = around.star_nodes.searchsorted(centre), []
        for old, new in zip((self._sent, self._received), self._scales(star), strict=True):
            scales.append(np.resize(old, total))
            scales[-1][centre] = new[in_star]
        central, outer = star.select(in_star), walk.adjacency.select(around.nodes[len(centre) : count])
        sources = np.concatenate([around.star_nodes[central.sources], outer.sources])
        offsets = np.concatenate([central.offsets, central.num_arcs + outer.offsets[1:]])
        entries = scales[0][sources] * scales[1][around.nodes[:count]].repeat(np.diff(offsets))
        if central.weights is not None:
            entries *= np.concatenate([central.weights, np.asarray(outer.weights)])
        return scipy.sparse.csr_array((entries, sources, offsets), (count, total))


def _only(rows: scipy.sparse.csr_array, kept: np.ndarray, columns: np.ndarray, width: int) -> scipy.sparse.csr_array:
    offsets = np.concatenate([[0], kept.cumsum()])[rows.indptr]
    return scipy.sparse.csr_array((rows.data[kept], columns[kept], offsets), (rows.shape[0], width))
