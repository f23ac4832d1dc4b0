"""Chooses the members of `model=auto` from pool.yaml, by their validation errors on several graphs.

python results/portfolio.py train cora [member ...]   # writes the task's rows of members.csv, for all or some members
python results/portfolio.py choose [graph]            # prints the members for conf/model/auto.yaml, or without a graph

An ensemble's squared error follows from the dot products of its members' errors, so members.csv keeps only those.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch
import yaml
from collect import Row, read_rows, replace_rows
from validating import Validated, validate

from farhop.models.ensemble import greedy_weights
from farhop.models.inputs import Member
from farhop.runner.config.presets import Preset

MEMBERS, POOL = (Path(__file__).with_name(name) for name in ("members.csv", "pool.yaml"))
SEED, PICKS = 100, 25
WITH_FEW_LABELS = "cora", "citeseer", "pubmed", "amazon_photo/few"
# A member must close this share of the gap between a middling member and the whole pool, on average.
LEAST_GAIN = 0.005
# They scale to graphs far larger than those here, and two of them need no features.
FIRST = "label_propagation", "many_labels", "trees"


@dataclass(frozen=True)
class Task:
    """The members that were trained on it, their errors' products, and their times over the task's median."""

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
        costs = dict(zip(members, np.divide(seconds, median(seconds)).tolist(), strict=True))
        return Task(rows[0]["task"], members, products, costs)

    def error(self, members: Sequence[str]) -> float:
        """Of the ensemble that farhop would pick among those of them that were trained."""
        if not (places := [self.members.index(name) for name in members if name in self.members]):
            return np.inf
        products = self.products[np.ix_(places, places)]
        weights = greedy_weights(torch.from_numpy(products), PICKS).numpy()
        return float(weights @ products @ weights)

    def regret(self, members: Sequence[str]) -> float:
        """0 for the whole pool, and 1 for its median member or anything worse."""
        least = self.error(self.members)
        return min(1.0, (self.error(members) - least) / (float(np.median(self.products.diagonal())) - least))


def pool() -> dict[str, Member]:
    content = yaml.safe_load(POOL.read_bytes())
    return {name: name for name in content["listed"]} | content["further"]


def tasks() -> list[Task]:
    rows = read_rows(MEMBERS)
    return [Task.of([row for row in rows if row["task"] == name]) for name in dict.fromkeys(r["task"] for r in rows)]


def ordered(tasks: list[Task]) -> list[str]:
    """After `FIRST`, each next member lowers the mean regret most for the square root of its cost."""
    names = list(dict.fromkeys(name for task in tasks for name in task.members))
    costs = {name: median(task.costs[name] for task in tasks if name in task.costs) for name in names}
    chosen = list(FIRST)
    while True:
        now = fmean(task.regret(chosen) for task in tasks)
        gains = {name: now - fmean(task.regret([*chosen, name]) for task in tasks) for name in names}
        if not (worthy := [name for name in names if name not in chosen and gains[name] >= LEAST_GAIN]):
            return chosen[len(FIRST) :]
        chosen.append(max(worthy, key=lambda name: gains[name] / max(costs[name], 0.01) ** 0.5))


def graph_of(task: str) -> str:
    """The two forms of chameleon share their nodes and labels."""
    return task.partition("/")[0].removesuffix("_filtered").removesuffix("_directed")


def choose(all_tasks: list[Task], without: str | None = None) -> tuple[list[str], list[str]]:
    """The members, and those of them that are for few labels. A graph is left out with all its tasks."""
    kept = [task for task in all_tasks if graph_of(task.name) != without]
    few, many = (ordered([task for task in kept if (task.name in WITH_FEW_LABELS) == side]) for side in (True, False))
    few = [name for name in few if name not in many]
    return [*FIRST, *few, *many], few


def rows_of(task: str, trained: dict[str, Validated]) -> list[Row]:
    errors = np.stack([each.errors.ravel() for each in trained.values()]).astype(np.float64)
    products = errors @ errors.T / len(next(iter(trained.values())).errors)
    return [
        {"task": task, "member": name, "valid": f"{each.valid:.5f}", "seconds": f"{each.seconds:.2f}"}
        | {"products": " ".join(f"{value:.5g}" for value in products[index, : index + 1])}
        for index, (name, each) in enumerate(trained.items())
    ]


def overrides(members: list[str], for_few_labels: list[str]) -> list[str]:
    lists = {"members": members, "for_few_labels": for_few_labels}
    return [
        f"model.{key}={json.dumps([Preset.of(pool()[name]).text for name in names])}" for key, names in lists.items()
    ]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", task, *names]:
            trained = {name: validate(task, pool()[name], SEED) for name in names or pool()}
            replace_rows(MEMBERS, rows_of(task, trained), itemgetter("task"))
        case ["choose", *graph]:
            lists = (f"[{', '.join(names)}]" for names in choose(tasks(), *graph))
            print("members: {}\nfor_few_labels: {}".format(*lists))
        case _:
            raise SystemExit(__doc__)
