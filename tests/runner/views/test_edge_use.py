import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import MODELS, assert_close, compose, configured, pairs, prepared, slow, small_dataset, trained
from tables import predictions_in, told_by_direction, told_by_weights, write_graph

from farhop.data import FarhopError, Graph
from farhop.models.graphs import Reach
from farhop.runner.views.base import Perturbation

PLAIN = small_dataset(120)
SPARSE_EDGES = PLAIN.graph.edges[:150]
WEIGHTS = np.random.default_rng(0).lognormal(size=len(SPARSE_EDGES))
DIRECTED = replace(PLAIN, graph=Graph(SPARSE_EDGES, 120, weights=WEIGHTS))
NODES = torch.arange(0, 120, 17)
# Trees and ensembles answer nothing before they are trained, and have tests of their own.
WITH_EDGES = [name for name in MODELS if name not in ("mlp", "trees", "ensemble")]
ONE_WAY_ONLY = ("appnp", "gcnii", "gprgnn", "h2gcn", "label_propagation", "linkx", "sehgnn")


def logits(dataset, *overrides):
    recipe = prepared(dataset, "predictions=true", "model.edge_weights=raw", *overrides)
    torch.manual_seed(0)
    return recipe.view.predict(recipe.new_model(), NODES).logits


@pytest.mark.parametrize(
    "model", [name if name in ("gamlp", "gcn", "gat", "hgt") else slow(name) for name in WITH_EDGES]
)
def test_weights_and_direction_reach_every_model(model):
    def of(graph, direction):
        return logits(replace(PLAIN, graph=graph), f"model={model}", f"model.direction={direction}")

    graph, turned = DIRECTED.graph, Graph(SPARSE_EDGES[:, ::-1], 120, weights=WEIGHTS)
    ways = ["undirected", "in", "out", "both"][: 3 if model in ONE_WAY_ONLY else 4]
    for way in ways:
        weighted = of(graph, way)
        assert not torch.allclose(weighted, of(graph.weighted("none"), way), atol=1e-5)
        assert_close(weighted, of(replace(graph, weights=1000 * WEIGHTS), way), 1e-3)
        assert torch.allclose(weighted, of(turned, way), atol=1e-5) == (way == "undirected") or way == "both"
    assert_close(of(graph, "in"), of(turned, "out"))
    if model in ONE_WAY_ONLY:
        with pytest.raises(FarhopError, match="cannot keep two directions apart"):
            of(graph, "both")


def test_both_directions_are_dir_gnn():
    recipe = prepared(
        DIRECTED,
        "model=gcn",
        "model.layers=1",
        "model.self_loops=false",
        "model.direction=both",
        "model.edge_weights=raw",
    )
    along, against = (model := recipe.new_model()).layers[0]
    torch.nn.init.normal_(against.weight)
    matrix = torch.zeros(120, 120).index_put_(
        tuple(torch.tensor(SPARSE_EDGES).T.flip(0).long()), torch.tensor(WEIGHTS).float(), True
    )
    matrix = (matrix / matrix.sum(1, keepdim=True).sqrt() / matrix.sum(0).sqrt()).nan_to_num()
    x = torch.tensor(PLAIN.features)
    assert_close(
        recipe.view.predict(model, NODES).logits,
        ((matrix @ x @ along.weight + matrix.T @ x @ against.weight) / 2)[NODES],
    )


@pytest.mark.parametrize(
    ("model", "direction"),
    pairs(
        ["gcn", "sage model.aggregator=gcn", "gat model.attention_dropout=0", "jknet", "hgt"],
        ["both", "out", "undirected"],
    ),
)
def test_blocks_and_reaches_give_the_whole_graphs_logits_and_gradients(model, direction, monkeypatch):
    settings = *f"model={model}".split(), f"model.direction={direction}"
    (whole := prepared(DIRECTED, *settings)).view._reaches = None
    monkeypatch.setattr("farhop.runner.views.reach.FEWEST_FLOATS", 0)
    views = whole.view, prepared(DIRECTED, *settings).view, prepared(DIRECTED, *settings, "train.fanouts=-1").view
    built, outcomes = whole.new_model().eval(), []
    with torch.no_grad():
        for parameter in built.parameters():  # The two directions start alike.
            parameter.add_(0.1 * torch.randn_like(parameter))
    for view in views:
        (out := view.logits(own := copy.deepcopy(built), NODES)).square().sum().backward()
        outcomes.append(torch.cat([out.flatten(), *(each.grad.flatten() for each in own.parameters())]))
    assert_close(outcomes[1], outcomes[0], 1e-3)
    assert_close(outcomes[2], outcomes[0], 1e-3)
    assert_close(views[2].predict(built, NODES).logits, views[0].predict(built, NODES).logits, 1e-4)
    assert model == "hgt" or isinstance(views[1]._reaches.of(NODES)[0], Reach)


@pytest.mark.parametrize("model", ["sign", "s2gc", "gamlp model.labels=cross_fitted"])
def test_hops_of_both_directions_stand_side_by_side(model):
    both, along, against = (
        prepared(DIRECTED, *f"model={model}".split(), f"model.direction={way}") for way in ("both", "in", "out")
    )
    nodes = NODES[:3]
    (hops, *labels), (first, *of_in), (second, *of_out) = (
        each.view._arguments(nodes) for each in (both, along, against)
    )
    assert_close(hops, torch.cat([first, second], dim=2))
    assert_close(both.view._arguments(nodes, Perturbation("drop_edge", 0))[0], hops)
    for joined, into, out_of in zip(labels, of_in, of_out, strict=True):
        assert_close(joined, torch.cat([into[:5], out_of[:4]]))


def test_influence_through_both_directions():
    settings = "model=s2gc", "model.hops=2", "model.direction=both", "features.scaling=none"
    recipe = prepared(DIRECTED, *settings)
    model, features = recipe.new_model(), PLAIN.features.copy()
    influence = recipe.view.influence(model, 17)
    node, total = int(influence.argsort()[-2]), 0
    for column in range(features.shape[1]):
        nudged = features.copy()
        nudged[node, column] += 1
        view = prepared(replace(DIRECTED, features=nudged), *settings).view
        total += (view.predict(model, NODES[1:2]).logits - recipe.view.predict(model, NODES[1:2]).logits).abs().sum()
    assert float(influence[node]) == pytest.approx(float(total), rel=1e-3)


def test_only_a_graph_whose_direction_matters_is_given_a_choice_and_a_new_name():
    def plan(dataset, *overrides):
        return configured(compose("model=sage", *overrides), dataset)

    matters = replace(PLAIN, direction_matters=True)
    assert [list(each) for each in plan(matters).options] == [["both", "undirected", "in", "out"]]
    assert plan(PLAIN).name == plan(matters, "model.direction=undirected").name != plan(matters).name
    two_way = replace(matters, graph=Graph(np.r_[SPARSE_EDGES, SPARSE_EDGES[:, ::-1]], 120))
    assert plan(two_way).options == []
    names = {plan(DIRECTED, f"model.edge_weights={how}").name for how in ("auto", "raw", "log", "none")}
    assert len(names) == 4


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("model.direction=in", "this graph is undirected"),
        ("model.edge_weights=log", "needs weights"),
        ("model.direction=up", "model.direction=up is not valid"),
    ],
)
def test_what_the_graph_lacks_is_refused(setting, cause):
    with pytest.raises(FarhopError, match=cause):
        trained(replace(PLAIN, graph=Graph(SPARSE_EDGES, 120, undirected=True)), "model=gcn", setting)


def write(folder, features, labels, edges, weights=None):
    columns = {f"x{index}": column for index, column in enumerate(features.T)} | {"label": labels}
    return write_graph(folder, columns, edges, None if weights is None else {"amount": weights})


@pytest.mark.parametrize("model", ["sage", "gamlp"])
@pytest.mark.parametrize("told_by", ["direction", "weights"])
@pytest.mark.full
def test_defaults_learn_what_only_the_edges_tell(model, told_by, farhop, tmp_path):
    graph, setting = {
        "weights": (told_by_weights(600), "dataset.weight=amount"),
        "direction": (told_by_direction(600), "dataset.directed=true"),
    }[told_by]
    table = *write(tmp_path, *graph), f"model={model}", "train.epochs=40"
    run = farhop(*table, setting, "predictions=true")
    assert run.result["test"] > 0.9
    assert (
        max(score for name, score in run.result["choice"]["valid"].items() if "undirected" in name or "no_w" in name)
        < 0.9
    )
    again = farhop("task=predict", f"checkpoint={run.folder}")
    assert predictions_in((tmp_path / again.out.strip()).parent) == predictions_in(run.folder)


@pytest.mark.full
def test_bitcoin_otc_from_its_ratings(farhop, mirror):
    files = f"nodes={mirror}/bitcoin_otc/otc_gt.csv", f"edges={mirror}/bitcoin_otc/otc_network.csv"
    settings = *files, "header=false", "id=1", "label=2", "directed=true", "edge_values=3", "unknown_nodes=add"
    run = farhop("dataset=table", *(f"dataset.{each}" for each in settings), "metric=roc_auc", "runs=5")
    assert run.code == 0, run.err
    assert np.mean([result["test"] for result in run.results]) > 0.97
