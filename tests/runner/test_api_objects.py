"""Frames and other libraries' graphs, grids and predictions from Python, and the example notebook."""

import json
import logging
import random
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from helpers import small_dataset
from tables import CLASSES

from farhop.data import FarhopError, import_dgl
from farhop.runner import compare, grid, predict, run

DATA = small_dataset()
PARTS = {"train_mask": DATA.train, "val_mask": DATA.valid, "test_mask": DATA.test}
MASKS = {name: np.isin(np.arange(300), part) for name, part in PARTS.items()}


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "model=sgc", "train.epochs=10", "wandb.mode=disabled", "device=cpu"


def frames(name="n{}".format):
    nodes = pd.DataFrame({"id": map(name, range(300)), "x": list(DATA.features), "label": DATA.labels, **MASKS})
    return pd.DataFrame([[*map(name, edge)] for edge in DATA.graph.edges.tolist()], columns=["source", "target"]), nodes


def pyg_graph(**changes):
    from torch_geometric.data import Data

    arrays = {"x": DATA.features, "y": DATA.labels, "edge_index": DATA.graph.edges.T.astype(np.int64), **MASKS}
    return Data(**{name: torch.tensor(value) for name, value in (arrays | changes).items()})


def test_files_frames_and_the_libraries_objects_give_the_same_scores(quick):
    from torch_geometric.data import InMemoryDataset

    class OneGraph(import_dgl().data.DGLDataset):
        def process(self):
            self.graph = import_dgl().graph(tuple(DATA.graph.edges.T), num_nodes=300)
            arrays = {"feat": DATA.features, "label": DATA.labels, **MASKS}
            self.graph.ndata.update({name: torch.tensor(value) for name, value in arrays.items()})

        def __getitem__(self, index):
            return self.graph

        def __len__(self):
            return 1

    quick, (edges, nodes) = (*quick, "model.direction=undirected"), frames()
    listed = nodes.assign(x=DATA.features.tolist())
    edges.to_csv("edges.csv")
    listed.to_csv("nodes.csv", index=False)
    network = nx.MultiGraph()
    network.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    network.add_edges_from(edges.itertuples(index=False))
    collection = InMemoryDataset()
    collection.data, collection.slices = collection.collate([pyg_graph()])
    parts = {"train": DATA.train, "valid": DATA.valid, "test": DATA.test}
    tables = [
        run(None, "dataset=table", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", *quick),
        run(Path("edges.csv"), *quick, nodes="nodes.csv"),
        run(edges, *quick, nodes=nodes),
        run(edges, "dataset=table", *quick, nodes=nodes.set_index("id")),
        run(pl.DataFrame(edges.to_dict("list")).lazy(), *quick, nodes=pl.DataFrame(listed.to_dict("list"))),
        run(edges, *quick, nodes=nodes.drop(columns="x"), features=nodes[["id", "x"]][::-1]),
        run(torch.tensor(DATA.graph.edges.T), "dataset.directed=false", *quick, nodes=nodes),
    ]
    others = [
        run(edges, *quick, nodes=nodes.drop(columns="x"), features=DATA.features),
        run(network, *quick),
        run(network, *quick, features=DATA.features, labels=DATA.labels, **parts),
        *(run(graph, *quick) for graph in (pyg_graph(), collection, OneGraph("one", raw_dir="."))),
    ]
    assert len({result["folder"] for (result,) in tables}) == 1
    assert len({(result["valid"], result["test"]) for (result,) in tables + others}) == 1
    assert tables[0][0]["test"] > 0.7


def test_a_frame_of_mixed_columns_is_read_as_its_file_is(quick):
    edges, nodes = frames()
    nodes = nodes.drop(columns="x").assign(
        joined=pd.date_range("2020-01-01", periods=300, tz="UTC").where(np.arange(300) % 7 > 0),
        age=pd.array([None if node % 5 == 0 else node % 40 for node in range(300)], "Int64"),
        is_new=pd.array([None, True, False] * 100, "boolean"),
        city=pd.Categorical(["Lyon", None, "Oslo"] * 100),
        height=np.float32(np.arange(300) % 9 / 4),
        bio=[None if node % 9 == 0 else f"likes thing{node % 17} and toy{node % 19}" for node in range(300)],
        label=pd.Series(DATA.labels).where(np.arange(300) < 250),
    )
    nodes.to_csv("nodes.csv", index=False, float_format="%g")
    (of_file,), (of_frame,) = (run(edges, *quick, nodes=each) for each in ("nodes.csv", nodes))
    assert of_frame["data"] == of_file["data"]


def test_masks_with_a_column_for_each_split(quick):
    train, valid = (np.c_[MASKS["train_mask"], MASKS["val_mask"]][:, ::step] for step in (1, -1))
    results = run(pyg_graph(train_mask=train.copy(), val_mask=valid.copy()), *quick, "runs=3")
    assert [(each["protocol"]["number"], each["split"]["train"]) for each in results] == [(0, 100), (1, 50), (0, 100)]
    with pytest.raises(FarhopError, match="same number of columns"):
        run(pyg_graph(train_mask=train.copy(), val_mask=np.c_[valid, valid]), *quick)


def test_a_typed_pyg_graph(quick):
    from torch_geometric.data import HeteroData

    data = HeteroData()
    data["author"].x, data["paper"].y, data["paper"].num_nodes = torch.eye(2), torch.arange(20) % 2, 20
    data["author", "writes", "paper"].edge_index = torch.stack([torch.arange(20) % 2, torch.arange(20)])
    assert run(data, "model=sgc", "train.epochs=20", *quick[2:])[0]["test"] == 1


@pytest.mark.parametrize("name", ["={}".format, str, lambda node: 1000 - node])
def test_predictions_come_back_under_the_callers_ids(name, quick):
    edges, nodes = frames(name)
    nodes = nodes[["id", "x"]].assign(topic=[CLASSES[label] for label in DATA.labels[:200]] + [None] * 100)
    results = run(edges, "dataset.label=topic", "runs=2", *quick, nodes=nodes)
    frame = predict(edges, results, "predict.probabilities=true", *quick[2:], nodes=nodes[::-1])
    assert frame.index.tolist() == nodes["id"][::-1].tolist()
    guesses = nodes.join(frame, on="id")["prediction"]
    assert np.mean(guesses[200:] == np.array(CLASSES)[DATA.labels[200:]]) > 0.7
    assert frame["confidence"].tolist() == pytest.approx(frame.filter(like="probability of").max(axis=1).tolist())
    with pytest.raises(FarhopError, match="got its edges from Python"):
        predict(None, results[0]["folder"])


def test_a_grid_and_the_report_are_frames(quick):
    edges, nodes = frames()
    table = grid(edges, "model=sgc,mlp", "train.lr=0.05,-1", "runs=2", *quick[1:], nodes=nodes)
    assert sorted(table["model"].dropna()) == ["mlp", "sgc"]
    assert table["error"].str.contains("train.lr").sum() == 2
    assert pd.read_csv("outputs/report.csv")["model"][:2].tolist() == table["model"][:2].tolist()
    assert compare("model=mlp", "wandb.mode=disabled")["configuration"].tolist() == [
        table.set_index("model").loc["mlp", "configuration"]
    ]
    with pytest.raises(FarhopError, match="no model named gnc"):
        grid(edges, "model=s2gc,gnc", *quick[1:], nodes=nodes)
    assert not list(Path("outputs").glob("*s2gc*"))


def test_any_configured_dataset_runs_with_the_callers_own_configs(quick, tmp_path):
    (tmp_path / "own/dataset").mkdir(parents=True)
    (tmp_path / "own/dataset/toy.yaml").write_text("_target_: toy_of_the_caller.load\nname: toy\n")
    (tmp_path / "own/toy_of_the_caller.py").write_text("import helpers\ndef load(): return helpers.small_dataset()\n")
    (result,) = run(None, "dataset=toy", *quick, config_dir="own")
    assert (result["dataset"], result["command"][0]) == ("toy", f"--config-dir={tmp_path}/own")
    assert predict(None, result, config_dir="own").index.tolist() == list(range(300))
    with pytest.raises(FarhopError, match="no dataset named toy"):
        run(None, "dataset=toy", *quick)


def test_a_wrong_call_names_the_right_one(quick):
    edges, nodes = frames()
    dated = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=300), "size": 1.0})
    for arguments, keywords, message in [
        ([edges, "dataset.label=label"], {}, "as nodes="),
        ([edges], {"labels": DATA.labels}, "as nodes="),
        ([DATA.graph.edges], {"labels": DATA.labels, "features": dated}, "must be numbers.*as nodes="),
        ([edges], {"nodes": nodes, "labels": DATA.labels}, "Make it a column"),
        ([edges, "dataset=cora"], {"nodes": nodes}, "pass None as the graph"),
        (["dataset=cora"], {}, "put None before"),
        ([None, "model=gcn,sage"], {}, "Call farhop.runner.grid"),
    ]:
        with pytest.raises(FarhopError, match=message):
            run(*arguments, *quick[1:], **keywords)


def test_the_callers_state_is_left_alone(quick):
    import wandb

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, logging.root.level, list(logging.root.handlers), torch.get_num_threads()

    with wandb.init(mode="offline", project="theirs") as theirs, torch.no_grad():
        before = state()
        (result,) = run(DATA, "model=sgc", "train.epochs=10", "wandb.mode=offline")
        assert state() == before
        assert wandb.run is theirs
        wandb.log({"mine": 1})
        assert (theirs.project, dict(theirs.config), theirs.summary["mine"]) == ("theirs", {}, 1)
    assert list(result["folder"].glob("wandb/offline-run-*"))


@pytest.mark.full
def test_the_example_notebook_runs(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(Path(__file__).parents[2] / "examples/frames.ipynb", 4)
    # W&B must still read the environment, and nothing may have configured logging.
    afterwards = """
import json, logging, os, wandb
os.environ["WANDB_PROJECT"] = "set_later"
with wandb.init(mode="offline", settings={"silent": True}) as own:
    project = own.project
right = (found["prediction"] == truth[found.index]).mean()
print(json.dumps([project, len(logging.root.handlers), right, predictor.predict().loc["ada", "prediction"]]))
"""
    notebook.cells.append(nbformat.v4.new_code_cell(afterwards))
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells[:-1] for output in cell.get("outputs", [])]
    project, handlers, right, club = json.loads(notebook.cells[-1].outputs[-1].text)
    assert (project, handlers, club) == ("set_later", 0, "chess")
    assert right > 0.8
    # Progress is plain text, and not a box or a cursor movement for each update.
    assert {output.output_type for output in outputs} == {"stream", "execute_result"}
    assert not re.search(r"\x1b", "".join(output.get("text", "") for output in outputs))
