"""task=benchmark: equal budgets, fresh seeds, reuse, and the table that it ends in."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import pandas as pd
import pytest
from helpers import EASY, slow
from own_code import OWN, edit_helper, write
from tables import write_fraud

SMALL = "-m", "task=benchmark", *EASY, "train.epochs=6", "benchmark.trials=3", "runs=2"
TRICK = """
from farhop.runner.tricks import Trick


class Idle(Trick):
    def __init__(self, strength: float) -> None:
        self.strength = strength
"""


def table(run, name="comparison.csv"):
    return pd.read_csv(run.output / name).drop(columns=["seconds", "search_seconds"], errors="ignore")


def trials(run):
    return pd.read_csv(run.output / "benchmark/trials.csv", keep_default_na=False).drop(columns="seconds")


@pytest.mark.full
def test_own_methods_get_equal_budgets_fresh_seeds_and_one_table(farhop, mine, steps):
    write(mine / "idle.py", TRICK)
    write(mine / "trick/idle.yaml", "# @package _global_\ntrick: {idle: {_target_: idle.Idle, strength: 1.0}}\n")
    write(mine / "space/model/own.yaml", "train.lr: tag(log, interval(0.001, 0.5))\n")
    grid = *SMALL, OWN[0], "model=own", "trick=none,idle", "dataset.seed=0,1"
    run = farhop(*grid, output="out")
    rows, tried = table(run), trials(run)
    assert run.code == 0, run.err
    assert rows["trials"].tolist() == [3] * 4
    assert sorted(rows.groupby("dataset")["rank"].sum()) == [3, 3]
    assert "trick/idle has no search space" in run.err
    assert "own+idle (not searched)" in (run.output / "comparison.md").read_text()
    assert "the same budget: 3 trials" in (run.output / "comparison.tex").read_text()
    assert {path.name for path in run.output.glob("figures/*")} >= {"ranks.pdf", "budget.pdf", "time.pdf"}

    # The winner is the best on validation, and its seeds are not the search's.
    assert {result["seed"] for result in run.results} == {0, 1}
    logs = "".join(path.read_text() for path in run.output.rglob("job.log"))
    assert {"seed 1000" in line for line in logs.splitlines() if ", test " in line} == {False}
    assert "seed 1000: valid" in logs
    assert {json.loads(path.read_text())["seed"] for path in run.output.glob("multirun/trials/*/result.json")} == {1000}
    row = rows.query("method == 'own'").iloc[0]
    own = tried.query("dataset == @row.dataset and model == 'own' and tricks == 'none'")
    again = farhop(*shlex.split(row["command"])[1:], output="out")
    assert "best_own_dataset.seed" in row["command"]
    assert "Results are in" in again.err and "skipped" in again.err
    name = again.err.split("Results are in out/")[1].split("_seed*")[0]
    results = [result for result in run.results if result["configuration"] == name]
    assert sum(result["test"] for result in results) / 2 == pytest.approx(row["test"])
    best = own.loc[own["valid"].idxmax(), "settings"] or "train.lr=0.1"
    assert results[0]["settings"]["train.lr"] == float(best.partition("=")[2])

    steps.clear()
    assert table(farhop(*grid, output="out")).equals(rows)
    assert not steps


@pytest.mark.full
def test_edited_code_is_searched_anew(farhop, mine):
    write(mine / "space/model/own.yaml", "train.lr: tag(log, interval(0.001, 0.5))\n")
    before = trials(farhop(*SMALL, *OWN, output="out"))
    edit_helper(mine.parent, 2)
    assert trials(farhop(*SMALL, *OWN, output="out")).equals(after := trials(farhop(*SMALL, *OWN)))
    assert not after.equals(before)


@pytest.mark.full
@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_an_interrupted_or_enlarged_benchmark_ends_with_the_same_table(launcher, farhop, interrupt, steps):
    grid = *SMALL, "model=sgc,s2gc", "benchmark.trials=10", "train.epochs=3"
    whole = farhop(*grid, "threads=1")
    expected, tried, work = table(whole).drop(columns="command"), trials(whole), len(steps)
    steps.clear()
    assert farhop(*grid, "threads=1", "model=sgc", "benchmark.trials=4", output="out").code == 0
    interrupt(20)
    assert farhop(*grid, "threads=1", output="out").code == 128 + signal.SIGTERM
    run = farhop(*grid, "threads=1", f"hydra/launcher={launcher}", output="out")
    assert table(run).drop(columns="command").equals(expected)
    assert trials(run).equals(tried)
    # Only the smaller benchmark's winner may have been trained in vain.
    assert len(steps) <= work + 6


def test_a_failed_cell_is_shown_and_ranks_last(farhop):
    run = farhop(*SMALL, "model=sgc,label_propagation", "trick=scr")
    assert (run.code, table(run)["rank"].tolist()) == (1, [1, 2])
    assert "| label_propagation | failed |  | 2.00 |" in (run.output / "comparison.md").read_text()
    assert "1 of 2 cells failed" in run.err


def test_each_split_has_a_search_of_its_own(farhop):
    run = farhop(*SMALL, "model=sgc", "split=random", "benchmark.trials=2")
    searched = [json.loads(path.read_text()) for path in run.output.glob("multirun/trials/*/result.json")]
    # The last one only shows how the data is split.
    assert sorted(result["protocol"]["number"] for result in searched) == [0, 0, 1, 1, 1000]
    assert sorted(result["protocol"]["number"] for result in run.results) == [0, 1]
    assert (trials(run)["search"].tolist(), table(run)["runs"].item()) == ([0, 0, 1, 1], 2)
    assert "each split was tuned on its own" in run.out


@pytest.mark.full
def test_one_search_for_all_splits_says_what_it_saw(farhop):
    run = farhop(*SMALL, "model=sgc", "split=random", "benchmark.tune=once")
    assert "some of its validation nodes are others' test nodes" in run.out
    assert trials(run)["search"].tolist() == [0, 0, 0]


def test_a_later_report_keeps_the_table_and_its_rows(farhop):
    run = farhop(*SMALL, "model=sgc", "split=random", "benchmark.trials=2", output="out")
    names = "report.html", "report.csv", "comparison.md", "comparison.csv"
    before = [re.sub(r'src="data:.*?"', "", (run.output / name).read_text()) for name in names]
    assert 'class="standings"' in before[0]
    run.output.rename(moved := run.output.with_name("moved"))
    shutil.rmtree(moved / "multirun")
    assert farhop("task=report", output="moved").code == 0
    assert [re.sub(r'src="data:.*?"', "", (moved / name).read_text()) for name in names] == before

    shutil.rmtree(next(moved.glob("*_seed1")))
    assert "Runs of the table in comparison.md are gone" in farhop("task=report", output="moved").err
    assert (moved / "comparison.md").read_text() == before[2]


@pytest.mark.parametrize(
    ("count", "drawn"),
    [
        (2, "defaults; the next 1 came at random from its search space."),
        slow(1, "defaults."),
        slow(9, "defaults; the next 8 came at random from its search space."),
        slow(10, "defaults; the next 8 came at random from its search space, and Optuna's TPE drew those after them."),
    ],
)
def test_the_protocol_tells_what_was_drawn_and_what_was_fixed(count, drawn, farhop):
    said = farhop(*SMALL, "model=sgc", "model.hops=1", "runs=1", f"benchmark.trials={count}").out
    assert ("TPE" in said, f"The first trial had the method's {drawn}" in said) == (count > 9, True)
    fixed = re.search(r"fixed in every trial: (.*)\. No method began", said)[1]
    assert sorted(fixed.split()) == sorted([*EASY[1:], "train.epochs=6", "model.hops=1"])


@pytest.mark.full
def test_the_protocol_owns_up_to_an_experiment(farhop, mine):
    write(mine / "experiment/synthetic/good.yaml", "# @package _global_\nmodel: {hops: 1}\n")
    said = farhop(*SMALL, OWN[0], "model=sgc", "experiment=synthetic/good", "benchmark.trials=1").out
    assert "experiment=synthetic/good. Some methods began from settings that had been tuned" in said


@pytest.mark.full
@pytest.mark.parametrize("sweep", ["benchmark", "search"])
def test_a_winner_is_named_after_its_data_and_never_overwritten(sweep, farhop, mine):
    search = "hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "hydra.sweeper.study_name=best_sgc"
    words = "-m", OWN[0], *(search if sweep == "search" else ["task=benchmark", "benchmark.trials=1"])
    words += *write_fraud(mine.parent), "dataset.name=fraud", "model=sgc"
    first = farhop(*words, "train.epochs=3", output="first")
    farhop(*words, "train.epochs=3", output="first")
    farhop(*words, "train.epochs=1", output="second")
    command = first.out.splitlines()[-1] if sweep == "search" else table(first)["command"].item()
    assert farhop(*shlex.split(command)[1:]).result["configuration"] == first.result["configuration"]
    assert command.endswith("experiment=fraud/best_sgc")
    assert len(list(mine.glob("experiment/fraud/*.yaml"))) == 2


@pytest.mark.full
def test_a_budget_of_seconds_ends_with_the_trial_that_reaches_it(farhop):
    run = farhop(*SMALL, "model=sgc", "benchmark.trials=null", "benchmark.seconds=0.1")
    spent = pd.read_csv(run.output / "benchmark/trials.csv")["seconds"].cumsum().tolist()
    assert [0, *spent][-2] < 0.1 <= spent[-1]


@pytest.mark.full
def test_no_head_start_unless_asked_and_a_plain_search_says_so(farhop, mine):
    write(mine / "tuned/synthetic/gamlp.yaml", "# @package _global_\nmodel: {hidden: 7}\n")
    words = OWN[0], *EASY, "model=gamlp", "train.epochs=2"
    grid = "-m", "task=benchmark", *words, "benchmark.trials=1"
    plain, ahead = farhop(*grid).result, farhop(*grid, "benchmark.head_start=true").result
    assert [each["settings"]["model.hidden"] for each in (plain, ahead)] == [64, 7]
    assert ["many_labels" in str(each["choice"]) for each in (plain, ahead)] == [False, True]
    said = farhop("-m", "hydra/sweeper=optuna", *words, "hydra.sweeper.n_trials=1").out
    assert re.search(r"gamlp +none +0 +3\+ ", said)


def test_a_dry_run_counts_and_mistakes_are_named(farhop):
    grid = "task=benchmark", "dataset=cora,texas", "model=gcn,sgc", "trick=none,rlu", "runs=10"
    run = farhop("-m", *grid, "dry_run=true")
    assert (run.code, run.output.exists()) == (0, False)
    assert "8 cells, with a search for each split: up to 1,600 runs of search, then 80 runs of winners" in run.out
    assert "Give it -m" in farhop("task=benchmark").error
    assert "one value for each of seed" in farhop("-m", "task=benchmark", "seed=0,1").error
    assert "benchmark.trials" in farhop("-m", "task=benchmark", "benchmark.trials=0").error


@pytest.mark.full
def test_a_grid_over_datasets_ends_in_the_table_and_draws_a_swept_number(farhop):
    grid = "-m", "dataset=digits,motifs", "model=sgc", "model.hops=0,2", "train.epochs=3", "seed=0,1"
    run = farhop(*grid)
    assert table(run)[["dataset", "method", "runs"]].sort_values(["dataset", "method"]).to_numpy().tolist() == [
        [dataset, f"sgc model.hops={hops}", 2] for dataset in ("digits", "motifs (generated)") for hops in (0, 2)
    ]
    assert sorted(table(run, "report.csv")["model.hops"]) == [0, 0, 2, 2]
    assert (run.output / "figures/model.hops.pdf").read_bytes().startswith(b"%PDF")
    assert "mean rank" in run.out and 'class="standings"' in (run.output / "report.html").read_text()


@pytest.mark.full
def test_it_runs_under_submitit_and_logs_to_wandb(farhop):
    words = "model=sgc", "benchmark.trials=2", "runs=1", "wandb.mode=offline"
    run = farhop(*SMALL, *words, "hydra/launcher=submitit_local")
    assert (run.code, table(run)["trials"].item()) == (0, 2)
    assert len(list(run.output.rglob("offline-run-*"))) == 2 + 1 + 1


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(farhop):
    run = farhop(*SMALL, "model=sgc,label_propagation", "benchmark.trials=1", "dataset.seed=range(7)")
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (run.output / "paper.tex").write_text(start + r"\input{comparison}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=run.output, check=True, stdin=subprocess.DEVNULL)
    assert "Overfull \\hbox" not in (run.output / "paper.log").read_text()
