"""A per-node weighted sum of affine maps that skips the terms attention dropout has zeroed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from farhop.models.ops import kernels, products
from farhop.models.ops.fused import dropout
from farhop.models.ops.kernels import as_array, has_kernel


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
    biases = torch.stack([linear.bias for linear in linears])
    return _Mix.apply(as_array(mask.T) != 0, weights.T, biases, *states, *(linear.weight for linear in linears))


def plain_mix_affine(states: Sequence[Tensor], linears: Sequence[nn.Linear], weights: Tensor) -> Tensor:
    total = weights[:, :1] * linears[0](states[0])
    for hop in range(1, len(states)):
        total = torch.addcmul(total, weights[:, hop : hop + 1], linears[hop](states[hop]))
    return total


class _Mix(torch.autograd.Function):
    """A weighted sum of hops.

    `kept` and `weights` have shape (K, B). `tensors` are the K states, then the K matrices.
    """

    @staticmethod
    def forward(ctx: Any, kept: np.ndarray, weights: Tensor, biases: Tensor, *tensors: Tensor) -> Tensor:
        kernels.use_threads_for(tensors[0])
        ctx.kept, ctx.in_bfloat16 = kept, products.uses_bfloat16()
        ctx.save_for_backward(weights, biases, *tensors)
        total, scales = weights.T @ biases, as_array(weights)
        for hop, rows in enumerate(map(np.flatnonzero, kept)):
            scaled, matrix = _take(tensors[hop], rows, scales[hop]), tensors[len(kept) + hop]
            if len(rows) == len(total):
                total = products.add_linear(total, scaled, matrix)
            else:
                total.index_add_(0, torch.from_numpy(rows), products.linear(scaled, matrix))
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        kernels.use_threads_for(grad)
        weights, biases, *tensors = ctx.saved_tensors
        at_weights, at_states, at_matrices, scales = biases @ grad.T, [], [], as_array(weights)
        for hop, kept in enumerate(ctx.kept):
            state, matrix, rows = tensors[hop], tensors[len(ctx.kept) + hop], np.flatnonzero(kept)
            kept_grad = grad if len(rows) == len(grad) else grad.index_select(0, torch.from_numpy(rows))
            with products.bfloat16_products(ctx.in_bfloat16):
                kept_grad = products.as_factor(kept_grad, matrix.T)
                at_matrices.append(products.weight_gradient(kept_grad, _take(state, rows, scales[hop])))
                at_scaled = products.linear(kept_grad, matrix.T)
            at_states.append(state.new_empty(state.shape))
            slots, outputs = np.where(kept, kept.cumsum() - 1, -1), (at_states[-1].numpy(), at_weights[hop].numpy())
            kernels.take_rows_backward(as_array(at_scaled), as_array(state), slots, scales[hop], *outputs)
        return None, at_weights, weights @ grad, *at_states, *at_matrices


def _take(x: Tensor, rows: np.ndarray, scales: np.ndarray) -> Tensor:
    out = x.new_empty(len(rows), x.shape[1])
    kernels.take_rows(as_array(x), rows, scales, out.numpy())
    return out
