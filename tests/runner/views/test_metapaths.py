"""Runs on typed graphs whose types keep their own columns."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import assert_close, build_model, load, prepared, random_matrix, slow, small_dataset, trained, trainer_of

from farhop.data import Graph, Schema, typed_dataset
from farhop.data.arrays import fingerprint
from farhop.runner import predict, run
from farhop.runner.storage.upgrade import names_data
from farhop.runner.views import Perturbation

USERS = small_dataset(200)
SEHGNN = "model=sehgnn model.hidden=16 train.lr=0.02"


def shop(workspace, columns=("user", "product"), turn=0, changed=()):
    """Generated. The users' own columns are noise: their classes show in their products and in their clubs."""
    random, labels, order = np.random.default_rng(0), USERS.labels, np.roll(np.arange(12), turn)
    bought = np.c_[np.arange(600) % 200, 4 * random.integers(10, size=600) + np.tile(labels, 3)]
    joined = np.c_[:200, order.argsort()[4 * random.integers(3, size=200) + labels]]
    features = {"user": random_matrix(200, 3), "product": np.eye(4, 6)[np.arange(40) % 4] + random_matrix(40, 6) / 4}
    if len(changed):
        features["user"][changed] += 5
        joined[changed, 1] = 0
    relations = {("user", "buys", "product"): bought, ("user", "joins", "club"): joined}
    graph = Graph.typed({"user": 200, "product": 40, "club": 12}, relations)
    ids = [*(f"u{n}" for n in range(200)), *(f"p{n}" for n in range(40)), *(f"c{n}" for n in order)]
    split = {part: getattr(USERS, part) for part in ("train", "valid", "test")}
    own = {name: features[name] for name in columns}
    return typed_dataset(graph, own, labels, workspace, num_classes=4, node_ids=ids, **split)


@pytest.mark.parametrize(
    ("columns", "overrides"),
    [
        (["user", "product"], "auto.tries=2 features.scaling=standard split.inductive=true"),
        (["product"], "model=trees model.wide_from=6 model.components=4 trick=sle trick.sle.stages=2"),
        ([], f"{SEHGNN} trick=scr trick.scr.perturbation=drop_edge"),
        slow([], "model=trees"),
        slow(["user"], "model.attention=jk model.labels=attention model.encoders=shared features.dtype=float16"),
        slow(
            ["user"], f"{SEHGNN} model.batch_norm=all train.precision=bfloat16 trick=[rlu,distill,mcr,correct_smooth]"
        ),
    ],
)
def test_models_learn_along_metapaths_and_merge_nothing(columns, overrides, workspace):
    dataset = shop(workspace, columns)
    assert trained(dataset, *overrides.split(), "train.epochs=30")[0].test > 0.9
    assert "distill" in overrides or not workspace.cache.names("typed-features")


@pytest.mark.parametrize("model", [SEHGNN, "model=gcn auto.tries=1"])
def test_hidden_nodes_change_nothing_in_training(model, workspace):
    settings = *model.split(), "split.inductive=true", "features.scaling=standard", "train.epochs=3"
    one, other = (trained(shop(workspace, changed=changed), *settings)[1] for changed in ([], USERS.test))
    assert [(each["loss"], each["valid_loss"]) for each in one] == [
        (each["loss"], each["valid_loss"]) for each in other
    ]


@pytest.mark.parametrize("kind", ["drop_node", "drop_edge"])
def test_hops_propagated_again_are_the_cached_ones_unless_there_is_noise(kind, workspace):
    view, nodes = prepared(shop(workspace), "model=sehgnn").view, torch.tensor([5, 199, 17, 3, 80])
    cached, again, noisy = (
        torch.cat(view.arguments(nodes, noise)[0], dim=1)
        for noise in (None, Perturbation(kind, 0.0), Perturbation(kind, 0.5))
    )
    assert view.inputs.widths == (3, 6, 128, 3, 3)
    assert_close(again, cached)
    assert not torch.allclose(noisy[:, 3:], cached[:, 3:])


def test_a_final_model_knows_the_nodes_of_a_featureless_type_by_their_ids(workspace, tmp_path):
    settings = *SEHGNN.split(), "model.label_hops=0", "train.epochs=60", "refit=true", f"output={tmp_path}"
    (result,) = run(dataset := shop(workspace, ["user"]), *settings)
    unlabelled = {"labels": np.full(252, -1), "class_names": None}
    same, shuffled = (
        predict(replace(each.without_split(), **unlabelled), result)
        for each in (dataset, shop(workspace, ["user"], turn=5))
    )
    assert same.equals(shuffled)
    assert (same["prediction"] == USERS.labels).mean() > 0.9


def test_a_users_graph_needs_no_features(workspace, tmp_path):
    (result,) = run(shop(workspace, []), "model=trees", "train.epochs=5", "refit=false", f"output={tmp_path}")
    assert result["test"] > 0.9


def test_a_run_that_named_its_data_by_the_merged_matrix_still_knows_it(workspace):
    dataset = shop(workspace, ["user"])
    assert not names_data(shop(workspace).key, dataset)
    assert not workspace.cache.names("typed-features")
    assert names_data(dataset.key_with(fingerprint(np.array(dataset.features))), dataset)


def test_sehgnn_equals_its_equations():
    schema = Schema({"a": 0, "b": 0}, {("a", "r", "b"): 0}, {"a": 7, "b": 3})
    model = build_model("model=sehgnn", "model.hidden=8", "model.label_hops=2", schema=schema).eval()
    model.gate.data.fill_(0.7)
    hops, labels = [torch.randn(9, width) for width in (7, 3, 7)], torch.rand(1, 9, 5)
    h = embedded = torch.stack([linear(x) for linear, x in zip(model.embeddings, [*hops, *labels], strict=True)], 1)
    for layer in model.layers:
        h = torch.stack([linear(h[:, path]) for path, linear in enumerate(layer.linears)], dim=1)
        h = F.prelu(layer.norm(h.flatten(1)), layer.slope).view_as(h)
    h = h + model.gate * F.scaled_dot_product_attention(model.query(h), model.key(h), model.value(h))
    plain = model.output(F.prelu(model.fusion(h.flatten(1)) + model.shortcut(embedded[:, 0]), model.slope))
    assert_close(found := model(hops, labels), plain)
    for pair in zip(
        *(torch.autograd.grad(out.sin().sum(), [*model.parameters()]) for out in (found, plain)), strict=True
    ):
        assert_close(*pair, 1e-4)


@pytest.mark.parametrize(
    ("name", "nodes", "widths", "edges", "split"),
    [
        ("acm", [3025, 5959, 56, 1902], [1902] * 3, 273_936, [726, 181, 2118]),
        slow("dblp", [4057, 14_328, 7723, 20], [334, 4231, 50], 119_783, [974, 243, 2840]),
        slow("imdb", [4932, 2393, 6124, 7971], [3489, 3341, 3341], 43_321, [1097, 274, 3202]),
    ],
)
def test_hgbs_graphs_have_their_sizes_and_protocol(name, nodes, widths, edges, split, workspace, mirror):
    dataset = load(replace(workspace, mirror=mirror), f"dataset=hgb_{name}")
    graph, splits = dataset.graph, dataset.fixed_splits
    assert (list(graph.schema.nodes.values()), dataset.features.widths, graph.num_edges) == (nodes, widths, edges)
    assert [list(map(len, each)) for each in splits] == [split] * 5
    assert [len({tuple(sorted(ids)) for ids in part}) for part in zip(*splits, strict=True)] == [5, 5, 1]
    assert (dataset.metric, dataset.multilabel) == ("macro_f1", name == "imdb")


def test_published_sehgnn_is_evaluated_with_the_moments_of_all_nodes(workspace):
    trainer = trainer_of(shop(workspace), *SEHGNN.split(), "model.batch_norm=all", "model.output_layers=3")
    stage = trainer.begin_stage(0, None, None).stage
    view, model, nodes = stage.view, stage.model, torch.arange(200)
    view.logits(model.train(), nodes[:20])
    few, logits = view.predict(model, nodes[:3]).logits, view.predict(model, nodes).logits
    model.dropout = model.input_dropout = model.output.dropout = 0
    for layer in model.layers:
        layer.dropout = 0
    assert_close(few, logits[:3])
    assert torch.allclose(logits, view.logits(model.train(), nodes), atol=0.05)
