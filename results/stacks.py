"""Searches models and their tricks together on a citation graph, by the validation nodes' Brier score.

python results/stacks.py search cora      # every training goes to stacks.csv, and is not repeated
python results/stacks.py final cora       # prints the winner, for conf/experiment/cora/best.yaml

1. With one seed, each family of stacks.yaml gets 12 trials, and the two best families then 20 more each. The graph's
   known recipes are scored beside them.
2. The best entry of each of the three best families is a finalist. So is the best of all, taught by their ensemble.
3. The finalist with the lowest mean on three other seeds wins.
"""

import json
import re
import sys
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from tempfile import gettempdir

import optuna
import yaml
from collect import Row, replace_rows, stored_rows
from filelock import FileLock
from hydra.core.override_parser.overrides_parser import OverridesParser
from validating import validate

from farhop.runner.sweep.search.space import Dimension

TRAININGS = Path(__file__).with_name("stacks.csv")
FAMILIES, KNOWN = itemgetter("families", "known")(yaml.safe_load(TRAININGS.with_suffix(".yaml").read_bytes()))
SEARCH_SEED, FINAL_SEEDS = 100, (101, 102, 103)
FIRST_TRIALS, RANDOM_TRIALS, FURTHER_TRIALS = 12, 7, 20
_key = itemgetter("graph", "family", "stack", "seed")


def brier(graph: str, family: str, stack: str, seed: int, *teaching: str) -> float:
    row = {"graph": graph, "family": family, "stack": stack, "seed": str(seed)}
    lock = FileLock(Path(gettempdir(), "farhop-stacks.lock"))  # The graphs may be searched side by side.
    with lock:
        found = next((each for each in stored_rows(TRAININGS) if _key(each) == _key(row)), None)
    if found is None:
        run = validate(graph, stack, seed, *teaching)
        found = row | {"valid": f"{run.valid:.3f}", "brier": f"{run.brier:.5f}", "seconds": f"{run.seconds:.0f}"}
        with lock:
            replace_rows(TRAININGS, [found], _key)
    return float(found["brier"])


def draw(family: str, trial: optuna.Trial) -> str:
    sweeps = OverridesParser.create().parse_overrides([*map("=".join, FAMILIES[family]["space"].items())])
    tricks, *dimensions = (Dimension(sweep.key_or_group, sweep) for sweep in sweeps)
    stacked = tricks.draw(trial)
    used = (each for each in dimensions if not each.name.startswith("trick.") or each.name.split(".")[1] in stacked)
    return " ".join([FAMILIES[family]["fixed"], stacked, *(each.draw(trial) for each in used)])


def search(graph: str) -> None:
    def go_on(family: str, trials: int) -> None:
        studies[family].optimize(lambda trial: brier(graph, family, draw(family, trial), SEARCH_SEED), trials)

    studies = {
        family: optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=0))
        for family in FAMILIES
    }
    for family, stack in KNOWN[graph].items():
        brier(graph, family, stack, SEARCH_SEED)
    for family in FAMILIES:
        go_on(family, FIRST_TRIALS)
    for family in sorted(FAMILIES, key=lambda family: studies[family].best_value)[:2]:
        go_on(family, FURTHER_TRIALS)


def finalists(graph: str) -> dict[str, str]:
    """Their stacks, by family."""
    rows = [row for row in stored_rows(TRAININGS) if (row["graph"], row["seed"]) == (graph, str(SEARCH_SEED))]
    best: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: float(row["brier"])):
        best.setdefault(row["family"], row)
    return {family: row["stack"] for family, row in list(best.items())[:3]}


def taught(stacks: list[str]) -> tuple[str, list[str]]:
    """The first stack with distillation among its tricks, and the overrides that make all of them its teacher."""
    student = re.sub(r" trick=\[?([\w,]+)\]?", r" trick=[distill,\1]", stacks[0])
    members = "model.members=" + json.dumps([f"{stack} ~tuned" for stack in stacks])
    return student, ["trick.distill.teacher=ensemble", f"trick.distill.teacher_overrides=['{members}']"]


def final(graph: str) -> None:
    entries: dict[str, tuple[str, list[str]]] = {family: (stack, []) for family, stack in finalists(graph).items()}
    entries["taught"] = taught([stack for stack, _ in entries.values()])
    means = {
        family: fmean(brier(graph, family, stack, seed, *teaching) for seed in FINAL_SEEDS)
        for family, (stack, teaching) in entries.items()
    }
    stack, teaching = entries[min(means, key=means.__getitem__)]
    print(means, f"model={stack}", *teaching, sep="\n")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    {"search": search, "final": final}[sys.argv[1]](sys.argv[2])
