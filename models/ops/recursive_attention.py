"""GAMLP's recursive attention as one kernel. In torch it is some twenty small operations for each hop.

It draws the dropout masks that the plain loop draws: one seed for each hop after the first.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.models.ops.fused import new_seed
from farhop.models.ops.kernels import BLOCK, Array, as_array, cut_and_boost, kernel, mask_at, row_keys, use_threads_for

LEAKY_SLOPE = 0.2
# Weights are relative to the first hop's, in double precision. exp stays finite up to here.
LARGEST_LEAD = 600.0


def recursive_weights(products: Tensor, is_sigmoid: bool, rate: float) -> Tensor:
    """`products` has shape (2, B, hops): each hop's score as a reference, and as itself with the bias."""
    seeds = np.array([new_seed() if rate else 0 for _ in range(1, products.shape[2])], np.int64)
    return _Weights.apply(products, (is_sigmoid, seeds, float(rate)))


class _Weights(torch.autograd.Function):
    """The backward pass repeats the forward one, which costs less than storing it."""

    @staticmethod
    def forward(ctx: Any, products: Tensor, settings: tuple[bool, Array, float]) -> Tensor:
        ctx.arguments, out = (as_array(products), *settings), products.new_empty(products.shape[1:])
        use_threads_for(products)
        _attend(*ctx.arguments, out.numpy(), np.empty((0, 0, 0), np.float32))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        at_products = grad.new_zeros(2, *grad.shape)
        use_threads_for(at_products)
        _attend(*ctx.arguments, as_array(grad), at_products.numpy())
        return at_products, None


@kernel
def _attend(products: Array, is_sigmoid: bool, seeds: Array, rate: float, weights: Array, at_products: Array) -> None:
    """Writes `weights`. If there is room for `at_products`, it reads their gradient from there instead."""
    rows, hops = weights.shape
    for block in numba.prange((rows + BLOCK - 1) // BLOCK):
        cut, boost = cut_and_boost(rate)
        work, masks = np.empty((5, hops)), np.empty((hops, hops), np.float32)
        odds, totals, references, slopes, at_scores = work[0], work[1], work[2], work[3], work[4]
        for row in range(block * BLOCK, min((block + 1) * BLOCK, rows)):
            first = total = 0.0
            for hop in range(hops):
                reference = 0.0 if hop else np.float64(products[0, row, 0])
                if hop:
                    first_key, second_key = row_keys(seeds[hop - 1], row)
                    for earlier in range(hop):
                        masks[hop, earlier] = mask_at(first_key, second_key, earlier, cut, boost)
                        reference += masks[hop, earlier] * odds[earlier] * products[0, row, earlier]
                    reference /= total
                x = reference + products[1, row, hop]
                score = 1 / (1 + np.exp(-x)) if is_sigmoid else max(x, LEAKY_SLOPE * x)
                slopes[hop] = score * (1 - score) if is_sigmoid else 1.0 if x > 0 else LEAKY_SLOPE
                first = first if hop else score
                odds[hop], totals[hop], references[hop] = np.exp(min(score - first, LARGEST_LEAD)), total, reference
                total += odds[hop]
            if not len(at_products):
                for hop in range(hops):
                    weights[row, hop] = odds[hop] / total
                continue
            mean = 0.0
            for hop in range(hops):
                mean += weights[row, hop] * odds[hop] / total
            for hop in range(hops):
                at_scores[hop] = odds[hop] / total * (weights[row, hop] - mean)
            for hop in range(hops - 1, -1, -1):
                at_x = at_products[1, row, hop] = at_scores[hop] * slopes[hop]
                for earlier in range(hop):
                    share = at_x * odds[earlier] / totals[hop]
                    at_products[0, row, earlier] += share * masks[hop, earlier]
                    at_scores[earlier] += share * (masks[hop, earlier] * products[0, row, earlier] - references[hop])
            at_products[0, row, 0] += at_products[1, row, 0]
