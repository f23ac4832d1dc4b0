"""GRAND on Citeseer, with its first weights applied before the hops and after them. Needs Citeseer."""

from unittest.mock import patch

from support.harness import cold_cache, compose, configured, interleave, report, require, trainer_of
from torch import Tensor

from farhop.runner.views.hops import HopView
from farhop.runner.views.mapped_first import MappedFirstView

EPOCHS, ROUNDS = 20, 5
LARGEST_GAP = 1e-4


def main() -> None:
    config = compose("experiment=citeseer/grand", "device=cpu", f"train.epochs={EPOCHS}")
    dataset = configured(config).setup.dataset
    logits: dict[str, Tensor] = {}

    def train(name: str) -> None:
        logits[name] = trainer_of(configured(config, dataset)).train().scores.logits

    def hops_first() -> None:
        with patch.object(MappedFirstView, "_forward", HopView._forward):
            train("hops_first")

    seconds = interleave({"hops_first": hops_first, "farhop": lambda: train("farhop")}, ROUNDS)
    gap = (logits["farhop"] - logits["hops_first"]).abs().max().item()
    require(gap < LARGEST_GAP, f"the logits differ by {gap}")
    report(seconds["hops_first"] / seconds["farhop"], seconds=seconds, largest_gap=gap)


if __name__ == "__main__":
    with cold_cache():
        main()
