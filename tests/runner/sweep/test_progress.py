"""One display for a whole multirun: its counts, its best, and what it keeps out of sight."""

import os
import pty
import re
from contextlib import suppress
from statistics import fmean

import pytest
from helpers import EASY

from farhop.runner.sweep import progress
from farhop.runner.sweep.progress import SweepProgress

QUICK = (*EASY, "train.epochs=3", "auto.tries=1")
JOBLIB = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")


def counts_in(said):
    return [(int(done), int(total)) for done, total in re.findall(r"(\d+) of (\d+) runs[,.]", said)]


@pytest.fixture
def every_tenth(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)


def test_a_grids_log_has_a_few_lines_and_one_description(farhop, every_tenth):
    grid = farhop("-m", *QUICK, "model=sgc,mlp", "train.lr=0.001,0.1", "runs=5")
    assert counts_in(grid.err) == [(done, 20) for done in range(2, 21, 2)]
    assert (grid.err.count("400 nodes with"), grid.err.count(" left.")) == (1, 9)
    assert not re.search(r"seed \d|Results are in|HYDRA", grid.err + grid.out)
    assert "mlp, seed 4: valid" in next(grid.output.glob("multirun/*/3/job.log")).read_text()
    means = {
        (first["model"], first["settings"]["train.lr"]): fmean(
            each["valid"] for each in grid.results if each["configuration"] == first["configuration"]
        )
        for first in grid.results
    }
    model, rate = max(means, key=means.get)
    best = f"model={model} train.lr={rate}, with {means[model, rate]:.2%} on validation over 5 seeds"
    assert f"20 of 20 runs. Best on synthetic (generated) so far: {best}" in grid.err


def test_skipped_and_failed_runs_count_as_done_and_only_trained_ones_give_a_pace(farhop, every_tenth):
    farhop(*QUICK, "model=mlp", "model.hidden=8", "runs=2", output="out")
    lines = farhop("-m", *QUICK, "model=mlp", "model.hidden=8,-1,-1,16", "runs=2", output="out").err
    assert counts_in(lines) == [(1, 8), (2, 8), (4, 8), (6, 8), (7, 8), (8, 8)]
    assert ("2 of 8 runs. " in lines, "7 of 8 runs, about" in lines, lines.count("Error: ")) == (True, True, 1)


def test_the_best_is_by_validation_among_runs_that_compare(farhop, tmp_path):
    result, display = farhop(*QUICK, "model=sgc").result, SweepProgress(tmp_path, ["model"])

    def best_after(model, seed, valid, **fields):
        display.take(0, result=result | {"seed": seed, "valid": valid, **fields}, words=[f"model={model}"])
        return re.search(r"model=(\w+), with ([\d.]+)", display.line).groups()

    best_after("a", 0, 0.5)
    assert best_after("a", 1, 0.7) == ("a", "60.00")
    assert best_after("lucky", 0, 0.9, test=1.0) == ("a", "60.00")
    assert best_after("lucky", 1, 0.1, test=1.0) == ("a", "60.00")
    assert best_after("noisy", 0, 0.2, setup="other data") == ("noisy", "20.00")
    assert best_after("trial", 1000, 0.3) == ("trial", "30.00")
    best_after("low", 0, 0.4, metric="log_loss")
    assert best_after("high", 0, 0.8, metric="log_loss")[0] == "low"


def test_a_search_counts_its_earlier_trials(farhop, every_tenth):
    search = "-m", "hydra/sweeper=optuna", *QUICK, "model=sgc", "train.lr=interval(0.001,0.1)", "runs=2"
    assert counts_in(farhop(*search, "hydra.sweeper.n_trials=3", output="out").err)[-1] == (6, 6)
    longer = farhop(*search, "hydra.sweeper.n_trials=4", output="out")
    assert counts_in(longer.err)[-2:] == [(7, 8), (8, 8)]
    assert re.findall(r"with (\S+) on validation", longer.err)[-1] == re.findall(r"with (\S+) on val", longer.out)[-1]


def test_a_benchmark_counts_its_trials_and_its_winners(farhop, every_tenth):
    said = farhop("-m", "task=benchmark", *QUICK, "model=sgc,mlp", "benchmark.trials=3", "runs=2").err
    # Each cell has a probe, three trials and two seeds.
    assert {total for _, total in counts_in(said)} == {12}
    assert (counts_in(said)[-1], said.count("400 nodes with")) == ((12, 12), 1)


@pytest.mark.parametrize("launcher", [(), JOBLIB], ids=["basic", "joblib"])
@pytest.mark.full
def test_a_terminal_has_one_display_for_all_jobs(launcher, start_farhop):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    job = start_farhop("-m", *QUICK, "model=sgc,mlp", "runs=2", *launcher, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while part := os.read(ours, 2**16):
            shown += part
    os.close(ours)
    assert (job.wait(), "mlp" in job.communicate()[0]) == (0, True)
    # Each live display hides the cursor once.
    assert (shown.count(b"\x1b[?25l"), shown.count(b"400 nodes with")) == (1, 1)
    assert {(0, 4), (4, 4)} <= set(counts_in(shown.decode()))
