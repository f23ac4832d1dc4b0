"""A graph that a Python program holds in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import scipy.sparse
import torch

from farhop.data.dataset import SPLITS, Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.targets import UNLABELLED
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace

# What DGL's own datasets call them.
NODE_DATA = {"features": "feat", "labels": "label", "train": "train_mask", "valid": "val_mask", "test": "test_mask"}

_given: ContextVar[tuple[Any, dict[str, Any]] | None] = ContextVar("given", default=None)


@contextmanager
def holding(graph: Any, arrays: dict[str, Any]) -> Iterator[None]:
    """A config holds only plain values, so `load` finds the graph here."""
    token = _given.set((graph, {name: value for name, value in arrays.items() if value is not None}))
    try:
        yield
    finally:
        _given.reset(token)


def load(workspace: Workspace) -> Dataset:
    if (given := _given.get()) is None:
        raise FarhopError("dataset=arrays is a graph in a Python program's memory. Pass it to farhop.runner.run.")
    graph, arrays = given
    if isinstance(graph, Dataset):
        if arrays:
            raise FarhopError(f"A Dataset has its own {min(arrays)}. Leave that argument out.")
        return graph
    if is_dgl := hasattr(graph, "canonical_etypes"):
        first = _labelled_type(graph)
        data = graph.nodes[first].data
        arrays = {name: data[key] for name, key in NODE_DATA.items() if key in data} | arrays
    arrays = {name: _array(value) for name, value in arrays.items()}
    if "labels" not in arrays:
        if not is_dgl and "features" not in arrays:
            raise FarhopError("Give labels, with one for each node. None, NaN or -1 marks a node to predict.")
        arrays["labels"] = np.full(graph.num_nodes(first) if is_dgl else len(arrays["features"]), UNLABELLED)
    rest: dict[str, Any] = _classes(arrays["labels"]) | {"stratify": True}
    rest |= {part: _node_ids(arrays[part], len(arrays["labels"]), part) for part in SPLITS if part in arrays}
    if is_dgl and len(graph.ntypes) + len(graph.etypes) > 2:
        features = {name: _array(data["feat"]) for name in graph.ntypes if "feat" in (data := graph.nodes[name].data)}
        features |= {first: arrays["features"]} if "features" in arrays else {}
        return typed_dataset(Graph.from_heterograph(graph, first), features, workspace=workspace, **rest)
    why = "none were given. Add dataset.features=structural to compute some from the edges"
    structure = _graph(graph, len(rest["labels"]))
    return Dataset(graph=structure, features=arrays.get("features"), why_no_features=why, **rest)


def _array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().to_dense()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, list) and any(isinstance(each, str) for each in value):
        return np.array(value, object)
    return value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)


def _labelled_type(graph: Any) -> str:
    labelled = [name for name in graph.ntypes if len(graph.ntypes) == 1 or "label" in graph.nodes[name].data]
    if len(labelled) != 1:
        raise FarhopError(f"Exactly one node type must have the node data 'label', not {len(labelled)}.")
    return labelled[0]


def _graph(graph: Any, nodes: int) -> Graph:
    if hasattr(graph, "canonical_etypes"):
        return Graph(np.stack([_array(ids) for ids in graph.edges()], axis=1), graph.num_nodes())
    if scipy.sparse.issparse(graph):
        return Graph(np.stack(graph.nonzero(), axis=1), graph.shape[0])
    edges = _array(graph)
    return Graph(edges.T if edges.ndim == 2 and edges.shape[1] != 2 else edges, nodes)


def _classes(labels: np.ndarray) -> dict[str, Any]:
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim == 2:
        return {"labels": labels, "num_classes": labels.shape[1]}
    if labels.dtype.kind in "biuf":
        if (largest := np.nanmax(labels.astype(float), initial=0)) > len(labels):
            raise FarhopError(f"Classes are numbered from 0, and the labels reach {largest:g}. Give codes as text.")
        return {"labels": labels, "num_classes": int(largest) + 1}
    import pandas as pd

    is_known = ~pd.isna(labels)
    is_known[is_known] = (labels[is_known] != "") & (labels[is_known].astype(object) != UNLABELLED)
    numbers = np.full(len(labels), UNLABELLED)
    names, numbers[is_known] = np.unique(labels[is_known].astype(str), return_inverse=True)
    return {"labels": numbers, "num_classes": len(names), "class_names": names.tolist()}


def _node_ids(given: np.ndarray, nodes: int, part: str) -> np.ndarray:
    is_mask = given.dtype == bool or (nodes > 2 and given.shape == (nodes,) and np.isin(given, (0, 1)).all())
    if is_mask and given.shape != (nodes,):
        raise FarhopError(f"The {part} mask has shape {given.shape}. Give one flag for each of the {nodes:,} nodes.")
    return np.flatnonzero(given) if is_mask else given
