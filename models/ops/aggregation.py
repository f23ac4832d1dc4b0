"""Each node's sum and mean over the arcs that it receives. A node without any gets zeros.

Nothing of the size arcs x width is kept. Half precision is too coarse for sums over many arcs, so it is widened.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.models.ops.arcs import Arcs, Rows
from farhop.models.ops.fused import dropout

# torch gathers the rows of so many floats at a time.
FLOATS_AT_ONCE = 2**24


def full_precision(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float32 else x.to(torch.promote_types(x.dtype, torch.float32))


@dataclass(frozen=True, eq=False)
class ArcMatrix:
    """A constant matrix of receivers by senders, with one of `entries` for each arc, or ones. Use it with `@`."""

    arcs: Arcs
    entries: Tensor | None

    @staticmethod
    def scaled(arcs: Arcs, before: Tensor | None = None, after: Tensor | None = None) -> "ArcMatrix":
        """diag(after) A diag(before), where A holds the arcs' weights."""
        entries = arcs.weights
        for scales, end in [(before, "senders"), (after, "receivers")]:
            if scales is not None:
                factors = scales.index_select(0, getattr(arcs, end))
                entries = factors if entries is None else entries * factors
        return ArcMatrix(arcs, entries)

    @staticmethod
    def mean(arcs: Arcs) -> "ArcMatrix":
        return ArcMatrix.scaled(arcs, after=1 / _positive(arcs.in_degrees))

    @staticmethod
    def symmetric(arcs: Arcs, degrees: Tensor | None = None) -> "ArcMatrix":
        """D^-1/2 A D^-1/2.

        A block holds a sample of each node's arcs. Given its senders' `degrees` in the whole graph, the sum is
        unbiased, where DGL's layer would take the block's own. On a directed graph they have two columns: what a node
        receives, and what it sends.
        """
        received = _positive(arcs.in_degrees)
        if degrees is None:
            return ArcMatrix.scaled(arcs, _positive(arcs.out_degrees) ** -0.5, received**-0.5)
        degrees = _positive(degrees.float())
        into, out_of = (degrees, degrees) if degrees.ndim == 1 else degrees.unbind(1)
        return ArcMatrix.scaled(arcs, out_of**-0.5, into[: len(received)] ** 0.5 / received)

    def dropout(self, rate: float, training: bool) -> "ArcMatrix":
        if not (training and rate):
            return self
        entries = torch.ones(len(self.arcs), device=self.arcs.device) if self.entries is None else self.entries
        return ArcMatrix(self.arcs, dropout(entries, rate, training))

    def __matmul__(self, x: Tensor) -> Tensor:
        self.arcs.require_rows(x)
        return (
            _Product.apply(self, full_precision(x)) if x.requires_grad else _sums(self.by_receiver, full_precision(x))
        )

    @cached_property
    def by_receiver(self) -> tuple[Rows, Tensor | None]:
        return self._along(self.arcs.by_receiver)

    @cached_property
    def by_sender(self) -> tuple[Rows, Tensor | None]:
        return self._along(self.arcs.by_sender)

    def _along(self, rows: Rows) -> tuple[Rows, Tensor | None]:
        return rows, None if self.entries is None else self.entries.index_select(0, rows.numbers)


def _positive(degrees: Tensor) -> Tensor:
    return degrees.where(degrees > 0, 1)


class _Product(torch.autograd.Function):
    """torch's `embedding_bag` is a fused weighted sum on every device. Its gradient is the same sum, by sender."""

    @staticmethod
    def forward(ctx: Any, matrix: ArcMatrix, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return _sums(matrix.by_receiver, x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, _sums(ctx.matrix.by_sender, grad)


def _sums(grouped: tuple[Rows, Tensor | None], x: Tensor) -> Tensor:
    rows, entries = grouped
    return rows.sums(x, None if entries is None else entries.to(x.dtype))
