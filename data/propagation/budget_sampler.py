"""HGSampling (Hu et al. 2020): a dense subgraph around some targets, with about as many nodes of each type."""

from typing import NamedTuple

import numpy as np

from farhop.data.compiling import cached_njit
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.typed_adjacency import SELF_LOOP
from farhop.data.schema import Schema

Array = np.ndarray
OUTSIDE = -1


class Subgraph(NamedTuple):
    """Node ids, and arcs between positions among them, sorted by receiver. Self-loops are left out."""

    nodes: Array
    senders: Array
    receivers: Array
    relations: Array


class BudgetSampler:
    """Draws a subgraph around some targets.

    Each chosen node shares a budget of 1 for each relation among at most `width` of its neighbours. In each of
    `depth` rounds, `width` candidates of each type join, drawn in proportion to their squared budgets.

    A draw's time depends on the degrees of its nodes, and not on the size of the graph.
    """

    def __init__(self, adjacency: Adjacency, schema: Schema | None, depth: int, width: int) -> None:
        self._schema, self._depth, self._width = schema, depth, width
        relations = np.empty(0, np.int32) if adjacency.relations is None else adjacency.relations
        self._index = adjacency.offsets, adjacency.sources, relations
        self._position = np.full(adjacency.num_nodes, OUTSIDE, np.int32)
        self._budget = np.zeros(adjacency.num_nodes)
        self._drawn = np.zeros(adjacency.in_degrees().max(), bool)

    def draw(self, targets: Array, random: np.random.Generator) -> Subgraph:
        """The distinct `targets` come first."""
        nodes = joining = targets.astype(np.int64)
        candidates = np.empty(0, np.int64)
        self._position[nodes] = np.arange(len(nodes))
        for _ in range(self._depth):
            new = _share(*self._index, joining, self._width, self._position, self._budget, self._drawn, random)
            candidates = np.concatenate([candidates, new])
            joins = self._winners(candidates, random)
            joining, candidates = candidates[joins], candidates[~joins]
            self._position[joining] = len(nodes) + np.arange(len(joining))
            nodes = np.concatenate([nodes, joining])
        arcs = _arcs_among(*self._index, nodes, self._position)
        self._position[nodes], self._budget[nodes], self._budget[candidates] = OUTSIDE, 0, 0
        return Subgraph(nodes, *arcs)

    def _winners(self, candidates: Array, random: np.random.Generator) -> Array:
        """Drawing by weight without replacement is a race between exponential clocks with those rates."""
        times = random.standard_exponential(len(candidates)) / self._budget[candidates] ** 2
        types = self._schema.types_of(candidates) if self._schema else np.zeros(len(candidates), np.int64)
        wins = np.ones(len(candidates), bool)
        for crowded in np.flatnonzero(np.bincount(types) > self._width):
            members = np.flatnonzero(types == crowded)
            wins[members[times[members].argpartition(self._width)[self._width :]]] = False
        return wins


def whole_graph(adjacency: Adjacency) -> Subgraph:
    senders, receivers = adjacency.sources.astype(np.int64), adjacency.targets().astype(np.int64)
    relations = np.ones_like(senders) if adjacency.relations is None else adjacency.relations.astype(np.int64)
    return Subgraph(
        np.arange(adjacency.num_nodes), *(ids[senders != receivers] for ids in (senders, receivers, relations))
    )


@cached_njit(nogil=True)
def _share(
    offsets: Array,
    sources: Array,
    relations: Array,
    joining: Array,
    width: int,
    position: Array,
    budget: Array,
    drawn: Array,
    random: np.random.Generator,
) -> Array:
    """Adds the budgets of the nodes that are `joining`. Returns the nodes that had none before."""
    new, count = np.empty((offsets[joining + 1] - offsets[joining]).sum(), np.int64), 0
    picks = np.empty(min(width, len(drawn)), np.int64)
    for node in joining:
        stop, end = offsets[node], offsets[node + 1]
        while stop < end:
            start = stop
            stop = start + np.searchsorted(relations[start:end], relations[start], "right") if len(relations) else end
            if len(relations) and relations[start] == SELF_LOOP:
                continue
            degree, taken = stop - start, min(stop - start, width)
            for index in range(taken):
                pick = index
                if degree > width:
                    # Floyd's algorithm: a uniform subset in `width` steps, however large the degree.
                    last = degree - width + index
                    pick = int(random.random() * (last + 1))
                    pick = last if drawn[pick] else pick
                picks[index], drawn[pick] = pick, True
            for pick in picks[:taken]:
                drawn[pick], other = False, sources[start + pick]
                if position[other] == OUTSIDE:
                    if budget[other] == 0:
                        new[count] = other
                        count += 1
                    budget[other] += 1 / taken
    return new[:count]


@cached_njit(nogil=True)
def _arcs_among(offsets: Array, sources: Array, relations: Array, nodes: Array, position: Array) -> Array:
    """Shape (3, arcs): senders, receivers and relations."""
    arcs, count = np.empty((3, (offsets[nodes + 1] - offsets[nodes]).sum()), np.int64), 0
    for receiver, node in enumerate(nodes):
        for arc in range(offsets[node], offsets[node + 1]):
            sender = position[sources[arc]]
            if sender != OUTSIDE and sender != receiver:
                arcs[0, count], arcs[1, count] = sender, receiver
                arcs[2, count] = relations[arc] if len(relations) else 1
                count += 1
    return arcs[:, :count].copy()
