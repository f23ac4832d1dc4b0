import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    EARLIER,
    EASY,
    assert_close,
    compose,
    dense_operator,
    every_model,
    messy_graph,
    prepared,
    slow,
    small_dataset,
    write_ppi,
)
from matplotlib.image import imread
from safetensors.torch import load_file
from tables import write_tables
from wandb_log import read_log, values

from farhop.data import import_dgl
from farhop.runner.config.invocation import Invocation
from farhop.runner.explain.attention import degree_bins
from farhop.runner.explain.positions import principal_plane
from farhop.runner.inference.served_run import serve
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.storage.result_file import require_result

SHORT = (*EASY, "train.epochs=3")
DATASET = replace(small_dataset(60), graph=messy_graph())
LINEAR_MEAN = "model=sage", "model.aggregator=gcn", "model.activation=none", "model.layers=3"


def explained(farhop, *training, options=()):
    folder = farhop(*training).folder
    run = farhop("task=explain", f"checkpoint={folder}", *options)
    assert run.code == 0, run.err
    assert sorted(run.out.split()) == sorted(map(str, folder.glob("explain/*.png")))
    return folder / "explain"


def restored(folder):
    run = TrainedRun(folder, compose(), Invocation())
    return run.restore_to_explain(next(serve([run], [run.config["dataset"]])).graph.dataset)


def numbers(folder, name):
    (path,) = folder.glob(f"{name}*.csv")
    return pd.read_csv(path), json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize(
    "model",
    [
        LINEAR_MEAN,
        slow((*LINEAR_MEAN, "train.fanouts=2")),
        slow(("model=sgc", "model.hops=3", "model.operator=da_loops")),
    ],
)
def test_the_influence_of_a_linear_mean_model_is_the_random_walk(model, farhop, unrendered):
    # A graph without self-loops: GraphSAGE would count a stored one beside its own.
    folder = explained(farhop, "dataset=digits", "train.epochs=3", "auto.tries=1", *model, options=["explain.node=17"])
    table, about = numbers(folder, "influence_node17_steps3")
    step = dense_operator(restored(folder.parent).dataset.graph, "da_loops")
    walk, lazy = (np.linalg.matrix_power(matrix, 3)[17] for matrix in (step, 0.4 * np.eye(len(step)) + 0.6 * step))
    assert table["node_id"].tolist() == np.flatnonzero(walk).tolist()
    for column, expected in [("influence", walk), ("random_walk", walk), ("lazy_walk", lazy)]:
        np.testing.assert_allclose(table[column], expected[walk > 0], rtol=1e-4)
    assert about["total_variation"]["random_walk"] < 1e-6 < 0.1 < about["total_variation"]["lazy_walk"]
    within = [np.count_nonzero(np.linalg.matrix_power(step, hops)[17]) for hops in range(4)]
    assert table["distance"].value_counts().sort_index().cumsum().tolist() == within


@pytest.mark.parametrize(
    "overrides",
    [
        "model=gamlp model.hops=2 model.labels=published",
        "model=sagn model.hops=2 model.operator=mean",
        "model=gbp model.hops=2 model.exponent=0.3",
        "model=jknet model.jump=max model.layers=2",
        "model=jknet model.jump=lstm model.layers=2 train.fanouts=1",
        "model=phgcn model.global_decay=1",
    ],
)
def test_influence_is_the_summed_absolute_jacobian(overrides):
    recipe = prepared(DATASET, *overrides.split(), "model.hidden=8", "features.scaling=none")
    model, node = recipe.new_model().eval(), 11
    found, inputs = recipe.view.influence(model, node), model.inputs
    labels = recipe.view._arguments(torch.tensor([node]))[1:] if recipe.view.uses_labels else []
    model.double()

    def representation(x):
        if hasattr(inputs, "depth"):
            arcs = dense_operator(DATASET.graph, "gcn").T.nonzero()
            return model.represent(import_dgl().graph(arcs), x)[node]
        step = torch.from_numpy(dense_operator(DATASET.graph, inputs.operator, inputs.exponent))
        hops = torch.stack([step.matrix_power(hop) @ x for hop in range(3)])[:, [node]]
        hops = (torch.tensor(inputs.weights).view(3, 1, 1) * hops).sum(0, keepdim=True) if inputs.weights else hops
        return model(hops, *(each.double() for each in labels))[0]

    jacobian = torch.autograd.functional.jacobian(representation, torch.from_numpy(DATASET.features).double())
    assert_close(found, jacobian.abs().sum(dim=(0, 2)), 1e-4)
    beyond = np.linalg.matrix_power(dense_operator(DATASET.graph, "gcn"), 2)[node] == 0
    assert found[beyond].any() == ("phgcn" in overrides)


@pytest.mark.parametrize("model", every_model("gamlp", "jknet"))
def test_every_model_gets_its_pictures(model, farhop, request):
    # The test of attention renders the third kind.
    if not (rendered := model == "phgcn"):
        request.getfixturevalue("unrendered")
    folder = explained(farhop, *SHORT, f"model={model}", *(["model.jump=lstm"] if model == "jknet" else []))
    own = {
        "gamlp": "attention",
        "sagn": "attention",
        "jknet": "attention",
        "phgcn": "positions",
        "gat_eda": "positions",
    }
    pictures = list(folder.glob("*.png"))
    assert {path.stem.split("_")[0] for path in pictures} == {"columns", "influence", own.get(model, "influence")}
    for path in pictures:
        if rendered:
            assert imread(path).std() > 0.05
            assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        about = json.loads(path.with_suffix(".json").read_text())
        assert (about["format"], about["subject"]) == (1, f"{model} on synthetic (generated)")
    assert numbers(folder, "influence")[0]["influence"].sum() == pytest.approx(1)


@pytest.mark.full
def test_attention_has_each_nodes_weights_and_degree_and_goes_to_wandb(farhop):
    folder = explained(farhop, *SHORT, "model=sagn", "model.hops=2", options=["wandb.mode=offline"])
    (table, about), saved = numbers(folder, "attention"), restored(folder.parent)
    seen = []
    saved.model.probe.register_forward_hook(lambda _, __, weights: seen.append(weights))
    saved.view.logits(saved.model, torch.tensor([17, 300]))
    assert_close(table.loc[[17, 300], ["hop_0", "hop_1", "hop_2"]].to_numpy(), seen[0])
    assert (
        table["degree"].tolist() == (np.count_nonzero(dense_operator(saved.dataset.graph, "gcn"), axis=1) - 1).tolist()
    )
    for row in about["summary"]:
        members = table[table["degree"].between(row["lowest_degree"], row["highest_degree"])]
        assert (row["nodes"], row["hop_1"]) == (len(members), pytest.approx(members["hop_1"].mean()))

    assert imread(folder / "attention.png").std() > 0.05
    log = read_log(folder)
    logged = {key: value for step in log["history"] for key, value in values(step.item).items()}
    assert (log["run"][0].job_type, log["run"][0].run_group) == (
        "explain",
        require_result(folder.parent, "train")["configuration"],
    )
    assert (logged["attention._type"], logged["attention_numbers.nrows"]) == ("image-file", len(about["summary"]))
    assert len(list(folder.glob("wandb/offline-run-*/files/media/images/*.png"))) == 3


def test_degree_bins_and_the_principal_plane():
    degrees = np.array([0] * 3 + [1] * 30 + [2] * 12 + [5] * 9 + [400] * 2)
    assert np.bincount(degree_bins(degrees)).tolist() == [33, 12, 11]
    assert degree_bins(np.zeros(4, int)).tolist() == [0] * 4
    plane, shares = principal_plane(np.array([[3.0, 0, 7], [-3, 0, 7], [0, 1, 7], [0, -1, 7]]))
    assert (np.abs(plane).tolist(), shares) == ([[3, 0], [3, 0], [0, 1], [0, 1]], [0.9, 0.1])


def test_positions_on_several_multilabel_graphs(farhop, tmp_path, unrendered):
    write_ppi(tmp_path / "mirror")
    settings = "dataset=ppi", "mirror=mirror", "model=phgcn", "model.dimensions=1", "auto.tries=1", "train.epochs=2"
    folder = explained(farhop, *settings, options=["mirror=mirror"])
    table, about = numbers(folder, "positions")
    assert (table.shape, len(about["summary"])) == ((360, 2 + 5), 5)
    assert numbers(folder, "influence")[0]["node_id"].min() >= 300


@pytest.mark.parametrize(
    "overrides",
    ["model.labels=published trick=sle trick.sle.threshold=0.3 split=random seed=3", "model=gcn features.scaling=l2"],
)
def test_a_saved_run_gives_its_stored_scores_again(overrides, farhop):
    folder = farhop(*SHORT, *overrides.split(), "train.temperature=none").folder
    saved, stored = restored(folder), load_file(folder / "scores.safetensors")
    again = saved.view.predict(saved.model, stored["nodes"]).logits.log_softmax(dim=1)
    assert_close(again, stored["log_probabilities"].float(), 2e-3)


def test_a_folder_of_the_first_release_opens():
    saved = restored(EARLIER / "run")
    scores = saved.view.predict(saved.model, saved.view.workload.nodes)
    assert saved.configuration.setup.evaluator.test(scores) == require_result(EARLIER / "run", "train")["test"]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.yaml", "farhop.models.message_passing.GCN", "os.mkdir\n  path: ran", "model._target_=os.mkdir"),
        ("config.yaml", "hidden: 4", "hidden: {_target_: os.mkdir, path: ran}", "model.hidden._target_=os.mkdir"),
        (
            "config.yaml",
            "hidden: 4",
            "hidden: !!python/object/apply:os.mkdir [ran]",
            "config.yaml is missing or damaged",
        ),
        ("config.yaml", "hidden: 4", "hidden: 5", "does not fit the model"),
        ("config.yaml", "neighbours: 10", "neighbours: 9", "trained on other data"),
        ("checkpoint.safetensors", "dtype", "type", "checkpoint.safetensors is missing or damaged"),
        ("result.json", "finished", "failed", "holds no finished run"),
        ("result.json", '"format": 1', '"format": 2', "Upgrade farhop"),
    ],
)
def test_a_changed_folder_is_refused_and_runs_no_code(file, old, new, message, farhop, tmp_path):
    path = shutil.copytree(EARLIER / "run", tmp_path / "run") / file
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert message in farhop("task=explain", "checkpoint=run").error
    assert not (tmp_path / "ran").exists()


def test_mistakes(farhop):
    assert "needs checkpoint=" in farhop("task=explain").error
    assert "holds no finished run" in farhop("task=explain", "checkpoint=nowhere").error
    linear = farhop(*SHORT, "model=sgc").folder
    assert "ids run from 0 to 399" in farhop("task=explain", f"checkpoint={linear}", "explain.node=400").error


@pytest.mark.full
def test_a_tables_nodes_go_by_their_ids_and_still_by_their_rows(farhop, tmp_path, unrendered):
    write_tables(tmp_path, prefix="")
    names = {"0": "007", "1": "=$a/b$", "2": "1000", "3": "4", "4": "3"}
    for file, columns in [("nodes.csv", [0]), ("edges.csv", [0, 1])]:
        table = pd.read_csv(tmp_path / file, header=None, dtype=str, keep_default_na=False)
        table.replace(dict.fromkeys(columns, names)).to_csv(tmp_path / file, header=False, index=False)
    files = "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=topic"
    folder = farhop(*files, "train.epochs=2", "auto.tries=1").folder
    for setting, expected in [
        ("node=007", "007"),
        ("node=1000", "1000"),
        ("id=3", "3"),
        ("node=3", "4"),
        ("node=1", "=$a/b$"),
    ]:
        shutil.rmtree(folder / "explain", ignore_errors=True)
        run = farhop("task=explain", f"checkpoint={folder}", f"explain.{setting}")
        (path,) = folder.glob("explain/influence*.csv")
        assert json.loads(path.with_suffix(".json").read_text())["node"] == expected
        assert pd.read_csv(path, dtype=str).query("distance == '0'")["node_id"].item().lstrip("'") == expected
        assert ("set explain.id=3" in run.err) == (setting == "node=3")
    assert pd.read_csv(folder / "explain/attention.csv", dtype=str)["node_id"][:3].tolist() == [
        "007",
        "'=$a/b$",
        "1000",
    ]
    assert "ids are such as 007" in farhop("task=explain", f"checkpoint={folder}", "explain.node=nobody").error
