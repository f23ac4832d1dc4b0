r"""Each point's mean of all values, weighted by :math:`\exp(-\|p_i - p_j\|)`: on a lattice, or exactly.

Shapes:
    positions (H, N, d) and values (H, N, C) for H heads; graph ids (N,), across which nothing is mixed
"""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from farhop.models.ops.lattice import GAUSSIAN_TAPS, Taps, elevate, gaussian_scale, lattice_filter

Blur = Literal["mixture", "gaussian", "wide_taps"]
# Deviations and weights of three Gaussians whose sum is within 0.024 of exp(-s), from s = 0.2 on.
MIXTURE = ((0.25, 0.287), (0.8, 0.471), (2.0, 0.178))
SINGLE_DEVIATION = 1.5
WIDE_REACH, WIDE_STEP = 3, 1.5
PAIRS_AT_ONCE = 2**20


def lattices(blur: Blur, dimensions: int) -> list[tuple[float, float, Taps]]:
    """The weight, scale and taps of each lattice that stands in for the exponential."""
    if blur == "wide_taps":
        taps = tuple(math.exp(-WIDE_STEP * distance) for distance in range(WIDE_REACH + 1))
        return [(1.0, math.sqrt(dimensions * (dimensions + 1)) / WIDE_STEP, taps)]
    gaussians = MIXTURE if blur == "mixture" else [(SINGLE_DEVIATION, 1.0)]
    return [(weight, gaussian_scale(dimensions) / deviation, GAUSSIAN_TAPS) for deviation, weight in gaussians]


def lattice_means(positions: Tensor, values: Tensor, blur: Blur, graph_ids: Tensor | None = None) -> Tensor:
    # A channel of ones collects the sum of the weights.
    values, sums = F.pad(values, (0, 1), value=1.0), values.new_zeros(())
    for weight, scale, taps in lattices(blur, positions.shape[2]):
        sums = sums.add(lattice_filter(elevate(positions, scale), values, taps, graph_ids), alpha=weight)
    return sums[..., :-1] / sums[..., -1:]


def exact_means(
    positions: Tensor, values: Tensor, graph_ids: Tensor | None = None, rows: Tensor | None = None
) -> Tensor:
    """Over all pairs, for `rows` or for every point. The backward pass computes each chunk again, to save memory."""
    heads, points, _ = positions.shape
    rows = torch.arange(points, device=positions.device) if rows is None else rows

    def means(chunk: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        # The matrix-product form would leave a point at some distance from itself.
        scores = -torch.cdist(positions[:, chunk], positions, compute_mode="donot_use_mm_for_euclid_dist")
        if graph_ids is not None:
            scores = scores.masked_fill(graph_ids[chunk].unsqueeze(1) != graph_ids, -torch.inf)
        return scores.softmax(dim=2) @ values

    chunks = rows.split(max(1, PAIRS_AT_ONCE // (heads * points)))
    return torch.cat([checkpoint(means, chunk, positions, values, use_reentrant=False) for chunk in chunks], dim=1)
