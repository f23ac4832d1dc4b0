"""Real W&B, offline."""

import json

import pytest
import wandb
from helpers import EASY
from wandb_log import read_log, values

from farhop.runner.config.settings import WandbSettings
from farhop.runner.storage.tracking import choose_mode

TINY = (*EASY, "model=mlp", "train.epochs=3")


def test_each_seed_is_one_run_with_config_curves_and_summary(farhop):
    run = farhop(*TINY, "runs=2", "wandb.mode=auto", "wandb.tags=[a,b]", "model.input_dropout=${model.dropout}")
    logs = [read_log(folder) for folder in run.folders]
    assert len({log["run"][0].run_id for log in logs}) == 2
    for log, result in zip(logs, run.results, strict=True):
        about, config = log["run"][0], values(log["run"][0].config.update)
        assert (about.run_group, about.project, list(about.tags)) == (result["configuration"], "farhop", ["a", "b"])
        assert (config["seed"], config["model"]["input_dropout"]) == (result["seed"], 0.5)
        assert [values(step.item)["epoch"] for step in log["history"]] == [1, 2, 3]
        assert values(item for summary in log["summary"] for item in summary.update)["test"] == result["test"]
        assert log["exit"][0].exit_code == 0


def test_a_crash_is_marked_failed(farhop):
    (folder,) = farhop(*TINY, "wandb.mode=offline", "train.lr=1e30").folders
    assert read_log(folder)["exit"][0].exit_code == 1


@pytest.mark.full
def test_joblib_jobs_log_apart_and_a_crash_is_marked_failed(start_farhop, tmp_path):
    launcher = "-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    job = start_farhop(*launcher, *TINY, "wandb.mode=offline", "train.lr=0.01,1e30,0.02")
    out, error = job.communicate()
    assert (job.returncode, "1 of 3 jobs failed" in error, out.count("synthetic (generated)  ")) == (1, True, 2)
    outcomes = [
        (json.loads(path.read_text())["status"], read_log(path.parent)["exit"][0].exit_code)
        for path in tmp_path.glob("output/*/result.json")
    ]
    assert sorted(outcomes) == [("failed", 1), ("finished", 0), ("finished", 0)]


def test_wandb_refusing_to_start_loses_no_result(farhop):
    run = farhop(*TINY, "wandb.mode=offline", "wandb.project=not/allowed")
    assert run.result["status"] == "finished"
    assert "W&B could not start" in run.err


def test_wandb_failing_midway_loses_no_result(farhop, monkeypatch):
    def broken(*_, **__):
        raise BrokenPipeError("the service has gone")

    monkeypatch.setattr(wandb.Run, "log", broken)
    run = farhop(*TINY, "wandb.mode=offline")
    assert run.result["status"] == "finished"
    assert run.err.count("W&B could not log") == 1


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "offline"),
        ({"WANDB_API_KEY": "0" * 40}, "online"),
        ({"WANDB_API_KEY": "0" * 40, "WANDB_MODE": "offline"}, "offline"),
    ],
)
def test_auto_goes_online_only_with_a_login(variables, expected, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    wandb.teardown()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    try:
        assert choose_mode(WandbSettings(mode="auto", project="p", entity=None, tags=[])) == expected
    finally:
        wandb.teardown()
    assert not list(tmp_path.iterdir())
