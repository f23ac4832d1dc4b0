"""Cross-validation and the other defaults for a few labels. All graphs here are generated."""

import numpy as np
import pytest
import torch
from helpers import compose, configured, slow, small_dataset
from sklearn.metrics import roc_auc_score
from tables import write_graph, write_tables

from farhop.runner import predict, run
from farhop.runner.core.decision import Decision
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import MultiLabel

GRAPH = small_dataset(nodes=1000)
EDGES = np.r_[GRAPH.graph.edges, GRAPH.graph.edges[:, ::-1]]


@pytest.fixture
def fitted(tmp_path):
    """The run's result, and its frame of predictions."""

    def fit(labels, *settings, features=GRAPH.features, edges=EDGES):
        words = "wandb.mode=disabled", "device=cpu", f"output={tmp_path}"
        (result,) = run(edges, *words, *settings, features=features, labels=labels)
        return result, predict(edges, result, *words, "predict.probabilities=true", features=features, labels=labels)

    return fit


def known(count, labels=GRAPH.labels):
    return np.where(np.arange(len(labels)) < count, labels, -1)


def test_every_node_outside_the_test_set_validates_once(tmp_path):
    setup = configured(compose(*write_tables(tmp_path, labelled=40), "dataset.label=topic", "model=mlp")).setup
    turns = np.concatenate([fold.dataset.valid for fold in setup.folds])
    assert len(setup.folds) == 4
    assert sorted(turns) == setup.evaluator.valid_nodes.tolist() == sorted({*range(40)} - {*setup.dataset.test})
    for fold in setup.folds:
        assert sorted([*fold.dataset.train, *fold.dataset.valid]) == sorted(turns)


@pytest.mark.parametrize("settings", ["model=mlp", slow("model=ensemble model.members=[mlp,sgc]")])
def test_random_labels_get_no_flattering_score_and_no_confidence(settings, fitted):
    labels = known(60, np.random.default_rng(0).integers(4, size=1000))
    noise = np.random.default_rng(1).normal(size=(1000, 50))
    result, frame = fitted(labels, *settings.split(), "train.epochs=40", features=noise)
    assert result["valid"] < 0.5
    assert frame.confidence[60:].mean() < 0.45


@pytest.mark.full
def test_thirty_labels_give_a_good_answer_and_an_honest_confidence(fitted):
    result, frame = fitted(known(30), "train.epochs=50")
    assert (len(result["folds"]), result["choice"]["name"]) == (4, "scarce_labels")
    accuracy = (frame.prediction == GRAPH.labels)[30:].mean()
    assert accuracy > 0.8
    assert frame.confidence[30:].mean() == pytest.approx(accuracy, abs=0.1)


def test_a_setting_of_the_users_holds_for_the_candidate_for_scarce_labels(fitted):
    result, _ = fitted(known(30), "train.epochs=2", "auto.tries=1", "model.hops=2", "model.dropout=0.5")
    values = result["choice"]["values"]["model"]
    assert (values["encoders"], {"hops", "dropout"} & values.keys()) == ("shared", set())


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_two_positives_among_thirty_labels_are_found(seed, fitted):
    random = np.random.default_rng(seed)
    truth = np.r_[1, 1, np.zeros(28, int), random.random(970) < 0.07]
    features = random.normal(size=(1000, 4)) + 1.5 * truth[:, None]
    result, frame = fitted(known(30, truth), "model=mlp", "train.epochs=60", features=features)
    assert result["metric"] == "log_loss"
    assert roc_auc_score(truth[30:], frame["probability of 1"][30:]) > 0.9


def test_six_right_answers_do_not_make_a_model_certain():
    def temperature(nodes):
        labels = torch.arange(nodes) % 3
        valid = Scores(torch.arange(nodes), torch.nn.functional.one_hot(labels).float())
        return Decision.fitted(valid, labels, None, "fit", None, "accuracy").temperature

    assert temperature(6000) < 0.15 < 0.5 < temperature(6) < 1


def test_confidence_is_calibrated_by_default(fitted):
    _, frame = fitted(known(700), "model=sgc", "train.epochs=5", "train.lr=0.05")
    accuracy = (frame.prediction == GRAPH.labels)[700:].mean()
    assert frame.confidence[700:].mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize(
    ("shares", "metric"),
    [([0.97, 0.03], "average_precision"), ([0.5, 0.48, 0.02], "macro_f1"), ([0.5, 0.3, 0.2], "accuracy")],
)
def test_rare_classes_get_a_metric_that_sees_them_and_a_choice_of_weights(shares, metric, tmp_path):
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=1000), "label": random.choice(list("abc")[: len(shares)], 1000, p=shares)}
    configuration = configured(compose(*write_graph(tmp_path, columns, EDGES), "model=mlp"))
    assert configuration.setup.evaluator.metric.name == metric
    assert [list(each) for each in configuration.options] == [["unweighted", "balanced"]] * (metric != "accuracy")


@pytest.mark.parametrize("metric", ["auto", "micro_f1"])
def test_sparse_labels_do_not_keep_the_first_epoch(metric, fitted):
    random = np.random.default_rng(0)
    labels = random.random((1000, 20)) < 0.01 + 0.08 * (GRAPH.labels[:, None] == np.arange(20) % 4)
    result, _ = fitted(labels, "model=mlp", f"metric={metric}", "train.epochs=60", "train.class_weight=none")
    assert result["stages"][0]["best_epoch"] > 10


def test_a_modest_model_of_several_labels_is_calibrated_about_their_shares():
    labels = (torch.rand(2000, 8, generator=torch.Generator().manual_seed(0)) < 0.2).to(torch.int8)
    modest = Scores(torch.arange(2000), -1.4 + 0.5 * (labels - 0.2), MultiLabel())
    probabilities = Decision.fitted(modest, labels, None, "fit", None, "micro_f1").applied(modest).logits.sigmoid()
    assert ((probabilities > 0.5) == labels).all()


def test_own_data_with_several_labels_gets_a_threshold(tmp_path):
    random = np.random.default_rng(0)
    features = random.normal(size=(1500, 6))
    labels, edges = (features > 0.8).astype(np.int8), random.integers(1500, size=(3000, 2))
    words = "model=mlp", "train.epochs=5", f"output={tmp_path}", "wandb.mode=disabled", "refit=false"
    fitted, plain = (
        run(edges, *words, f"train.threshold={how}", features=features, labels=labels)[0] for how in ("auto", "none")
    )
    assert fitted["test"] > plain["test"] + 0.1
