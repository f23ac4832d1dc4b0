"""`make gpu`: every GPU benchmark and test within eight minutes, on generated data, against stock torch and PyG.

outputs/gpu.json is rewritten after each part, so it is of use even if the card is taken away. A part that fails or runs
out of time says so there, and makes the exit status 1.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from support.commands import REPOSITORY
from support.epochs import Epochs
from support.harness import cold_cache, interleave
from support.steps import Steps

from farhop.runner.process.machine import describe_machine, versions

SECONDS, MOST_FOR_A_BENCHMARK, LEAST_FOR_THE_TESTS = 460, 90, 240
# The batch of the ogbn-products recipe, and a graph of as many nodes.
NODES, STEPS, ROUNDS = 50_000, 10, 5
FILE = Path("outputs/gpu.json")


def against_baseline(baseline: Callable[[], None], farhop: Callable[[], None], device: str) -> dict[str, float]:
    def in_a_row(step: Callable[[], None]) -> None:
        for _ in range(STEPS):
            step()
        if device != "cpu":
            torch.cuda.synchronize()

    seconds = interleave({"baseline": partial(in_a_row, baseline), "farhop": partial(in_a_row, farhop)}, ROUNDS)
    return {"ratio": seconds["baseline"] / seconds["farhop"], "seconds": seconds["farhop"] / STEPS}


def gamlp_step(words: list[str], device: str, nodes: int) -> dict[str, float]:
    steps = Steps("gamlp", nodes, f"device={device}", *words)
    figures = against_baseline(steps.baseline, steps.farhop, device)
    steps.check_agreement(tolerance=5e-2 if words else 1e-3)
    return figures


def epoch(model: str, device: str, nodes: int) -> dict[str, float]:
    epochs = Epochs(f"synthetic dataset.nodes={nodes}", model, device)
    figures = against_baseline(epochs.stock("pyg"), epochs.farhop, device)
    epochs.check_agreement()
    return figures


BENCHMARKS: dict[str, Callable[[str, int], dict[str, float]]] = {
    "gamlp_float32": partial(gamlp_step, []),
    "gamlp_bfloat16": partial(gamlp_step, ["train.precision=bfloat16"]),
    **{model: partial(epoch, model) for model in ("gcn", "sage", "gat")},
    "gamlp_compiled": partial(gamlp_step, ["train.precision=bfloat16", "train.compile=true"]),
}


def measured(name: str, seconds: float, device: str = "cuda", nodes: int = NODES) -> dict[str, Any]:
    """In a process of its own, which can be ended."""
    with multiprocessing.get_context("spawn").Pool(1) as process:
        try:
            return process.apply_async(BENCHMARKS[name], (device, nodes)).get(max(seconds, 0))
        except Exception as error:
            return {"error": "out of time" if isinstance(error, multiprocessing.TimeoutError) else repr(error)}


def tested(seconds: float) -> dict[str, Any]:
    workers = min(8, os.cpu_count() or 1)
    command = ["timeout", "-s", "INT", "-k", "10", str(int(seconds)), sys.executable, "-m", "pytest", "-m", "gpu"]
    ended = subprocess.run([*command, "-q", f"-n={workers}"], cwd=REPOSITORY, stdout=subprocess.PIPE, text=True)
    print(ended.stdout)
    lines = ended.stdout.splitlines()
    failures = [line for line in lines if line.startswith(("FAILED", "ERROR"))]
    return {"summary": lines[-1:]} | ({"error": failures or "out of time"} if ended.returncode else {})


def main() -> bool:
    end = time.monotonic() + SECONDS
    parts: dict[str, dict[str, Any]] = {"machine": describe_machine("cuda"), "versions": versions()}
    FILE.parent.mkdir(exist_ok=True)
    for name in [*BENCHMARKS, "tests"]:
        left = end - time.monotonic()
        is_test, allowed = name == "tests", min(MOST_FOR_A_BENCHMARK, left - LEAST_FOR_THE_TESTS)
        parts[name] = tested(left) if is_test else measured(name, allowed)
        print(name, parts[name], flush=True)
        FILE.write_text(json.dumps(parts, indent=2))
    return not any("error" in part for part in parts.values())


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("make gpu needs a CUDA card, and torch's CUDA build.")
    with cold_cache():
        sys.exit(0 if main() else 1)
