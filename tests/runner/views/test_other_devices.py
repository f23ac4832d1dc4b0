"""Message passing away from the host, with PyPI's DGL, on a simulated device. test_gpu.py does it on a real one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from helpers import assert_close, build_model, compose, prepared, small_dataset, typed_dataset
from modules import MODULES
from simulated_device import simulated_device
from torch import nn

from farhop.models.ops import SparseRows
from farhop.runner.process import devices
from farhop.runner.runs.pretraining import Pretraining
from farhop.runner.views import Perturbation, new_view
from farhop.runner.views.topology import needs_dgl

TYPED = typed_dataset(60)
PLAIN = small_dataset(60)
WEIGHTED = replace(PLAIN, graph=replace(PLAIN.graph, weights=1 + np.arange(PLAIN.graph.num_edges) % 5))
NODES = torch.arange(0, 60, 3)


@pytest.fixture(autouse=True)
def torchs_dropout(monkeypatch):
    """The kernel's masks are not torch's, so the host must draw torch's too."""
    monkeypatch.setattr("farhop.models.ops.fused.has_kernel", lambda _: False)


def on(device, view, model, perturbation):
    view = new_view(
        model, replace(view.problem, workspace=replace(view.problem.workspace, device=device)), view.workload
    )
    view.prepare()
    torch.manual_seed(0)
    logits = view.logits(model.to(device).requires_grad_(), NODES, perturbation)
    gradients = torch.autograd.grad(logits.sin().sum(), list(model.parameters()))
    assert logits.device.type == device
    return [x.detach().cpu() for x in (logits, *gradients, view.predict(model, NODES).logits)]


@pytest.mark.parametrize(
    "overrides",
    [
        "model=gcn model.norm=batch model.residual=true",
        "model=gcn train.fanouts=3",
        "model=sage model.aggregator=pool",
        "model=sage model.aggregator=gcn train.fanouts=3",
        "model=gat model.attention_dropout=0",
        "model=jknet model.conv=sage train.fanouts=3",
        "model=appnp",
        "model=gprgnn",
        "model=h2gcn model.direction=in",
        "model=linkx model.layers=2 model.dropout=0",
        "model=sgformer",
        "model=polynormer model.layers=1",
        "model=gcnii model.layers=2",
        "model=phgcn model.attention_dropout=0",
        "model=hgt model.relative_time=true",
        "model=hgt train.fanouts=3",
        "model=gcn model.direction=both train.fanouts=3",
        "model=sage model.aggregator=gcn model.direction=out",
        "model=hgt model.direction=both",
    ],
)
def test_a_model_gives_the_hosts_logits_and_gradients(overrides):
    dataset = WEIGHTED if "direction" in overrides else TYPED
    recipe, perturbation = prepared(dataset, *overrides.split()), Perturbation("drop_edge", 0.2)
    expected = on("cpu", recipe.view, torch.manual_seed(0) and recipe.new_model(), perturbation)
    model = torch.manual_seed(0) and recipe.new_model()
    with simulated_device() as device:
        found = on(device, recipe.view, model, perturbation)
    for pair in zip(found, expected, strict=True):
        assert_close(*pair, 1e-3)


@pytest.mark.parametrize(("name", "sampling"), [("pyg_gcn", []), ("pyg_gin", ["train.fanouts=3"]), ("attributed", [])])
def test_a_pyg_module_gives_the_hosts_logits_and_gradients(name, sampling):
    target, settings = MODULES[name]
    own = [f"+model.{key}={value}" for key, value in settings.items() if key != "dropout"]
    recipe = prepared(WEIGHTED, "model=torch_module", f"model._target_={target}", *own, *sampling)
    expected = on("cpu", recipe.view, torch.manual_seed(0) and recipe.new_model(), None)
    model = torch.manual_seed(0) and recipe.new_model()
    with simulated_device() as device:
        found = on(device, recipe.view, model, None)
    for pair in zip(found, expected, strict=True):
        assert_close(*pair, 1e-3)


@pytest.mark.parametrize(("objective", "sampler"), [("gpt_gnn", "budget"), ("gae", "whole"), ("dgi", "whole")])
def test_pretraining_gives_the_hosts_losses(objective, sampler, monkeypatch):
    config = compose("task=pretrain", "model=hgt", f"objective={objective}", f"pretrain.sampler={sampler}")

    def losses(device):
        monkeypatch.setattr("farhop.runner.runs.pretraining.choose_device", lambda *_: device)
        recipe, random = Pretraining(config, TYPED), np.random.default_rng(0)
        torch.manual_seed(0)
        model, objective = recipe.spec.new_model(TYPED, num_classes=1), recipe._new_objective()
        with simulated_device():
            batch = recipe.batches.around(recipe.corpus.train[:30], random)
            loss = objective.to(device)(partial(recipe.batches.encode, model.to(device)), batch, random, 0.5)["loss"]
            loss.backward()
            return loss.device.type, loss.item()

    assert losses("meta") == ("meta", pytest.approx(losses("cpu")[1], rel=1e-4))


def test_sparse_rows_give_the_dense_product_and_gradient():
    dense, scales = torch.randn(30, 20) * (torch.rand(30, 20) < 0.2), torch.rand(30, 1)
    weight = torch.randn(20, 4, requires_grad=True)

    def outcome(rows, scales, weight):
        out = (rows * scales) @ weight
        return [x.detach().cpu() for x in (out, *torch.autograd.grad(out.sin().sum(), weight))]

    with simulated_device() as device:
        found = outcome(SparseRows.of(dense.numpy(), device), scales.to(device), weight.to(device))
    for pair in zip(found, outcome(dense, scales, weight), strict=True):
        assert_close(*pair, 1e-4)


def test_the_stand_in_notices_a_tensor_left_on_the_host():
    with simulated_device() as device, pytest.raises(RuntimeError, match="of the host and of the device"):
        torch.ones(3, device=device) + torch.ones(3)


def test_only_a_users_own_layers_need_dgls_cuda_build(monkeypatch):
    class Own(nn.Identity):
        pass

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_dgl_has_cuda", lambda: False)
    model = build_model("model=jknet", "model.jump=lstm")
    assert devices.choose_device("auto", needs_dgl(model)) == "cuda:0"
    model.layers[0] = Own()
    assert devices.choose_device("auto", needs_dgl(model)) == "cpu"
