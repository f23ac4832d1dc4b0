"""A real Slurm of one node, in a network namespace that has only loopback."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from helpers import EASY, outcomes, wait_for
from own_code import OWN, write
from wandb_log import read_records

pytestmark = pytest.mark.full

ISOLATED = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
SLURM = ("-m", "hydra/launcher=slurm", "hydra.launcher.cpus_per_task=2", "hydra.launcher.mem_gb=2", "threads=1")
SLOW_HELPER = """
import os, time, torch
def mix(hops):
    if torch.is_grad_enabled() and len(hops[0]) > 2 and "SLURM_JOB_ID" in os.environ:
        with open("epochs", "a") as file:
            print(os.environ["SLURM_ARRAY_TASK_ID"], file=file)
        time.sleep(0.2)
    return hops[2]
"""


@pytest.fixture
def on_slurm(start_farhop, mine):
    if not all(map(shutil.which, ["slurmctld", "munged", "ip", "unshare"])):
        pytest.skip("needs Debian's slurm-wlm, munge and iproute2")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs root, to give Slurm a network of its own")
    write(mine / "helper.py", SLOW_HELPER)
    script = Path(__file__).with_name("one_node_slurm.sh")

    def start(*words, beside="true"):
        return start_farhop(*SLURM, *words, prefix=[*ISOLATED, "sh", script, "sh", "-c", f'({beside}) & "$@"', "sh"])

    return start


def logs_in(output):
    paths = *output.glob("multirun/*/.submitit/*/*_log.*"), *output.glob("multirun/**/*.log")
    return "".join(path.read_text() for path in paths)


def test_a_grid_under_a_limit_of_one_minute_trains_no_epoch_twice(on_slurm, farhop, tmp_path):
    grid = *OWN, *EASY, "trick=none,rlu", "++trick.rlu.stages=2", "train.epochs=400", "train.stage_epochs=[400,20]"
    limit = "hydra.launcher.timeout_min=1", "hydra.launcher.signal_delay_s=5"
    # Only a signal saves.
    job, output = on_slurm(*grid, *limit, "save_every=1000", "wandb.mode=offline"), tmp_path / "output"
    error = job.communicate(timeout=900)[1]
    assert job.returncode == 0, error + logs_in(output)
    assert "going on after epoch" in logs_in(output) and "Waiting for another job" in logs_in(output)
    assert "Traceback" not in logs_in(output)
    assert len((tmp_path / "epochs").read_text().split()) == 400 + 20
    assert outcomes(output) == outcomes(farhop("-m", *grid, "threads=1").output)
    # W&B closed each attempt before Slurm took the job away.
    attempts = list(output.glob("*/wandb/offline-run-*/*.wandb"))
    assert len(attempts) > 2
    assert all("exit" in read_records(path) for path in attempts)


def test_a_killed_job_fails_alone(on_slurm, tmp_path):
    job, epochs = on_slurm(*OWN, *EASY, "seed=0,1,2", "train.epochs=150"), tmp_path / "epochs"
    wait_for(lambda: epochs.exists() and "0" in epochs.read_text(), job)
    for process in psutil.Process(job.pid).children(recursive=True):
        if "python" in process.name() and process.environ().get("SLURM_ARRAY_TASK_ID") == "0":
            process.kill()
    out, error = job.communicate(timeout=300)
    assert (job.returncode, "1 of 3 jobs failed" in error, "#0 seed=0" in error) == (1, True, True), error
    assert sorted(json.loads(path.read_text())["seed"] for path in tmp_path.glob("output/*/result.json")) == [1, 2]
    assert "1-2" in out


def test_the_memory_budget_is_the_allocations(on_slurm):
    job = on_slurm("model=mlp", "model.hidden=20000", "model.layers=3")
    assert "the budget is 1.6 GiB" in job.communicate(timeout=300)[1]


def test_a_suspended_job_is_waited_for(on_slurm, tmp_path, monkeypatch):
    """This cluster has no accounting, so sacct is a stand-in that answers from the queue."""
    write(sacct := tmp_path / "bin/sacct", "#!/bin/sh\necho 'JobID|State|NodeList'\nsqueue -h -o '%i|%T|%N'\n")
    sacct.chmod(0o755)
    monkeypatch.setenv("PATH", f"{sacct.parent}{os.pathsep}{os.environ['PATH']}")
    pause = "until [ -e epochs ]; do sleep 0.1; done; scontrol suspend 1; sleep 60; scontrol resume 1 && touch resumed"
    job = on_slurm(*OWN, *EASY, "seed=0,1", "train.epochs=40", beside=pause)
    error = job.communicate(timeout=300)[1]
    assert (job.returncode, (tmp_path / "resumed").exists(), len(outcomes(tmp_path / "output"))) == (0, True, 2), error
