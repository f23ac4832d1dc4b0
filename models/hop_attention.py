"""GAMLP's three ways to weigh a node's hops."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.ops.kernels import has_kernel
from farhop.models.ops.recursive_attention import LEAKY_SLOPE, recursive_weights

ScoreActivation = Literal["leaky_relu", "sigmoid"]


class HopScorer(nn.Linear):
    r"""One scorer for all hops, :math:`s(r, x) = \sigma(w \cdot (r \| x) + b)`.

    The methods return the weights :math:`\mathrm{softmax}_k(e_k)`, of shape (B, hops).
    """

    def __init__(self, width: int, activation: ScoreActivation) -> None:
        super().__init__(2 * width, 1)
        self.activation = activation

    @property
    def halves(self) -> Tensor:
        """The parts of w that meet the reference and the hop: shape (2, width)."""
        return self.weight.view(2, -1)

    def recursive(self, products: Tensor, rate: float) -> Tensor:
        r""":math:`e_k = s(G_k, H_k)`, where :math:`G_k` mixes the earlier hops by their weights so far.

        :math:`w \cdot G_k` is the same mixture of the numbers :math:`w \cdot H_j`, so :math:`G_k` is never
        formed. `products` holds `halves` times each hop, in shape (2, B, hops).
        """
        if not has_kernel(products):
            return self.plain_recursive(products, rate)
        biased = products + F.pad(self.bias, (1, 0)).view(2, 1, 1)
        return recursive_weights(biased, self.activation == "sigmoid", rate * self.training)

    def plain_recursive(self, products: Tensor, rate: float) -> Tensor:
        as_reference, as_hop = products
        scores = self._activate(as_reference[:, :1] + as_hop[:, :1])
        for hop in range(1, products.shape[2]):
            so_far = ops.dropout(scores.softmax(dim=1), rate, self.training)
            reference = (so_far * as_reference[:, :hop]).sum(dim=1, keepdim=True)
            scores = torch.cat([scores, self._activate(reference + as_hop[:, hop : hop + 1])], dim=1)
        return scores.softmax(dim=1)

    def against(self, reference: Tensor, hops: Tensor) -> Tensor:
        """:math:`e_k = s(E, H_k)`, for a reference (B, width) and hops (B, hops, width)."""
        return self._activate(hops @ self.halves[1] + (reference @ self.halves[0]).unsqueeze(1)).softmax(dim=1)

    def _activate(self, scores: Tensor) -> Tensor:
        scores = scores + self.bias
        return scores.sigmoid() if self.activation == "sigmoid" else F.leaky_relu(scores, LEAKY_SLOPE)


def weighted_sum(weights: Tensor, hops: Tensor) -> Tensor:
    """Weights (B, hops) times hops (B, hops, width), summed over the hops."""
    return (weights.unsqueeze(2) * hops).sum(dim=1)
