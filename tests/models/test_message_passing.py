"""Each message-passing model against DGL's own layers, or against its equations on dense matrices."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_close, assert_same_function, build_model, dense_operator, messy_graph, random_matrix
from torch import nn

from farhop.data import FarhopError, import_dgl
from farhop.models import ops
from farhop.models.convolutions import GATLayer, GCNLayer, SAGELayer

dgl = import_dgl()
STEP = torch.from_numpy(dense_operator(messy_graph(), "gcn")).float()
GRAPH = dgl.graph(STEP.T.nonzero(as_tuple=True))
X = torch.from_numpy(random_matrix(60, 12) * (random_matrix(60, 12, seed=1) > 0.5))


def randomised(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.4)
    return module


def model_of(overrides):
    return randomised(build_model(*overrides.split())).eval()


def assert_same_with_gradients(actual, expected, module):
    assert_close(actual, expected, 1e-4)
    weights = torch.from_numpy(random_matrix(*actual.shape))
    learnt = [parameter for parameter in module.parameters() if parameter.requires_grad]
    gradients = (torch.autograd.grad(out, learnt, weights) for out in (actual, expected))
    for one, other in zip(*gradients, strict=True):
        assert_close(one, other, 1e-4 * max(1, other.abs().max().item()))


@pytest.mark.parametrize(
    ("layer", "original"),
    [
        (GCNLayer(12, 5), dgl.nn.GraphConv),
        (GCNLayer(12, 20), dgl.nn.GraphConv),
        (SAGELayer(12, 5, "mean"), dgl.nn.SAGEConv),
        (SAGELayer(12, 20, "mean"), dgl.nn.SAGEConv),
        (SAGELayer(12, 5, "gcn"), dgl.nn.SAGEConv),
        (SAGELayer(12, 20, "gcn"), dgl.nn.SAGEConv),
        (GATLayer(12, 5, 3, 0, bias=True, average=False), dgl.nn.GATConv),
        (GATLayer(12, 5, 1, 0, bias=False, average=True), dgl.nn.GATConv),
    ],
)
@pytest.mark.parametrize("features", [X, ops.SparseRows.of(X.numpy())])
def test_a_layer_equals_dgls_own(layer, original, features):
    layer = randomised(layer)
    assert_same_with_gradients(layer(GRAPH, features), original.forward(layer, GRAPH, X).flatten(1), layer)


def test_the_pooling_layer_equals_dgls_own():
    layer = randomised(SAGELayer(12, 5, "pool"))
    assert_same_with_gradients(layer(GRAPH, X), dgl.nn.SAGEConv.forward(layer, GRAPH, X), layer)


@pytest.mark.parametrize(
    "overrides",
    [
        "model=gcn model.self_loops=false model.residual=true",
        "model=sage model.aggregator=gcn",
        "model=sage model.aggregator=pool model.input_layer=true",
        "model=gat model.norm=batch",
        "model=jknet model.jump=lstm",
        "model=appnp",
        "model=phgcn model.global_attention=exact",
    ],
)
def test_sparse_features_give_what_dense_ones_give(overrides):
    model = model_of(f"{overrides} model.input_dropout=0")
    graph = GRAPH if model.inputs.self_loops else dgl.remove_self_loop(GRAPH)
    assert_same_function(model, copy.deepcopy(model), [graph, ops.SparseRows.of(X.numpy())], [graph, X])


@pytest.mark.parametrize("norm", ["layer", "batch"])
@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_the_tuned_switches_follow_their_equation(name, norm):
    switches = "model.input_layer=true model.output_layer=true model.residual=true model.activation=relu"
    model = model_of(f"model={name} model.layers=3 model.norm={norm} {switches}")
    h = model.input_layer(X)
    assert [type(each) for each in model.norms] == [{"layer": nn.LayerNorm, "batch": nn.BatchNorm1d}[norm]] * 3
    for conv, residual, normalise in zip(model.layers, model.residuals, model.norms, strict=True):
        h = normalise(conv(GRAPH, h) + residual(h)).relu()
    assert_same_with_gradients(model(GRAPH, X), model.output_layer(h), model)


def test_gat_has_the_published_shape():
    """Cora's GAT is 8 heads of 8 and one of 7, each with two attention vectors and a bias."""
    model = build_model("model=gat", features=1433, classes=7)
    assert sum(map(torch.numel, model.parameters())) == 1433 * 64 + 3 * 64 + 64 * 7 + 3 * 7


@pytest.mark.parametrize("layers", [1, 4])
@pytest.mark.parametrize("conv", ["gcn", "sage", "gat"])
@pytest.mark.parametrize("jump", ["concat", "max", "lstm"])
def test_jknet_equals_dgls_jump_over_all_layers(jump, conv, layers):
    model = model_of(f"model=jknet model.jump={jump} model.conv={conv} model.layers={layers} model.hidden=8")
    kept = [model.input_layer(X)]
    for layer in model.layers:
        kept.append(layer(GRAPH, kept[-1]).relu())
    combine = dgl.nn.JumpingKnowledge(jump.replace("concat", "cat"), 8, layers)
    if jump == "lstm":
        assert combine.lstm.hidden_size == model.attention.lstm.hidden_size
        combine.lstm, combine.att = model.attention.lstm, model.attention.scorer
    assert len(kept) == layers + 1
    assert_close(model(GRAPH, X), model.output_layer(combine(kept)), 1e-4)


def test_jknets_heads_must_share_its_width():
    with pytest.raises(FarhopError, match=r"model\.heads=5 must divide model\.hidden=32"):
        build_model("model=jknet", "model.conv=gat", "model.heads=5")


def test_appnp_follows_its_equation():
    model = model_of("model=appnp model.hops=4 model.alpha=0.2")
    z = first = model.output_layer(model.input_layer(X).relu())
    for _ in range(4):
        z = 0.8 * STEP @ z + 0.2 * first
    assert_same_with_gradients(model(GRAPH, X), z, model)


def test_appnps_edge_dropout_is_unbiased():
    model = model_of("model=appnp model.hops=1 model.dropout=0 model.input_dropout=0")
    with torch.no_grad():
        expected, draws = model(GRAPH, X), torch.stack([model.train()(GRAPH, X) for _ in range(400)])
    assert (draws.mean(dim=0) - expected).norm() < 0.1 * (draws[0] - expected).norm()


@pytest.mark.parametrize("starred", [False, True])
def test_gcnii_follows_its_equations_and_decays_its_layers_apart(starred):
    settings = "model.layers=3 model.alpha=0.2 model.strength=0.7 model.layer_weight_decay=0.03"
    model = model_of(f"model=gcnii {settings} model.starred={starred}")
    h = first = model.input_layer(X).relu()
    for depth, weight in enumerate(model.weights, start=1):
        mixed, beta = 0.8 * STEP @ h + 0.2 * first, math.log(1 + 0.7 / depth)
        mapped = (torch.cat([STEP @ h, first], dim=1) if starred else mixed) @ weight
        h = ((1 - beta) * mixed + beta * mapped).relu()
    assert_same_with_gradients(model(GRAPH, X), model.output_layer(h), model)
    groups = [(len(group["params"]), group.get("weight_decay")) for group in model.parameter_groups()]
    assert groups == [(4, None), (3, 0.03)]


@pytest.mark.parametrize("half", ["exact", "self", "none"])
def test_phgcn_follows_its_equations(half):
    decays = "model.structural_decay=0.7 model.global_decay=2"
    model = model_of(f"model=phgcn model.global_attention={half} model.heads=3 model.output_heads=2 {decays}")

    def halves(layer, h):
        f = layer.projection(h).unflatten(1, layer.embedding.shape[:2]).transpose(0, 1)
        p = f @ layer.embedding
        distances = ((p.unsqueeze(1) - p.unsqueeze(2)).square().sum(dim=3) + 1e-12).sqrt()
        structural = (-0.7 * distances).masked_fill(STEP == 0, -math.inf).softmax(dim=2) @ f
        return torch.cat([structural, *{"exact": [(-2 * distances).softmax(dim=2) @ f], "self": [f], "none": []}[half]])

    hidden = F.elu(halves(model.layers[0], X)).transpose(0, 1).flatten(1)
    assert hidden.shape == (60, 3 * 16 * (1 if half == "none" else 2))
    assert_same_with_gradients(model(GRAPH, X), halves(model.layers[1], hidden).mean(dim=0), model)


def test_the_lattice_brings_phgcn_near_its_exact_form():
    lattice, exact, own = (
        model_of(f"model=phgcn model.global_decay=0.3 model.global_attention={half}")(GRAPH, X)
        for half in ("lattice", "exact", "self")
    )
    assert (lattice - exact).norm() < 0.3 * (own - exact).norm()


def test_gat_eda_is_phgcn_without_the_global_half():
    assert torch.equal(
        model_of("model=gat_eda")(GRAPH, X), model_of("model=phgcn model.global_attention=none")(GRAPH, X)
    )


def test_an_edited_copy_of_a_graph_is_indexed_again():
    layer, without_loops = randomised(GCNLayer(12, 5)), dgl.remove_self_loop(GRAPH)
    layer(without_loops, X)
    assert_close(layer(dgl.add_self_loop(without_loops), X), layer(GRAPH, X))


@pytest.mark.parametrize(("init", "gain"), [("dgl", 2**0.5), ("pyg", 1)])
def test_gat_starts_from_either_librarys_weights(init, gain):
    layer = build_model("model=gat", "model.hidden=256", "model.heads=4", f"model.init={init}", features=64).layers[0]
    assert layer.fc.weight.std().item() == pytest.approx(gain * (2 / (64 + 1024)) ** 0.5, rel=0.02)
    fans = 4 * 256 + 256 if init == "dgl" else 4 + 256
    assert layer.attn_l.std().item() == pytest.approx(gain * (2 / fans) ** 0.5, rel=0.1)
