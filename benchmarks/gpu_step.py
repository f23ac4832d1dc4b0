"""The GAMLP step of train_step.py on a GPU, at the recipe's batch of 50,000. Skips without a card."""

from collections.abc import Callable

import torch
from support.harness import cold_cache, interleave, report
from support.steps import Steps

BATCH, STEPS, ROUNDS = 50_000, 10, 5
VARIANTS = {
    "float32": [],
    "bfloat16": ["train.precision=bfloat16"],
    "bfloat16_compiled": ["train.precision=bfloat16", "train.compile=true"],
}


def in_a_row(step: Callable[[], None]) -> Callable[[], None]:
    def run() -> None:
        for _ in range(STEPS):
            step()
        torch.cuda.synchronize()

    return run


def main() -> None:
    steps = {name: Steps("gamlp", BATCH, "device=cuda", *overrides) for name, overrides in VARIANTS.items()}
    contenders = {name: in_a_row(variant.farhop) for name, variant in steps.items()}
    seconds = interleave({"baseline": in_a_row(steps["float32"].baseline), **contenders}, ROUNDS)
    for name, variant in steps.items():
        variant.check_agreement(tolerance=1e-3 if name == "float32" else 5e-2)
    ratios = {name: seconds["baseline"] / seconds[name] for name in VARIANTS}
    report(ratios["float32"], "cuda", ratios=ratios, baseline_seconds_per_step=seconds["baseline"] / STEPS)


if __name__ == "__main__":
    if torch.cuda.is_available():
        with cold_cache():
            main()
    else:
        report(None, skipped="no CUDA card")
