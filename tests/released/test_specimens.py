"""What the release stored opens, is reported, predicts and goes on."""

import csv
import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import optuna
import pytest
from helpers import assert_close
from released.record import ANYWHERE, HERE, INTERRUPTED, SPECIMENS
from released.test_pins import assert_as_pinned
from released.upgrading import upgraded
from tables import predictions_in

from farhop.runner.sweep import receipts
from farhop.runner.sweep.jobs import read_jobs, score_of

STORED = HERE / "specimens"


@pytest.fixture(autouse=True)
def specimens(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def repeat(farhop, name, *changes):
    words = {word.partition("=")[0]: word for word in [*f"{upgraded(SPECIMENS[name])} {ANYWHERE}".split(), *changes]}
    return farhop(*words.values(), output=name)


def assert_same_shape(ours, theirs):
    """A program that reads the release's file finds every field that it knows."""
    assert theirs is None or type(ours) is type(theirs)
    for key in theirs if isinstance(theirs, dict) else ():
        assert_same_shape(ours[key], theirs[key])


@pytest.mark.parametrize("name", ["grid", "table", "encoder"])
def test_finished_runs_are_skipped_and_left_alone(name, farhop, steps, tmp_path):
    done = repeat(farhop, name)
    assert (done.code, steps) == (0, [])
    assert [folder.name for folder in done.folders] == sorted(path.name for path in STORED.glob(f"{name}/*_seed0"))
    for path in STORED.glob(f"{name}/*_seed0/*"):
        assert (tmp_path / path.relative_to(STORED)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["table", "encoder"])
def test_a_rerun_writes_the_same_files_and_fields(name, farhop):
    (old,), new = STORED.glob(f"{name}/*_seed0"), repeat(farhop, name, "rerun=true")
    assert_same_shape(new.result, json.loads((old / "result.json").read_text()))
    assert {path.name for path in new.folder.glob("[!.]*")} >= {path.name for path in old.iterdir()}


def test_a_first_stage_of_unknown_code_is_not_shared(farhop, steps):
    assert repeat(farhop, "grid", "trick=distill").code == 0
    assert len(steps) == 3 + 3


@pytest.mark.parametrize(
    ("name", "left"), [("second_stage", 1), ("second_candidate", 3 + 1), ("teacher", 4), ("pretraining", 2)]
)
def test_an_interrupted_run_goes_on_to_the_releases_numbers(name, left, farhop, steps):
    command, _ = INTERRUPTED[name]
    done = farhop(*f"{upgraded(command)} {ANYWHERE}".split(), output=f"interrupted/{name}")
    assert len(steps) == left
    assert_as_pinned(done.folder, command)
    assert (done.result["code"]["farhop"], "did not record its code" in done.err) == (None, True)


def test_every_run_is_reported_with_its_scores(farhop, tmp_path):
    assert farhop("task=report", output=".").code == 0
    with (tmp_path / "report.csv").open() as file:
        rows = list(csv.DictReader(file))
    results = [json.loads(path.read_text()) for path in STORED.glob("*/*_seed0/result.json")]
    assert {row["configuration"]: float(row["test"]) for row in rows if row["test"]} == {
        result["configuration"]: result["test"] for result in results if "test" in result
    }
    assert [row["error"] for row in rows if not row["test"]] == ["Interrupted. Repeat the command to go on."] * 3


@pytest.mark.parametrize("labels", ["stored", "none"])
def test_a_run_predicts_what_the_release_did(labels, farhop, tmp_path):
    if labels == "none":
        # The stored encoding, scaling and labels must then find their nodes by id.
        lines = (tmp_path / "nodes.csv").read_text().splitlines()
        (tmp_path / "nodes.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines[:1] + lines[:0:-1]))
    files = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv"
    done = farhop("task=predict", "checkpoint=table/*_seed0", *files, "predict.probabilities=true")
    (old,), new = STORED.glob("table/predictions/*"), Path(done.out.strip()).parent
    ours, theirs = (predictions_in(folder, "probabilities.csv") for folder in (new, old))
    assert_close(*(np.array([list(rows[node].values()) for node in theirs], float) for rows in (ours, theirs)), 1e-4)
    assert_same_shape(*(json.loads((folder / "predict.json").read_text()) for folder in (new, old)))


def test_jobs_and_receipts_lead_to_their_runs(tmp_path):
    scores = sorted(json.loads(path.read_text())["valid"] for path in STORED.glob("grid/*/result.json"))
    assert sorted(map(score_of, read_jobs(tmp_path / "grid/multirun"))) == scores
    # A receipt's name depends on the machine, so a command would not look for these.
    redeemed = [receipts._redeem(path, tmp_path / "grid", False) for path in tmp_path.glob("grid/multirun/receipts/*")]
    assert sorted(result["valid"] for (result,) in redeemed) == scores


def test_a_study_goes_on_and_its_winner_is_finished(farhop, steps, tmp_path):
    (dump,) = tmp_path.glob("search/searches/*.sql")
    with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
        database.executescript(dump.read_text())
    winner = shlex.split(f"--config-dir=search/searches experiment=synthetic/{dump.stem} {ANYWHERE}")
    assert (farhop(*winner, output="search").code, steps) == (0, [])

    assert "goes on after 2 trials" in repeat(farhop, "search", "hydra.sweeper.n_trials=3").err
    study = optuna.load_study(study_name=dump.stem, storage=f"sqlite:///{dump.with_suffix('.db')}")
    assert ([trial.state.name for trial in study.trials], len(steps)) == (["COMPLETE"] * 3, 4)


def test_a_reproduction_leaves_the_same_record(farhop):
    done = repeat(farhop, "reproduction", f"--config-dir={HERE / 'conf'}")
    (old,) = STORED.glob("reproduction/reproductions/*")
    ours, theirs = (json.loads(path.read_text()) for path in (done.output / "reproductions" / old.name, old))
    assert ours.pop("command") != theirs.pop("command")
    # Half of a 90% interval, where the specimen has one of 95%.
    assert 0 < ours.pop("margin") < theirs.pop("margin")
    assert {key: ours[key] for key in theirs} == theirs
