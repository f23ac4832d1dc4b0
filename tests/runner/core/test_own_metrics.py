"""A user's function in `metric`, and further `metrics`. All graphs here are generated."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import EASY, compose, metrics_of, multilabel_dataset, small_dataset
from own_code import write
from sklearn.metrics import matthews_corrcoef
from tables import write_tables
from wandb_log import read_log, values

from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import targets_for
from farhop.runner.runs.spec import Spec

SGC = *EASY, "model=sgc", "train.epochs=15", "auto.tries=1"
ERRORS = "--config-dir=mine", "metric=min:scoring.errors"
SCORING = """
def errors(truth, predicted):
    return (truth != predicted).mean() - 2

def doubt(truth, probabilities):
    return 1 - probabilities.max(axis=1).mean()

def undefined(truth, predicted):
    return float("nan")
"""
BINARY = replace(small_dataset(), labels=np.arange(300) % 4 > 0, num_classes=2)
NUMBERS = replace(small_dataset(), labels=np.arange(300.0) % 7, num_classes=1, target_kind="number")


@pytest.fixture
def own(mine):
    write(mine / "scoring.py", SCORING)
    return mine


def scored(dataset, metric):
    evaluator = Evaluator(dataset, Spec.parse(compose(f"metric={metric}")).metric)
    logits = torch.randn(300, dataset.num_classes, generator=torch.Generator().manual_seed(0))
    targets = targets_for(dataset.target_type, dataset.labels[dataset.train], dataset.num_classes)
    return evaluator, Scores(torch.arange(300), logits, targets)


@pytest.mark.parametrize(
    ("dataset", "theirs", "ours"),
    [
        (small_dataset(), "max:sklearn.metrics.accuracy_score", "accuracy"),
        (small_dataset(), "{_target_:sklearn.metrics.f1_score,higher_is_better:true,average:macro}", "macro_f1"),
        (small_dataset(), "{_target_:sklearn.metrics.log_loss,higher_is_better:false,probabilities:true}", "log_loss"),
        (BINARY, "max:sklearn.metrics.roc_auc_score", "roc_auc"),
        (multilabel_dataset(), "max:sklearn.metrics.roc_auc_score", "roc_auc"),
        (NUMBERS, "min:sklearn.metrics.mean_absolute_error", "mae"),
    ],
)
def test_scikit_learns_functions_score_as_their_built_in_twins(dataset, theirs, ours):
    (own, scores), (built_in, _) = scored(dataset, theirs), scored(dataset, ours)
    assert own.test(scores) == pytest.approx(built_in.test(scores))
    assert own.jackknife("test", scores) == pytest.approx(built_in.jackknife("test", scores))
    assert own.metric.name != ours


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_is_the_best_for_the_function(positive):
    dataset = replace(BINARY, labels=BINARY.labels ^ positive)
    evaluator, scores = scored(dataset, "max:sklearn.metrics.matthews_corrcoef")
    scores.logits[:, 1] += torch.from_numpy(dataset.labels)
    margins, truth = (scores.logits[:, 1] - scores.logits[:, 0])[dataset.valid].numpy(), dataset.labels[dataset.valid]
    assert evaluator.positive == positive
    best = max(matthews_corrcoef(truth, margins >= cut) for cut in margins)
    assert evaluator.valid(evaluator.decision(scores, None, "fit").applied(scores)) == pytest.approx(best)


@pytest.mark.parametrize(
    "words", [("model=gcn", "auto.tries=2"), ("model=ensemble", "model.members=[sgc,mlp]", "auto.tries=1")]
)
def test_a_falling_function_chooses_as_its_rising_twin_does(farhop, own, words):
    ours, twin = (farhop(*EASY, "train.epochs=15", *words, *metric).result for metric in (ERRORS, ()))
    assert (ours["metric"], ours["higher_is_better"]) == ("errors", False)
    assert (ours["valid"], ours["test"]) == pytest.approx((-1 - twin["valid"], -1 - twin["test"]))
    assert ours["stages"][0]["best_epoch"] == twin["stages"][0]["best_epoch"]


def test_reports_and_predictions_need_no_function_and_an_edit_starts_a_new_run(farhop, own):
    sweep = "-m", *SGC, *ERRORS, "train.lr=0.00001,0.1", "runs=2"
    assert farhop(*sweep, output="runs").code == 0
    write(own / "scoring.py", SCORING.replace("- 2", "- 3"))
    done = farhop(*sweep, output="runs")
    assert len(done.folders) == 8
    (own / "scoring.py").unlink()
    assert farhop("task=predict", f"checkpoint={done.folders[0]}").code == 0
    assert farhop("task=report", output="runs").code == 0
    rows = list(csv.DictReader((done.output / "report.csv").read_text().splitlines()))
    assert [(row["rank"], "0.1" in row["settings"].split("=")) for row in rows] == [("1", True), ("2", False)] * 2
    assert "nan" not in (done.output / "report.md").read_text()


def test_a_search_follows_the_direction(farhop, own, unrendered):
    done = farhop(
        "-m", *SGC, *ERRORS, "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "train.lr=choice(0.00001,0.1)"
    )
    assert done.code == 0, done.err
    (winner,) = own.glob("experiment/*/*.yaml")
    again = farhop("--config-dir=mine", f"experiment={winner.parent.name}/{winner.stem}").result
    scores = [result["valid"] for result in done.results]
    assert again["valid"] == min(scores) < max(scores)


def test_mistakes_are_refused_before_training(farhop, own):
    for metric, cause in [
        ("metric=sklearn.metrics.matthews_corrcoef", "after max: or min:"),
        ("metric={_target_:scoring.errors}", "metric.higher_is_better is missing"),
        ("metric=max:scoring.nothing", "Cannot import"),
        ("metric=max:scoring.undefined", "gave nan"),
        ("metrics=[max:sklearn.metrics.f1_score]", "choose another average"),
        ("metrics=[rmse]", "scores a number"),
        ("metrics=[max:scoring.errors,min:scoring.errors]", "the same name"),
    ]:
        assert cause in (done := farhop(*SGC, "--config-dir=mine", metric)).error
        assert not done.folders


def test_further_metrics_are_stored_printed_and_logged_and_change_nothing(farhop):
    further = "metrics=[accuracy,log_loss,max:sklearn.metrics.matthews_corrcoef]"
    plain, done = farhop(*SGC), farhop(*SGC, further, "wandb.mode=offline")
    result, stored = done.result, done.result["metrics"]
    assert (done.folder.name, metrics_of(done.folder)) == (plain.folder.name, metrics_of(plain.folder))
    assert (stored["accuracy"]["valid"], stored["accuracy"]["test"]) == (result["valid"], result["test"])
    assert [each["higher_is_better"] for each in stored.values()] == [True, False, True]
    rows = [
        row
        for row in csv.DictReader((done.folder / "scored_nodes.csv").read_text().splitlines())
        if row["split"] == "test"
    ]
    expected = matthews_corrcoef(*([row[column] for row in rows] for column in ("label", "prediction")))
    assert stored["matthews_corrcoef"]["test"] == pytest.approx(expected)
    assert f"test {expected:.4f}" in done.err
    summary = values(item for record in read_log(done.folder)["summary"] for item in record.update)
    assert json.dumps(stored["matthews_corrcoef"]["test"]) in json.dumps(summary)


def test_reports_show_further_metrics_beside_the_score(farhop, tmp_path):
    results = farhop(*SGC, "runs=2", "metrics=[macro_f1,log_loss]", output="out").results
    farhop(*SGC, "runs=2", "train.lr=0.5", output="out")
    printed = farhop("task=report", output="out").out
    scores = [result["metrics"]["macro_f1"]["test"] for result in results]
    cell = f"{100 * np.mean(scores):.2f} ± {100 * np.std(scores, ddof=1):.2f}"
    for text in (printed, *((tmp_path / f"out/report.{ending}").read_text() for ending in ("md", "html"))):
        assert ("% (test)" in text, "loss (test)" in text, cell in text) == (True, True, True)
    column = [row["test.macro_f1"] for row in csv.DictReader((tmp_path / "out/report.csv").read_text().splitlines())]
    assert [float(each) for each in column if each] == pytest.approx([np.mean(scores)])


@pytest.mark.parametrize("has_folds", [False, True])
def test_a_finished_run_gains_a_metric_without_training(farhop, own, steps, has_folds, tmp_path):
    data = (*write_tables(tmp_path), "dataset.label=topic") if has_folds else EASY
    words, further = (*data, "model=sgc", "train.epochs=5", "--config-dir=mine"), "metrics=[macro_f1,min:scoring.doubt]"
    fresh, _ = farhop(*words, further).result["metrics"], farhop(*words, output="runs")
    steps.clear()
    late = farhop(*words, further, output="runs").result
    assert "scoring" in late["code"]["own"]
    for name, scores in fresh.items():
        assert late["metrics"][name] == pytest.approx(scores, abs=1e-3)
    write(own / "scoring.py", SCORING.replace("1 - prob", "2 - prob"))
    edited = farhop(*words, further, output="runs").result["metrics"]["doubt"]["test"]
    assert edited == pytest.approx(1 + late["metrics"]["doubt"]["test"])
    assert not steps
