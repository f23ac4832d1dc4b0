"""How uncertain a test score is said to be, and how long a run is said to take."""

import json

import numpy as np
import pytest
from helpers import EASY
from reports import report_of, result, seeds
from scipy import stats

from farhop import runner
from farhop.runner.core.jackknife import scores_without_each_group
from farhop.runner.core.metrics import METRICS
from farhop.runner.report.cells import cells_of, numbers_of
from farhop.runner.report.results import Run
from farhop.runner.report.rows import rows_of


def interval(results, folder="nowhere"):
    numbers = numbers_of(*rows_of([Run(**each, folder=folder) for each in results]))
    return numbers["test_low"], numbers["test_high"]


def split_of(nodes):
    return {"split": {"train": 3 * nodes, "valid": nodes, "test": nodes}}


@pytest.mark.parametrize(("right", "nodes"), [(7, 7), (0, 7), (4, 7), (160, 200)])
def test_an_accuracy_has_the_exact_binomial_interval(right, nodes):
    expected = stats.binomtest(right, nodes).proportion_ci()
    assert interval([result(test=right / nodes, **split_of(nodes))]) == pytest.approx(tuple(expected))


def test_more_splits_narrow_it_and_more_seeds_do_not():
    one, same_split = (interval(seeds([0.8] * count, **split_of(20))) for count in (1, 10))
    drawn = [result(seed=seed, protocol={"split": "random", "number": seed}, **split_of(20)) for seed in range(10)]
    assert same_split == pytest.approx(one)
    assert one[0] < interval(drawn)[0] < interval([result(**split_of(100))])[0]
    assert interval([result(**split_of(1000))]) == (None, None)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "balanced_accuracy", "macro_f1", "rmse", "mae", "r2"])
def test_it_covers_the_score_on_all_nodes(name, tmp_path):
    """Generated: three positives among 30 nodes, or 12 numbers."""
    random, metric = np.random.default_rng(0), METRICS[name]

    def draw(times):
        if metric.of_numbers:
            return (truth := random.normal(size=12 * times)), truth + 0.5 * random.normal(size=len(truth))
        truth = np.arange(30 * times) % 10 == 0
        scores = 2 * truth + random.normal(size=len(truth))
        return (truth[:, None], scores[:, None]) if metric.ranks else (truth.astype(int), (scores > 1).astype(int))

    (tmp_path / "diagnostics.json").write_text(json.dumps({"support": [27, 3]}))
    true, intervals = metric.compute(*draw(2000)), []
    for truth, answers in (draw(1) for _ in range(100)):
        fields = {"metric": name, "test": metric.compute(truth, answers), **split_of(len(truth))}
        if metric.of_numbers:
            fields["test_jackknife"] = scores_without_each_group(metric.compute, np.arange(12), truth, answers)
        intervals.append(interval([result(**fields)], tmp_path))
    low, high = np.transpose(intervals)
    assert np.mean((low <= true) & (true <= high)) >= 0.9
    assert np.median(high - low) < 1


def test_the_command_the_report_and_python_all_show_it(farhop, capsys):
    words = *EASY, "model=sgc", "train.epochs=30", "dataset.noise=0.01", "split=random", "split.test=0.0175"
    run = farhop(*words, output="out")
    assert (run.result["split"]["test"], run.result["test"]) == (7, 1)
    assert "59.04 to 100.00" in run.out
    farhop("task=report", output="out")
    assert all("59.04 to 100.00" in (run.output / f"report.{kind}").read_text() for kind in ("html", "md", "tex"))
    runner.run(None, *words, "output=out", "wandb.mode=disabled", "device=cpu")
    assert "With 7 test nodes, the 95% interval of the test accuracy is 59.04 to 100.00%" in capsys.readouterr().err


@pytest.mark.parametrize("seconds", [[9.6, 0.45, 0.39, 0.38, 0.39], [9.6, 0.39]])
def test_the_run_that_compiled_kernels_does_not_set_the_time(seconds):
    (row,) = report_of([result(seed=seed, seconds=each) for seed, each in enumerate(seconds)]).rows
    assert (cells_of(row)["s/run"], numbers_of(row)["seconds"]) == ("0.4", 0.39)
