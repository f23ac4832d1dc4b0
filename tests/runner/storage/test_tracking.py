"""Real W&B: offline, or online with a stand-in for its server."""

import json
import subprocess
import sys

import pytest
import wandb
from helpers import EASY, small_dataset
from wandb_log import read_log, read_records, values
from wandb_server import serving_wandb

from farhop.data.progress import say_once
from farhop.runner import run
from farhop.runner.config.settings import WandbSettings
from farhop.runner.storage.tracking import choose_mode

KEY = {"WANDB_API_KEY": "0" * 40}
TINY = (*EASY, "model=mlp", "train.epochs=3")


def test_each_seed_is_one_run_with_config_curves_and_summary(farhop):
    run = farhop(*TINY, "runs=2", "wandb.mode=offline", "wandb.tags=[a,b]", "model.input_dropout=${model.dropout}")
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


@pytest.fixture
def fresh_wandb(monkeypatch):
    """W&B reads its variables once, and farhop remembers a lost network and what it has said."""
    monkeypatch.setattr("farhop.runner.storage.tracking._unreachable_until", 0.0)
    say_once.cache_clear()
    wandb.teardown()
    yield
    wandb.teardown()


@pytest.mark.parametrize(
    ("mode", "variables", "expected"),
    [
        ("auto", KEY, "online"),
        ("auto", KEY | {"WANDB_MODE": "offline"}, "offline"),
        ("online", KEY | {"WANDB_MODE": "offline"}, "online"),
    ],
)
def test_a_login_goes_online_unless_told_otherwise(mode, variables, expected, fresh_wandb, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert choose_mode(WandbSettings(mode=mode, project="p", entity=None, tags=[])) == expected
    assert not list(tmp_path.iterdir())


def test_going_offline_for_want_of_a_login_is_said_once(farhop, fresh_wandb):
    assert farhop(*TINY, "runs=2", "wandb.mode=auto").err.count("W&B has no login, so it logs offline") == 1
    assert "needs a login" in farhop(*TINY, "wandb.mode=online").error


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], ("theirs", "team", ["a", "b"])),
        (["wandb.project=typed", "wandb.entity=me", "wandb.tags=c"], ("typed", "me", ["c"])),
    ],
)
def test_wandbs_variables_apply_unless_a_setting_is_typed(overrides, expected, farhop, fresh_wandb, monkeypatch):
    variables = {"PROJECT": "theirs", "ENTITY": "team", "TAGS": "a,b", "RUN_GROUP": "g", "JOB_TYPE": "j", "NAME": "n"}
    for name, value in variables.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    (about, *_) = read_log(farhop(*TINY, "wandb.mode=offline", *overrides).folder)["run"]
    assert (about.project, about.entity, list(about.tags)) == expected
    assert (about.run_group, about.job_type, about.display_name) == ("g", "j", "n")


def test_seeds_do_not_share_the_id_in_wandbs_variable(farhop, fresh_wandb, monkeypatch):
    monkeypatch.setenv("WANDB_RUN_ID", "one")
    folders = farhop(*TINY, "runs=2", "wandb.mode=offline").folders
    assert len({read_log(folder)["run"][0].run_id for folder in folders}) == 2


@pytest.fixture
def server(fresh_wandb, monkeypatch):
    with serving_wandb() as server:
        for name, value in (KEY | {"WANDB_BASE_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_run_inside_the_users_own_goes_online(server, tmp_path):
    with wandb.init(dir=tmp_path, name="theirs", settings={"silent": True}) as theirs:
        (result,) = run(small_dataset(), "model=sgc", "train.epochs=2", f"output={tmp_path}")
        assert wandb.run is theirs
    assert server.runs == {"theirs", result["folder"].name}


def test_a_long_configuration_goes_online_in_a_group_that_keeps_its_key(server, farhop):
    names = f"dataset.name={'d' * 60}", f"model.name={'m' * 60}"
    done = farhop(*TINY, *names, "wandb.mode=online")
    assert len(configuration := done.result["configuration"]) > 128
    assert server.runs == {done.folder.name}
    (log,) = done.folder.glob("wandb/run-*/*.wandb")
    assert read_records(log)["run"][0].run_group.endswith(configuration[-20:])


def test_a_new_run_goes_online_where_wandb_is_told_to_resume(server, farhop, monkeypatch):
    monkeypatch.setenv("WANDB_RUN_ID", "one")
    monkeypatch.setenv("WANDB_RESUME", "must")
    done = farhop(*TINY, "wandb.mode=online")
    assert server.runs == {done.folder.name}


def test_a_lost_network_holds_up_no_seed(server, farhop, monkeypatch):
    monkeypatch.setattr("farhop.runner.storage.tracking.SECONDS_TO_FINISH", 1)
    server.takes_metrics = False
    done = farhop(*TINY, "runs=3", "wandb.mode=online")
    assert [result["status"] for result in done.results] == ["finished"] * 3
    assert (done.err.count("W&B could not finish"), done.err.count("W&B logs this run offline")) == (1, 2)
    assert server.runs == {done.folders[0].name}


TWO_GRIDS_ON_ONE_RAY = """
import os, sys
from farhop.runner.cli import main
key, words = os.environ.pop("WANDB_API_KEY"), sys.argv[:]
sys.argv = [*words, "wandb.mode=disabled"]
main()
os.environ["WANDB_API_KEY"], sys.argv = key, [*words, "seed=1"]
main()
"""


@pytest.mark.full
def test_the_workers_of_a_running_ray_get_the_login(server, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    words = "-m", "hydra/launcher=ray", "hydra.launcher.cpus=1", *TINY
    subprocess.run([sys.executable, "-c", TWO_GRIDS_ON_ONE_RAY, *words], cwd=tmp_path, check=True)
    assert next(tmp_path.glob("outputs/*_seed1")).name in server.runs
