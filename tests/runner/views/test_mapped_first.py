import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from helpers import assert_close, prepared, small_dataset

from farhop.data import Graph
from farhop.runner.views import HopView, Perturbation

DENSE = small_dataset(features=40)
RANDOM = np.random.default_rng(0)
# Directed and weighted, and some nodes have no edge.
GRAPH = Graph(RANDOM.integers(300, size=(500, 2)), 300, weights=RANDOM.uniform(0.1, 3, 500).astype(np.float32))
SPARSE = replace(DENSE, graph=GRAPH, features=np.where(DENSE.features > 2.5, DENSE.features, 0))
ASKED = torch.tensor([17, 3, 249, 3, *range(40, 60)])
GRAND = (
    "model=gbp model.hidden=16 model.hops=3 model.input_dropout=0 model.direction=undirected model.edge_weights=none"
)


def outcome(forward, model, kind):
    torch.manual_seed(0)
    model = copy.deepcopy(model)
    (logits := forward(model, ASKED, Perturbation(kind, 0.4))).square().sum().backward()
    return [logits, *(each.grad for each in model.parameters()), *model.buffers(), torch.rand(1)]


def propagates_the_features(dataset, overrides, monkeypatch, kind="drop_node", change=lambda model: None):
    """Either way, the view must agree with its plain twin."""
    recipe, calls, again = prepared(dataset, *GRAND.split(), *overrides.split()), [], HopView._propagate_again
    view, model = recipe.view, recipe.new_model()
    change(model)
    expected = outcome(partial(HopView._forward, view), model, kind)
    monkeypatch.setattr(HopView, "_propagate_again", lambda *arguments: calls.append(1) or again(*arguments))
    for actual, wanted in zip(outcome(view.logits, model, kind), expected, strict=True):
        assert_close(actual, wanted, 1e-5 * max(1, wanted.abs().max().item()))
    return bool(calls)


@pytest.mark.parametrize(
    "overrides",
    [
        "model.hop_weight=0.2",
        "model.batch_norm=true model.exponent=0.3",
        "model.late_norm=true model.operator=dad",
        "model.direction=in model.edge_weights=raw model.exponent=0.2",
        "model.direction=out model.edge_weights=log features.dtype=float16",
    ],
)
def test_mapping_first_gives_the_same_logits_and_gradients(overrides, monkeypatch):
    assert not propagates_the_features(SPARSE, overrides, monkeypatch)


@pytest.mark.parametrize(
    "overrides", ["model.input_dropout=0.3", "model.input_norm=true", "model.hidden=32", "model.direction=both"]
)
def test_a_model_that_cannot_map_first_or_would_gain_nothing_takes_the_plain_pass(overrides, monkeypatch):
    assert propagates_the_features(SPARSE, overrides, monkeypatch)


@pytest.mark.parametrize(
    "case",
    [
        {"dataset": DENSE},
        {"kind": "drop_edge"},
        {"change": lambda model: model.register_forward_hook(lambda _, inputs, logits: 2 * logits)},
    ],
    ids=["dense", "drop_edge", "hook"],
)
def test_so_do_other_passes(case, monkeypatch):
    assert propagates_the_features(**{"dataset": SPARSE, **case}, overrides="", monkeypatch=monkeypatch)
