"""What a result records about the machine: peak memory, hardware and versions."""

import gc
import platform
import sys
import threading
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

import psutil
import torch

from farhop.runner.process.allocator import return_freed_memory

RECORDED_PACKAGES = ("farhop", "torch", "dgl", "numpy", "numba", "ogb", "hydra-core")


class MemoryMeter:
    """The largest rise in memory within the `with` block. Mapped files are left out: the system can drop them."""

    # A GPU has one counter for its peak, and each meter resets it.
    _open_on_gpu: ClassVar[list["MemoryMeter"]] = []

    def __init__(self, device: str, interval: float = 0.05) -> None:
        self._device, self._interval = device, interval
        self._process, self._done = psutil.Process(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self.peak, self._lowest = 0, sys.maxsize
        self._gpu_peak = self._gpu_start = 0

    def __enter__(self) -> "MemoryMeter":
        if self._device != "cpu":
            gc.collect()  # An earlier job's tensors would count as this one's.
            torch.cuda.init()
            self._read_gpu_peaks()
            torch.cuda.reset_peak_memory_stats(self._device)
            self._gpu_start = torch.cuda.memory_allocated(self._device)
            self._open_on_gpu.append(self)
        return_freed_memory()  # Or the run would use an earlier one's pages unseen.
        self._sample()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()
        self._sample()
        if self._device != "cpu":
            self._read_gpu_peaks()
            self._open_on_gpu.remove(self)

    @property
    def rise_on_device(self) -> int:
        return self.peak if self._device == "cpu" else self._gpu_peak - self._gpu_start

    @property
    def peaks(self) -> dict[str, Any]:
        on_gpu = None if self._device == "cpu" else self._gpu_peak
        return {"peak_memory_bytes": self.peak, "peak_gpu_memory_bytes": on_gpu}

    def _read_gpu_peaks(self) -> None:
        for meter in self._open_on_gpu:
            meter._gpu_peak = max(meter._gpu_peak, torch.cuda.max_memory_allocated(meter._device))

    def _sample(self) -> None:
        memory = self._process.memory_info()
        self._lowest = min(self._lowest, used := memory.rss - getattr(memory, "shared", 0))
        self.peak = max(self.peak, used - self._lowest)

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
