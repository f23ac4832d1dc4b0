"""Chooses the members of `model=auto` from pool.yaml, by their validation errors on the development graphs.

python results/portfolio.py train cora/10% [member ...]   # writes a task's rows of members.csv, for all or some members
python results/portfolio.py choose                        # prints the lists for conf/model/auto.yaml

An ensemble's squared error follows from the dot products of its members' errors, so members.csv keeps only those.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
import yaml
from collect import Row, read_rows, replace_rows
from graphs import DEVELOPMENT
from validating import Validated, validate

from farhop.models.ensemble import greedy_weights
from farhop.models.inputs import Member

MEMBERS, POOL = (Path(__file__).with_name(name) for name in ("members.csv", "pool.yaml"))
SEED, PICKS = 100, 25
# What a member must take off the mean regret. The regret of one task counts up to a half.
LEAST_GAIN, MOST_REGRET = 0.0005, 0.5
# One needs no features, and the other scales to graphs far larger than those here and compares all four directions.
FIRST = "label_propagation", "batched_gamlp"
# Of one thread, for a scout and for any other member.
SCOUT_SECONDS, OTHER_SECONDS = 15, 40


@dataclass(frozen=True)
class Task:
    """The members that were trained on it, their errors' products, and their times over its median scout's."""

    name: str
    members: list[str]
    products: np.ndarray
    costs: dict[str, float]

    @staticmethod
    def of(rows: list[Row]) -> "Task":
        products, seconds = np.zeros((len(rows), len(rows))), [float(row["seconds"]) for row in rows]
        for index, row in enumerate(rows):
            products[index, : index + 1] = products[: index + 1, index] = np.array(row["products"].split(), float)
        members = [row["member"] for row in rows]
        usual = median([each for name, each in zip(members, seconds, strict=True) if name in kinds()] or seconds)
        costs = dict(zip(members, np.divide(seconds, usual).tolist(), strict=True))
        return Task(rows[0]["task"], members, products, costs)

    def error(self, members: Sequence[str]) -> float:
        """Of the ensemble that farhop would pick among those of them that were trained."""
        if not (places := [self.members.index(name) for name in members if name in self.members]):
            return np.inf
        products = self.products[np.ix_(places, places)]
        weights = greedy_weights(torch.from_numpy(products), PICKS).numpy()
        return float(weights @ products @ weights)

    @cached_property
    def least_error(self) -> float:
        return self.error(self.members)

    def regret(self, members: Sequence[str]) -> float:
        """By what share their error exceeds the whole pool's."""
        return min(MOST_REGRET, self.error(members) / self.least_error - 1)


@cache
def kinds() -> dict[str, list[str]]:
    return yaml.safe_load(POOL.read_bytes())["kinds"]


def pool() -> dict[str, Member]:
    names = [name for scout, others in kinds().items() for name in (scout, *others)]
    return {name: name for name in names} | yaml.safe_load(POOL.read_bytes())["further"]


def tasks() -> list[Task]:
    rows = read_rows(MEMBERS)
    return [Task.of([row for row in rows if row["task"] == name]) for name in dict.fromkeys(r["task"] for r in rows)]


def ordered(tasks: list[Task], chosen: Sequence[str], names: Sequence[str], least_gain: float) -> list[str]:
    """After those `chosen`, each next one lowers the mean regret most for the square root of its cost."""
    costs = {name: median([task.costs[name] for task in tasks if name in task.costs] or [1]) for name in names}
    chosen = list(chosen)
    while True:
        now = fmean(task.regret(chosen) for task in tasks)
        gains = {name: now - fmean(task.regret([*chosen, name]) for task in tasks) for name in names}
        if not (worthy := [name for name in names if name not in chosen and gains[name] >= least_gain]):
            return chosen
        chosen.append(max(worthy, key=lambda name: gains[name] / max(costs[name], 0.01) ** 0.5))


def choose(tasks: list[Task]) -> dict[str, Any]:
    """The settings of `model=auto`. The members of a kind are ordered on the tasks on which their scout leads."""
    opening = ordered(tasks, FIRST, list(kinds()), -np.inf)
    worthy = ordered(tasks, opening, [name for others in kinds().values() for name in others], LEAST_GAIN)
    scouts: dict[str, list[str]] = {}
    for scout in opening:
        led = [task for task in tasks if min(opening, key=lambda name: task.error([name])) == scout]
        kin = ordered(led or tasks, opening, [name for name in worthy if name in kinds()[scout]], -np.inf)
        scouts |= {scout: kin[len(opening) :]} if kin != opening else {}
    return {"members": [*opening, *(name for kin in scouts.values() for name in kin)], "scouts": scouts}


def rows_of(task: str, trained: dict[str, Validated]) -> list[Row]:
    errors = np.stack([each.errors.ravel() for each in trained.values()]).astype(np.float64)
    products = errors @ errors.T / len(next(iter(trained.values())).errors)
    return [
        {"task": task, "member": name, "valid": f"{each.valid:.5f}", "seconds": f"{each.seconds:.2f}"}
        | {"products": " ".join(f"{value:.5g}" for value in products[index, : index + 1])}
        for index, (name, each) in enumerate(trained.items())
    ]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", task, *names]:
            seconds = {name: SCOUT_SECONDS if name in kinds() else OTHER_SECONDS for name in names or pool()}
            trained = {name: validate(DEVELOPMENT[task], pool()[name], SEED, each) for name, each in seconds.items()}
            replace_rows(MEMBERS, rows_of(task, trained), itemgetter("task"))
        case ["choose"]:
            print(yaml.safe_dump(choose(tasks()), default_flow_style=None, sort_keys=False, width=110))
        case _:
            raise SystemExit(__doc__)
