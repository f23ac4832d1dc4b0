"""What the releases stored opens, is reported, predicts and teaches, and their commands train anew beside it."""

import csv
import json
import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import optuna
import pytest
from helpers import assert_close
from released.record import ANYWHERE, BLENDS, HERE, INTERRUPTED, SPECIMENS, TABLE
from released.test_pins import as_recorded
from tables import predictions_in

from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.select.selection import read_trials
from farhop.runner.sweep import receipts
from farhop.runner.sweep.jobs import read_jobs, score_of

STORED, LATER = HERE / "specimens", HERE / "blends"
PREDICTED = [name for name in BLENDS if name != "benchmark"]


@pytest.fixture(autouse=True)
def specimens(tmp_path):
    for folder in (STORED, LATER):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    yield
    sys.modules.pop("own", None)


# What CHANGELOG.md names for the numbers of earlier releases.
EARLIER_DEFAULTS = "split.cross_validate=false", "train.select=score", "train.pool=held_out"


def repeat(farhop, name, *changes):
    typed = BLENDS.get(name) or as_recorded(SPECIMENS[name]).split()
    words = {word.partition("=")[0]: word for word in [*typed, *ANYWHERE.split(), *changes]}
    return farhop(*words.values(), output=name)


def stored_results(pattern):
    return [json.loads(path.read_text()) for root in (STORED, LATER) for path in root.glob(f"{pattern}/result.json")]


def report_rows(folder):
    with (folder / "report.csv").open() as file:
        return list(csv.DictReader(file))


def assert_same_shape(ours, theirs):
    """A program that reads the release's file finds every field that it knows."""
    assert theirs is None or type(ours) is type(theirs)
    for key in theirs if isinstance(theirs, dict) else ():
        assert_same_shape(ours[key], theirs[key])


def assert_same_probabilities(new, old):
    ours, theirs = (predictions_in(folder, "probabilities.csv") for folder in (new, old))
    assert_close(*(np.array([list(rows[node].values()) for node in theirs], float) for rows in (ours, theirs)), 1e-4)


@pytest.mark.parametrize("name", ["table", "encoder", "trees", "ensemble", "own_code"])
def test_the_earlier_settings_train_the_same_beside_the_old_run(name, farhop, tmp_path):
    root = LATER if name in BLENDS else STORED
    # Trees have always chosen by the loss.
    earlier = [*EARLIER_DEFAULTS, *["train.select=loss"] * (name == "trees")]
    earlier += ["dataset.numbers=size"] * (name != "encoder")
    (old,), done = root.glob(f"{name}/*_seed0"), repeat(farhop, name, *earlier)
    (new,) = (folder for folder in done.folders if folder.name != old.name)
    ours, theirs = (json.loads((folder / "result.json").read_text()) for folder in (new, old))
    for path in (path for path in old.rglob("*") if path.is_file()):
        assert (tmp_path / path.relative_to(root)).read_bytes() == path.read_bytes()
    assert_same_shape(ours, {key: value for key, value in theirs.items() if key != "settings"})
    assert {path.name for path in new.iterdir()} >= {path.name for path in old.glob("[!f]*")}
    # A blend's weights are now drawn towards equal ones, and no setting undoes that.
    same = ("split", "metric") if name == "ensemble" else ("valid", "test", "stages")
    assert [ours.get(key) for key in same] == [theirs.get(key) for key in same]


@pytest.mark.parametrize("name", ["table", "trees"])
def test_the_same_command_says_why_it_trains_anew(name, farhop):
    (line,) = (line for line in repeat(farhop, name).err.splitlines() if "anew" in line)
    assert f"beside {stored_results(f'{name}/*_seed0')[0]['configuration']}: it has results version 1" in line


def test_every_run_is_reported_with_its_scores(farhop, tmp_path):
    assert farhop("task=report", output=".").code == 0
    rows, results = report_rows(tmp_path), stored_results("*/*_seed0")
    assert {row["configuration"]: float(row["test"]) for row in rows if row["test"]} == {
        result["configuration"]: result["test"] for result in results if "test" in result
    }
    assert {row["model"]: row["tried"] for row in rows}.items() >= {"auto": "4", "ensemble": "3", "trees": "1"}.items()
    failures = [row["error"] for row in rows if not row["test"]]
    assert len(failures) == 3
    assert all("An earlier version of farhop left it unfinished" in error for error in failures)


def test_a_report_never_pools_or_compares_two_results_versions(farhop, tmp_path):
    repeat(farhop, "grid", "runs=3", "split.hide_valid=false")
    done = farhop("task=report", output="grid")
    rows = report_rows(tmp_path / "grid")
    assert sorted((row["setup"], row["tricks"], row["runs"], row["pairs"]) for row in rows) == [
        ("results_version=1", "correct_smooth", "1", "1"),
        ("results_version=1", "none", "1", ""),
        (f"results_version={RESULTS_VERSION}", "correct_smooth", "3", "3"),
        (f"results_version={RESULTS_VERSION}", "none", "3", ""),
    ]
    assert "compared only among themselves" in done.err


@pytest.mark.parametrize("labels", ["stored", "none"])
def test_a_run_predicts_what_the_release_did(labels, farhop, tmp_path):
    if labels == "none":
        # The stored encoding, scaling and labels must then find their nodes by id.
        lines = (tmp_path / "nodes.csv").read_text().splitlines()
        (tmp_path / "nodes.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines[:1] + lines[:0:-1]))
    files = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv"
    done = farhop("task=predict", "checkpoint=table/*_seed0", *files, "predict.probabilities=true")
    (old,), new = STORED.glob("table/predictions/*"), Path(done.out.strip()).parent
    assert_same_probabilities(new, old)
    assert ("The graph has changed" in done.err) == (labels == "none")
    assert_same_shape(*(json.loads((folder / "predict.json").read_text()) for folder in (new, old)))


@pytest.mark.parametrize("name", PREDICTED)
def test_trees_blends_and_own_models_predict_what_the_release_did(name, farhop):
    done = farhop("--config-dir=mine", "task=predict", f"checkpoint={name}/*_seed0", "predict.probabilities=true")
    assert "The graph has changed" not in done.err
    assert_same_probabilities(Path(done.out.strip()).parent, *LATER.glob(f"{name}/predictions/*"))


def test_old_weights_are_not_put_through_changed_code(farhop, tmp_path):
    (code := tmp_path / "mine/own.py").write_text(code.read_text().replace("hops[1]", "hops[0]"))
    assert "own.py has changed" in farhop("--config-dir=mine", "task=predict", "checkpoint=own_code/*_seed0").error


@pytest.mark.parametrize("name", ["trees", "auto"])
def test_an_old_run_teaches(name, farhop):
    (teacher,) = Path().glob(f"{name}/*_seed0")
    done = farhop(*TABLE.split(), "model=mlp", "trick=distill", f"trick.distill.teacher={teacher}")
    assert done.result["tried"] == {"trees": 1, "auto": 4}[name]


def test_an_interrupted_run_is_left_alone_and_its_command_starts_again(farhop, steps, tmp_path):
    (old,) = tmp_path.glob("interrupted/teacher/*_seed0")
    files = {path: path.read_bytes() for path in old.iterdir()}
    assert farhop(*f"{INTERRUPTED['teacher'][0]} {ANYWHERE}".split(), output="interrupted/teacher").code == 0
    assert (len(steps), {path: path.read_bytes() for path in old.iterdir()}) == (3 + 3, files)


def test_jobs_and_receipts_lead_to_their_runs(tmp_path):
    scores = sorted(result["valid"] for result in stored_results("grid/*"))
    assert sorted(map(score_of, read_jobs(tmp_path / "grid/multirun"))) == scores
    # A receipt's name depends on the machine, so a command would not look for these.
    redeemed = [receipts._redeem(path, tmp_path / "grid", False) for path in tmp_path.glob("grid/multirun/receipts/*")]
    assert sorted(result["valid"] for (result,) in redeemed) == scores


def test_a_studys_winner_runs_and_a_new_study_leaves_the_old_one_whole(farhop, tmp_path):
    (dump,) = tmp_path.glob("search/searches/*.sql")
    with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
        database.executescript(dump.read_text())
    winner = farhop(
        *shlex.split(f"--config-dir=search/searches experiment=synthetic/{dump.stem} auto.tries=1 {ANYWHERE}")
    )
    assert winner.result["valid"] == max(result["valid"] for result in stored_results("search/*"))

    assert "earlier results version" in repeat(farhop, "search", f"hydra.sweeper.study_name={dump.stem}").error
    assert repeat(farhop, "search", "hydra.sweeper.n_trials=3").code == 0
    studies = [optuna.load_study(study_name=None, storage=f"sqlite:///{path}") for path in dump.parent.glob("*.db")]
    assert sorted(len(study.trials) for study in studies) == [2, 3]


def test_a_benchmarks_trials_open_and_its_command_finds_them_again(farhop, tmp_path):
    (old,) = LATER.glob("benchmark/benchmark/searches/*.json")
    winner = farhop("--config-dir=benchmark/benchmark", "experiment=table/best_sgc", *ANYWHERE.split())
    assert [winner.result["test"]] == [result["test"] for result in stored_results("benchmark/*_seed0")]

    assert repeat(farhop, "benchmark", "benchmark.tune=once", *EARLIER_DEFAULTS).code == 0
    (new,) = (path for path in tmp_path.glob("benchmark/benchmark/searches/*.json") if path.name != old.name)
    ours, theirs = ([(trial.words, trial.valid) for trial in read_trials(path)] for path in (new, old))
    assert (ours, len(theirs)) == (theirs, 2)


def test_a_reproduction_leaves_the_same_record(farhop):
    done = repeat(farhop, "reproduction", f"--config-dir={HERE / 'conf'}")
    (old,) = STORED.glob("reproduction/reproductions/*")
    (new,) = (path for path in done.output.glob("reproductions/*") if path.name != old.name)
    ours, theirs = (json.loads(path.read_text()) for path in (new, old))
    assert ours.pop("command") != theirs.pop("command")
    # Half of a 90% interval, where the specimen has one of 95%.
    assert 0 < ours.pop("margin") < theirs.pop("margin")
    assert {key: ours[key] for key in theirs} == theirs
