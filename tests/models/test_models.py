from types import SimpleNamespace

import pytest
import torch
from helpers import assert_close, assert_same_function, build_model, compose
from support.literal import LiteralGAMLP, LiteralSAGN
from torch import nn

from farhop.models import ops

PRODUCTS, PAPERS, GIANT_PRODUCTS = (100, 47), (128, 172), (768, 47)
SECOND_VERSION = "model.attention=jk model.labels=attention model.reference_layers=4 model.label_reference_layers=4"


@pytest.mark.parametrize(
    ("overrides", "shape", "published"),
    [
        ("experiment=ogbn-products/gamlp", PRODUCTS, 3_335_831),
        ("experiment=ogbn-products/gamlp_rlu", PRODUCTS, 3_335_831),
        ("experiment=ogbn-products/gamlp model.hidden=256", GIANT_PRODUCTS, 2_144_151),
        ("experiment=ogbn-papers100M/gamlp_rlu", PAPERS, 16_308_751),
        ("experiment=ogbn-papers100M/gamlp", (768, 172), 21_551_631),
        (f"experiment=ogbn-papers100M/gamlp model.hidden=1280 model.hops=12 {SECOND_VERSION}", PAPERS, 67_560_875),
        ("experiment=ogbn-products/sagn", PRODUCTS, 2_233_391),
        ("experiment=ogbn-products/sagn_sle", PRODUCTS, 2_179_678),
        ("experiment=ogbn-products/sagn_sle model.hidden=256 model.layers=1", GIANT_PRODUCTS, 1_154_654),
        ("experiment=ogbn-papers100M/sagn", PAPERS, 6_098_092),
        ("experiment=ogbn-papers100M/sagn_sle", PAPERS, 8_556_888),
        ("model=sign model.hidden=512 model.hops=5", PRODUCTS, 3_483_703),
        ("model=sign model.hidden=512 model.hops=5", (128, 40), 3_566_128),
        ("model=mlp model.hidden=256 model.layers=3 model.batch_norm=true", (384, 40), 175_656),
    ],
)
def test_parameter_counts_are_the_published_ones(overrides, shape, published):
    with torch.device("meta"):
        model = build_model(*overrides.split(), features=shape[0], classes=shape[1])
    assert sum(parameter.numel() for parameter in model.parameters()) == published


def assert_equals_literal(literal, *overrides):
    torch.manual_seed(0)
    overrides = (*overrides, "model.hidden=16", "model.label_hops=3", "model.label_dropout=0.2")
    model = build_model(*overrides)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    twin = literal(12, 5, SimpleNamespace(**compose(*overrides)["model"]), drop=ops.dropout)
    twin.load_state_dict(model.state_dict())
    wanted = model.inputs
    inputs = [torch.randn(wanted.hops + 1 + wanted.limit, 70, 12)]
    if wanted.labels:
        inputs.append(torch.rand(3 if wanted.labels.every_hop else 1, 70, 5))
    assert_same_function(model, twin, inputs)


@pytest.mark.parametrize("labels", ["none", "published", "attention", "cross_fitted"])
@pytest.mark.parametrize("attention", ["recursive", "jk", "smoothing"])
@pytest.mark.parametrize("recipe", ["ogbn-products/gamlp", "ogbn-papers100M/gamlp"])
def test_gamlp_equals_its_literal_form(recipe, attention, labels):
    choices = f"model.attention={attention}", f"model.labels={labels}", "model.reference_layers=3"
    assert_equals_literal(LiteralGAMLP, f"experiment={recipe}", *choices)


@pytest.mark.parametrize("attention", ["recursive", "jk", "smoothing"])
def test_gamlp_with_a_shared_encoder_equals_its_literal_form(attention):
    choices = f"model.attention={attention}", "model.encoders=shared"
    assert_equals_literal(LiteralGAMLP, "experiment=ogbn-products/gamlp", *choices)


@pytest.mark.parametrize("labels", ["none", "published", "cross_fitted"])
@pytest.mark.parametrize("layers", [1, 2])
def test_sagn_equals_its_literal_form(layers, labels):
    choices = f"model.layers={layers}", f"model.labels={labels}"
    assert_equals_literal(LiteralSAGN, "experiment=ogbn-products/sagn_sle", *choices)


def test_sign_follows_its_equations():
    model, hops = build_model("model=sign", "model.hops=2").eval(), torch.randn(3, 9, 12)

    def mlp(block, x):
        return block.last(nn.functional.prelu(block.linears[0](x), block.slope))

    joined = torch.cat([mlp(encoder, hop) for encoder, hop in zip(model.encoders, hops, strict=True)], dim=1)
    assert_close(model(hops), mlp(model.output, nn.functional.prelu(joined, model.slope)))


def test_fixed_hop_weights():
    assert build_model("model=sgc", "model.hops=2").inputs.weights == (0, 0, 1)
    assert build_model("model=s2gc", "model.hops=2", "model.alpha=0.5").inputs.weights == (0.5, 0.25, 0.25)
    assert build_model("model=gbp", "model.hops=2", "model.alpha=0.5").inputs.weights == (0.5, 0.25, 0.125)


def test_grand_on_pubmed_normalises_its_input_and_after_its_relu():
    model = build_model("experiment=pubmed/grand", "model.dropout=0", "model.input_dropout=0")
    hops, (first,) = torch.randn(1, 70, 12), model.perceptron.linears

    def normalised(x):
        return nn.functional.batch_norm(x, None, None, training=True)

    assert_close(model.train()(hops), model.readout(normalised(first(normalised(hops[0])).relu())))


def test_the_base_of_correct_and_smooth_on_products_normalises_after_each_relu():
    model = build_model("experiment=ogbn-products/mlp_spectral_cs", "model.dropout=0")
    h = (hops := torch.randn(1, 70, 12))[0]
    for linear in model.perceptron.linears:
        h = nn.functional.batch_norm(linear(h).relu(), None, None, training=True)
    assert_close(model.train()(hops), model.readout(h))


@pytest.mark.parametrize("recipe", ["gamlp", "sagn_sle"])
def test_the_path_for_gpus_and_compilers_is_the_same_function_in_one_graph(recipe):
    no_dropout = [f"model.{name}dropout=0" for name in ("", "input_", "attention_", "label_")]
    model, twin = (build_model(f"experiment=ogbn-products/{recipe}", "model.hidden=16", *no_dropout) for _ in range(2))
    twin.load_state_dict(model.state_dict())
    twin.compile(backend="eager", fullgraph=True)
    assert_same_function(model, twin, [torch.randn(model.inputs.hops + 1, 70, 12), torch.rand(1, 70, 5)])
