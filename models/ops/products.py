"""Matrix products. torch's MKL is slow on AMD's processors with AVX-512, where oneDNN takes about half the time.

torch sends only convolutions to oneDNN, so a product is written as a 1 × 1 convolution of an image that has a pixel for
each row. oneDNN compiles and keeps every new shape, which costs milliseconds and megabytes. It therefore gets pieces
of a few lengths that depend on the weights alone, and MKL gets the rows that are left.

Where the processor has bfloat16 instructions, those pieces can be multiplied twice as fast again. All else stays in
float32, so the fused kernels still apply.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
import torch.nn.functional as F
from llvmlite.binding import get_host_cpu_features
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.grad import conv2d_weight

from farhop.data.arrays import spans
from farhop.models.ops.kernels import has_kernel

# Only AMD's processors have SSE4a.
PREFERS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(get_host_cpu_features().get("sse4a"))
# Without these instructions bfloat16 is emulated, up to hundreds of times as slowly.
HAS_BFLOAT16 = bool(get_host_cpu_features().get("avx512bf16")) and torch.ops.mkldnn._is_mkldnn_bf16_supported()
# A whole piece repays the call, and the rearranging of the weights, many times.
FEWEST_MULTIPLICATIONS, FEWEST_ROWS, NARROWEST = 2**25, 1024, 32
# A last, shorter piece has so many sixteenths of that length. Under a quarter, MKL is about as fast.
STEPS, FEWEST_STEPS = 16, 4
# torch keeps an undilated 1 × 1 convolution from oneDNN when it has one thread. Dilating one tap changes nothing.
DILATION = 2

_in_bfloat16 = ContextVar("bfloat16", default=False)


@contextmanager
def bfloat16_products(is_wanted: bool) -> Iterator[None]:
    """For the large products within, and their gradients."""
    token = _in_bfloat16.set(is_wanted and HAS_BFLOAT16)
    try:
        yield
    finally:
        _in_bfloat16.reset(token)


def uses_bfloat16() -> bool:
    return _in_bfloat16.get()


def as_factor(x: Tensor, weight: Tensor) -> Tensor:
    """Rounds rows that meet `weight` in several products once."""
    return x.bfloat16() if uses_bfloat16() and _has_pieces(x, *weight.shape) else x


def linear(x: Any, weight: Tensor, added: Tensor | None = None) -> Tensor:
    """x @ weight.T + added, for dense or sparse rows. `added` is a bias or a whole matrix."""
    if not isinstance(x, Tensor):
        return x @ weight.T if added is None else (x @ weight.T).add_(added)
    return _Linear.apply(x, weight, added) if _has_pieces(x, *weight.shape) else F.linear(x, weight, added)


def add_linear(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """total + x @ weight.T, which may overwrite `total`."""
    return _Linear.apply(x, weight, total) if _has_pieces(x, *weight.shape) else total.addmm_(x, weight.T)


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """grad.T @ x, outside autograd."""
    shape = grad.shape[1], x.shape[1]
    if not _has_pieces(x, *shape):
        return grad.T @ x
    pieces, rest = _pieces(len(x), *shape)
    total = grad[rest].T.float() @ x[rest].float()
    for rows in pieces:
        if uses_bfloat16():
            total += grad[rows].bfloat16().T @ x[rows].bfloat16()
        else:
            total += conv2d_weight(_image(x[rows]), (*shape, 1, 1), _image(grad[rows]), dilation=DILATION).flatten(1)
    return total


def _has_pieces(x: Tensor, outputs: int, inputs: int) -> bool:
    is_large = (
        x.numel() * outputs * STEPS >= FEWEST_MULTIPLICATIONS * FEWEST_STEPS and min(outputs, inputs) >= NARROWEST
    )
    if not (is_large and (PREFERS_ONEDNN or uses_bfloat16()) and torch.backends.mkldnn.enabled):
        return False
    if not (has_kernel(x) or (uses_bfloat16() and x.is_cpu and x.dtype == torch.bfloat16)):
        return False
    return x.ndim == 2 and bool(_pieces(len(x), outputs, inputs)[0])


def _pieces(rows: int, outputs: int, inputs: int) -> tuple[list[slice], slice]:
    """oneDNN's rows, and MKL's."""
    length = max(FEWEST_ROWS, FEWEST_MULTIPLICATIONS // (outputs * inputs))
    end = rows - rows % length
    if (steps := (rows - end) * STEPS // length) >= FEWEST_STEPS:
        end += length * steps // STEPS
    return list(spans(end, length)), slice(end, rows)


def _image(rows: Tensor) -> Tensor:
    """Of shape (1, width, 1, rows), with its channels last in memory, so that nothing is copied."""
    return rows.contiguous().view(1, 1, *rows.shape).permute(0, 3, 1, 2)


def _convolve(x: Tensor, weight: Tensor, added: Tensor | None) -> Tensor:
    out, kernel = weight.new_empty(len(x), len(weight)), weight.to(x.dtype).contiguous()
    pieces, rest = _pieces(len(x), *weight.shape)

    def store(rows: slice, product: Tensor) -> None:
        if added is not None and product.dtype == out.dtype:
            torch.add(product, added.expand_as(out)[rows], out=out[rows])
            return
        out[rows] = product
        if added is not None:  # Adding two types would first copy one.
            out[rows] += added.expand_as(out)[rows]

    for rows in pieces:
        if x.dtype == torch.bfloat16:
            store(rows, F.linear(x[rows], kernel))
        else:
            store(rows, F.conv2d(_image(x[rows]), kernel[..., None, None], dilation=DILATION)[0, :, 0].T)
    store(rest, x[rest].float() @ weight.T)
    return out


class _Linear(torch.autograd.Function):
    """x @ weight.T + added and its gradients, each by oneDNN."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, added: Tensor | None) -> Tensor:
        needs_x, needs_weight, needs_added = ctx.needs_input_grad
        x, ctx.in_bfloat16 = as_factor(x, weight), uses_bfloat16()
        ctx.save_for_backward(x if needs_weight else None, weight if needs_x else None)
        ctx.added_shape = added.shape if added is not None and needs_added else None
        return _convolve(x, weight, added)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        factor = grad.bfloat16() if ctx.in_bfloat16 else grad
        with bfloat16_products(ctx.in_bfloat16):
            return (
                None if weight is None else _convolve(factor, weight.T, None),
                None if x is None else weight_gradient(factor, x),
                None if ctx.added_shape is None else grad.sum_to_size(ctx.added_shape),
            )
