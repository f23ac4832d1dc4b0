"""The score of a small MLP on the nodes' own columns. All graphs are generated."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import compose, configured, small_dataset
from tables import write_graph, write_prices

from farhop.runner.runs import without_edges
from farhop.runner.runs.without_edges import scores_without_edges

NODES = 600
QUICK = "train.epochs=30", "auto.tries=1", "split=random", "refit=false"


def write(folder, is_told_by_edges):
    """The class is the sign of a product of two columns, which is not linear, or else that of the neighbours."""
    random, ids = np.random.default_rng(0), np.arange(NODES)
    x = random.normal(size=(2, NODES))
    labels = ids % 2 if is_told_by_edges else (x.prod(axis=0) > 0).astype(int)
    edges = np.c_[ids.repeat(6), 2 * random.integers(NODES // 2, size=6 * NODES) + ids.repeat(6) % 2]
    amounts = {"amount": 10 * labels[edges[:, 0]] + 1}
    return write_graph(folder, {"a": x[0], "b": x[1], "label": np.array(["p", "q"])[labels]}, edges, amounts)


def test_a_run_says_whether_the_graph_helped(farhop, tmp_path):
    helped = farhop(*write(tmp_path, True), "model=label_propagation", *QUICK)
    assert helped.result["without_edges"]["test"] < 0.62 < 0.95 < helped.result["test"]
    assert "The graph seems to help" in helped.err
    assert "no edges %" in helped.out
    useless = farhop(*write(tmp_path, False), "model=sgc", *QUICK)
    assert useless.result["without_edges"]["test"] > 0.9
    assert "The graph did not help" in useless.err
    assert farhop("dataset=synthetic", "dataset.nodes=300", "model=sgc", *QUICK).result["without_edges"] is None


@pytest.mark.parametrize(
    "setting", ["dataset.edge_values=amount", "++dataset.append=diffusion", "transform=random_walk"]
)
def test_no_column_from_the_edges_reaches_it(tmp_path, setting):
    settings = *write(tmp_path, True), "split=random"
    plain, other = (scores_without_edges(configured(compose(*settings, *each))) for each in ([], [setting]))
    assert plain == other


def test_a_number_is_predicted_over_the_folds_and_once_for_all_models(tmp_path, monkeypatch):
    settings = write_prices(tmp_path)
    scores = scores_without_edges(configuration := configured(compose(*settings, "model=gcn")))
    assert configuration.setup.folds
    # The size explains two thirds of the variance.
    assert scores == pytest.approx({"valid": 2 / 3, "test": 2 / 3}, abs=0.1)
    monkeypatch.setattr(without_edges, "_fitted", None)
    assert scores_without_edges(configured(compose(*settings, "model=sgc"))) == scores


def test_the_test_labels_change_only_the_test_score():
    labels = (dataset := small_dataset()).labels.copy()
    labels[dataset.test] = (labels[dataset.test] + 1) % dataset.num_classes
    right, wrong = (
        scores_without_edges(configured(compose("model=sgc"), each))
        for each in (dataset, replace(dataset, labels=labels))
    )
    assert right["valid"] == wrong["valid"]
    assert right["test"] > wrong["test"]
