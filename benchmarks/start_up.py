"""The commands that have nothing to train, against an earlier commit."""

from functools import partial
from statistics import geometric_mean

from support.commands import then_and_now
from support.harness import cold_cache, interleave, report

ROUNDS = 5
COMMANDS = {
    "help": ["--help"],
    "mistyped_key": ["model.hiden=64"],
    "mistyped_value": ["model.hidden=wide"],
    "finished_run": ["dataset=digits", "model=gcn", "train.epochs=5", "wandb.mode=disabled"],
}

if __name__ == "__main__":
    with cold_cache() as root:
        both, seconds, ratios = then_and_now(root), {}, {}
        for case, words in COMMANDS.items():
            may_fail = case.startswith("mistyped")
            calls = {name: partial(farhop, root / name, *words, may_fail=may_fail) for name, farhop in both.items()}
            times = interleave(calls, ROUNDS)
            seconds[case], ratios[case] = times["farhop"], times["baseline"] / times["farhop"]
    report(geometric_mean(ratios.values()), seconds=seconds, ratios=ratios)
