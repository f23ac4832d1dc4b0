"""Searches models and their tricks together on a citation graph, by the validation nodes' Brier score.

python results/stacks.py search cora      # every training goes to stacks.csv, and is not repeated
python results/stacks.py final cora       # prints the winner, for conf/experiment/cora/best.yaml

1. With one seed, each family of stacks.yaml gets 12 trials, and the two best families then 20 more each. Those go on
   to 150 trials, or until they have had six minutes. The graph's known recipes are scored beside them.
2. Of the entries that took two minutes at most, the best of each of the three best families is a finalist. So is the
   best of all, taught by the ensemble of the three.
3. The finalist with the lowest mean on three other seeds wins.
"""

import json
import re
import sys
from collections import Counter
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from tempfile import gettempdir

import optuna
import yaml
from collect import Row, replace_rows, stored_rows
from filelock import FileLock
from hydra.core.override_parser.overrides_parser import OverridesParser
from validating import Validated, validate, validate_taught

from farhop.runner.sweep.search.space import Dimension

TRAININGS = Path(__file__).with_name("stacks.csv")
FAMILIES, KNOWN = itemgetter("families", "known")(yaml.safe_load(TRAININGS.with_suffix(".yaml").read_bytes()))
SEARCH_SEED, FINAL_SEEDS = 100, (101, 102, 103)
FIRST_TRIALS, RANDOM_TRIALS, FURTHER_TRIALS = 12, 7, 20
MOST_TRIALS, FAMILY_SECONDS, FINALIST_SECONDS = 150, 360, 120
TEACHER, TAUGHT = "ensemble", "taught"
LOCK = FileLock(Path(gettempdir(), "farhop-stacks.lock"))  # The graphs may be searched side by side.


def trainings(graph: str, seed: int) -> list[Row]:
    with LOCK:
        return [row for row in stored_rows(TRAININGS) if (row["graph"], row["seed"]) == (graph, str(seed))]


def record(graph: str, family: str, stack: str, seed: int, run: Validated) -> Row:
    row = {"graph": graph, "family": family, "stack": stack, "seed": str(seed)}
    row |= {"valid": f"{run.valid:.3f}", "brier": f"{run.brier:.5f}", "seconds": f"{run.seconds:.0f}"}
    with LOCK:
        replace_rows(TRAININGS, [row], itemgetter("graph", "family", "stack", "seed"))
    return row


def searched(graph: str, family: str, stack: str) -> Row:
    row = next((row for row in trainings(graph, SEARCH_SEED) if row["stack"] == stack), None)
    return row or record(graph, family, stack, SEARCH_SEED, validate(graph, stack, SEARCH_SEED))


def draw(family: str, trial: optuna.Trial) -> str:
    sweeps = OverridesParser.create().parse_overrides([*map("=".join, FAMILIES[family]["space"].items())])
    tricks, *dimensions = (Dimension(sweep.key_or_group, sweep) for sweep in sweeps)
    stacked = tricks.draw(trial)
    used = (each for each in dimensions if not each.name.startswith("trick.") or each.name.split(".")[1] in stacked)
    return " ".join([FAMILIES[family]["fixed"], stacked, *(each.draw(trial) for each in used)])


def search(graph: str) -> None:
    def go_on(family: str, trials: int) -> None:
        for _ in range(trials):
            row = searched(graph, family, draw(family, trial := studies[family].ask()))
            studies[family].tell(trial, float(row["brier"]))
            seconds[family] += int(row["seconds"])

    seconds = Counter[str]()
    studies = {
        family: optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=0))
        for family in FAMILIES
    }
    for family, stack in KNOWN[graph].items():
        searched(graph, family, stack)
    for family in FAMILIES:
        go_on(family, FIRST_TRIALS)
    for family in sorted(FAMILIES, key=lambda family: studies[family].best_value)[:2]:
        go_on(family, FURTHER_TRIALS)
        while len(studies[family].trials) < MOST_TRIALS and seconds[family] < FAMILY_SECONDS:
            go_on(family, 1)


def finalists(graph: str) -> dict[str, str]:
    """Their stacks by family, the best first."""
    best: dict[str, str] = {}
    for row in sorted(trainings(graph, SEARCH_SEED), key=lambda row: float(row["brier"])):
        if int(row["seconds"]) <= FINALIST_SECONDS:
            best.setdefault(row["family"], row["stack"])
    return dict(list(best.items())[:3])


def taught(stacks: list[str]) -> list[str]:
    """The words of the first stack, with the ensemble of all as its teacher."""
    student = re.sub(r" trick=\[?([\w,]+)\]?", r" trick=[distill,\1]", stacks[0])
    members = "model.members=" + json.dumps([f"{stack} ~tuned" for stack in stacks])
    return [*student.split(), "trick.distill.teacher=ensemble", f"trick.distill.teacher_overrides=['{members}']"]


def winner(graph: str) -> list[str]:
    """Its model's name and overrides. An ensemble cannot win, so that `trick=` and `model.*` work on the recipe."""
    stacks = finalists(graph)
    entries = {family: stack.split() for family, stack in stacks.items()} | {TAUGHT: taught([*stacks.values()])}
    rows = [row for seed in FINAL_SEEDS for row in trainings(graph, seed)]
    means = {family: fmean(float(row["brier"]) for row in rows if row["family"] == family) for family in entries}
    return entries[min(means, key=means.__getitem__)]


def final(graph: str) -> None:
    stacks = finalists(graph)
    for seed in (seed for seed in FINAL_SEEDS if not trainings(graph, seed)):
        runs = validate_taught(graph, taught([*stacks.values()]), seed)
        for family, run in zip([*stacks, TEACHER, TAUGHT], runs, strict=True):
            record(graph, family, stacks.get(family, ""), seed, run)
    print(*winner(graph), sep="\n")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    {"search": search, "final": final}[sys.argv[1]](sys.argv[2])
