"""Numba kernels over C-contiguous float32 matrices. They compile on first use and are cached on disk.

A dropout mask is a hash of (seed, row, column), so the backward pass draws it again instead of storing it.
Sums go over fixed blocks of rows, so no result depends on the number of threads.
"""

import threading

import numba
import numpy as np
import torch
from numpy import float32, uint32, uint64

from farhop.data.compiling import cached_njit

BLOCK = 64
THREADED_FROM = 2**15
Array = np.ndarray
ROW_STEP = 0x9E3779B97F4A7C15
# Numba keeps a count for each thread. Setting it takes as long as a small kernel.
_numba = threading.local()

kernel = cached_njit(parallel=True, nogil=True, error_model="numpy", fastmath={"contract"})
_inline = numba.njit(inline="always")
# For functions that only kernels call. Wrappers for Python would take longer to compile than they do.
callee = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
# These allocate nothing. Without `_nrt`, they do not count references to their arrays in the innermost loops either.
inlined = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, _nrt=False)


def has_kernel(x: torch.Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and not torch.compiler.is_compiling()
        and not torch.is_autocast_enabled("cpu")
        and x.numel() > 0
    )


def as_array(x: torch.Tensor) -> Array:
    return x.detach().contiguous().numpy()


def use_threads_for(x: torch.Tensor) -> None:
    """As many as torch has, which is how a parallel sweep limits each job. Small work is not worth sharing."""
    threads = torch.get_num_threads()
    wanted = min(threads, numba.config.NUMBA_NUM_THREADS) if x.numel() >= THREADED_FROM else 1
    if getattr(_numba, "threads", None) == wanted:
        return
    numba.set_num_threads(wanted)
    _numba.threads = wanted
    # Starting Numba's OpenMP pool resets the count that it shares with torch.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


@_inline
def row_keys(seed: int, row: int) -> tuple[uint32, uint32]:
    """SplitMix64's output function (Steele et al. 2014)."""
    z = uint64(seed) + uint64(row) * uint64(ROW_STEP)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    z ^= z >> uint64(31)
    return uint32(z), uint32(z >> uint64(32))


@_inline
def _named_row_keys(seed: int, names: Array, row: int) -> tuple[uint32, uint32]:
    """`names` has each row's number in the whole matrix, or is empty if this is the whole."""
    return row_keys(seed, names[row] if len(names) else np.int64(row))


@_inline
def mask_at(first_key: uint32, second_key: uint32, column: int, cut: uint32, boost: float32) -> float32:
    """MurmurHash3's finaliser, keyed twice. The casts keep it in 32-bit vector lanes."""
    h = uint32(first_key + uint32(uint32(column) * uint32(0x9E3779B9)))
    h = uint32(uint32(h ^ (h >> uint32(16))) * uint32(0x85EBCA6B))
    h = uint32(h ^ second_key)
    h = uint32(uint32(h ^ (h >> uint32(13))) * uint32(0xC2B2AE35))
    return boost if h >= cut else float32(0)


@_inline
def cut_and_boost(rate: float) -> tuple[uint32, float32]:
    return uint32(rate * 2.0**32), float32(1 / (1 - rate))


@kernel
def dropout(x: Array, seed: int, rate: float, names: Array, out: Array) -> None:
    for row in numba.prange(x.shape[0]):
        cut, boost = cut_and_boost(rate)
        first_key, second_key = _named_row_keys(seed, names, row)
        for column in range(x.shape[1]):
            out[row, column] = x[row, column] * mask_at(first_key, second_key, column, cut, boost)


@kernel
def block_moments(x: Array, means: Array, squares: Array) -> None:
    """For each block of rows: its column means, and its summed squared distances from them."""
    for block in numba.prange(means.shape[0]):
        start, stop = block * BLOCK, min((block + 1) * BLOCK, x.shape[0])
        mean, square = means[block], squares[block]
        for row in range(start, stop):
            for column in range(x.shape[1]):
                mean[column] += x[row, column]
        for column in range(x.shape[1]):
            mean[column] /= float32(stop - start)
        for row in range(start, stop):
            for column in range(x.shape[1]):
                square[column] += (x[row, column] - mean[column]) ** 2


@cached_njit()
def merge_moments(means: Array, squares: Array, rows: int) -> tuple[Array, Array]:
    """The mean and biased variance of each column (Chan et al. 1979)."""
    mean, square = np.zeros(means.shape[1]), np.zeros(means.shape[1])
    for block in range(len(means)):
        seen, count = block * BLOCK, min(BLOCK, rows - block * BLOCK)
        share = count / (seen + count)
        for column in range(len(mean)):
            gap = means[block, column] - mean[column]
            mean[column] += gap * share
            square[column] += squares[block, column] + gap * gap * seen * share
    return mean.astype(float32), (square / rows).astype(float32)


@kernel
def activate(
    x: Array, skip: Array | None, affine: Array, slope: float, seed: int, rate: float, names: Array, out: Array
) -> None:
    """Drop(PReLU((x - centre) scale + shift + skip)), where `affine` stacks centre, scale and shift."""
    for row in numba.prange(x.shape[0]):
        cut, boost = cut_and_boost(rate)
        first_key, second_key = _named_row_keys(seed, names, row)
        for column in range(x.shape[1]):
            y = (x[row, column] - affine[0, column]) * affine[1, column] + affine[2, column]
            if skip is not None:
                y += skip[row, column]
            gain = float32(1) if y > 0 else float32(slope)
            out[row, column] = y * gain * mask_at(first_key, second_key, column, cut, boost)


@kernel
def activate_backward(
    grad: Array,
    x: Array,
    skip: Array | None,
    affine: Array,
    slope: float,
    seed: int,
    rate: float,
    names: Array,
    out: Array,
) -> Array:
    """Write the gradient at y. Return each block's sums of it, of it times x - centre, and for the slope."""
    sums = np.empty(((x.shape[0] + BLOCK - 1) // BLOCK, 3, x.shape[1]), float32)
    for block in numba.prange(len(sums)):
        cut, boost = cut_and_boost(rate)
        total = sums[block]
        total[:] = 0
        negative = np.empty(x.shape[1], float32)
        for row in range(block * BLOCK, min((block + 1) * BLOCK, x.shape[0])):
            first_key, second_key = _named_row_keys(seed, names, row)
            # Two short loops vectorise, where one with all these arrays does not.
            for column in range(x.shape[1]):
                y = (x[row, column] - affine[0, column]) * affine[1, column] + affine[2, column]
                if skip is not None:
                    y += skip[row, column]
                kept = grad[row, column] * mask_at(first_key, second_key, column, cut, boost)
                out[row, column] = kept if y > 0 else kept * float32(slope)
                negative[column] = float32(0) if y > 0 else kept * y
            for column in range(x.shape[1]):
                total[0, column] += out[row, column]
                total[1, column] += out[row, column] * (x[row, column] - affine[0, column])
                total[2, column] += negative[column]
    return sums


@kernel
def normalize_backward(grad: Array, x: Array, terms: Array, out: Array | None) -> None:
    """grad scale - (x - centre) tilt - offset, where `terms` stacks those four. Without `out`, in place."""
    for row in numba.prange(x.shape[0]):
        for column in range(x.shape[1]):
            tilted = (x[row, column] - terms[1, column]) * terms[2, column] + terms[3, column]
            if out is None:
                grad[row, column] = grad[row, column] * terms[0, column] - tilted
            else:
                out[row, column] = grad[row, column] * terms[0, column] - tilted


@kernel
def take_rows(x: Array, rows: Array, scales: Array, out: Array) -> None:
    """out = (x * scales)[rows]"""
    for index in numba.prange(len(rows)):
        row = rows[index]
        scale = scales[row]
        for column in range(x.shape[1]):
            out[index, column] = x[row, column] * scale


@cached_njit(parallel=True, nogil=True, fastmath={"contract", "reassoc"})
def take_rows_backward(grad: Array, x: Array, slots: Array, scales: Array, at_x: Array, at_scales: Array) -> None:
    """The gradients of `take_rows`. Row r of x became row slots[r] of its output, or none if that is negative."""
    for row in numba.prange(len(x)):
        slot, scale, total = slots[row], scales[row], float32(0)
        if slot < 0:
            at_x[row] = 0
        else:
            for column in range(x.shape[1]):
                total += grad[slot, column] * x[row, column]
                at_x[row, column] = grad[slot, column] * scale
        at_scales[row] += total
