"""Batch normalisation, activation and dropout in one pass, keeping only the input for the backward pass."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from farhop.models.ops import kernels, products
from farhop.models.ops.kernels import as_array, has_kernel

RELU, IDENTITY = 0.0, 1.0
Slope = Tensor | float
# A seed, a rate, and the rows' numbers in the whole matrix or an empty array.
Mask = tuple[int, float, np.ndarray]
WHOLE = np.empty(0, np.int64)
NO_MASK: Mask = 0, 0.0, WHOLE
ROWS_PER_SEED = pow(kernels.ROW_STEP, -1, 2**64)


def dropout(x: Any, rate: float, training: bool, rows: Tensor | None = None) -> Any:
    """If `x` holds some rows of a matrix, `rows` begins with their numbers. The kernel then draws that one's mask."""
    if not (training and rate):
        return x
    if not isinstance(x, Tensor):  # Sparse rows.
        return x.dropout(rate, training)
    return _Dropout.apply(x, _new_mask(rate, rows)) if has_kernel(x) else F.dropout(x, rate)


def dropout_each(matrices: Tensor, rate: float, training: bool) -> Tensor:
    """With the masks that `dropout` would draw for one matrix after another."""
    if not (training and rate and has_kernel(matrices)):
        return dropout(matrices, rate, training)
    # A row's key depends on seed + row * ROW_STEP alone, so a seed is an offset of the rows.
    firsts = np.array([new_seed() * ROWS_PER_SEED % 2**64 for _ in range(len(matrices))], np.uint64)
    rows = firsts[:, None] + np.arange(matrices.shape[1], dtype=np.uint64)
    return _Dropout.apply(matrices, (0, float(rate), rows.ravel().view(np.int64)))


def norm_act_drop(
    x: Tensor,
    norm: nn.BatchNorm1d | None,
    slope: Slope,
    rate: float,
    training: bool,
    skip: Tensor | None = None,
    bias: Tensor | None = None,
    rows: Tensor | None = None,
) -> Tensor:
    """Drop(PReLU(norm(x + bias) + skip)) on a matrix. `slope` is PReLU's parameter, RELU or IDENTITY."""
    is_small = norm is None and not (training and rate) and (slope is IDENTITY or x.numel() < kernels.THREADED_FROM)
    if is_small or not has_kernel(x) or (norm is not None and not training and torch.is_grad_enabled()):
        return plain_norm_act_drop(x, norm, slope, rate, training, skip, bias, rows)
    if norm is not None and not training:
        return _with_running_moments(x if bias is None else x + bias, norm, slope, skip)
    mask = _new_mask(rate, rows) if training and rate else NO_MASK
    if norm is None:
        return _NormActDrop.apply(x if bias is None else x + bias, skip, None, None, None, slope, None, mask)
    return _NormActDrop.apply(x, skip, bias, norm.weight, norm.bias, slope, norm, mask)


def plain_norm_act_drop(
    x: Tensor,
    norm: nn.BatchNorm1d | None,
    slope: Slope,
    rate: float,
    training: bool,
    skip: Tensor | None = None,
    bias: Tensor | None = None,
    rows: Tensor | None = None,
) -> Tensor:
    x = x if bias is None else x + _before(norm, bias, training)
    x = x if norm is None else norm(x)
    x = x if skip is None else x + skip
    if isinstance(slope, Tensor):
        x = F.prelu(x, slope)
    elif slope != IDENTITY:
        x = F.leaky_relu(x, slope)
    return dropout(x, rate, training, rows)


def linear_norm_act_drop(
    x: Tensor,
    linear: nn.Linear,
    norm: nn.BatchNorm1d | None,
    slope: Slope,
    rate: float,
    training: bool,
    skip: Tensor | None = None,
) -> Tensor:
    """`norm_act_drop` of `linear(x)`. For inference the normalisation is folded into the weights."""
    weight: Tensor = linear.weight
    bias: Tensor | None = linear.bias
    if norm is not None and training and has_kernel(weight):
        return norm_act_drop(products.linear(x, weight), norm, slope, rate, training, skip, bias)
    if norm is not None and not training:
        mean, variance = _running_moments(norm)
        scale = norm.weight * torch.rsqrt(variance + norm.eps)
        bias = norm.bias + scale * (-mean if bias is None else bias - mean)
        weight, norm = weight * scale.unsqueeze(1), None
    return norm_act_drop(products.linear(x, weight, _before(norm, bias, training)), norm, slope, rate, training, skip)


def _before(norm: nn.BatchNorm1d | None, bias: Any, training: bool) -> Any:
    """Gives the bias the kernel's gradient of exactly zero. Adam would make whole steps of rounding noise."""
    return bias.detach() + 0 * bias if training and norm is not None and bias is not None else bias


def _with_running_moments(x: Tensor, norm: nn.BatchNorm1d, slope: Slope, skip: Tensor | None) -> Tensor:
    mean, variance = _running_moments(norm)
    affine, out = torch.stack([mean, norm.weight * torch.rsqrt(variance + norm.eps), norm.bias]), x.new_empty(x.shape)
    kernels.use_threads_for(x)
    skipped = None if skip is None else as_array(skip)
    kernels.activate(as_array(x), skipped, as_array(affine), float(slope), *NO_MASK, out.numpy())
    return out


def _running_moments(norm: nn.BatchNorm1d) -> tuple[Tensor, Tensor]:
    return norm.get_buffer("running_mean"), norm.get_buffer("running_var")


def new_seed() -> int:
    """Drawn from torch's generator, so `torch.manual_seed` fixes every mask."""
    return int(torch.randint(2**62, ()))


def _new_mask(rate: float, rows: Tensor | None) -> Mask:
    return new_seed(), float(rate), WHOLE if rows is None else rows.numpy()


def _drop(x: Tensor, mask: Mask) -> Tensor:
    out = x.new_empty(x.shape)
    kernels.use_threads_for(x)
    kernels.dropout(as_array(x).reshape(-1, x.shape[-1]), *mask, out.numpy().reshape(-1, x.shape[-1]))
    return out


class _Dropout(torch.autograd.Function):
    """Dropout that draws its mask again in the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, mask: Mask) -> Tensor:
        ctx.mask = mask
        return _drop(x, mask)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _drop(grad, ctx.mask), None


class _NormActDrop(torch.autograd.Function):
    """Normalisation, activation and dropout as one kernel."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        skip: Tensor | None,
        bias: Tensor | None,
        gamma: Tensor | None,
        beta: Tensor | None,
        slope: Slope,
        norm: nn.BatchNorm1d | None,
        mask: Mask,
    ) -> Tensor:
        kernels.use_threads_for(x)
        affine = np.zeros((3, x.shape[1]), np.float32)
        affine[1] = 1
        ctx.inverse_deviation = None
        if norm is not None and gamma is not None and beta is not None:
            mean, variance = _batch_moments(as_array(x), norm, bias)
            ctx.inverse_deviation = 1 / np.sqrt(variance + np.float32(norm.eps))
            affine[:] = mean, as_array(gamma) * ctx.inverse_deviation, as_array(beta)
        ctx.settings = affine, float(slope), *mask
        ctx.save_for_backward(x, skip)
        out = x.new_empty(x.shape)
        kernels.activate(as_array(x), None if skip is None else as_array(skip), *ctx.settings, out.numpy())
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, skip = ctx.saved_tensors
        kernels.use_threads_for(x)
        at_y = at_x = x.new_empty(x.shape)
        by_block = kernels.activate_backward(
            as_array(grad), as_array(x), None if skip is None else as_array(skip), *ctx.settings, at_y.numpy()
        )
        plain, centred, negative = by_block.sum(axis=0, dtype=np.float64)
        # Normalisation subtracts the bias again, so its gradient is exactly zero.
        small = [np.zeros_like(plain), None, None, negative.sum(keepdims=True)]
        if (inverse_deviation := ctx.inverse_deviation) is not None:
            centre, scale, _ = ctx.settings[0]
            small[1:3] = centred * inverse_deviation, plain
            terms = [scale, centre, scale * inverse_deviation**2 * centred / len(x), scale * plain / len(x)]
            at_x = at_y if skip is None else torch.empty_like(at_y)
            out = None if skip is None else at_x.numpy()
            kernels.normalize_backward(at_y.numpy(), as_array(x), np.array(terms, np.float32), out)
        parameters = [
            torch.from_numpy(value.astype(np.float32)) if needed and value is not None else None
            for value, needed in zip(small, ctx.needs_input_grad[2:6], strict=True)
        ]
        return at_x, None if skip is None else at_y, *parameters, None, None


def _batch_moments(x: np.ndarray, norm: nn.BatchNorm1d, bias: Tensor | None) -> tuple[np.ndarray, np.ndarray]:
    """Mean and biased variance of each column. Updates the running ones as `norm` itself would."""
    rows = len(x)
    if rows < 2:
        raise ValueError("Batch normalisation needs at least two rows when training.")
    means, squares = np.zeros((2, -(-rows // kernels.BLOCK), x.shape[1]), np.float32)
    kernels.block_moments(x, means, squares)
    mean, variance = kernels.merge_moments(means, squares, rows)
    batches = norm.get_buffer("num_batches_tracked").add_(1)
    momentum = 1 / int(batches) if norm.momentum is None else norm.momentum
    seen = mean if bias is None else mean + as_array(bias), variance * (rows / (rows - 1))
    for running, batch in zip(_running_moments(norm), seen, strict=True):
        running.lerp_(torch.from_numpy(batch), momentum)
    return mean, variance
