"""Keeping page faults out of training. On fresh pages, a narrow matrix product takes several times as long."""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# mallopt's parameters, from malloc.h. glibc accepts no larger heap block.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4
LARGEST_HEAP_BLOCK, MOST_KEPT = 32 * 2**20, 2**30
USUAL_MMAP_MAX = 65536
HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_tuned = threading.Event()


def tune_allocator() -> None:
    """For a process that is farhop's own, before its first tensor. The user's own settings stay.

    torch asks Linux for huge pages for large tensors. glibc keeps the memory of freed smaller ones for the next step,
    where it would hand it back after each backward pass.
    """
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if HAS_GLIBC and not any(name.startswith(("MALLOC_TRIM", "MALLOC_MMAP", "GLIBC_TUNABLES")) for name in os.environ):
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
        _tuned.set()


@contextmanager
def keeping_large_blocks(step_bytes: int) -> Iterator[None]:
    """For steps that take the same sizes again and again. Gaps between kept blocks would matter for a large step."""
    if is_kept := _tuned.is_set() and LARGEST_HEAP_BLOCK < step_bytes < MOST_KEPT:
        ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    try:
        yield
    finally:
        if is_kept:
            ctypes.CDLL(None).mallopt(M_MMAP_MAX, USUAL_MMAP_MAX)


def return_freed_memory() -> None:
    """Before work that counts on the whole memory budget."""
    if HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
