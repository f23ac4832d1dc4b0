"""The permutohedral lattice filter (Adams, Baek and Davis 2010): splat, blur, slice.

Points in d dimensions are lifted to the plane of m = d + 1 coordinates that sum to 0, which the lattice tiles with
simplices. Only the vertices that some point touches exist. Each head and each graph has a lattice of its own.

The gradient of the positions is that of the Gaussian which the filter stands for, with the filter's own weights K:

    d K_ij / d y_i = K_ij (y_j - y_i) / variance

The filter's literal derivative jumps at every face of a simplex. It points far from the true kernel's, and turns a
rounding error into another training run within ten steps.

Shapes:
    positions (H, N, d) and values (H, N, C) for H heads; graph ids (N,)
"""

import math
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from farhop.data import FarhopError
from farhop.models.ops import kernels, lattice_backward, lattice_kernels

# A blur's weights, from the centre outwards.
Taps = tuple[float, ...]
GAUSSIAN_TAPS = (0.5, 0.25)
# Up to here, float64 places a point within its simplex to better than a thousandth.
MAX_COORDINATE = 2.0**40


def gaussian_scale(dimensions: int) -> float:
    """Lattice units for each unit of distance, at which GAUSSIAN_TAPS blur with variance 1."""
    return (dimensions + 1) * math.sqrt(2 / 3)


def elevate(positions: Tensor, scale: float) -> Tensor:
    """Shape (..., d + 1), in float64. Distances are multiplied by `scale`."""
    dimensions = positions.shape[-1]
    j, c = torch.arange(1.0, dimensions + 1).double().unsqueeze(1), torch.arange(dimensions + 1)
    basis = ((c < j).double() - j * (c == j)) / (j * (j + 1)).sqrt()
    elevated = positions.double() @ (scale * basis).to(positions.device)
    if not elevated.detach().abs().max() < MAX_COORDINATE:
        raise FarhopError(
            "The learnt positions are NaN or too large for the lattice. "
            "Lower train.lr, or scale the inputs with features.scaling=standard."
        )
    return elevated


def enclosing_simplex(elevated: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's remainder-0 vertex z, the descending ranks r of y - z, and its barycentric weights b."""
    m = elevated.shape[-1]
    y = elevated.detach()
    rounded = (y / m + 0.5).floor().long()
    places = (y - m * rounded).argsort(dim=-1, descending=True, stable=True).argsort(dim=-1)
    shifted = places + rounded.sum(dim=-1, keepdim=True)
    origin, ranks = m * (rounded - shifted // m), shifted % m
    ascending = ((elevated - origin) / m).gather(-1, ranks.argsort(dim=-1, descending=True))
    return origin, ranks, torch.cat([1 - (ascending[..., -1:] - ascending[..., :1]), ascending.diff(dim=-1)], dim=-1)


def simplex_vertex(origin: Tensor, ranks: Tensor, remainder: int) -> Tensor:
    m = origin.shape[-1]
    return origin + remainder - m * (ranks >= m - remainder)


def lattice_filter(elevated: Tensor, values: Tensor, taps: Taps, graph_ids: Tensor | None = None) -> Tensor:
    """K v, unnormalised."""
    if not values.is_cpu or torch.compiler.is_compiling():
        return plain_lattice_filter(elevated, values, taps, graph_ids)
    if graph_ids is None:
        graph_ids = torch.zeros(values.shape[1], dtype=torch.int64)
    return _HashedFilter.apply(elevated.contiguous(), values.contiguous(), taps, graph_ids.contiguous())


def plain_lattice_filter(elevated: Tensor, values: Tensor, taps: Taps, graph_ids: Tensor | None = None) -> Tensor:
    """By sorting, in stock torch, on any device."""
    return _PlainFilter.apply(elevated, values, taps, graph_ids)


def blur_variance(taps: Taps, m: int) -> float:
    """Of the whole filter along each axis, in lattice units. Splatting and slicing add the sixth."""
    second_moment = 2 * sum(tap * distance**2 for distance, tap in enumerate(taps)) / (2 * sum(taps) - taps[0])
    return m**2 * (second_moment + 1 / 6)


class _PlainFilter(torch.autograd.Function):
    """The lattice filter by sorting. Its backward pass filters the values times each coordinate."""

    @staticmethod
    def forward(ctx: Any, elevated: Tensor, values: Tensor, taps: Taps, graph_ids: Tensor | None) -> Tensor:
        ctx.taps, ctx.graph_ids = taps, graph_ids
        ctx.save_for_backward(elevated, values)
        return _filter_by_sorting(elevated, values, taps, graph_ids)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        y, values = (tensor.detach() for tensor in ctx.saved_tensors)
        # In float64 like y, since the differences of large coordinates are taken after filtering.
        factors = F.pad(y, (1, 0), value=1.0).unsqueeze(3)  # (H, N, 1 + m, 1)
        v, g = values.unsqueeze(2), grad.unsqueeze(2)
        with torch.enable_grad():
            sent = (factors * v).requires_grad_()
            received = _filter_by_sorting(y, sent.flatten(2), ctx.taps, ctx.graph_ids).view_as(sent)
        (returned,) = torch.autograd.grad(received, sent, factors * g)
        sums = (received.detach() * g + returned * v).sum(dim=3)
        to_elevated = (sums[..., 1:] - y * sums[..., :1]) / blur_variance(ctx.taps, y.shape[2])
        return to_elevated, returned[:, :, 0].to(values.dtype), None, None


def _filter_by_sorting(elevated: Tensor, values: Tensor, taps: Taps, graph_ids: Tensor | None) -> Tensor:
    heads, points, m = elevated.shape
    origin, ranks, weights = enclosing_simplex(elevated)
    factors = torch.from_numpy(_code_factors(m)).to(values.device)
    codes = torch.stack([(simplex_vertex(origin, ranks, k) * factors[:m]).sum(dim=2) for k in range(m)])
    codes += torch.arange(heads, device=values.device).unsqueeze(1) * factors[m + 1]
    if graph_ids is not None:
        codes += graph_ids * factors[m]
    known, vertices = codes.flatten(1).unique(return_inverse=True)  # (M,), (m, H * N)

    def ids_of(wanted: Tensor) -> Tensor:
        found = torch.searchsorted(known, wanted).clamp_max_(len(known) - 1)
        return torch.where(known[found] == wanted, found, len(known))

    weights, rows = weights.flatten(0, 1).T.unsqueeze(2).to(values.dtype), values.flatten(0, 1)
    grid = rows.new_zeros(len(known), rows.shape[1])
    for ids, weight in zip(vertices, weights, strict=True):
        grid = grid.index_add(0, ids, weight * rows)
    for step in m * factors[:m] - factors[:m].sum():
        padded, grid = F.pad(grid, (0, 0, 0, 1)), taps[0] * grid
        for distance, tap in enumerate(taps[1:], start=1):
            grid = grid + tap * (padded[ids_of(known + distance * step)] + padded[ids_of(known - distance * step)])
    sliced = sum((weight * grid[ids] for ids, weight in zip(vertices, weights, strict=True)), rows.new_zeros(()))
    return sliced.unflatten(0, (heads, points))


@cache
def _code_factors(m: int) -> np.ndarray:
    """A vertex's code is the wrapping sum of these times its coordinates, its graph and its head.

    The code is linear, so a step to a neighbour adds a constant. Unlike digits in a radix it sets no limit on the
    spread of the points. The price is that two vertices share a code with a chance near 2^-64.
    """
    return np.random.SeedSequence(m).generate_state(m + 2, np.uint64).view(np.int64) | 1


class _HashedFilter(torch.autograd.Function):
    """The lattice filter on the CPU's hash table."""

    @staticmethod
    def forward(ctx: Any, elevated: Tensor, values: Tensor, taps: Taps, graph_ids: Tensor) -> Tensor:
        heads, points, m = elevated.shape
        v = values.detach().numpy()
        vertices, ranks = np.empty((2, *elevated.shape), np.int32)
        weights = np.empty(elevated.shape, v.dtype)
        # Room for the most vertices that there can be. The system backs only the pages that are written.
        neighbours = np.zeros((heads, m, points * m + 1, 2 * len(taps) - 2), np.int32)
        sizes, factors = np.empty(heads, np.int64), _code_factors(m).view(np.uint64)
        kernels.use_threads_for(values)
        lattice_kernels.build(
            elevated.detach().numpy(), graph_ids.numpy(), factors, vertices, ranks, weights, neighbours, sizes
        )
        ctx.lattice = vertices, weights, neighbours, sizes, np.array(taps, v.dtype)
        ctx.ranks, ctx.variance = ranks, blur_variance(taps, m)
        grids, out = np.empty((2, heads, sizes.max(), v.shape[2]), v.dtype), torch.empty_like(values)
        lattice_kernels.forward(*ctx.lattice, v, *grids, out.numpy())
        ctx.save_for_backward(values)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (values,) = ctx.saved_tensors
        to_elevated, to_values = torch.zeros(ctx.ranks.shape, dtype=torch.float64), torch.empty_like(values)
        arrays = (tensor.detach().numpy() for tensor in (values, grad.contiguous(), to_elevated, to_values))
        kernels.use_threads_for(values)
        heads, _, m = ctx.ranks.shape
        *_, sizes, taps = ctx.lattice
        grids = (np.empty((heads, 2, sizes.max(), blocks * values.shape[2]), taps.dtype) for blocks in (1, m))
        lattice_backward.backward(*ctx.lattice, ctx.ranks, *grids, *arrays)
        return to_elevated.div_(ctx.variance), to_values, None, None
