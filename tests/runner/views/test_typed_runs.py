"""Training on typed graphs: HGT, metapaths, the NARS front end, and the merged graph."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    TRICKS,
    assert_close,
    build_model,
    dense_operator,
    pairs,
    prepared,
    slow,
    small_dataset,
    trained,
    typed_dataset,
    write_mag,
)

from farhop.data.progress import say_once
from farhop.models.nars import SubsetMixer, choose_subsets
from farhop.runner.views import Perturbation

TYPED = typed_dataset()
SCHEMA = TYPED.graph.schema
GAMLP = "model=gamlp model.hops=2 auto.tries=1"
SEHGNN = "model=sehgnn model.hidden=32"
NARS = "model=gamlp model.subsets=8 model.hops=2 model.labels=published model.label_hops=2 auto.tries=1"
EAGER = {name: f"trick.{name}.threshold=0.4 trick.{name}.stages=2" for name in ("rlu", "sle")}
EAGER |= {name: f"trick.{name}.threshold=0.4 trick.{name}.final_threshold=0.4" for name in ("scr", "mcr")}


@pytest.fixture
def on_mag(farhop, tmp_path):
    write_mag(tmp_path / "mirror", small_dataset())
    return lambda settings: farhop("dataset=ogbn-mag", "mirror=mirror", *settings.split())


@pytest.mark.parametrize(
    ("experiment", "published"), [("gamlp", 6_734_882), ("gamlp_rlu", 6_734_882), ("sagn_sle", 3_846_330)]
)
def test_the_mag_recipes_have_the_published_parameter_counts(experiment, published):
    with torch.device("meta"):
        model = build_model(f"experiment=ogbn-mag/{experiment}", features=256, classes=349, schema=SCHEMA)
    assert sum(parameter.numel() for parameter in model.parameters()) == published


@pytest.mark.parametrize(("model", "trick"), pairs(["model=hgt", NARS, SEHGNN], TRICKS))
def test_every_trick_runs_on_the_typed_models(model, trick, on_mag):
    run = on_mag(
        f"{model} trick={trick} {EAGER.get(trick, '')} train.epochs=15 train.lr=0.02 train.pool=all predictions=true"
    )
    assert run.result["test"] > 0.7
    assert pd.read_csv(run.folder / "predictions.csv")["node_id"].tolist() == list(range(300))


@pytest.mark.parametrize(
    "overrides",
    [
        "model=sagn model.hops=2 model.subsets=3",
        "model=hgt train.fanouts=4 trick=scr trick.scr.perturbation=drop_edge",
        slow("model=hgt model.relative_time=true split=time trick=rlu trick.rlu.stages=2"),
        slow("model=hgt trick=scr trick.scr.perturbation=drop_edge train.precision=bfloat16"),
        f"{NARS} split.inductive=true trick=scr trick.scr.perturbation=drop_edge",
    ],
)
def test_variants_learn(overrides):
    assert trained(TYPED, *overrides.split(), "train.epochs=25")[0].test > 0.7


@pytest.mark.parametrize("model", ["model=gcn", "model=gamlp model.subsets=null", "model=label_propagation"])
def test_an_untyped_model_works_on_the_merged_graph_and_says_so(model, on_mag):
    say_once.cache_clear()
    run = on_mag(f"{model} train.epochs=40")
    assert run.result["test"] > 0.7
    assert "works on the merged graph of paper, author" in run.err


@pytest.mark.full
@pytest.mark.parametrize("model", ["model=hgt", NARS, GAMLP])
def test_a_typed_run_can_be_explained(model, on_mag, farhop, unrendered):
    folder = on_mag(f"{model} train.epochs=2").folder
    drawn = farhop("task=explain", "mirror=mirror", f"checkpoint={folder}", "explain.node=7").out.split()
    tables = {Path(path).stem.split("_")[0]: pd.read_csv(path.replace(".png", ".csv")) for path in drawn}
    assert tables.pop("columns")["neighbours"].sum() > 0
    assert "neighbour" in set(tables.pop("reasons")["kind"])
    influence = tables.pop("influence").query("influence > 0")
    assert influence["influence"].sum() == pytest.approx(1)
    # Two layers or hops reach other types, and nothing further away.
    assert influence.query("node_id >= 300")["influence"].sum() > 0.01
    within_reach = np.linalg.matrix_power(dense_operator(TYPED.graph, "gcn"), 2)[7].nonzero()[0]
    assert {7} < set(influence["node_id"]) <= set(within_reach)
    assert [table["node_id"].tolist() for table in tables.values()] == ([list(range(300))] if "gamlp" in model else [])


def test_the_mixer_is_a_weighted_sum_with_gradients():
    mixer, hops = SubsetMixer(2, 3, 5, "published", gain=1), torch.randn(3, 3, 7, 5)
    outputs = mixer(hops), torch.einsum("ksbf,ksf->kbf", hops, mixer.weights)
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad(out.sin().sum(), mixer.weights)[0] for out in outputs))
    assert 0.7 < mixer.weights.abs().max() <= (6 / (3 + 5)) ** 0.5


def test_drawn_subsets_are_distinct_and_touch_the_papers():
    drawn, every = choose_subsets(SCHEMA, 8, seed=0), choose_subsets(SCHEMA, 200, seed=0)
    assert (len(set(drawn)), len(set(every)), set(drawn) < set(every)) == (8, 14, True)
    assert ("affiliated_with",) not in every
    assert drawn == choose_subsets(SCHEMA, 8, seed=0) != choose_subsets(SCHEMA, 8, seed=1)


@pytest.mark.parametrize("kind", ["drop_node", "drop_edge"])
def test_subset_hops_propagated_again_without_noise_are_the_cached_ones(kind):
    view, nodes = prepared(TYPED, "model=gamlp", "model.subsets=8", "model.hops=2").view, torch.tensor([5, 299, 17])
    (cached,), (again,) = view._arguments(nodes), view._arguments(nodes, Perturbation(kind, 0.0))
    assert cached.shape == (3, 8, 3, 8)
    assert_close(again, cached)
    assert not np.allclose(cached[2, 0], cached[2, 1])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.subsets=[[cites],[write]]", "unknown relation write. Did you mean writes?"),
        ("model.attention=smoothing", "Add model.subsets=null"),
        ("model=sehgnn model.without=[autor]", "Did you mean author?"),
        ("model=hgt model.heads=5", "must divide"),
        ("model=hgt split=time dataset.fill.method=complex", "would reveal hidden nodes"),
        ("dataset.fill.method=rotate", "dataset.fill.method=rotate is not valid"),
        ("dataset.fill.embedding.width=7", "multiple of 2"),
    ],
)
def test_mistakes(overrides, message, on_mag):
    assert message in on_mag(overrides).error


def test_a_users_heterograph_trains_with_dgls_own_typed_layer(farhop, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    (mine / "own_typed.py").write_text(OWN_CODE)
    for group, content in [("dataset", "_target_: own_typed.load"), ("model", "_target_: own_typed.Relational")]:
        (mine / group).mkdir()
        (mine / group / "own.yaml").write_text(content)
    run = farhop("--config-dir=mine", "dataset=own", "model=own", "train.epochs=40")
    assert (run.result["test"] > 0.7, "merged" in run.err) == (True, False)


OWN_CODE = """
import dgl
import torch
from helpers import mag_relations, small_dataset

from farhop.data import Graph, typed_dataset
from farhop.models import GraphInputs


def load(workspace):
    papers = small_dataset()
    nodes, relations = mag_relations(papers)
    heterograph = dgl.heterograph({key: tuple(edges.T.copy()) for key, edges in relations.items()}, nodes)
    graph = Graph.from_heterograph(heterograph, classified="paper")
    return typed_dataset(graph, {"paper": papers.features}, papers.labels, workspace, num_classes=4)


class Relational(torch.nn.Module):
    def __init__(self, num_features, num_classes, graph_schema):
        super().__init__()
        self.inputs = GraphInputs(typed=True)
        self.layer = dgl.nn.RelGraphConv(num_features, num_classes, graph_schema.arc_kinds)

    def forward(self, graph, features):
        return self.layer(graph, features, graph.edata[dgl.ETYPE])
"""
