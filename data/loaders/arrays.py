"""A graph that a Python program holds in memory."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl
import scipy.sparse

from farhop.data.dataset import SPLITS, Dataset, Encoding, Reading, Split
from farhop.data.errors import FarhopError
from farhop.data.features.own_matrices import LABEL_FORM, SIGNS, UNDIRECTED, with_scales
from farhop.data.formats.frames import is_a, is_frame
from farhop.data.formats.objects import Unpacked, as_array, unpacked
from farhop.data.graph import Graph, can_be_weights, check_node_ids
from farhop.data.held import held
from farhop.data.progress import say
from farhop.data.splits import with_validation
from farhop.data.tables.additions import Addition, GivenRows
from farhop.data.tables.encoding import NODE_TYPE, RELATION, EdgeReading
from farhop.data.tables.labels import unlabelled_marks
from farhop.data.tables.relations import Edges
from farhop.data.targets import UNLABELLED, TargetKind, checked_labels
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace

MANY_CLASSES = 20
USE_NODES = "Pass a frame with the nodes' ids, labels and features as nodes=, which takes text and dates too."


def load(
    workspace: Workspace,
    target_kind: Literal["auto"] | TargetKind = "auto",
    directed: bool | Literal["auto"] = "auto",
    run_encoding: Reading = "fit",
) -> Dataset:
    arrays = {name: value for name, value in held().items() if name != "model"}
    if (graph := arrays.pop("graph", None)) is None:
        raise FarhopError("dataset=arrays is a graph in a Python program's memory. Pass it to farhop.runner.run.")
    if isinstance(graph, Dataset):
        if arrays:
            raise FarhopError(f"A Dataset has its own {min(arrays)}. Leave that argument out.")
        return graph if directed == "auto" else replace(graph, direction_matters=directed)
    whole = unpacked(graph)
    arrays = (whole.arrays if whole else {}) | arrays
    stays_sparse = scipy.sparse.issparse(arrays.get("features")) and not (whole and whole.graph.schema)
    arrays = {name: each if stays_sparse and name == "features" else as_array(each) for name, each in arrays.items()}
    features = _numeric(arrays["features"]) if "features" in arrays else None
    if "labels" not in arrays:
        if not whole and features is None:
            remedy = USE_NODES if is_frame(graph) else "None, NaN or -1 marks a node to predict."
            raise FarhopError(f"Give labels, with one for each node. {remedy}")
        arrays["labels"] = np.full(whole.graph.num_classified if whole else arrays["features"].shape[0], np.nan)
    rest: dict[str, Any] = _targets(arrays["labels"], target_kind, run_encoding) | {"stratify": True}
    rest |= _split({part: arrays[part] for part in SPLITS if part in arrays}, len(arrays["labels"]))
    whole = whole or _unpacked_edges(graph, len(rest["labels"]))
    graph, directed = whole.graph, True if directed == "auto" and is_a(graph, "networkx", "DiGraph") else directed
    # A run without an encoding did not look for weights.
    if run_encoding and (values := whole.values) is not None and len(values) == graph.num_edges:
        graph = replace(graph, weights=values) if can_be_weights(values) else graph
    if run_encoding == "fit" and directed is not True and not graph.undirected and graph.follows():
        say("All edges follow the order of the ids, so they count as undirected unless dataset.directed=true.")
        graph = replace(graph, undirected=True)
    elif isinstance(run_encoding, Encoding) and run_encoding.arrays.get(UNDIRECTED):
        graph = replace(graph, undirected=True)
    if graph.schema:
        own = {} if features is None else {next(iter(graph.schema.nodes)): features}
        return typed_dataset(graph, whole.other_features | own, workspace=workspace, **rest)
    return Dataset(
        graph=graph,
        features=features,
        why_no_features="none were given. Add dataset.features=structural to compute some from the edges",
        direction_matters=bool(directed),
        node_ids=whole.node_ids,
        **rest,
    )


def read_addition(dataset: Dataset, workspace: Workspace, is_structural: bool) -> Addition:
    """The held `features` are the rows of the held `nodes`, or else of further nodes. The `edges` count on."""
    given, count = held(), dataset.graph.num_nodes
    if not given.keys() & {"edges", "nodes", "features"} or is_frame(given.get("nodes")):
        raise FarhopError("This graph has no table of nodes. From Python, pass its new rows as an array in features=.")
    features = given.get("features")
    if features is not None:
        features = _numeric(features.toarray() if scipy.sparse.issparse(features) else as_array(features))
    numbers = (
        as_array(given["nodes"]) if "nodes" in given else count + np.arange(0 if features is None else len(features))
    )
    further = np.sort(numbers[numbers >= count]) if numbers.ndim == 1 and numbers.dtype.kind in "iu" else None
    if further is None or (further != count + np.arange(len(further))).any() or (numbers < 0).any():
        raise FarhopError(f"nodes= lists the rows' node numbers, and those of new nodes go on from {count}.")
    if len(np.unique(numbers)) < len(numbers):
        raise FarhopError("nodes= lists a node twice. Remove one of its rows.")
    if features is not None and not is_structural:
        # It checks them as it does a whole graph's.
        edgeless, labels = Graph(np.empty((0, 2), np.int32), len(numbers)), np.full(len(numbers), UNLABELLED)
        rows = Dataset(graph=edgeless, features=features, labels=labels, num_classes=1)
        features = (with_scales(rows, dataset.encoding, workspace) if dataset.encoding else rows).features
    tables, total = [], count + len(further)
    if "edges" in given:
        whole = _unpacked_edges(given["edges"], total)
        check_node_ids(whole.graph.edges, total, "The edge list")
        if dataset.graph.weights is not None and whole.values is None:
            raise FarhopError("This graph's edges have weights. Pass the new ones as a SciPy sparse matrix.")
        weights = None if dataset.graph.weights is None else whole.values
        tables = [Edges(RELATION, EdgeReading(), whole.graph.edges, weights)]
    rows_given = [GivenRows(NODE_TYPE, numbers, None if is_structural else features)] if len(numbers) else []
    return Addition({NODE_TYPE: list(map(str, further))}, rows_given, [], tables, [])


def _numeric(features: np.ndarray) -> np.ndarray:
    try:
        if features.dtype.kind in "Mm":
            raise TypeError("they are dates")
        return features if features.dtype.kind in "biuf" else features.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise FarhopError(f"The features must be numbers ({error}). {USE_NODES}") from error


def _unpacked_edges(graph: Any, nodes: int) -> Unpacked:
    if scipy.sparse.issparse(graph):
        values = (entries := graph.tocoo()).data
        return Unpacked(Graph(np.stack(entries.nonzero(), axis=1), graph.shape[0]), {}, {}, values=values[values != 0])
    edges = as_array(graph)
    if is_frame(graph) and (edges.dtype.kind not in "iu" or edges.shape[1] != 2):
        raise FarhopError(f"With labels as an array, the edges are two columns of row numbers. {USE_NODES}")
    return Unpacked(Graph(edges.T if edges.ndim == 2 and edges.shape[1] != 2 else edges, nodes), {}, {})


def _targets(labels: np.ndarray, kind: str, reading: Reading) -> dict[str, Any]:
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.dtype == object and any(isinstance(each, float) and each % 1 > 0 for each in labels.flat):
        with suppress(ValueError, TypeError):  # Numbers with None for the gaps.
            labels = labels.astype(np.float64)
    if kind == "auto" and labels.ndim == 1 and labels.dtype.kind == "f" and (np.nan_to_num(labels) % 1).any():
        say("The labels have fractions, so they are taken as a number to predict. Give classes as text.")
    elif kind != "number":
        return _classes(labels, reading)
    with suppress(ValueError, TypeError):
        labels = labels.astype(np.float64)
    return {"labels": labels, "num_classes": 1, "target_kind": "number"}


def _classes(labels: np.ndarray, reading: Reading) -> dict[str, Any]:
    """As in a table, one-hot rows are classes, and so is -1 beside 1 alone. A run reads them as it did in training."""
    has_several, has_signs = True, False
    if isinstance(reading, Encoding):
        has_several, has_signs = reading.arrays.get(LABEL_FORM, (True, False))
    elif reading == "fit" and labels.dtype.kind in "biuf":
        values = set(np.unique(labels[~np.isnan(labels)]))
        has_several, has_signs = False, values == {-1, 1}
        if values == {-1, 0}:
            raise FarhopError("Only one class has labels, since -1 marks a node to predict. Number the classes from 0.")
    if labels.ndim == 2:
        flags = checked_labels(labels, *labels.shape)
        ones = flags[flags[:, 0] != UNLABELLED].sum(axis=1)
        if has_several or (ones != 1).any():
            if reading == "fit" and ones.max(initial=0) == 1:
                say("Rows of zeros make the task multi-label. If they are nodes to predict, fill them with -1.")
            return {"labels": labels, "num_classes": labels.shape[1]}
        return {"labels": np.where(flags[:, 0] < 0, UNLABELLED, flags.argmax(axis=1)), "num_classes": labels.shape[1]}
    if has_signs and labels.dtype.kind in "if":
        say("The labels -1 and 1 are taken as two classes. NaN marks a node to predict.")
        return {
            "labels": np.where(np.abs(labels) == 1, (labels + 1) // 2, np.nan),
            "num_classes": 2,
            "class_names": SIGNS,
        }
    if labels.dtype.kind in "biuf":
        if (largest := np.nanmax(labels.astype(float), initial=0)) > len(labels):
            raise FarhopError(
                f"Classes are numbered from 0, and the labels reach {largest:g}. Give codes as text, or set "
                "dataset.target_kind=number."
            )
        if largest >= MANY_CLASSES:
            say(f"The labels are taken as {largest + 1:,g} classes. dataset.target_kind=number takes them as a number.")
        return {"labels": labels, "num_classes": int(largest) + 1}
    import pandas as pd

    is_known = ~pd.isna(labels)
    is_known[is_known] = (labels[is_known] != "") & (labels[is_known].astype(object) != UNLABELLED)
    if reading and (marks := unlabelled_marks(pl.Series(labels[is_known].astype(str)), [])):
        say(f"The label {', '.join(marks)} marks nodes to predict. Rename it to make it a class.")
        is_known &= ~np.isin(labels.astype(str), marks)
    numbers = np.full(len(labels), UNLABELLED)
    names, numbers[is_known] = np.unique(labels[is_known].astype(str), return_inverse=True)
    return {"labels": numbers, "num_classes": len(names), "class_names": names.tolist()}


def _split(parts: dict[str, np.ndarray], nodes: int) -> dict[str, Any]:
    """Masks with a column for each split make fixed splits, which share any part that has one mask."""
    columns = {part: _masks_in(given, nodes) for part, given in parts.items()}
    ids = {part: [_node_ids(mask, nodes, part) for mask in masks] for part, masks in columns.items()}
    if not (counts := {len(each) for each in ids.values()} - {1}):
        return with_validation({part: each[0] for part, each in ids.items()}, "The split")
    if len(counts) > 1 or not {"train", "test"} <= ids.keys():
        shapes = ", ".join(f"{part} has shape {each.shape}" for part, each in parts.items())
        raise FarhopError(f"Give train, valid and test masks with the same number of columns: {shapes}.")
    splits = ({part: each[k % len(each)] for part, each in ids.items()} for k in range(max(counts)))
    return {"fixed_splits": [Split(**with_validation(split, f"Split {k}")) for k, split in enumerate(splits)]}


def _masks_in(given: np.ndarray, nodes: int) -> list[np.ndarray]:
    """A matrix has one in each column, or else in each row."""
    if given.ndim != 2:
        return [given]
    return list(given if given.shape[1] == nodes and len(given) != nodes else given.T)


def _node_ids(given: np.ndarray, nodes: int, part: str) -> np.ndarray:
    is_mask = given.dtype == bool or (nodes > 2 and given.shape == (nodes,) and np.isin(given, (0, 1)).all())
    if is_mask and given.shape != (nodes,):
        raise FarhopError(f"The {part} mask has shape {given.shape}. Give one flag for each of the {nodes:,} nodes.")
    return np.flatnonzero(given) if is_mask else given
