"""A training step with the ogbn-products settings, batch 10,000, against the literal model in stock torch.

`ratio_mkl` is against farhop's own step without oneDNN. It is about 1 where farhop keeps to MKL anyway.
`ratio_bfloat16` is of farhop's step in bfloat16 against the same baseline, on a processor with the instructions.
"""

from typing import Any

import torch
from support.costs import in_a_fresh_process, memory_of, products_of
from support.harness import cold_cache, interleave, report
from support.steps import CASES, Steps

from farhop.models.ops.products import HAS_BFLOAT16

BATCH, ROUNDS = 10_000, 7


def peak_memory(case: str, contender: str) -> float:
    getattr(Steps(case, 200, "device=cpu"), contender)()  # Loads the kernels and libraries.
    return memory_of(getattr(Steps(case, BATCH, "device=cpu"), contender))


def measure(case: str) -> dict[str, float | None]:
    steps = Steps(case, BATCH, "device=cpu")

    def on_mkl() -> None:
        with torch.backends.mkldnn.flags(enabled=False):
            steps.farhop()

    contenders = {"baseline": steps.baseline, "farhop": steps.farhop, "products": products_of(steps.farhop)}
    if HAS_BFLOAT16:
        contenders["bfloat16"] = (rounded := Steps(case, BATCH, "device=cpu", "train.precision=bfloat16")).farhop
    seconds = interleave(contenders | {"mkl": on_mkl}, ROUNDS)
    steps.check_agreement()
    if HAS_BFLOAT16:
        rounded.check_agreement(tolerance=5e-2)
    memory = {name: in_a_fresh_process(peak_memory, case, name) for name in ("baseline", "farhop")}
    print(
        f"{case}: {seconds['farhop']:.2f} s against {seconds['baseline']:.2f} s, "
        f"{memory['farhop']:.2f} GiB against {memory['baseline']:.2f} GiB; "
        f"the matrix products alone need {seconds['products'] / seconds['farhop']:.0%} of the step"
    )
    return {
        "ratio": seconds["baseline"] / seconds["farhop"],
        "ratio_bfloat16": seconds["baseline"] / seconds["bfloat16"] if HAS_BFLOAT16 else None,
        "ratio_mkl": seconds["mkl"] / seconds["farhop"],
        "memory_share": memory["farhop"] / memory["baseline"],
        "product_share": seconds["products"] / seconds["farhop"],
    }


if __name__ == "__main__":
    with cold_cache():
        figures: dict[str, Any] = {case: measure(case) for case in CASES}
    report(figures["gamlp"]["ratio"], **figures)
