"""One hop, X -> T X, as sums of gathered rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.arrays import PIECE_BYTES, row_spans, spans
from farhop.data.propagation.adjacency import Adjacency, cut_rows, positive
from farhop.data.tensors import as_tensor, new_matrix

# Offsets within a piece fit in 32 bits, however many arcs the graph has.
ARCS_AT_ONCE = 2**24
SELECTED_ROWS_AT_ONCE = 2**14
# Two blocks of this size fit in one core's cache. Narrower rows would waste the vector units.
CACHED_BLOCK_BYTES = 2**19
NARROWEST_BLOCK = 32


class SparseHop:
    """Multiplies by an operator. T = D_in^(r-1) A D_out^(-r), with a zero row for a node that receives nothing.

    `embedding_bag` does the sums: it is threaded, prefetches its rows, and also runs on a GPU. Degrees scale
    the rows before and after, because a weight on each arc would cost more than the sum itself.

    Matrices are held in *working order*, in which row `position[i]` belongs to node i. `load` and `rows_of`
    translate. Without a `position`, that is the order of the node ids.
    """

    def __init__(
        self, adjacency: Adjacency, exponent: float, device: str = "cpu", position: np.ndarray | None = None
    ) -> None:
        self.adjacency, self.device, self.position = adjacency, device, position
        self.num_nodes = adjacency.num_nodes
        self._before = self._scale(adjacency.out_weights(), -exponent) if exponent else None
        self._after = self._scale(adjacency.in_weights(), exponent - 1)

    def rows_of(self, nodes: np.ndarray) -> np.ndarray:
        return nodes if self.position is None else self.position[nodes]

    def load(self, matrix: np.ndarray, in_working_order: bool = False) -> Tensor:
        """A float32 copy in working order, on the device. `matrix` is read from top to bottom."""
        loaded = new_matrix(len(matrix), matrix.shape[1], self.device)
        for rows in row_spans(*matrix.shape):
            piece = as_tensor(matrix[rows]).to(self.device, torch.float32)
            if self.position is None or in_working_order:
                loaded[rows] = piece
            else:
                loaded.index_copy_(0, as_tensor(self.position[rows]).to(self.device, torch.int64), piece)
        return loaded

    def step(self, x: Tensor, out: Tensor | None = None) -> Tensor:
        """T x. Overwrites `x`."""
        out = new_matrix(self.num_nodes, x.shape[1], self.device) if out is None else out
        for rows, sums in gathered(self._scaled(x), self.adjacency, self._sources):
            torch.mul(sums, self._after[rows], out=out[rows])
        return out

    def pieces(self, x: Tensor, rows: np.ndarray | None = None) -> Iterator[Tensor]:
        """T x from top to bottom, or only its given working rows, never held whole. Overwrites `x`."""
        x = self._scaled(x)
        if rows is None:
            for span, sums in gathered(x, self.adjacency, self._sources):
                yield sums.mul_(self._after[span])
            return
        for group in spans(len(rows), SELECTED_ROWS_AT_ONCE):
            selected = self.adjacency.select(rows[group])
            after = self._after[as_tensor(rows[group]).to(self.device)]
            for span, sums in gathered(x, selected):
                yield sums.mul_(after[span])

    def weighted_sum(self, x: Tensor, weights: Sequence[float], rows: Tensor) -> Tensor:
        """The given working rows of sum_k weights[k] T^k x, by Horner's rule.

        On a small graph, a few columns go through all the hops while they are in the CPU's cache.
        """
        width = CACHED_BLOCK_BYTES // (4 * self.num_nodes) // NARROWEST_BLOCK * NARROWEST_BLOCK
        if self.device != "cpu" or not width or self.adjacency.num_arcs > ARCS_AT_ONCE:
            total, spare = x * weights[-1], torch.empty_like(x)
            for weight in reversed(weights[:-1]):
                total, spare = self.step(total, out=spare).add_(x, alpha=weight), total
            return total.index_select(0, rows)
        sources, offsets, entries = self._weighted_index
        result = torch.empty(len(rows), x.shape[1])
        for columns in spans(x.shape[1], width):
            block = x[:, columns].contiguous()
            total = block * weights[-1]
            for weight in reversed(weights[:-1]):
                total = F.embedding_bag(sources, total, offsets, mode="sum", per_sample_weights=entries)
                total.add_(block, alpha=weight)
            result[:, columns] = total.index_select(0, rows)
        return result

    @cached_property
    def _weighted_index(self) -> tuple[Tensor, Tensor, Tensor]:
        sources = as_tensor(self.adjacency.sources)
        entries = self._after[as_tensor(self.adjacency.targets()), 0]
        entries = entries if self._before is None else entries * self._before[sources, 0]
        entries = entries if self.adjacency.weights is None else entries * as_tensor(self.adjacency.weights)
        return sources, torch.from_numpy(self.adjacency.offsets[:-1].astype(np.int32)), entries

    def _scaled(self, x: Tensor) -> Tensor:
        return x if self._before is None else x.mul_(self._before)

    @cached_property
    def _sources(self) -> Tensor:
        sources = as_tensor(self.adjacency.sources)
        # An index that would crowd out the column blocks is sent to the card piece by piece instead.
        if self.device != "cpu" and sources.nbytes < torch.cuda.mem_get_info(self.device)[0] // 4:
            sources = sources.to(self.device)
        return sources

    def _scale(self, degrees: np.ndarray, power: float) -> Tensor:
        scale = positive(degrees.astype(np.float32)) ** np.float32(power)
        return torch.from_numpy(scale).to(self.device).unsqueeze(1)


def gathered(
    x: Tensor, index: Adjacency, sources: Tensor | None = None, mode: Literal["sum", "max"] = "sum"
) -> Iterator[tuple[slice, Tensor]]:
    """For each span of the index's rows, the weighted sums or the maxima of their senders' rows of `x`.

    `sources` are the index's own, if the caller keeps them on the device.
    """
    offsets, sources = index.offsets, as_tensor(index.sources) if sources is None else sources
    for rows in cut_rows(offsets, PIECE_BYTES // (4 * x.shape[1]), ARCS_AT_ONCE):
        arcs = slice(int(offsets[rows.start]), int(offsets[rows.stop]))
        starts = torch.from_numpy((offsets[rows] - arcs.start).astype(np.int32)).to(x.device)
        weights = None if index.weights is None or mode == "max" else as_tensor(index.weights[arcs]).to(x.device)
        yield rows, F.embedding_bag(sources[arcs].to(x.device), x, starts, mode=mode, per_sample_weights=weights)
