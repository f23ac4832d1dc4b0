"""Drawing the blocks of a batch. DGL draws the arcs of a sample."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data.imports import import_dgl
from farhop.data.tensors import as_tensor
from farhop.models.inputs import DEGREE
from farhop.runner.views.topology import Topology

# The ids of the first block's sources, and the blocks.
Blocks = tuple[Tensor, list[Any]]
# Their senders, their receivers and their places in the index.
ChosenArcs = tuple[np.ndarray, np.ndarray, Tensor]
NODES_PER_SORTED_ID = 128


def new_seed(generator: torch.Generator | None = None) -> int:
    return int(torch.randint(2**31 - 1, (), generator=generator))


class Sampler:
    """Holds the graph on the host, mapped from the cache."""

    def __init__(self, topology: Topology) -> None:
        self._topology, adjacency = topology, topology.adjacency
        # 32-bit ids let DGL use the mapped index as it is.
        self._id_type = torch.int32 if adjacency.num_arcs < 2**31 else torch.int64
        index = (as_tensor(ids).to(self._id_type) for ids in (adjacency.offsets, adjacency.sources, np.empty(0)))
        self._graph = import_dgl().graph(("csc", tuple(index)), num_nodes=adjacency.num_nodes).formats("csc")
        self.degrees = torch.from_numpy(adjacency.in_degrees())
        self._positions = torch.empty(adjacency.num_nodes, dtype=self._id_type).numpy()

    def draw(self, fanouts: list[int], targets: Tensor, seed: int, drop_rate: float | None = None) -> Blocks:
        with _seeded_dgl(seed):
            return self._blocks([partial(self._drawn, fanout) for fanout in fanouts], targets, drop_rate)

    def every_neighbour(self, depth: int, targets: Tensor) -> Blocks:
        return self._blocks([self._stored] * depth, targets, None)

    def _drawn(self, fanout: int, targets: Tensor) -> ChosenArcs:
        drawn = import_dgl().sampling.sample_neighbors(self._graph, targets, fanout)
        senders, receivers = drawn.edges()
        return senders.numpy(), receivers.numpy(), drawn.edata[import_dgl().EID]

    def _stored(self, targets: Tensor) -> ChosenArcs:
        """In the index's order. DGL would shuffle them, and each prediction would then round in its own way."""
        adjacency, nodes = self._topology.adjacency, targets.numpy()
        starts, counts = adjacency.offsets[nodes], self.degrees.numpy()[nodes]
        arcs = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        return adjacency.sources.take(arcs), nodes.repeat(counts), torch.from_numpy(arcs)

    def _blocks(self, layers: list[Callable[[Tensor], ChosenArcs]], targets: Tensor, drop_rate: float | None) -> Blocks:
        dgl, topology = import_dgl(), self._topology
        sources = targets.to(self._id_type)
        blocks: list[Any] = []
        for choose in reversed(layers):
            targets = sources
            *ends, arcs = choose(targets)
            sources, senders, receivers = self._renumbered(targets.numpy(), *ends)
            senders, receivers, arcs = _thinned(senders, receivers, arcs, drop_rate)
            block = dgl.create_block((senders, receivers), len(sources), len(targets))
            block.srcdata[DEGREE] = topology.degrees.index_select(0, sources)
            topology.mark(block, sources.numpy(), *topology.adjacency.carried(arcs.numpy()))
            blocks.insert(0, block)
        return sources, blocks

    def _renumbered(self, targets: np.ndarray, senders: np.ndarray, receivers: np.ndarray) -> Iterator[Tensor]:
        """A block's sources, with the targets first and the others sorted, and its arcs as positions among them.

        DGL's NeighborSampler would do this too. But its fused path corrupts blocks with 32-bit ids, and its other
        path orders the sources by a race between threads, so that no run would repeat.
        """
        positions, distinct = self._positions, _distinct(senders, len(self._positions))
        positions[distinct], positions[targets] = -1, 0
        sources = np.concatenate([targets, distinct[positions.take(distinct) < 0]])
        positions[sources] = np.arange(len(sources))
        return map(torch.from_numpy, (sources, positions.take(senders), positions.take(receivers)))


class SubgraphSampler(Sampler):
    """All arcs in one graph, with the targets first. As in PyG's NeighborLoader, each node draws once."""

    def _blocks(self, layers: list[Callable[[Tensor], ChosenArcs]], targets: Tensor, drop_rate: float | None) -> Blocks:
        nodes = frontier = targets.to(self._id_type)
        hops = []
        for choose in reversed(layers):
            *ends, arcs = choose(frontier)
            grown, senders, receivers = self._renumbered(nodes.numpy(), *ends)
            nodes, frontier = grown, grown[len(nodes) :]
            hops.append((senders, receivers, arcs))
        senders, receivers, arcs = (torch.cat(part).long() for part in zip(*hops, strict=True))
        senders, receivers, arcs = _thinned(senders, receivers, arcs, drop_rate)
        graph = import_dgl().graph((senders, receivers), num_nodes=len(nodes))
        self._topology.mark(graph, nodes.numpy(), *self._topology.adjacency.carried(arcs.numpy()))
        return nodes, [graph]


def _thinned(senders: Tensor, receivers: Tensor, arcs: Tensor, drop_rate: float | None) -> tuple[Tensor, ...]:
    if drop_rate is None:
        return senders, receivers, arcs
    kept = (torch.rand(len(senders)) >= drop_rate) | (senders == receivers)
    return senders[kept], receivers[kept], arcs[kept]


def _distinct(ids: np.ndarray, nodes: int) -> np.ndarray:
    """Sorted. Marking them among all nodes is faster than sorting, unless they are very few."""
    if nodes > NODES_PER_SORTED_ID * len(ids):
        return np.unique(ids)
    is_met = np.zeros(nodes, bool)
    is_met[ids] = True
    return np.flatnonzero(is_met).astype(ids.dtype)


@contextmanager
def _seeded_dgl(seed: int) -> Iterator[None]:
    """Each thread has a stream of numbers of its own in DGL, so only draws on the calling thread repeat."""
    dgl = import_dgl()
    threads = dgl.utils.get_num_threads()
    dgl.utils.set_num_threads(1)
    try:
        dgl.seed(seed)
        yield
    finally:
        dgl.utils.set_num_threads(threads)
