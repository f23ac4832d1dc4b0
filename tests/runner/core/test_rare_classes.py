import json

import numpy as np
import pytest
from helpers import multilabel_dataset, run_in_memory, slow, trained
from sklearn import metrics as reference
from tables import predictions_in, write_fraud

QUICK = "model=gcn", "train.epochs=60"
FOR_FRAUD = "metric=average_precision", "train.class_weight=balanced"


def diagnostics_in(folder):
    return json.loads((folder / "diagnostics.json").read_text())


def test_accuracy_misses_the_frauds_and_the_default_finds_them(farhop, tmp_path):
    table = write_fraud(tmp_path)
    blind = farhop(*table, "model=gcn", "auto.tries=1", "train.epochs=10", "metric=accuracy", "refit=false")
    assert blind.result["test"] == blind.result["constant"]["test"] == 0.97
    assert "no better than the same answer for every node, which scores 97.00%" in blind.err
    assert (blind.result["rare"]["classes"], blind.result["rare"]["constant"]) == (["fraud"], pytest.approx(0.03))

    advised = farhop(*table, *QUICK, "auto.tries=1")
    assert advised.result["metric"] == "average_precision"
    assert [name.rpartition("+")[2] for name in advised.result["choice"]["valid"]] == ["unweighted", "balanced"]
    assert "Warning" not in advised.err
    found = diagnostics_in(advised.folder)
    assert advised.result["test"] > 0.3
    assert min(found["recall"][0], found["precision"][0]) > 0.25

    rows = [row for row in predictions_in(advised.folder, "scored_nodes.csv").values() if row["split"] == "test"]
    truth, guess, chances = ([row[key] for row in rows] for key in ("label", "prediction", "probability of fraud"))
    assert reference.confusion_matrix(truth, guess).tolist() == found["confusion"]
    is_fraud, chances = np.array(truth) == "fraud", np.array(chances, float)
    assert reference.average_precision_score(is_fraud, chances) == pytest.approx(advised.result["test"], abs=1e-3)
    assert ((chances > advised.result["decision"]["threshold"]) == (np.array(guess) == "fraud")).all()
    assert chances.mean() == pytest.approx(0.03, abs=0.015)
    assert sum(found["calibration"]["nodes"]) == len(rows)
    assert found["precision_recall"]["recall"][-1] == 1


@pytest.mark.full
def test_predicting_uses_the_stored_threshold_and_temperature(farhop, tmp_path):
    table = write_fraud(tmp_path)
    run = farhop(*table, *QUICK, *FOR_FRAUD, "train.threshold=0.05", "predictions=true", "runs=2")
    first, second = run.folders
    own = predictions_in(first)
    assert list(next(iter(own.values()))) == ["prediction", "confidence"]
    assert any(row["prediction"] == "fraud" and float(row["confidence"]) < 0.5 for row in own.values())
    again = farhop("task=predict", f"checkpoint={first}")
    assert predictions_in(tmp_path / again.out.strip().removesuffix("predictions.csv")) == own

    both = farhop("task=predict", f"checkpoint=[{first},{second}]", "predict.probabilities=true")
    folder = (tmp_path / both.out.strip()).parent
    chances = predictions_in(folder, "probabilities.csv")
    for node, row in predictions_in(folder).items():
        assert (row["prediction"] == "fraud") == (float(chances[node]["fraud"]) > 0.05)


def test_a_threshold_shares_its_training_with_the_run_without_one(farhop, tmp_path, steps):
    table = *write_fraud(tmp_path), "model=gcn", "auto.tries=1", "train.epochs=3"
    table += "train.class_weight=none", "split.cross_validate=false", "refit=false"
    farhop(*table, output="same")
    assert len(farhop(*table, "train.threshold=none", output="same").folders) == 2
    assert len(steps) == 3


@pytest.mark.parametrize("trick", ["rlu", slow("sle"), slow("scr"), slow("distill"), slow("correct_smooth")])
def test_tricks_keep_finding_the_frauds(trick, farhop, tmp_path):
    keep = [f"trick.{trick}.keep=last"] if trick != "scr" else []
    run = farhop(*write_fraud(tmp_path), *QUICK, *FOR_FRAUD, "auto.tries=1", f"trick={trick}", *keep)
    assert run.result["test"] > 0.25
    assert diagnostics_in(run.folder)["recall"][0] > 0.2


def test_class_weights_on_several_labels():
    plain, weighted = (
        trained(multilabel_dataset(), "model=mlp", "train.epochs=20", "metric=log_loss", f"train.class_weight={each}")[
            0
        ]
        for each in ("none", "balanced")
    )
    assert plain.test != weighted.test
    assert weighted.test < 0.6


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["train.threshold=fit"], "needs two classes or several labels"),
        (["train.threshold=1.5"], "train.threshold"),
        (["metric=rmse"], "scores a number, and the labels are classes"),
    ],
)
def test_settings_that_do_not_suit_the_task(settings, cause, farhop, steps):
    assert cause in farhop("dataset=synthetic", "dataset.nodes=100", *settings).error
    assert not steps


@pytest.mark.parametrize(("metric", "tried"), [("macro_f1", ["unweighted", "balanced"]), ("micro_f1", [])])
def test_several_labels_are_offered_class_weights_under_macro_f1(metric, tried):
    found = run_in_memory(multilabel_dataset(), "model=sgc", "train.epochs=2", f"metric={metric}")
    assert list((found.fields.get("choice") or {}).get("valid", [])) == tried
