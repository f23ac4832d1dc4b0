"""A run is replaced whole or not at all, and no derived file outlives it."""

import os
import resource
import stat
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import EASY, small_dataset
from own_code import OWN
from tables import predictions_in

B = (*OWN, *EASY)
RLU = (*EASY, "model=sgc", "trick=rlu", "trick.rlu.stages=2", "trick.rlu.threshold=0.3", "train.epochs=4")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_rerun_takes_along_all_that_came_from_the_old_weights(mine, farhop, unrendered, monkeypatch):
    folder = farhop(*B, "predictions=true", output="out").folder
    old = predictions_in(folder)
    for task in ("explain", "predict"):
        assert farhop(f"task={task}", f"checkpoint={folder}", *OWN, output="out").code == 0
    monkeypatch.setenv("FIRST_SCALE", "5")
    rerun = farhop(*B, "rerun=true", output="out")
    assert [*folder.glob("predictions.*"), *folder.glob("explain"), *rerun.output.glob("predictions/*")] == []
    assert [predictions_in(path) for path in rerun.output.glob("outdated_predictions/*")] == [old]
    farhop(*B, "predictions=true", output="out")
    assert old != predictions_in(folder) == predictions_in(farhop(*B, "predictions=true").folder)


def test_predicting_again_leaves_only_its_own_files(farhop):
    use = "task=predict", f"checkpoint={farhop(*RLU).folder}"
    assert farhop(*use, "predict.probabilities=true", "predict.embeddings=true", output="out").code == 0
    folder = Path(farhop(*use, output="out").out.strip()).parent
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["predict.json", "predictions.csv"]


def test_a_rerun_that_fails_while_saving_changes_nothing(mine, farhop, monkeypatch):
    folder = farhop(*B, "dataset.nodes=2000", output="out").folder
    before, limits = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    monkeypatch.setenv("FIRST_SCALE", "5")
    # Room for the checkpoint, and not for the scores.
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        failed = farhop(*B, "dataset.nodes=2000", "rerun=true", output="out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "scores.safetensors" in failed.error
    kept = [name for name in before if not name.startswith("inner")]
    assert [contents(folder)[name] for name in kept] == [before[name] for name in kept]


@pytest.mark.parametrize("more", ["", "trick=[rlu,correct_smooth] model=gamlp model.hops=1", "split.inductive=true"])
def test_asking_a_finished_run_for_predictions_trains_nothing(more, farhop, steps):
    settings = {word.partition("=")[0]: word for word in [*RLU, *more.split()]}.values()
    expected, folder = farhop(*settings, "predictions=true").folder, farhop(*settings, output="out").folder
    before = (folder / "result.json").read_bytes()
    steps.clear()
    assert farhop(*settings, "predictions=true", output="out").code == 0
    assert (steps, (folder / "result.json").read_bytes()) == ([], before)
    assert predictions_in(folder) == predictions_in(expected)


def test_a_fresh_run_takes_nothing_from_itself(farhop):
    run = farhop(*EASY, "model=gamlp", "model.hops=1", "train.epochs=2")
    assert ("chose" in run.err, "taken from" in run.err) == (True, False)


def test_files_follow_the_umask(farhop):
    before = os.umask(0o027)
    try:
        folder = farhop(*RLU, "predictions=true").folder
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("[!.]*") if path.is_file()} == {0o640}


@pytest.mark.full
def test_equal_predictions_at_once_take_turns(farhop, start_farhop, tmp_path):
    """Both write for long enough to meet."""
    folder = farhop(*RLU, "dataset.nodes=150000", "train.epochs=1").folder
    use = "task=predict", f"checkpoint={folder}", "predict.probabilities=true"
    jobs = [start_farhop(*use), start_farhop(*use)]
    assert [(job.communicate()[1].count("Error"), job.returncode) for job in jobs] == [(0, 0)] * 2
    (predicted,) = tmp_path.glob("output/predictions/*")
    assert len(predictions_in(predicted)) == 150000


def test_a_carriage_return_in_a_label_starts_no_row(tmp_path):
    from farhop.runner import run

    dataset = replace(small_dataset(), class_names=["x\r=1+1", "a\nb", 'c"', "d\r\n"])
    (result,) = run(dataset, "model=sgc", "predictions=true", "wandb.mode=disabled", f"output={tmp_path}")
    rows = predictions_in(result["folder"])
    assert (len(rows), {row["prediction"] for row in rows.values()}) == (300, set(dataset.class_names))
