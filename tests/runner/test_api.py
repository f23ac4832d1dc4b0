"""farhop.runner.run, on graphs in memory."""

import json

import hydra
import numpy as np
import pytest
import scipy.sparse
import torch
from helpers import small_dataset
from tables import CLASSES, accuracy, predictions_in

from farhop.data import FarhopError, import_dgl
from farhop.runner import run


def test_python_takes_a_graph_in_any_form(tmp_path):
    dataset = small_dataset()
    edges, parts = dataset.graph.edges, {name: getattr(dataset, name) for name in ("train", "valid", "test")}
    settings = "model=sgc", "train.epochs=10", f"output={tmp_path}", "wandb.mode=disabled", "device=cpu"
    graph = import_dgl().graph(tuple(edges.T), num_nodes=300)
    graph.ndata.update({"feat": torch.from_numpy(dataset.features), "label": torch.from_numpy(dataset.labels)})
    for key, part in zip(("train_mask", "val_mask", "test_mask"), parts.values(), strict=True):
        graph.ndata[key] = torch.isin(torch.arange(300), torch.from_numpy(part))
    arrays = {"features": dataset.features, "labels": dataset.labels, **parts}
    matrix = scipy.sparse.coo_array((np.ones(len(edges)), edges.T), shape=(300, 300))
    results = [run(each, *settings)[0] for each in (dataset, graph)]
    results += [run(each, *settings, **arrays)[0] for each in (edges, torch.from_numpy(edges.T), matrix)]
    assert len({result["test"] for result in results}) == 1
    assert json.loads((results[0]["folder"] / "result.json").read_text())["test"] == results[0]["test"] > 0.7

    names = [CLASSES[label] if node < 200 else None for node, label in enumerate(dataset.labels)]
    # The caller is a Hydra program too.
    with hydra.initialize_config_module("farhop.conf", version_base="1.3"):
        teacher = "trick=distill", "trick.distill.teacher=mlp"
        (trained,) = run(edges, *settings, *teacher, features=dataset.features, labels=names)
        assert hydra.compose("config").dataset.name == "digits"
    (later,) = run(edges, *settings[2:], "task=predict", f"checkpoint={trained['folder']}", features=dataset.features)
    assert accuracy(predictions_in(later["folder"]), range(200, 300), prefix="") > 0.7
    with pytest.raises(FarhopError, match="There is no model named gnc"):
        run(dataset, "model=gnc")


def test_python_takes_a_heterograph(tmp_path):
    graph = import_dgl().heterograph({("author", "writes", "paper"): (torch.arange(20) % 2, torch.arange(20))})
    graph.nodes["paper"].data["label"], graph.nodes["author"].data["feat"] = torch.arange(20) % 2, torch.eye(2)
    results = run(graph, "model=sgc", "runs=2", "train.epochs=20", f"output={tmp_path}", "wandb.mode=disabled")
    assert [(result["seed"], result["test"]) for result in results] == [(0, 1), (1, 1)]
