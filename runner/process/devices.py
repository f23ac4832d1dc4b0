"""The device, process-wide switches, and what a result records about the machine."""

import gc
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from farhop.data import FarhopError, import_dgl
from farhop.data.arrays import derived_seed
from farhop.data.progress import say_once
from farhop.runner.process.slots import own_card

RECORDED_PACKAGES = ("farhop", "torch", "dgl", "numpy", "numba", "ogb", "hydra-core")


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
        say_once("DGL was built without CUDA, so message passing stays on the CPU.")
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


def to_device(tensor: Tensor, device: str | torch.device) -> Tensor:
    """A copy from pinned memory lets the host go on without waiting for the card."""
    return tensor if str(device) == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def seed_everything(seed: int, stage: int) -> None:
    """Each stage has a seed of its own, so a stage does not depend on how many numbers the last one drew."""
    derived = derived_seed(seed, stage)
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
    """None keeps torch's count, which follows the OMP_NUM_THREADS that launchers set."""
    before = torch.get_num_threads()
    if threads:
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        if threads:
            torch.set_num_threads(before)


class MemoryMeter:
    """Peak memory while the `with` block runs. Mapped files are left out: the system can drop them at will."""

    def __init__(self, device: str, interval: float = 0.05) -> None:
        self._device, self._interval = device, interval
        self._process, self._done = psutil.Process(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self.peak = 0

    def __enter__(self) -> "MemoryMeter":
        if self._device != "cpu":
            gc.collect()  # An earlier job's tensors would count as this one's.
            torch.cuda.init()
            torch.cuda.reset_peak_memory_stats(self._device)
        self._sample()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()

    @property
    def gpu_peak(self) -> int | None:
        return None if self._device == "cpu" else torch.cuda.max_memory_allocated(self._device)

    def _sample(self) -> None:
        memory = self._process.memory_info()
        self.peak = max(self.peak, memory.rss - getattr(memory, "shared", 0))

    def _watch(self) -> None:
        while not self._done.wait(self._interval):
            self._sample()


def describe_machine(device: str) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text(encoding="utf-8").splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "platform": platform.platform(),
        "cpu": next(names, platform.machine()),
        "threads": torch.get_num_threads(),
        "gpu": None if device == "cpu" else torch.cuda.get_device_name(device),
    }


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in RECORDED_PACKAGES}}
