"""Choosing the device, and the process-wide switches for seeds, threads and determinism."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np
import torch

from farhop.data import FarhopError, import_dgl
from farhop.data.arrays import derived_seed
from farhop.data.progress import say_once
from farhop.runner.process.allocation import allocated_cores
from farhop.runner.process.slots import ON_ONE_CORE, NeedsCores, own_card

_job_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def choose_device(wanted: str, needs_dgl: bool = False) -> str:
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return "cpu"
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    device = cards[own_card(len(cards))] if cards and wanted in ("auto", "cuda") else wanted
    if device not in cards:
        raise FarhopError(f"device={wanted} is not available. Choose from: {', '.join(['auto', 'cpu', *cards])}.")
    if needs_dgl and not _dgl_has_cuda():
        if wanted != "auto":
            raise FarhopError("This model needs DGL's CUDA build to use a GPU. Install it, or set device=cpu.")
        say_once("DGL was built without CUDA, so a model of your own that passes messages stays on the CPU.")
        return "cpu"
    return device


@cache
def _dgl_has_cuda() -> bool:
    dgl = import_dgl()
    try:
        dgl.graph(([0], [0])).to("cuda")
    except dgl.DGLError:
        return False
    return True


def seed_everything(seed: int, stage: int, as_given: bool = False) -> None:
    """Each stage has a seed of its own, so a stage does not depend on how many numbers the last one drew."""
    derived = seed if as_given else derived_seed(seed, stage)
    torch.manual_seed(derived)
    np.random.seed(derived)


@contextmanager
def repeatable(enabled: bool) -> Iterator[None]:
    """Ask torch, cuBLAS and DGL for deterministic GPU kernels, and leave the next job the old switches."""
    if not enabled:
        yield
        return
    variables = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8", "USE_DETERMINISTIC_ALG": "1"}
    added = {name: value for name, value in variables.items() if name not in os.environ}
    before = torch.are_deterministic_algorithms_enabled()
    os.environ.update(added)
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)
        for name in added:
            del os.environ[name]


@contextmanager
def threaded(threads: int | None) -> Iterator[None]:
    """None takes the allocation's cores, or torch's count, which follows the OMP_NUM_THREADS that launchers set."""
    token = _job_threads.set(threads or allocated_cores() or torch.get_num_threads())
    try:
        with threads_for(is_small=False, may_decline=False):
            yield
    finally:
        _job_threads.reset(token)


@contextmanager
def threads_for(is_small: bool, may_decline: bool = True) -> Iterator[None]:
    """One for small work, which more would only slow. Otherwise the job's."""
    if may_decline and not is_small and ON_ONE_CORE in os.environ:
        raise NeedsCores
    before = torch.get_num_threads()
    threads = 1 if is_small else _job_threads.get() or before
    if threads != before:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if threads != before:
            torch.set_num_threads(before)
