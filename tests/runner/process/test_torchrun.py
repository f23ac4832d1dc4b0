"""One run over two gloo processes on loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import EASY, metrics_of, outcomes
from safetensors.torch import load_file

BRIEF = (*EASY, "device=cpu", "wandb.mode=disabled", "threads=1", "train.epochs=6")
NOISELESS = (*BRIEF, "model=mlp", "model.dropout=0", "train.batch_size=40")
STACKED = (
    *BRIEF,
    *("model.hops=2", "model.labels=published", "model.batch_norm=all", "train.batch_size=100", "auto.tries=1"),
    *("trick=[rlu,distill,mcr,correct_smooth]", "trick.rlu.stages=2", "trick.rlu.threshold=0.3"),
    *("trick.mcr.warmup=0", "trick.mcr.threshold=0.3", "trick.mcr.views=2", "trick.mcr.evaluation_decay=0.5"),
)
SAMPLED = (*BRIEF, "model=sage", "train.fanouts=3", "trick=sle", "trick.sle.stages=2", "trick.sle.threshold=0.5")
# Starting two processes takes longer than all of these, so one start serves them all. `stop` signals one rank.
COMMANDS = [
    {"arguments": [*NOISELESS, "output=noiseless", "runs=2", "wandb.mode=offline"]},
    {"arguments": [*NOISELESS, "output=noiseless"]},
    {"arguments": [*STACKED, "output=whole"]},
    {"arguments": [*STACKED, "output=pieces"], "stop": 10},
    {"arguments": [*STACKED, "output=pieces"]},
    {"arguments": [*SAMPLED, "output=sampled"]},
]


def in_two_processes(folder, script, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
        command = [*torchrun, Path(__file__).with_name(script), *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


@pytest.mark.full
def test_freeing_a_model_after_its_group_never_hangs(tmp_path):
    job = in_two_processes(tmp_path, "many_groups.py")
    assert job.returncode == 0, job.stderr


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    job = in_two_processes(folder, "each_rank.py", json.dumps(COMMANDS))
    assert job.returncode == 0, job.stderr
    return folder, job, [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.full
class TestTwoProcesses:
    def test_without_noise_they_train_what_one_process_does(self, team, farhop):
        alone, (together,) = farhop(*NOISELESS), team[0].glob("noiseless/*_seed0")
        losses = [[line["loss"] for line in metrics_of(folder)] for folder in (together, alone.folder)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-4)
        weights = [load_file(folder / "checkpoint.safetensors") for folder in (together, alone.folder)]
        torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-4)
        assert together.name != alone.folder.name
        assert json.loads((together / "result.json").read_text())["processes"] == 2

    def test_they_split_each_batch_and_keep_the_same_weights(self, team):
        for first, second in zip(*team[2], strict=True):
            assert first["weights"] == second["weights"]
            assert not set(first["nodes"]) & set(second["nodes"])
            assert not first["noise"] or first["noise"] != second["noise"]
        assert len(team[2][0][0]["nodes"]) == 20

    def test_one_of_them_writes_and_logs(self, team):
        folder, job, _ = team
        assert len(list(folder.glob("noiseless/*/wandb/offline-run-*"))) == 2
        assert (job.stderr.count("already finished"), job.stderr.count("mlp, seed 1: valid")) == (1, 1)
        assert job.stdout.count("synthetic (generated)") == len(COMMANDS) - 1

    def test_a_signal_to_one_stops_both_and_they_go_on(self, team):
        folder, job, ranks = team
        assert [[command["code"] for command in rank] for rank in ranks] == [[0, 0, 0, 143, 0, 0]] * 2
        assert "stage 2 of 2: going on after epoch 4" in job.stderr
        assert outcomes(folder / "pieces") == outcomes(folder / "whole")

    @pytest.mark.parametrize("output", ["whole", "sampled"])
    def test_tricks_learn(self, output, team):
        ((result, _, _),) = outcomes(team[0] / output).values()
        assert result["test"] > 0.7
        assert result["stages"][1]["pseudo_labels"] > 0


@pytest.mark.parametrize(("argument", "message"), [("-m", "Leave out -m"), ("task=pretrain", "only task=train")])
def test_torchrun_takes_one_training_run(argument, message, farhop, monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    assert message in farhop(argument).error
