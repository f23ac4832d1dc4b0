"""Maps from each hop to a hidden vector, which form only what attention needs of it."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.blocks import Perceptron
from farhop.models.ops.kernels import has_kernel

# The values of one hop's states or weights. Larger ones gain more from the fused kernels.
BATCHED_BELOW = 2**15


class EncodedHops:
    """H_k = encoders[k](hops[k]), with each encoder's last affine map put off.

    Attention needs H_k only through dot products and one weighted sum, and both cost less without forming it.
    """

    def __init__(self, encoders: Sequence[Perceptron], hops: Tensor, training: bool) -> None:
        self._states = [encoder.before_last(hop) for encoder, hop in zip(encoders, hops, strict=True)]
        self._linears = [encoder.last for encoder in encoders]
        self._training = training

    def dot(self, vectors: Tensor) -> Tensor:
        """Each of the vectors (m, h) times each H_k: shape (m, B, K + 1)."""
        products = [
            torch.addmm(vectors @ linear.bias, state, (vectors @ linear.weight).T)
            for state, linear in zip(self._states, self._linears, strict=True)
        ]
        return torch.stack(products, dim=2).transpose(0, 1)

    def mix(self, weights: Tensor, rate: float) -> Tensor:
        """sum_k Drop(weights[:, k]) H_k: shape (B, h)."""
        return ops.mix_affine(self._states, self._linears, weights, rate, self._training)

    def stacked(self) -> Tensor:
        """Shape (B, K + 1, h)."""
        return torch.stack([linear(state) for state, linear in zip(self._states, self._linears, strict=True)], 1)


class BatchedHops:
    """`EncodedHops` with one operation for all hops. On a small batch, a call costs more than its work."""

    def __init__(self, encoders: Sequence[Perceptron], hops: Tensor, training: bool) -> None:
        first, self._training = encoders[0], training
        weights, biases = _stacked([next(iter(encoder.linears)) for encoder in encoders])
        h = torch.baddbmm(biases.unsqueeze(1), hops, weights.transpose(1, 2))  # (K + 1, B, h)
        if isinstance(first.slope, Tensor):
            h = F.prelu(h.unsqueeze(0), torch.cat([encoder.slope for encoder in encoders])).squeeze(0)  # type: ignore[misc]
        self._states = ops.dropout_each(h if isinstance(first.slope, Tensor) else h.relu(), first.dropout, training)
        self._weights, self._biases = _stacked([encoder.last for encoder in encoders])

    def dot(self, vectors: Tensor) -> Tensor:
        mapped, shifts = vectors @ self._weights, self._biases @ vectors.T  # (K + 1, m, h), (K + 1, m)
        return torch.baddbmm(shifts.unsqueeze(2), mapped, self._states.transpose(1, 2)).permute(1, 2, 0)

    def mix(self, weights: Tensor, rate: float) -> Tensor:
        weights = ops.dropout(weights, rate, self._training)
        scaled = self._states * weights.T.unsqueeze(2)
        return torch.addbmm(weights @ self._biases, scaled, self._weights.transpose(1, 2))

    def stacked(self) -> Tensor:
        return torch.baddbmm(self._biases.unsqueeze(1), self._states, self._weights.transpose(1, 2)).transpose(0, 1)


def _stacked(linears: Sequence[Any]) -> tuple[Tensor, Tensor]:
    return torch.stack([linear.weight for linear in linears]), torch.stack([linear.bias for linear in linears])


class HopEncoders(nn.ModuleList):
    """One perceptron for each hop."""

    def forward(self, hops: Tensor) -> EncodedHops | BatchedHops:
        encoders: Any = list(self)
        first = encoders[0]
        is_plain = isinstance(hops, Tensor) and has_kernel(hops) and len(first.linears) == 1 and not first.norms
        is_small = is_plain and max(hops.shape[1:]) * first.last.in_features < BATCHED_BELOW
        return (BatchedHops if is_small else EncodedHops)(encoders, hops, self.training)


class AffineHops:
    """H_k = linear(hops[k]), with the methods of `EncodedHops`. Mixing first takes one product for all hops."""

    def __init__(self, linear: nn.Linear, hops: Tensor, training: bool) -> None:
        self._weight, self._bias, self._hops, self._training = linear.weight, linear.bias, hops, training

    def dot(self, vectors: Tensor) -> Tensor:
        return F.linear(self._hops, vectors @ self._weight, vectors @ self._bias).permute(2, 1, 0)

    def mix(self, weights: Tensor, rate: float) -> Tensor:
        weights = ops.dropout(weights, rate, self._training)
        mixed = torch.bmm(weights.unsqueeze(1), self._hops.transpose(0, 1)).squeeze(1)
        return ops.linear(mixed, self._weight) + weights.sum(dim=1, keepdim=True) * self._bias

    def stacked(self) -> Tensor:
        return F.linear(self._hops, self._weight, self._bias).transpose(0, 1)


class SharedHopEncoder(nn.Module):
    """One affine map for all hops."""

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_width, out_width)

    def forward(self, hops: Tensor) -> AffineHops:
        return AffineHops(self.linear, hops, self.training)
