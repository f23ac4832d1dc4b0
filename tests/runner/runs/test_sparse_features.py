"""Wide, sparse features: kept sparse, mapped before the hops, or compressed."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from helpers import MODELS, assert_close, prepared, slow, small_dataset, trained, trainer_of, write_ogb

from farhop.data import FarhopError
from farhop.data.sparse_features import SparseFeatures
from farhop.runner import predict
from farhop.runner.explain.columns import _linear_contributions
from farhop.runner.views import HopView

GRAPH = small_dataset(600)
RANDOM = np.random.default_rng(0)
# Generated: each class prefers its own quarter of 640 words.
CHANCES = np.where(np.arange(640) % 4 == GRAPH.labels[:, None], 0.05, 0.01)
WORDS = scipy.sparse.csr_array(RANDOM.random(CHANCES.shape) < CHANCES, dtype=np.float32)
SPARSE, AS_ARRAY = replace(GRAPH, features=WORDS), replace(GRAPH, features=WORDS.toarray())
QUICK = "auto.tries=1", "train.epochs=3"


def test_a_sparse_matrix_is_the_same_data_as_its_array():
    assert isinstance(SPARSE.features, SparseFeatures)
    assert SPARSE.key == AS_ARRAY.key
    assert np.array_equal(SPARSE.features[np.array([5, 2])], AS_ARRAY.features[[5, 2]])
    with pytest.raises(FarhopError, match="node 3"):
        replace(GRAPH, features=scipy.sparse.csr_array(([np.nan], ([3], [1])), WORDS.shape))


@pytest.mark.parametrize("model", [each if each in ("gamlp", "gcn", "trees") else slow(each) for each in MODELS])
def test_no_model_builds_the_whole_dense_matrix(model, monkeypatch):
    monkeypatch.setattr(SparseFeatures, "whole", property(lambda _: pytest.fail("made dense")))
    sparse, array = (trained(each, f"model={model}", *QUICK)[0].scores.logits for each in (SPARSE, AS_ARRAY))
    assert_close(sparse, array, 1e-4)


@pytest.mark.parametrize("model", ["sgc", "s2gc model.hops=3", "mlp model.input_dropout=0"])
def test_mapping_before_the_hops_gives_the_same_logits_and_gradients(model):
    recipe, nodes = prepared(SPARSE, *f"model={model}".split()), torch.tensor([17, 3, 249, 3])
    assert (recipe.basis, hasattr(recipe.view, "_hops")) == (None, False)
    built, found = recipe.new_model(), []
    for forward in (type(recipe.view)._forward, HopView._forward):
        torch.manual_seed(0)
        logits = forward(recipe.view, built, nodes, None)
        found.append([logits, *torch.autograd.grad(logits.sin().sum(), list(built.parameters()))])
    for fast, plain in zip(*found, strict=True):
        assert_close(fast, plain)


@pytest.mark.parametrize("model", ["s2gc model.hops=4", "gbp model.direction=both"])
def test_a_sum_that_is_taken_in_passing_is_that_of_the_stored_hops(model, monkeypatch, tmp_path):
    settings, nodes = [*f"model={model}".split(), f"cache={tmp_path}"], torch.arange(600)
    with monkeypatch.context() as patch:
        patch.setattr("farhop.data.propagation.feature_hops.SUMMED_FROM_BYTES", 0)
        in_passing = prepared(GRAPH, *settings).view._arguments(nodes)[0]
    assert not list(tmp_path.rglob("hops-*.2"))
    assert_close(in_passing, prepared(GRAPH, *settings).view._arguments(nodes)[0])
    assert list(tmp_path.rglob("hops-*.2"))


def test_a_columns_part_is_the_same_through_a_square_basis():
    def parts(basis):
        recipe = prepared(SPARSE, "model=gamlp", "model.direction=undirected", "features.components=null")
        torch.manual_seed(0)
        run = SimpleNamespace(view=recipe.view, model=recipe.new_model().eval(), configuration=recipe)
        vars(recipe)["basis"] = basis
        return np.stack(list(_linear_contributions(run, torch.tensor([3, 8]), torch.eye(4)[:2])))

    assert_close(parts(np.eye(640)), parts(None), 1e-6)


def test_the_trees_table_is_that_of_the_dense_means():
    trainer = trainer_of(SPARSE, "model=trees", "model.direction=undirected")
    (learner := trainer.begin_stage(0, None, None)).train_epoch(0)
    model, view, nodes = learner.stage.model, trainer.view, torch.arange(0, 600, 7)
    arcs = view._walks[0].adjacency
    mean = scipy.sparse.csr_array((np.ones(len(arcs.sources)), arcs.sources, arcs.offsets)).toarray()
    mean /= np.maximum(mean.sum(axis=1, keepdims=True), 1)
    x, basis = WORDS.toarray(), model.basis.numpy()
    expected = np.hstack([x, x @ basis, mean @ x @ basis, mean @ mean @ x @ basis])[nodes]
    assert_close(model.table(*view.rows(model, nodes)).toarray()[:, : expected.shape[1]], expected)


def test_words_are_compressed_unless_a_recipe_or_the_user_says_otherwise():
    assert prepared(SPARSE, "model=gamlp").basis.shape == (640, 128)
    assert prepared(SPARSE, "model=gamlp", "features.components=20").basis.shape == (640, 20)
    for kept in ("features.components=null", "experiment=cora/gamlp_rlu", "model=gcn"):
        assert prepared(SPARSE, kept).basis is None


def test_a_column_that_the_components_would_lose_keeps_the_features_whole():
    # Common words of no use fill the components, and the label is in one faint column for each class.
    noise = RANDOM.random((600, 640)) < 0.1
    features = np.hstack([noise[:, :200].repeat(3, axis=1), np.eye(4)[labels := RANDOM.integers(4, size=600)]])
    assert prepared(replace(GRAPH, features=features, labels=labels), "model=gamlp").basis is None


def test_only_training_labels_decide():
    labels = GRAPH.labels.copy()
    labels[GRAPH.test], labels[GRAPH.valid] = 0, 1
    assert np.array_equal(*(prepared(each, "model=gamlp").basis for each in (SPARSE, replace(SPARSE, labels=labels))))


def test_a_compressed_run_predicts_and_explains_in_the_users_columns(farhop, tmp_path, unrendered):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", AS_ARRAY)
    data = "dataset=ogbn-arxiv", "mirror=mirror"
    run = farhop(*data, "model=gamlp", "model.direction=undirected", *QUICK, "predictions=true")
    assert run.result["parameters"] < prepared(SPARSE, "model=gamlp", "features.components=null").parameters / 3
    stored = pd.read_csv(run.folder / "predictions.csv")
    assert_close(predict(SPARSE, run.folder)["confidence"].to_numpy(), stored["confidence"].to_numpy(), 1e-3)
    assert farhop("task=explain", f"checkpoint={run.folder}", "mirror=mirror").code == 0
    assert len(pd.read_csv(run.folder / "explain/columns.csv")) == 640
