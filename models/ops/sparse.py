"""Bag-of-words features kept sparse. Dropout leaves a zero at zero, so only the other entries need a mask."""

from dataclasses import dataclass, replace
from typing import Any

import scipy.sparse
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.data.tensors import to_device
from farhop.models.ops import kernels, sparse_kernels
from farhop.models.ops.aggregation import ArcMatrix
from farhop.models.ops.arcs import Arcs
from farhop.models.ops.fused import dropout
from farhop.models.ops.kernels import as_array, has_kernel
from farhop.models.ops.sparse_kernels import TILE

# The entries times the weight's width. A smaller product fits the processor's cache as it is.
TILED_FROM = 2**25


@dataclass(frozen=True)
class SparseRows:
    """A constant matrix. For each of its `values`, row by row, `pattern` has an arc from the column to the row."""

    pattern: Arcs
    values: Tensor

    @staticmethod
    def of(matrix: Any, device: str | torch.device = "cpu") -> "SparseRows":
        """Of a SciPy matrix or an array."""
        entries, device = scipy.sparse.csr_array(matrix).tocoo(), torch.device(device)
        pattern = Arcs((entries.col, entries.row), matrix.shape[::-1], device)
        return SparseRows(pattern, to_device(torch.tensor(entries.data), device))

    def places(self, rows: Tensor) -> "SparseRows":
        """These rows, with each entry's place in `values` for its value. `at` then fills in the values. CPU only."""
        offsets, columns, places = self.pattern.by_receiver.arrays
        width, height = self.pattern.shape
        chosen = scipy.sparse.csr_array((places, columns, offsets), (height, width))[rows.numpy()].tocoo()
        return SparseRows(
            Arcs((chosen.col, chosen.row), (width, len(rows)), rows.device), torch.from_numpy(chosen.data)
        )

    def at(self, places: "SparseRows") -> "SparseRows":
        return replace(places, values=self.values.index_select(0, places.values))

    def dropout(self, rate: float, training: bool) -> "SparseRows":
        return replace(self, values=dropout(self.values, rate, training)) if rate and training else self

    def __mul__(self, row_scales: Tensor) -> "SparseRows":
        """Scale the rows by a column of shape (N, 1)."""
        return replace(self, values=self.values * row_scales.squeeze(1)[self.pattern.receivers])

    def __matmul__(self, weight: Tensor) -> Tensor:
        return _Product.apply(self, weight)


@dataclass(frozen=True)
class StackedRows:
    """Constant sparse rows above dense ones, which can have a gradient."""

    sparse: SparseRows
    dense: Tensor

    def dropout(self, rate: float, training: bool) -> "StackedRows":
        return StackedRows(self.sparse.dropout(rate, training), dropout(self.dense, rate, training))

    def __matmul__(self, weight: Tensor) -> Tensor:
        return torch.cat([self.sparse @ weight, self.dense @ weight])


Features = Tensor | SparseRows | StackedRows


@dataclass(frozen=True)
class SpreadRows:
    """Some `rows` of the sum of weights[k] hop^k x. A product maps x first, so that the hops carry few columns."""

    x: SparseRows
    hop: ArcMatrix
    weights: tuple[float, ...]
    rows: Tensor

    def __matmul__(self, weight: Tensor) -> Tensor:
        mapped, (*earlier, last) = self.x @ weight, self.weights
        total = last * mapped
        for share in reversed(earlier):
            total = torch.add(self.hop @ total, mapped, alpha=share) if share else self.hop @ total
        return total.index_select(0, self.rows)


class _Product(torch.autograd.Function):
    """Constant sparse rows times a dense weight."""

    @staticmethod
    def forward(ctx: Any, x: SparseRows, weight: Tensor) -> Tensor:
        ctx.x, ctx.is_tiled = x, _is_worth_tiles(x, weight)
        if ctx.is_tiled:
            out, ctx.layout = weight.new_empty(x.pattern.shape[1], weight.shape[1]), (weight.shape, weight.stride())
            _tiled_product(x, weight.detach(), out, is_backward=False)
            return out
        return x.pattern.by_receiver.sums(weight, x.values)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        x = ctx.x
        if ctx.is_tiled:
            at_weight = grad.new_empty_strided(*ctx.layout)
            _tiled_product(x, at_weight, grad, is_backward=True)
            return None, at_weight
        by_column = x.pattern.by_sender
        return None, by_column.sums(grad, x.values.index_select(0, by_column.numbers))


def _is_worth_tiles(x: SparseRows, weight: Tensor) -> bool:
    tiles, rest = divmod(weight.shape[1], TILE)
    is_large = len(x.values) * weight.shape[1] >= TILED_FROM
    is_dense = weight.is_contiguous() or weight.T.is_contiguous()
    return is_large and is_dense and not rest and has_kernel(weight) and 2 * tiles >= torch.get_num_threads()


def _tiled_product(x: SparseRows, weight: Tensor, rows: Tensor, is_backward: bool) -> None:
    if len(weight) != (width := x.pattern.shape[0]):
        raise ValueError(f"The features have {width} columns, but the weight has {len(weight)} rows.")
    offsets, columns, _ = x.pattern.by_receiver.arrays
    kernels.use_threads_for(rows)
    sparse_kernels.product((offsets, columns, as_array(x.values)), weight.numpy(), as_array(rows), is_backward)
