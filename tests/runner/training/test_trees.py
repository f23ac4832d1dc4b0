from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import torch
from helpers import (
    EASY,
    assert_close,
    multilabel_dataset,
    outcomes,
    random_matrix,
    run_in_memory,
    slow,
    small_dataset,
    trained,
    trainer_of,
)
from safetensors.torch import load_file, save_file
from tables import accuracy, predictions_in, prices, told_by_direction, told_by_weights, write_graph, write_tables

from farhop.data import Dataset, FarhopError, Graph
from farhop.runner.core.targets import MultiLabel, Number, SingleLabel

TREES = "model=trees", "train.epochs=6", "train.lr=0.2"
WIDE = "model.wide_from=4", "model.components=3"
PLAIN = small_dataset()
SIZE, PRICE, RING = prices()
KINDS = {
    "classes": PLAIN,
    "two classes": small_dataset(classes=2),
    "labels": multilabel_dataset(),
    "number": Dataset(
        graph=Graph(RING, 400, undirected=True),
        features=SIZE[:, None],
        labels=PRICE,
        num_classes=1,
        target_kind="number",
    ),
    "no features": replace(PLAIN, features=None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_trees_learn_every_kind_of_target_from_the_graph(kind):
    outcome, metrics = trained(KINDS[kind], *TREES)
    assert metrics[-1]["loss"] < metrics[0]["loss"]
    assert outcome.test > (0.55 if kind == "no features" else 0.8)
    assert 1 - outcome.test < 0.7 * (1 - trained(KINDS[kind], *TREES, "model.hops=0", "model.label_hops=0")[0].test)


@pytest.mark.parametrize(
    ("targets", "classes"),
    [
        (SingleLabel(), torch.tensor([0, 2, 1, 2])),
        (SingleLabel(torch.tensor([1.0, 2.0, 5.0])), torch.tensor([0, 2, 1, 2])),
        (MultiLabel(torch.tensor([1.0, 2.0, 5.0])), torch.eye(4, 3, dtype=torch.int8)),
        (Number(mean=3, deviation=2), torch.tensor([1.0, 4.0, -2.0, 8.0])),
    ],
)
def test_the_derivatives_are_those_of_the_loss(targets, classes):
    logits = torch.from_numpy(random_matrix(4, 1 if targets.is_number else 3))
    gradient, curvature = targets.derivatives(logits, classes)
    expected = torch.autograd.functional.jacobian(lambda z: targets.loss(z, classes), logits)
    hessian = torch.autograd.functional.hessian(lambda z: targets.loss(z, classes), logits)
    # The loss is a mean.
    terms = gradient.norm() / expected.norm()
    assert_close(gradient, terms * expected)
    assert_close(curvature.flatten(), terms * hessian.flatten(2).flatten(0, 1).diagonal())


@pytest.mark.parametrize(("kind", "objective"), [("two classes", "binary"), ("number", "l2")])
def test_epochs_of_boosting_are_lightgbms_own_training(kind, objective):
    trainer = trainer_of(KINDS[kind], *TREES, "model.column_share=1", "model.row_share=1", "train.weight_decay=0")
    learner = trainer.begin_stage(0, None, None)
    for epoch in range(3):
        learner.train_epoch(epoch)
    problem, model, view = learner.stage.problem, learner.stage.model, learner.stage.view
    table, target = model.table(*view.rows(model, problem.train)), problem.train_labels.rows[:, -1].numpy().copy()
    settings = {"objective": objective, "learning_rate": 0.2, "max_bin": 63, "verbosity": -1, **model.growth}
    expected = lightgbm.train(settings, lightgbm.Dataset(table, target), 30).predict(table, raw_score=True)
    logits = learner.predict(problem.train).logits
    assert_close(logits[:, -1] - logits[:, :-1].sum(dim=1), expected, 1e-3)


@pytest.mark.parametrize("settings", [(), WIDE])
def test_validating_only_the_new_trees_gives_the_whole_models_logits(settings):
    trainer = trainer_of(PLAIN, *TREES, *settings)
    learner, nodes = trainer.begin_stage(0, None, None), trainer.evaluator.valid_nodes
    for epoch in range(4):
        learner.train_epoch(epoch)
        if epoch != 1:
            assert torch.equal(learner.predict(nodes).logits, trainer.view.predict(learner.stage.model, nodes).logits)
    table = learner.stage.model.table(*trainer.view.rows(learner.stage.model, nodes))
    assert table.shape[1] == trainer.view._width


@pytest.mark.parametrize("settings", [(), (*WIDE, "split.hide_valid=true", "trick=correct_smooth")])
def test_nothing_hidden_from_training_changes_a_tree(settings):
    labels, features = PLAIN.labels.copy(), PLAIN.features.copy()
    labels[PLAIN.test] = np.roll(labels[PLAIN.test], 1)
    features[PLAIN.test] += bool(settings)
    ours, theirs = (
        trained(dataset, *TREES, *settings)[0].checkpoint.weights
        for dataset in (PLAIN, replace(PLAIN, labels=labels, features=features))
    )
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_a_few_labels_for_each_class_are_enough():
    assert trained(replace(PLAIN, train=PLAIN.train[:24]), *TREES)[0].test > 0.6


def test_a_graph_with_nothing_to_split_on_gets_the_constant_answer():
    bare = replace(PLAIN, features=None, graph=Graph(np.empty((0, 2), int), 300))
    assert trained(bare, *TREES)[0].scores.logits.unique(dim=0).shape == (1, 4)


def test_balanced_weights_find_a_rare_class():
    rare = replace(PLAIN, labels=((PLAIN.labels == 0) & (np.arange(300) % 3 == 0)).astype(int), num_classes=2)
    plain, balanced = (
        trained(rare, *TREES[:2], f"train.class_weight={how}", "metric=balanced_accuracy")[0].test
        for how in ("none", "balanced")
    )
    assert balanced > plain + 0.1


@pytest.mark.parametrize("trick", ["rlu", "distill", "scr", "mcr"])
def test_tricks_that_need_gradients_are_refused(trick):
    with pytest.raises(FarhopError, match=f"{trick} works through gradient steps.*sle or correct_smooth"):
        trained(PLAIN, *TREES, f"trick={trick}")


def test_trees_teach_another_model():
    taught = "trick=distill", "trick.distill.teacher=trees", "trick.distill.weight=0.9", "train.epochs=30"
    weak = replace(PLAIN, features=np.c_[PLAIN.features, np.eye(300)])
    assert trained(weak, "model=mlp", *taught)[0].test > trained(weak, "model=mlp", taught[-1])[0].test + 0.1


def test_a_stack_that_is_interrupted_ends_as_an_unbroken_one(farhop, interrupt, tmp_path):
    stack = "trick=[sle,correct_smooth]", "trick.sle.stages=2", "trick.sle.threshold=0.6", "train.compile=true"
    whole = farhop(*EASY, *TREES, *WIDE, *stack)
    assert whole.result["stages"][1]["pseudo_labels"] > 0
    for epochs in (2, 6):
        interrupt(epochs)
        assert farhop(*EASY, *TREES, *WIDE, *stack, output="out").code == 143
    assert "stage 2 of 2: going on after epoch 2" in farhop(*EASY, *TREES, *WIDE, *stack, output="out").err
    assert outcomes(tmp_path / "out") == outcomes(whole.output)


@pytest.mark.parametrize("kind", ["direction", slow("weights")])
def test_trees_read_directions_and_weights(kind, farhop, tmp_path):
    features, labels, edges, *weights = told_by_direction() if kind == "direction" else told_by_weights()
    columns = {f"x{index}": column for index, column in enumerate(features.T)} | {"label": labels}
    files = write_graph(tmp_path, columns, edges, dict(zip(["amount"], weights, strict=False)))
    setting, without = (
        ("directed=true", "direction=undirected") if not weights else ("weight=amount", "edge_weights=none")
    )
    result = farhop(*files, f"dataset.{setting}", *TREES).result
    assert result["test"] > 0.95 > 0.9 > farhop(*files, f"dataset.{setting}", *TREES, f"model.{without}").result["test"]
    assert weights or result["choice"] == {"name": "both", "values": {"model": {"direction": "both"}}, "valid": {}}


def test_stored_trees_predict_on_a_grown_graph_and_damage_is_refused(farhop, tmp_path):
    folder = farhop(*write_tables(tmp_path / "old", range(260)), "dataset.label=topic", *TREES, *WIDE).folder
    done = farhop("task=predict", f"checkpoint={folder}", *write_tables(tmp_path / "grown", labelled=0))
    assert accuracy(predictions_in((tmp_path / done.out.strip()).parent), range(260, 300)) > 0.8

    tensors = load_file(path := folder / "checkpoint.safetensors")
    first = tensors["model._extra_state"].numpy().tobytes()[8:].split(b"\0")[0]
    assert lightgbm.Booster(model_str=first.decode()).num_trees() == 4 * 10
    tensors["model._extra_state"][500] += 1
    save_file(tensors, path)
    assert "its trees are damaged" in farhop("task=predict", f"checkpoint={folder}").error


@pytest.mark.parametrize(("nodes", "share"), [(1, 0.8), (2, 0.8), (100, 0.001)])
def test_one_training_node_or_a_tiny_share_of_rows_still_trains(nodes, share):
    dataset = small_dataset()
    settings = "model=trees", f"model.row_share={share}", "train.epochs=2"
    assert (
        run_in_memory(replace(dataset, train=dataset.train[:nodes]), *settings).outcome.scores.logits.isfinite().all()
    )
