"""Random histories of edits, reruns and mishaps, against a model: the same commands in a fresh folder.

FARHOP_HISTORIES=200 plays that many under `make test-full`.
"""

import csv
import json
import os
import random
import signal
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pytest
from forking import forking
from helpers import EASY, metrics_of, outcomes, small_dataset, write_ogb
from own_code import edit_helper, write_own_code
from safetensors.torch import load_file
from tables import predictions_in

DATA = [dataset := small_dataset(), replace(dataset, features=dataset.features[:, ::-1].copy())]
DATA.append(replace(dataset, graph=small_dataset(300, classes=3).graph))
COMMON = ("--config-dir=mine", "mirror=mirror", "cache=cache", "output=out")
RECIPES = [
    "model=own",
    "model=own trick=correct_smooth",
    "model=own trick=rlu trick.rlu.stages=2 trick.rlu.threshold=0.3",
    "-m model=sgc train.epochs=6",
]
STEPS = {"train": 4, "rerun": 2, "kill": 5, "fail_a_write": 4, "edit_code": 2, "edit_data": 1, "upgrade": 2}
STEPS |= {"damage_cache": 2, "predict": 2, "report": 1}


class World(NamedTuple):
    """The versions of the user's helper, of the data and of farhop."""

    code: int = 1
    data: int = 0
    farhop: int = 0

    def write(self, folder):
        write_own_code(folder)
        edit_helper(folder, self.code)
        write_ogb(folder / "mirror", "ogbn-arxiv", DATA[self.data])


class Fresh(NamedTuple):
    name: str
    digest: str
    outcome: list
    predictions: dict


def training(recipe):
    return *recipe.split(), "dataset=ogbn-arxiv", *COMMON


@pytest.fixture(scope="module")
def command():
    with forking() as run:
        yield run


@pytest.fixture(scope="module")
def fresh_run(command, tmp_path_factory):
    @cache
    def run(world, recipe):
        world.write(folder := tmp_path_factory.mktemp("fresh"))
        assert command(folder, *training(recipe), version=world.farhop)[0] == 0
        (path,) = folder.glob("out/*_seed0")
        name, outcome = path.name, outcome_of(path)
        # Its checkpoint gives its score. So does then any checkpoint with the same bytes.
        assert command(folder, "task=predict", f"checkpoint=out/{name}", *COMMON, version=world.farhop)[0] == 0
        predictions, data = predictions_in(*folder.glob("out/predictions/*")), DATA[world.data]
        hits = [predictions[str(node)]["prediction"] == str(data.labels[node]) for node in data.test]
        assert fmean(hits) == pytest.approx(outcome[0]["test"])
        return Fresh(name, result_in(folder / "out" / name)["code"]["farhop"], outcome, predictions)

    return run


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def outcome_of(folder):
    """Of the scores, those of the split's nodes. The others are there only with predictions."""
    result, scores = result_in(folder), load_file(folder / "scores.safetensors")
    figures = {key: result[key] for key in ("valid", "test", "stages")}
    rows = scores["log_probabilities"][scores["nodes"] <= DATA[0].test.max()].tolist()
    return [figures, metrics_of(folder), (folder / "checkpoint.safetensors").read_bytes(), rows]


@dataclass
class History:
    """`made` holds the world and the fresh run for each name and version of farhop that was ever started."""

    folder: Path
    random: random.Random
    command: object
    fresh_run: object
    world: World = field(default_factory=World)
    made: dict = field(default_factory=dict)
    recipe: str = RECIPES[0]

    def run(self, *words, **mishaps):
        code, said = self.command(self.folder, *words, version=self.world.farhop, **mishaps)
        print(self.world, *words, mishaps, f"-> {code}\n{said}")
        return code, said

    def start(self, *more, **mishaps):
        if self.random.random() < 0.4:
            self.recipe = self.random.choice(RECIPES)
        fresh = self.fresh_run(self.world, self.recipe)
        assert self.made.setdefault((fresh.name, fresh.digest), (self.world, fresh))[1] == fresh
        more += self.random.choice([(), ("predictions=true",)])
        code, _ = self.run(*training(self.recipe), "save_every=0", *more, **mishaps)
        if code == 0:
            assert fresh.name in self.finished()
            assert "predictions=true" not in more or (self.folder / "out" / fresh.name / "predictions.csv").exists()
            assert "rerun=true" not in more or self.finished()[fresh.name][1] == fresh
        return code

    def finished(self):
        results = {path.parent.name: result_in(path.parent) for path in sorted(self.folder.glob("out/*/result.json"))}
        return {
            name: self.made[name, result["code"]["farhop"]]
            for name, result in results.items()
            if result["status"] == "finished"
        }

    def check(self):
        for name, (_, fresh) in self.finished().items():
            assert outcome_of(self.folder / "out" / name) == fresh.outcome
            if (self.folder / "out" / name / "predictions.csv").exists():
                assert predictions_in(self.folder / "out" / name) == fresh.predictions
        for path in self.folder.glob("out/predictions/*/predict.json"):
            record = json.loads(path.read_text())
            if (name := Path(*record["runs"]).name) in self.finished():
                is_own_data = record["data"] == result_in(self.folder / "out" / name)["data"]
                assert not is_own_data or predictions_in(path.parent) == self.finished()[name][1].predictions

    def train(self):
        assert self.start() == 0

    def rerun(self):
        assert self.start("rerun=true") == 0

    def kill(self):
        assert self.start(*self.maybe_rerun(), kill_at=self.random.randint(1, 130)) in (0, -signal.SIGALRM)

    def fail_a_write(self):
        mishaps = [{"fail_at": self.random.randint(1, 130)}, {"largest_file": self.random.randint(500, 15000)}]
        assert self.start(*self.maybe_rerun(), **self.random.choice(mishaps)) in (0, 1)

    def maybe_rerun(self):
        return self.random.choice([(), ("rerun=true",)])

    def edit_code(self):
        self.world = self.world._replace(code=(self.world.code + self.random.randint(1, 2)) % 3)
        edit_helper(self.folder, self.world.code)

    def edit_data(self):
        self.world = self.world._replace(data=(self.world.data + self.random.randint(1, 2)) % 3)
        self.world.write(self.folder)

    def upgrade(self):
        self.world = self.world._replace(farhop=1 - self.world.farhop)

    def damage_cache(self):
        for path in sorted(self.folder.glob("cache/derived-v1/*/*")):
            if self.random.random() < 0.3:
                data = path.read_bytes()
                path.write_bytes(data[: len(data) // 2].ljust(self.random.choice([0, len(data)]), b"\0"))

    def predict(self):
        for name, (world, _) in self.random.sample([*self.finished().items()], min(1, len(self.finished()))):
            code, said = self.run("task=predict", f"checkpoint=out/{name}", *COMMON)
            is_changed = "_own_" in name and world.code != self.world.code
            assert (code, "helper.py has changed" in said) == (is_changed, is_changed)

    def report(self):
        if finished := self.finished():
            assert self.run("task=report", *COMMON)[0] == 0
            with (self.folder / "out/report.csv").open() as file:
                rows = {
                    f"{row['configuration']}_seed0": float(row["test"]) for row in csv.DictReader(file) if row["test"]
                }
            assert rows == {name: fresh.outcome[0]["test"] for name, (_, fresh) in finished.items()}


@pytest.mark.full
@pytest.mark.parametrize("seed", range(int(os.environ.get("FARHOP_HISTORIES", 12))))
def test_every_finished_run_is_what_a_fresh_one_would_be(seed, command, fresh_run, tmp_path):
    history = History(tmp_path, random.Random(seed), command, fresh_run)
    history.world.write(tmp_path)
    for step in ["train", *history.random.choices(list(STEPS), list(STEPS.values()), k=12), "train"]:
        print(step)
        getattr(history, step)()
        history.check()


@pytest.mark.full
def test_a_grid_killed_100_times_ends_with_the_files_of_an_unbroken_one(command, tmp_path):
    grid = "-m", *EASY, "model=gamlp,gcn", "trick=none,rlu,[rlu,mcr]", "train.epochs=20", "runs=3", "predictions=true"
    grid += "save_every=0", "cache=cache", "output=out"
    # A run stores its working folder, so both grids start in the same one.
    (tmp_path / "killed").mkdir()
    assert command(tmp_path / "killed", *grid)[0] == 0
    (tmp_path / "killed").rename(tmp_path / "unbroken")
    (tmp_path / "killed").mkdir()
    moments = random.Random(0)
    for _ in range(100):
        mishap = {"kill_at": moments.randint(1, 200), "delay": moments.choice([0, moments.uniform(0, 0.01)])}
        assert command(tmp_path / "killed", *grid, **mishap)[0] == -signal.SIGALRM
    print(len(outcomes(tmp_path / "killed/out")), "runs had started")
    assert command(tmp_path / "killed", *grid)[0] == 0
    assert outcomes(tmp_path / "killed/out") == outcomes(tmp_path / "unbroken/out")
    assert files_in(tmp_path / "killed/out") == files_in(tmp_path / "unbroken/out")


def files_in(output):
    """The contents of those that hold no time."""
    return {
        str(path.relative_to(output)): path.name.startswith("result") or path.read_bytes()
        for path in output.glob("*_seed*/*")
        # Which run a shared inner run lies in depends on who got there first.
        if path.name != "inner"
    }
