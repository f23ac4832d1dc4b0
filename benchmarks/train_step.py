"""A training step with the ogbn-products settings, batch 10,000, against the literal model in stock torch."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

# As the farhop command does. The baseline shares this process, so it gains too.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import torch
from support.harness import cold_cache, interleave, report
from support.steps import CASES, Steps
from torch.utils._python_dispatch import TorchDispatchMode

from farhop.runner.process.machine import MemoryMeter

BATCH, ROUNDS = 10_000, 7


def products_of(step: Callable[[], None]) -> Callable[[], None]:
    """The matrix products of one step, replayed alone on the same operands into ready outputs."""
    operands = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function.overloadpacket.__name__ in ("mm", "addmm", "addmm_"):
                operands.append([matrix.detach() for matrix in args[-2:]])
            return function(*args, **(kwargs or {}))

    with Recorder():
        step()
    outputs = {(len(left), right.shape[1]): left @ right for left, right in operands}

    def replay() -> None:
        for left, right in operands:
            torch.mm(left, right, out=outputs[len(left), right.shape[1]])

    return replay


def peak_memory(case: str, contender: str) -> int:
    """How far anonymous memory rises over three steps. Needs a fresh process, whose heap has no spare room."""
    getattr(Steps(case, 200, "device=cpu"), contender)()  # Loads the kernels and libraries.
    step = getattr(Steps(case, BATCH, "device=cpu"), contender)
    with MemoryMeter("cpu", interval=0.002) as meter:
        before = meter.peak
        for _ in range(3):
            step()
    return meter.peak - before


def measure(case: str) -> dict[str, float]:
    steps = Steps(case, BATCH, "device=cpu")
    contenders = {"baseline": steps.baseline, "farhop": steps.farhop, "products": products_of(steps.farhop)}
    seconds = interleave(contenders, ROUNDS)
    steps.check_agreement()
    memory = {}
    for contender in ("baseline", "farhop"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            memory[contender] = process.submit(peak_memory, case, contender).result() / 2**30
    print(
        f"{case}: {seconds['farhop']:.2f} s against {seconds['baseline']:.2f} s, "
        f"{memory['farhop']:.2f} GiB against {memory['baseline']:.2f} GiB; "
        f"the matrix products alone need {seconds['products'] / seconds['farhop']:.0%} of the step"
    )
    return {
        "ratio": seconds["baseline"] / seconds["farhop"],
        "memory_share": memory["farhop"] / memory["baseline"],
        "product_share": seconds["products"] / seconds["farhop"],
    }


if __name__ == "__main__":
    with cold_cache():
        figures: dict[str, Any] = {case: measure(case) for case in CASES}
    report(figures["gamlp"]["ratio"], **figures)
