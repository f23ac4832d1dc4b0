"""Neighbour sampling, against the whole graph as its plain twin."""

from dataclasses import replace

import pytest
import torch
from helpers import EASY, assert_close, messy_graph, prepared, small_dataset

from farhop.runner.views import Perturbation, sampled

DATASET = replace(small_dataset(), graph=messy_graph(300, 900))
NODES = torch.tensor([249, 3, 120, 3, 299, 4])
MODELS = [
    "model=gcn model.residual=true model.norm=layer model.layers=3",
    "model=gcn model.self_loops=false model.norm=batch model.input_layer=true model.output_layer=true",
    "model=sage",
    "model=sage model.aggregator=gcn",
    "model=sage model.aggregator=pool",
    "model=gat",
    "model=gat_eda",
    "model=phgcn model.global_attention=self",
    "model=appnp model.hops=3",
    "model=gprgnn model.hops=3",
    "model=gcnii model.layers=3",
    "model=gcnii model.layers=3 model.starred=true",
    "model=jknet model.jump=lstm",
    "model=jknet model.jump=max model.conv=gat model.layers=1",
    "model=jknet model.conv=sage",
]


@pytest.mark.parametrize("overrides", MODELS)
def test_blocks_with_every_neighbour_equal_the_whole_graph_with_gradients(overrides):
    whole, blocks = (prepared(DATASET, *overrides.split(), f"train.fanouts={fanouts}") for fanouts in ("null", -1))
    model, results = whole.new_model().eval().requires_grad_(), []
    for recipe in (whole, blocks):
        logits = recipe.view.logits(model, NODES)
        results.append([logits, *torch.autograd.grad(logits.sin().sum(), list(model.parameters()))])
    for plain, found in zip(*results, strict=True):
        assert_close(found, plain, 1e-4)


@pytest.mark.parametrize("overrides", MODELS)
def test_layerwise_prediction_in_pieces_equals_the_whole_graph(overrides, monkeypatch):
    monkeypatch.setattr(sampled, "FLOATS_AT_ONCE", 20_000)
    whole, blocks = (prepared(DATASET, *overrides.split(), f"train.fanouts={fanouts}") for fanouts in ("null", 2))
    model, nodes = whole.new_model(), torch.arange(100, 300)
    assert_close(blocks.view.predict(model, nodes).logits, whole.view.predict(model, nodes).logits, 1e-4)


def test_the_estimate_counts_a_node_once_however_often_it_is_drawn():
    recipe = prepared(DATASET, "model=gcn", "train.fanouts=[3,3]")
    reached = []
    recipe.view.logits(lambda blocks, x, rows: reached.extend(blocks) or x[rows, :4], torch.arange(60))
    # At so high a price for a row, nothing else counts.
    rows = recipe.view.memory_bytes(60, 2 * 10**12) / 10**12
    assert 1 <= rows / sum(block.num_src_nodes() for block in reached) < 1.2


def test_the_estimate_counts_the_layers_that_jump():
    shallow, deep = (
        prepared(DATASET, "model=jknet", f"model.layers={layers}", "train.fanouts=1").view.memory_bytes(1, 0)
        for layers in (2, 6)
    )
    assert deep - shallow == 4 * DATASET.graph.num_nodes * 32 * 4


def blocks_of(view, perturbation=None):
    seen = []
    view.logits(lambda blocks, x, rows: seen.extend(blocks) or x[rows, :4], torch.arange(250), perturbation)
    return seen


def test_each_layer_samples_its_own_number_and_follows_the_seed():
    view, edges = prepared(DATASET, "model=gcn", "train.fanouts=[4,2]").view, []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        first, last = blocks_of(view)
        assert (first.in_degrees().max(), last.in_degrees().max(), last.num_dst_nodes()) == (4, 2, 250)
        edges.append(first.edges()[0].tolist())
    assert edges[0] == edges[1] != edges[2]


def test_drop_edge_thins_the_blocks_but_not_their_loops():
    view = prepared(DATASET, "model=gcn", "train.fanouts=-1").view
    whole, thinned = (blocks_of(view, noise)[1] for noise in (None, Perturbation("drop_edge", 0.4)))
    assert (thinned.num_edges() - 250) / (whole.num_edges() - 250) == pytest.approx(0.6, abs=0.06)
    assert thinned.in_degrees().min() == 1


def test_a_sampled_gcn_layer_is_unbiased():
    recipe = prepared(DATASET, "model=gcn", "model.layers=1", "train.fanouts=2")
    model, nodes = recipe.new_model().eval(), torch.arange(50)
    with torch.no_grad():
        errors = (
            torch.stack([recipe.view.logits(model, nodes) for _ in range(400)])
            - recipe.view.predict(model, nodes).logits
        )
    assert errors.mean(dim=0).norm() < 0.1 * errors[0].norm()


@pytest.mark.parametrize(
    "overrides",
    [
        "model=jknet trick=[rlu,distill,mcr,correct_smooth] trick.rlu.stages=2",
        "model=sage trick=[sle,scr] trick.scr.perturbation=drop_node",
        "model=gcn model.norm=batch train.batch_size=39 train.precision=bfloat16",
    ],
)
def test_sampled_runs_learn(overrides, farhop):
    assert farhop(*EASY, "train.epochs=15", "train.fanouts=5", *overrides.split()).result["test"] > 0.8


@pytest.mark.full
def test_a_sampled_run_repeats_on_two_threads(start_farhop, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    start_farhop(
        "-m", "dataset=synthetic", "model=sage", "train.fanouts=3", "train.epochs=3", "output=a,b"
    ).communicate()
    first, second = (path.read_text() for path in tmp_path.glob("[ab]/*/metrics.jsonl"))
    assert first == second


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=phgcn train.fanouts=5", "phgcn needs the whole graph at once"),
        ("model=gamlp train.fanouts=5", "gamlp passes no messages in training"),
        ("model=gcn train.fanouts=[5,5,5]", "has 3 numbers, and gcn has 2 layers"),
        ("model=gcn train.fanouts=0", "at least 1 neighbour"),
        ("model=jknet model.hidden=2000 dataset.nodes=200000 memory_gb=2", "sample neighbours with train.fanouts"),
    ],
)
def test_mistakes(overrides, message, farhop):
    assert message in farhop("dataset=synthetic", *overrides.split()).error
