"""What the machine loses is no failed trial and no last rank, and repeating the command goes on."""

import errno
import json
import os
import resource
import threading

import pytest
import submitit
from helpers import EASY, slow
from own_code import OWN, write

from farhop.runner.config import catalog
from farhop.runner.storage.autosave import Autosave
from farhop.runner.sweep import launching

BENCHMARK = "-m", "task=benchmark", *EASY, "train.epochs=2", "benchmark.trials=3"
SEARCH = "-m", "hydra/sweeper=optuna", *EASY, "train.epochs=2", "hydra.sweeper.n_trials=3"
FULL_DISK = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def stored_trials(output):
    (path,) = output.rglob("searches/*.json")
    return [(trial["words"], trial["valid"], trial["error"]) for trial in json.loads(path.read_text())["trials"]]


def mlp_with(mine, space):
    write(mine / "model/own.yaml", catalog.options("model")["mlp"].read_text())
    write(mine / "space/model/own.yaml", space)
    return OWN


@pytest.fixture
def fail(monkeypatch):
    """`fail(n, error)` raises the error at the end of the nth epoch from now."""
    offer, plan = Autosave.offer, {"left": 0}

    def failing(autosave, *arguments):
        plan["left"] -= 1
        if plan["left"] == 0:
            raise plan["error"]
        offer(autosave, *arguments)

    monkeypatch.setattr(Autosave, "offer", failing)
    return lambda epochs, error: plan.update(left=epochs, error=error)


@pytest.mark.parametrize(
    ("sweep", "epoch", "error"),
    [
        (BENCHMARK, 3, FULL_DISK),
        (SEARCH, 3, MemoryError()),
        ((*SEARCH, "hydra.sweeper.n_jobs=3"), 3, FULL_DISK),
        (BENCHMARK, 1, MemoryError()),
        (BENCHMARK, 7, FULL_DISK),
    ],
    ids=["trial", "search", "batch", "defaults", "winner"],
)
@pytest.mark.full
def test_a_sweep_stops_at_a_lost_job_and_then_ends_as_an_unbroken_one(sweep, epoch, error, farhop, fail):
    fail(epoch, error)
    stopped = farhop(*sweep, "model=sgc", output="out")
    assert (stopped.code, "does not count as failed" in stopped.err.splitlines()[-1]) == (1, True)
    assert not list(stopped.output.glob("comparison.*"))
    again, whole = farhop(*sweep, "model=sgc", output="out"), farhop(*sweep, "model=sgc")
    assert (again.code, stored_trials(again.output)) == (0, stored_trials(whole.output))


@pytest.mark.full
def test_a_limit_on_the_size_of_files_costs_no_trial(farhop, start_farhop, mine, tmp_path):
    words = *BENCHMARK, *mlp_with(mine, "model.hidden: choice(4000, 5000)")
    whole = farhop(*words, output="whole")
    job = start_farhop(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (102_400, 102_400)))
    error = job.communicate()[1]
    assert (job.returncode, (tmp_path / "output/comparison.md").exists()) == (1, False), error
    assert "was lost, and does not count as failed" in error
    assert stored_trials(farhop(*words, output="output").output) == stored_trials(whole.output)


@pytest.mark.full
def test_a_trial_whose_process_dies_is_not_published_as_tried(farhop, start_farhop, mine, tmp_path):
    dying = "import os\ndef mix(hops):\n    return os._exit(1) if os.path.exists('broken') else hops[2]\n"
    write(mine / "helper.py", dying)
    (tmp_path / "broken").touch()
    job = start_farhop(*BENCHMARK, *OWN, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    assert "Job #0 was lost" in job.communicate()[1]
    (tmp_path / "broken").unlink()
    assert farhop(*BENCHMARK, *OWN, output="output").code == 0


@pytest.mark.full
@pytest.mark.parametrize("space", ["model.hidden: choice(90000000, 99000000)", "train.lr: choice(1e30, 1e31)"])
def test_a_trial_that_is_refused_or_diverges_has_failed(space, farhop, mine):
    run = farhop(*BENCHMARK, *mlp_with(mine, space), "memory_gb=2", "train.epochs=4")
    assert (run.code, "2 trials failed, and counted towards the budget" in run.out) == (0, True), run.err


@pytest.mark.full
def test_a_grid_does_not_rank_a_lost_job(farhop, fail):
    fail(1, FULL_DISK)
    run = farhop("-m", "dataset=digits,motifs", "model=sgc,s2gc", "train.epochs=1")
    assert (run.code, "1 of 4 jobs failed" in run.err, "mean rank" in run.out) == (1, True, False)


def slurm_job(tmp_path, monkeypatch, state, queue):
    """Slurm's commands are stand-ins, since the test cluster has no accounting and no node to lose."""
    for name, answer in [("sacct", f"JobID|State|NodeList\n7|{state}|node\n"), ("squeue", queue)]:
        write(tmp_path / name, f"#!/bin/sh\nprintf '{answer}'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(launching, "SECONDS_BETWEEN_SQUEUES", 1)
    monkeypatch.setattr(submitit.SlurmJob, "_results_timeout_s", 0)
    monkeypatch.setattr(submitit.SlurmJob, "watcher", type(submitit.SlurmJob.watcher)())
    return submitit.SlurmJob(tmp_path, "7")


@pytest.mark.parametrize("state", ["SUSPENDED", slow("NODE_FAIL"), slow("RESIZING")])
def test_a_job_that_is_still_in_slurms_queue_is_waited_for(state, tmp_path, monkeypatch):
    job = slurm_job(tmp_path, monkeypatch, state, queue="7 all farhop")
    finish = threading.Timer(0.5, submitit.core.utils.cloudpickle_dump, [("success", 0.8), job.paths.result_pickle])
    finish.start()
    assert launching._waiting_for_each()(job) == [0.8]


def test_a_job_that_has_left_slurms_queue_is_not(tmp_path, monkeypatch):
    (outcome,) = launching._waiting_for_each()(slurm_job(tmp_path, monkeypatch, "NODE_FAIL", queue=""))
    assert "job 7 ended without a result" in launching._cause_in(outcome)
