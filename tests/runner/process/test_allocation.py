"""Memory, cores and cards come from the allocation."""

import pytest
import torch
from helpers import EASY, compose

from farhop.data import FarhopError
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import choose_device

GIB = 2**30


def budget():
    return Settings.parse(compose()).workspace().memory


@pytest.mark.parametrize(
    "variables", [{"SLURM_MEM_PER_NODE": "1024"}, {"SLURM_MEM_PER_CPU": "256", "SLURM_CPUS_ON_NODE": "4"}]
)
def test_slurms_memory(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert budget() == int(0.8 * GIB)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": GIB, "memory.max": 2 * GIB}),
        ("5:cpu:/other\n4:memory:/job", {"memory/job/memory.limit_in_bytes": GIB, "other/memory.max": 1}),
        ("0::/not/mounted", {"memory.max": GIB}),
    ],
)
def test_a_cgroups_memory(groups, files, tmp_path, monkeypatch):
    for name, content in [("own", groups), *files.items()]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr("farhop.runner.process.allocation.CGROUPS", tmp_path)
    monkeypatch.setattr("farhop.runner.process.allocation.OWN_CGROUPS", tmp_path / "own")
    assert budget() == int(0.8 * GIB)


def test_slurms_cores_go_to_a_run_that_can_use_them(farhop, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert farhop(*EASY, "model=sgc", "train.epochs=1").result["hardware"]["threads"] == 1
    monkeypatch.setattr("farhop.runner.runs.configuration.SMALL_STEP_BYTES", 0)
    assert farhop(*EASY, "model=sgc", "train.epochs=1").result["hardware"]["threads"] == 3


def test_more_ranks_than_cards_are_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert choose_device("auto") == "cuda:1"
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(FarhopError, match="--nproc-per-node=2"):
        choose_device("auto")
