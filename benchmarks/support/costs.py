"""What a step spends on matrix products, and on memory."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from farhop.runner.process.machine import MemoryMeter


def products_of(step: Callable[[], None]) -> Callable[[], None]:
    """The matrix products of one step, replayed alone on the same operands. MKL's go into ready outputs."""
    operands, convolutions = [], []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function.overloadpacket.__name__ in ("mm", "addmm", "addmm_"):
                operands.append([matrix.detach() for matrix in args[-2:]])
            if function.overloadpacket.__name__ in ("convolution", "convolution_backward"):
                convolutions.append(partial(function, *args))
            return function(*args, **(kwargs or {}))

    with Recorder():
        step()
    outputs = {(len(left), right.shape[1]): left @ right for left, right in operands}

    def replay() -> None:
        for left, right in operands:
            torch.mm(left, right, out=outputs[len(left), right.shape[1]])
        for convolve in convolutions:
            convolve()

    return replay


def memory_of(step: Callable[[], None]) -> float:
    """How far anonymous memory rises over three steps, in GiB. Needs a fresh process, whose heap has no spare room."""
    with MemoryMeter("cpu", interval=0.002) as meter:
        before = meter.peak
        for _ in range(3):
            step()
    return (meter.peak - before) / 2**30


def in_a_fresh_process(function: Callable[..., float], *arguments: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
