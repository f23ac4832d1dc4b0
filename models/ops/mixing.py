"""A per-node weighted sum of affine maps that skips the terms attention dropout has zeroed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from farhop.models.ops.fused import dropout, has_kernel


def mix_affine(
    states: Sequence[Tensor], linears: Sequence[nn.Linear], weights: Tensor, rate: float, training: bool
) -> Tensor:
    """sum_k Drop(weights[:, k]) linears[k](states[k]).

    At a rate of 0.5, half the rows of each product are multiplied by zero, so they are never computed.

    Shapes:
        states: K tensors (B, i). weights: (B, K). Result: (B, o).
    """
    mask = dropout(torch.ones_like(weights), rate, training)
    weights = weights * mask
    if not has_kernel(states[0]):
        return plain_mix_affine(states, linears, weights)
    rows = [column.nonzero().squeeze(1) for column in mask.T] if training and rate else [None] * len(states)
    biases = torch.stack([linear.bias for linear in linears])
    return _Mix.apply(rows, weights, biases, *states, *(linear.weight for linear in linears))


def plain_mix_affine(states: Sequence[Tensor], linears: Sequence[nn.Linear], weights: Tensor) -> Tensor:
    total = weights[:, :1] * linears[0](states[0])
    for hop in range(1, len(states)):
        total = torch.addcmul(total, weights[:, hop : hop + 1], linears[hop](states[hop]))
    return total


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: list[Tensor | None], weights: Tensor, biases: Tensor, *tensors: Tensor) -> Tensor:
        ctx.rows = rows
        ctx.save_for_backward(weights, biases, *tensors)
        total = weights @ biases
        for hop, kept in enumerate(rows):
            state, matrix, weight = tensors[hop], tensors[len(rows) + hop], weights[:, hop : hop + 1]
            if kept is None:
                total.addmm_(state * weight, matrix.T)
            else:
                total.index_add_(0, kept, state.index_select(0, kept).mul_(weight[kept]) @ matrix.T)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weights, biases, *tensors = ctx.saved_tensors
        at_weights, at_states, at_matrices = grad @ biases.T, [], []
        for hop, kept in enumerate(ctx.rows):
            state, matrix, weight = tensors[hop], tensors[len(ctx.rows) + hop], weights[:, hop : hop + 1]
            if kept is None:
                at_scaled = grad @ matrix
                at_weights[:, hop] += torch.linalg.vecdot(at_scaled, state)
                at_matrices.append(grad.T @ (state * weight))
                at_states.append(at_scaled.mul_(weight))
            else:
                kept_grad, kept_state = grad.index_select(0, kept), state.index_select(0, kept)
                at_scaled = kept_grad @ matrix
                at_weights[kept, hop] += torch.linalg.vecdot(at_scaled, kept_state)
                at_matrices.append(kept_grad.T @ kept_state.mul_(weight[kept]))
                at_states.append(torch.zeros_like(state).index_copy_(0, kept, at_scaled.mul_(weight[kept])))
        return None, at_weights, weights.T @ grad, *at_states, *at_matrices
