"""Grids in real processes: killed, signalled, and under each launcher. All servers listen on loopback."""

import ipaddress
import json
import os
import random
import re
import signal
import sys
import time
from contextlib import suppress
from itertools import chain

import psutil
import pytest
import torch
from helpers import EASY, metrics_of, outcomes, wait_for

from farhop.runner.process.devices import choose_device
from farhop.runner.process.slots import Slots

SMALL = (*EASY, "model=mlp", "trick=none,[rlu,mcr]", "train.epochs=30", "runs=2")
CORA = ("dataset=cora", "~tuned", "model=gamlp,gcn", "trick=none,rlu,mcr,[rlu,mcr]", "train.epochs=12", "runs=3")
CORA += ("auto.tries=1",)
ENDLESS = (*EASY, "model=sgc", "train.epochs=10000000")
LAUNCHERS = {
    "joblib": ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
    "submitit": ["hydra/launcher=submitit_local"],
    "ray": ["hydra/launcher=ray", "hydra.launcher.cpus=2"],
}


@pytest.fixture(autouse=True)
def ray_token(monkeypatch):
    """Ray would otherwise write one into the home folder."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)


@pytest.fixture(params=["small", "cora"])
def grid(request):
    data = SMALL if request.param == "small" else (*CORA, f"mirror={request.getfixturevalue('mirror')}")
    return "-m", *data, "threads=1"


@pytest.fixture
def unbroken(grid, farhop, _known={}):  # noqa: B006 (shared by the tests of one grid)
    if grid not in _known:
        _known[grid] = outcomes(farhop(*grid).output)
    assert len(_known[grid]) == (24 if "dataset=cora" in grid else 4)
    return _known[grid]


def epochs_in(output):
    return sum(path.read_bytes().count(b"\n") for path in output.glob("*/metrics.jsonl"))


@pytest.mark.full
def test_a_grid_killed_at_random_moments_ends_as_an_unbroken_one(grid, unbroken, start_farhop, tmp_path):
    moments, total = random.Random(0), sum(len(metrics) for _, metrics, _ in unbroken.values())
    kills, said = 10 if len(unbroken) == 24 else 1, ""
    # With a save at every epoch, many moments fall within one.
    settings = *grid, "save_every=0", "cache=cold"
    for epochs in sorted(moments.sample(range(total * 3 // 4), kills)):
        due, job = max(epochs, epochs_in(tmp_path / "output") + 1), start_farhop(*settings)
        wait_for(lambda due=due: epochs_in(tmp_path / "output") >= due, job)
        time.sleep(moments.uniform(0, 0.02))
        job.kill()
        said += job.communicate()[1]
        assert job.returncode == -signal.SIGKILL
    said += start_farhop(*settings).communicate()[1]
    assert "going on after epoch" in said
    assert outcomes(tmp_path / "output") == unbroken


@pytest.mark.full
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_every_launcher_gives_the_same_runs(launcher, grid, unbroken, start_farhop, tmp_path):
    job = start_farhop(*grid, *LAUNCHERS[launcher], "cache=cold", "wandb.mode=offline")
    wait_for(lambda: epochs_in(tmp_path / "output"), job)
    assert_on_loopback(job)
    out, error = job.communicate()
    assert job.returncode == 0, error
    assert outcomes(tmp_path / "output") == unbroken
    assert ("W&B could not" in error, "Best on validation" in out) == (False, True)
    assert len(list(tmp_path.glob("output/*/wandb/offline-run-*"))) == len(unbroken)
    # Jobs that started together trained each first stage once.
    stages = [path.name for path in tmp_path.glob("output/*/inner/*_first_stage_*")]
    assert len(stages) == len(set(stages)) == (12 if len(unbroken) == 24 else 4)


def assert_on_loopback(job):
    for process in psutil.Process(job.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
            for address in filter(None, chain(*((each.laddr, each.raddr) for each in process.net_connections()))):
                assert ipaddress.ip_address(address.ip.removeprefix("::ffff:")).is_loopback


@pytest.mark.full
def test_sigterm_to_a_parallel_grid_saves_the_running_jobs_and_starts_no_more(start_farhop, tmp_path):
    job, output = (
        start_farhop("-m", *ENDLESS, "seed=0,1,2", "save_every=1000", *LAUNCHERS["joblib"]),
        tmp_path / "output",
    )
    wait_for(lambda: sum(path.stat().st_size > 0 for path in output.glob("*/metrics.jsonl")) == 2, job)
    job.terminate()
    error = job.communicate()[1]
    assert (job.returncode, "Traceback" in error) == (143, False)
    assert [json.loads(path.read_text())["stopped"] for path in output.glob("*/result.json")] == ["interrupted"] * 2
    assert len(list(output.rglob("progress.safetensors"))) == 2


def worker_of(job, output):
    (path,) = output.resolve().glob("*/metrics.jsonl")
    workers = psutil.Process(job.pid).children(recursive=True)
    return next(worker for worker in workers if str(path) in [file.path for file in worker.open_files()])


@pytest.mark.full
@pytest.mark.parametrize(
    ("launcher", "signals", "save_every"),
    [
        ("submitit", [signal.SIGTERM, signal.SIGUSR2], 1000),
        ("ray", [signal.SIGKILL], 0),
    ],
)
def test_a_pre_empted_job_is_requeued_and_goes_on(launcher, signals, save_every, farhop, start_farhop, tmp_path):
    # Without saves, epochs are so short that a few hundred could end before the signal comes.
    epochs, output = f"train.epochs={2000 if save_every else 300}", tmp_path / "output"
    settings = *EASY, "model=sgc", epochs, "threads=1"
    job = start_farhop("-m", *settings, *LAUNCHERS[launcher], f"save_every={save_every}")
    wait_for(lambda: epochs_in(output) > 2, job)
    worker = worker_of(job, output)
    for number in signals:
        worker.send_signal(number)
    said = "".join([job.communicate()[1], *(path.read_text() for path in output.rglob("*_log.err"))])
    assert (job.returncode, "going on after epoch" in said) == (0, True), said
    assert outcomes(output) == outcomes(farhop(*settings).output)


@pytest.mark.full
def test_a_worker_that_dies_fails_its_job_and_the_grid_still_reports(start_farhop, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "dying.py").write_text("import os\ndef run(config): os._exit(1)")
    launcher = *LAUNCHERS["joblib"], "task._target_=dying.run", "--config-dir=mine"
    job = start_farhop("-m", *launcher, "seed=1,2")
    error = job.communicate()[1]
    assert (job.returncode, "Traceback" in error, "2 of 2 jobs failed" in error) == (1, False, True)
    assert "#1 seed=2: The launcher gave up (TerminatedWorkerError" in error


def test_the_slurm_config_submits_an_array_that_is_signalled_and_requeued(farhop, tmp_path, monkeypatch):
    """Slurm's commands are stand-ins that keep the script and refuse it."""
    for name in ("srun", "sbatch"):
        (path := tmp_path / "bin" / name).parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\ncp "$1" {tmp_path}/script\nexit 1\n')
        path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
    run = farhop("-m", "hydra/launcher=slurm", "hydra.launcher.partition=short", "seed=0,1,2")
    assert (run.code, "3 of 3 jobs failed" in run.err) == (1, True)
    script = (tmp_path / "script").read_text()
    options = set(re.findall(r"#SBATCH --(\S+)", script))
    assert {"array=0-2%3", "partition=short", "signal=USR2@300", "cpus-per-task=4"} <= options
    assert "export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK" in script
    assert "export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK" in script


@pytest.mark.parametrize("launcher", ["slurm", "submitit_slurm"])
def test_a_machine_without_slurm_is_told_where_to_run(launcher, farhop, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = farhop("-m", f"hydra/launcher={launcher}", "seed=0,1")
    assert "srun is not on the PATH. Run this on the cluster's login node" in run.error
    assert not run.output.exists()


def test_jobs_at_work_together_take_different_cards(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    slots, cards = Slots(tmp_path), []
    with slots.take():
        cards.append(choose_device("auto"))
        for _ in range(2):
            with slots.take():
                cards.append(choose_device("auto"))
                with slots.take():
                    cards += [choose_device("auto"), choose_device("cuda:1")]
    assert cards == ["cuda:0", *["cuda:1", "cuda:0", "cuda:1"] * 2]


def test_threads_hold_for_one_job(farhop):
    before = torch.get_num_threads()
    run = farhop(*EASY, "model=sgc", "train.epochs=1", f"threads={before + 1}")
    assert (run.result["hardware"]["threads"], torch.get_num_threads()) == (before + 1, before)
    assert len(metrics_of(run.folder)) == 1


@pytest.mark.parametrize(("choice", "extra"), [("hydra/launcher=ray", "ray"), ("hydra/sweeper=optuna", "optuna")])
def test_a_missing_extra_is_named(choice, extra, farhop, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    assert f"pip install '.[{extra}]'" in farhop("-m", choice).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hydra/launcher=slurn", "There is no hydra/launcher named slurn. Did you mean slurm?"),
        ("hydra/launcher=ray hydra.launcher.cpus_per_job=0", "hydra.launcher.cpus_per_job=0 is not valid"),
        ("model=sgc,mlp model.hops=2 seed=0,1", "The chosen model has no setting model.hops"),
        ("report.baseline=model==", "Cannot read the argument model=="),
    ],
)
def test_a_mistake_starts_no_job(arguments, message, farhop):
    run = farhop("-m", *arguments.split())
    assert message in run.error
    assert not run.output.exists()
