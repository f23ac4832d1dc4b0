"""Bag-of-words features kept sparse. Dropout leaves a zero at zero, so only the other entries need a mask."""

from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.models.ops.fused import dropout


@dataclass(frozen=True)
class SparseRows:
    """A constant matrix, indexed by row for products and by column for their gradients."""

    values: Tensor
    rows: Tensor
    columns: Tensor
    row_starts: Tensor
    by_column: Tensor
    rows_by_column: Tensor
    column_starts: Tensor

    @staticmethod
    def from_dense(matrix: Tensor) -> "SparseRows":
        rows, columns = (index.contiguous() for index in matrix.nonzero(as_tuple=True))
        sorted_columns, by_column = columns.sort(stable=True)

        def starts(sorted_ids: Tensor, count: int) -> Tensor:
            return torch.searchsorted(sorted_ids, torch.arange(count, device=matrix.device))

        return SparseRows(
            values=matrix[rows, columns],
            rows=rows,
            columns=columns,
            row_starts=starts(rows, matrix.shape[0]),
            by_column=by_column,
            rows_by_column=rows[by_column],
            column_starts=starts(sorted_columns, matrix.shape[1]),
        )

    def dropout(self, rate: float, training: bool) -> "SparseRows":
        return replace(self, values=dropout(self.values, rate, training))

    def __mul__(self, row_scales: Tensor) -> "SparseRows":
        """Scale the rows by a column of shape (N, 1)."""
        return replace(self, values=self.values * row_scales.squeeze(1)[self.rows])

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


class _Product(torch.autograd.Function):
    """Constant sparse rows times a dense weight."""

    @staticmethod
    def forward(ctx: Any, x: SparseRows, weight: Tensor) -> Tensor:
        ctx.x = x
        return _weighted_sums(x.columns, weight, x.row_starts, x.values)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        x = ctx.x
        return None, _weighted_sums(x.rows_by_column, grad, x.column_starts, x.values.index_select(0, x.by_column))


def _weighted_sums(ids: Tensor, table: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(ids, table.detach().contiguous(), starts, mode="sum", per_sample_weights=weights)
