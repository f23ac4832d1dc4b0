"""A dataset in one safetensors file, as a model reads it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from farhop.data.dataset import SPLITS, Dataset, Encoding, Split
from farhop.data.errors import FarhopError
from farhop.data.features.edge_summaries import EdgeValues
from farhop.data.features.fill_settings import Fill
from farhop.data.features.own_matrices import matrices_of
from farhop.data.graph import Graph
from farhop.data.schema import Schema
from farhop.data.sparse_features import SparseFeatures
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace
from farhop.runner.storage.tensor_files import read_arrays, write_arrays

AS_THEY_ARE = (
    *("num_classes", "graph_ids", "inductive", "metric", "generated", "features_see_edges", "own_width", "node_ids"),
    *("class_names", "feature_names", "stratify", "target_kind", "direction_matters", "is_own", "time_unit"),
)


def write_dataset(path: Path, dataset: Dataset) -> None:
    fields = {name: getattr(dataset, name) for name in (*AS_THEY_ARE, *SPLITS * dataset.has_split)}
    values = dataset.edge_values
    state = {
        "fields": fields | {"num_classes": int(dataset.num_classes)},
        "key": dataset.key,
        "graph": _of_graph(dataset.graph),
        "labels": dataset.labels,
        "matrices": {name: _of_matrix(each) for name, each in matrices_of(dataset).items()},
        "filling": getattr(dataset.features, "filling", None),
        "fixed_splits": list(dataset.fixed_splits),
        "encoding": dataset.encoding,
        "times": dataset.times("Saving") if dataset.read_times else None,
        "edge_values": values and vars(values) | {"graph": _of_graph(values.graph)},
    }
    write_arrays(path, state)


def read_dataset(path: Path, workspace: Workspace) -> Dataset:
    """It keeps its key, by which a run knows its own graph."""
    if (state := read_arrays(path)) is None:
        raise FarhopError(f"{path} is missing or damaged. Copy the predictor's whole folder again.")
    graph, values, times, filling = _graph(state["graph"]), state["edge_values"], state["times"], state["filling"]
    matrices = {name: _matrix(each) for name, each in state["matrices"].items()}
    read_times: Callable[[], np.ndarray] | None = None if times is None else lambda: times
    fields = state["fields"] | {
        "fixed_splits": [Split(*each) for each in state["fixed_splits"]],
        "encoding": state["encoding"] and Encoding(*state["encoding"]),
        "read_times": read_times,
        "edge_values": values and EdgeValues(**values | {"graph": _graph(values["graph"])}),
    }
    if "" in matrices or not (matrices or filling):
        dataset = Dataset(graph=graph, features=matrices.get(""), labels=state["labels"], **fields)
    else:
        fill = Fill(method=filling[0], embedding=filling[1]) if filling else None
        dataset = typed_dataset(graph, matrices, state["labels"][: graph.num_classified], workspace, fill, **fields)
    vars(dataset)["key"] = state["key"]
    return dataset


def _of_graph(graph: Graph) -> dict[str, Any]:
    schema = graph.schema and [[*graph.schema.nodes.items()], [*graph.schema.relations.items()]]
    own = {name: getattr(graph, name) for name in ("edges", "undirected", "weights", "times", "attributes")}
    return own | {"num_nodes": int(graph.num_nodes), "schema": schema}


def _graph(state: dict[str, Any]) -> Graph:
    if state["schema"]:
        nodes, relations = state["schema"]
        state["schema"] = Schema(dict(nodes), {tuple(relation): count for relation, count in relations})
    return Graph(**state)


def _of_matrix(matrix: Any) -> Any:
    if not isinstance(matrix, SparseFeatures):
        return matrix
    return {"parts": [matrix.matrix.data, matrix.matrix.indices, matrix.matrix.indptr], "shape": matrix.shape}


def _matrix(state: Any) -> Any:
    return scipy.sparse.csr_array(tuple(state["parts"]), tuple(state["shape"])) if isinstance(state, dict) else state
