"""The GPU paths against the CPU ones. Every test here skips without a card."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import (
    EASY,
    MODELS,
    TRAINABLE,
    assert_close,
    dense_operator,
    messy_graph,
    multilabel_dataset,
    prepared,
    random_matrix,
    small_dataset,
    trained,
    trainer_of,
)

from farhop.data.propagation.feature_hops import FeatureHops
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.models.ops.global_means import lattice_means
from farhop.runner.views import row_store

pytestmark = pytest.mark.gpu
QUICK = (*EASY, "train.epochs=25")


@pytest.mark.parametrize("free", [2**34, 2000])
def test_propagation_whole_and_in_column_blocks(free, workspace, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free, 2**34))
    graph, x = messy_graph(), random_matrix(60, 10)
    walk = Propagator(graph, operator_named("gcn"), replace(workspace, device="cuda:0"))
    assert (len(walk.column_blocks(10, copies=1)) > 1) == (free == 2000)
    assert_close(FeatureHops(walk, x).up_to(3)[3], np.linalg.matrix_power(dense_operator(graph, "gcn"), 3) @ x)


@pytest.mark.parametrize("resident_share", [0.5, 0])
def test_batches_are_the_same_from_the_card_and_from_pinned_memory(resident_share, monkeypatch):
    monkeypatch.setattr(row_store, "RESIDENT_SHARE", resident_share)
    matrices = [random_matrix(5000, 64, seed).astype(np.float16) for seed in range(3)]
    store, batches = row_store.RowStore(matrices, "cuda:0"), torch.randperm(5000).split(250)
    for rows, batch in zip(batches, [store.gather(rows) for rows in batches], strict=True):
        assert_close(batch, np.stack(matrices)[:, rows])


def test_the_lattice_with_its_gradients():
    results = []
    for device in ("cpu", "cuda"):
        inputs = [
            torch.from_numpy(random_matrix(900, 4, seed)).view(3, 300, 4).double().to(device).requires_grad_()
            for seed in (0, 1)
        ]
        means = lattice_means(*inputs, "mixture", torch.arange(300, device=device) % 2)
        results.append([means, *torch.autograd.grad(means.square().sum(), inputs)])
    for on_cpu, on_card in zip(*results, strict=True):
        assert_close(on_card, on_cpu)


def weighted_dataset():
    dataset = small_dataset()
    return replace(dataset, graph=replace(dataset.graph, weights=1 + np.arange(dataset.graph.num_edges) % 5))


@pytest.mark.parametrize("direction", ["undirected", "out"])
@pytest.mark.parametrize("model", [name for name in TRAINABLE if name != "mlp"])
def test_a_model_gives_the_hosts_logits_and_gradients(model, direction):
    """Without dropout, whose masks differ on a card."""
    results, nodes = [], torch.arange(0, 240, 3)
    for device in ("cpu", "cuda"):
        recipe = prepared(weighted_dataset(), f"model={model}", f"model.direction={direction}", f"device={device}")
        built = (torch.manual_seed(0) and recipe.new_model()).eval()
        logits = recipe.view.logits(built, nodes)
        assert logits.device.type == device
        gradients = torch.autograd.grad(logits.sin().sum(), list(built.parameters()), materialize_grads=True)
        results.append([logits, *gradients])
    for on_cpu, on_card in zip(*results, strict=True):
        assert_close(on_card, on_cpu, 1e-3 * max(1, on_cpu.abs().max().item()))


def numeric_dataset():
    dataset = small_dataset(features=16)
    return replace(dataset, labels=dataset.labels.astype(float), num_classes=1, target_kind="number")


@pytest.mark.parametrize("model", ["gamlp", "sage"])
@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (numeric_dataset, "trick=[scr,correct_smooth]"),
        (multilabel_dataset, "trick=rlu train.class_weight=balanced"),
        (weighted_dataset, "model.direction=both train.class_weight=balanced"),
    ],
)
def test_other_targets_and_edges_score_as_on_the_host(dataset, settings, model):
    on_cpu, on_card = (
        trained(dataset(), f"model={model}", "train.epochs=60", f"device={device}", *settings.split())[0]
        for device in ("cpu", "cuda")
    )
    assert on_card.test > max(0.5, on_cpu.test - 0.1)


def test_the_portfolio_trains_its_members_on_the_card(farhop):
    result = farhop(*EASY, "model=auto", "model.members=[trees,gcn,mlp]", "train.epochs=25", "device=auto").result
    assert result["test"] > 0.7
    assert result["peak_gpu_memory_bytes"] > 0
    assert not result["left_out"]


@pytest.mark.parametrize("model", ["jknet", "gcnii"])
def test_sampled_blocks(model, farhop):
    assert farhop(*QUICK, f"model={model}", "model.layers=3", "train.fanouts=5", "device=auto").result["test"] > 0.7


@pytest.mark.parametrize("objective", ["gpt_gnn", "gae", "graphsage", "dgi"])
def test_pretraining(objective, farhop):
    encoder = farhop(*EASY, "task=pretrain", "model=hgt", f"objective={objective}", "pretrain.epochs=1", "device=auto")
    assert farhop(*QUICK, "model=hgt", f"pretrained={encoder.folder}", "device=auto").result["test"] > 0.7


@pytest.mark.parametrize("model", MODELS)
def test_every_model_learns_with_the_automatic_device(model, farhop):
    tricks = (
        "correct_smooth" if model in ("label_propagation", "trees", "ensemble") else "[rlu,distill,mcr,correct_smooth]"
    )
    result = farhop(*QUICK, f"model={model}", f"trick={tricks}", "device=auto").result
    assert result["test"] > 0.7
    assert result["device"] == "cuda:0"


@pytest.mark.parametrize(
    "setting",
    [
        "train.precision=bfloat16",
        "train.compile=true",
        "trick=scr trick.scr.perturbation=drop_edge",
        "trick=scr trick.scr.perturbation=drop_node",
        "trick=rlu model.labels=cross_fitted",
    ],
)
def test_options(setting, farhop):
    assert farhop(*QUICK, "device=cuda", *setting.split()).result["test"] > 0.7


@pytest.mark.parametrize("resident_share", [0.5, 0])
def test_a_step_never_waits_for_the_card(resident_share, monkeypatch):
    monkeypatch.setattr(row_store, "RESIDENT_SHARE", resident_share)
    settings = "device=cuda", "trick=rlu", "trick.rlu.threshold=0", "model.labels=published", "train.batch_size=50"
    trainer = trainer_of(small_dataset(), *settings)
    learner = trainer.begin_stage(1, trainer.begin_stage(0, None, None).predict(trainer.view.workload.nodes), None)
    learner.train_epoch(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = learner.train_epoch(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.is_cuda
    assert loss.isfinite()


@pytest.mark.parametrize("model", ["gamlp", "gcn"])
def test_deterministic_runs_agree(model, farhop):
    runs = [farhop(*QUICK, f"model={model}", "trick=[rlu,scr]", "device=auto", "deterministic=true") for _ in range(2)]
    assert len({(run.folder / "metrics.jsonl").read_text() for run in runs}) == 1


def test_each_job_reports_its_own_peak_memory(farhop):
    results = farhop("-m", *EASY, "train.epochs=2", "device=cuda", "model.hidden=2048,16").results
    small, large = sorted(results, key=lambda result: result["parameters"])
    assert 0 < small["peak_gpu_memory_bytes"] < large["peak_gpu_memory_bytes"] / 2
