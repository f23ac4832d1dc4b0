"""A graph's arcs, indexed for the edge operations, on the device that holds the features.

DGL's graph can then stay on the host, so no operation needs DGL's CUDA build.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from farhop.data.tensors import to_device

# Threads share this many pieces of equal work.
PIECES = 128
# What a node costs a kernel, beyond its arcs, in arcs.
NODE_WORK = 4


@dataclass(frozen=True, eq=False)
class Rows:
    """Arcs grouped by one end: those of node i are `offsets[i]:offsets[i + 1]`, in the graph's order.

    Args:
        others, numbers: Each arc's other end, and its place in the graph's list.
    """

    offsets: Tensor
    others: Tensor
    numbers: Tensor

    @staticmethod
    def of(ends: np.ndarray, others: np.ndarray, nodes: int, device: torch.device) -> "Rows":
        kind = np.int32 if max(len(ends), nodes, others.max(initial=0)) < 2**31 else np.int64
        # Transposing a matrix with a row for each arc is a counting sort.
        parts = others.astype(kind, copy=False), ends.astype(kind, copy=False), np.arange(len(ends) + 1, dtype=kind)
        grouped = scipy.sparse.csr_array(parts, (len(ends), nodes)).tocsc()
        return Rows(
            *(to_device(torch.from_numpy(part), device) for part in (grouped.indptr, grouped.data, grouped.indices))
        )

    def sums(self, table: Tensor, weights: Tensor | None) -> Tensor:
        """Each node's sum of its other ends' rows, without a gradient. `weights` are in this grouping's order."""
        # F.embedding_bag would check its arguments for as long as a small sum takes.
        return torch.embedding_bag(
            table.detach().contiguous(), self.others, self.offsets, False, 0, False, weights, True
        )[0]

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.offsets.numpy(), self.others.numpy(), self.numbers.numpy()

    @cached_property
    def cuts(self) -> np.ndarray:
        work = self.offsets.numpy() + NODE_WORK * np.arange(len(self.offsets))
        return np.searchsorted(work, np.linspace(0, work[-1], PIECES + 1))


@dataclass(frozen=True, eq=False)
class Arcs:
    """The arcs of a graph or a block.

    Args:
        ends: The senders and the receivers, on the host.
        shape: The numbers of nodes that can send and receive.
        weights: Constants of shape (E,), none negative, on the device.
    """

    ends: tuple[np.ndarray, np.ndarray]
    shape: tuple[int, int]
    device: torch.device
    weights: Tensor | None = None

    @staticmethod
    def of(graph: Any, device: torch.device, weights: Tensor | None = None) -> "Arcs":
        senders, receivers = (ids.cpu().numpy() for ids in graph.edges())
        return Arcs((senders, receivers), (graph.num_src_nodes(), graph.num_dst_nodes()), device, weights)

    def __len__(self) -> int:
        return len(self.ends[0])

    def require_rows(self, sent: Tensor, received: Tensor | None = None) -> None:
        """The kernels check no bounds."""
        if (rows := (len(sent), self.shape[1] if received is None else len(received))) != self.shape:
            raise ValueError(f"The graph has {self.shape} senders and receivers, but the features have {rows} rows.")

    @cached_property
    def by_receiver(self) -> Rows:
        return Rows.of(self.ends[1], self.ends[0], self.shape[1], self.device)

    @cached_property
    def by_sender(self) -> Rows:
        return Rows.of(self.ends[0], self.ends[1], self.shape[0], self.device)

    @cached_property
    def senders(self) -> Tensor:
        return to_device(torch.from_numpy(self.ends[0]), self.device)

    @cached_property
    def receivers(self) -> Tensor:
        return to_device(torch.from_numpy(self.ends[1]), self.device)

    @cached_property
    def in_degrees(self) -> Tensor:
        """The summed weights, as floats."""
        return self._degrees(self.by_receiver)

    @cached_property
    def out_degrees(self) -> Tensor:
        return self._degrees(self.by_sender)

    def _degrees(self, rows: Rows) -> Tensor:
        if self.weights is None:
            return rows.offsets.diff().float()
        return rows.sums(self.weights.new_ones(max(self.shape), 1), self.weights[rows.numbers]).squeeze(1)
