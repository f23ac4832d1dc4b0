"""The graphs of DGL, PyG and NetworkX as arrays. None of the three is imported."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch

from farhop.data.errors import FarhopError
from farhop.data.formats.frames import is_a
from farhop.data.graph import Graph
from farhop.data.progress import say
from farhop.data.splits import WORDS

FORMS = ("{}_mask", "{}_idx", "{}_index", "{}_indices", "{}_ids", "{}_nodes", "idx_{}", "mask_{}")
PARTS = {part: [form.format(word) for form in FORMS for word in words] for part, words in WORDS.items()}
# What each library's own datasets call them.
DGL_NAMES = {"features": ["feat"], "labels": ["label"], **PARTS}
PYG_NAMES = {"features": ["x"], "labels": ["y"], **PARTS}
WEIGHT_NAMES = ("edge_weight", "weight", "weights", "w", "edge_attr")


class Unpacked(NamedTuple):
    """`arrays` belong to the classified nodes, and `other_features` to the other types of a typed graph.

    `values` are numbers on the edges that may be weights.
    """

    graph: Graph
    arrays: dict[str, Any]
    other_features: dict[str, Any]
    node_ids: list[str] | None = None
    values: np.ndarray | None = None


def as_array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().to_dense()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, list) and any(isinstance(each, str) for each in value):
        return np.array(value, object)
    return value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)


def is_library_graph(value: Any) -> bool:
    """Of DGL or PyG."""
    return _is_dataset(value) or is_a(value, "torch_geometric", "BaseData") or hasattr(value, "canonical_etypes")


def unpacked(value: Any) -> Unpacked | None:
    """None for anything else than a graph of one of the libraries."""
    if is_a(value, "networkx", "Graph"):
        return _from_networkx(value)
    if _is_dataset(value):
        return _from_dataset(value)
    if is_a(value, "torch_geometric", "BaseData"):
        return _from_pyg(value)
    return _from_dgl(value) if is_library_graph(value) else None


def _is_dataset(value: Any) -> bool:
    kinds = ("torch", "Dataset"), ("dgl", "DGLDataset"), ("ogb", "DglNodePropPredDataset")
    return any(is_a(value, *kind) for kind in kinds)


def _from_dataset(dataset: Any) -> Unpacked:
    if len(dataset) != 1:
        raise FarhopError(f"The dataset has {len(dataset):,} graphs. Pass one of them, or join them into one batch.")
    # OGB gives the labels beside the graph, and the split apart from both.
    graph, *labels = item if isinstance(item := dataset[0], tuple) else [item]
    own = {"labels": labels[0]} if labels else {}
    own |= dataset.get_idx_split() if hasattr(type(dataset), "get_idx_split") else {}
    if (whole := unpacked(graph)) is None or any(isinstance(each, dict) for each in own.values()):
        raise FarhopError(f"Cannot take a graph from this {type(dataset).__name__}. Pass the graph and its labels.")
    return whole._replace(arrays=whole.arrays | own)


def _from_dgl(graph: Any) -> Unpacked:
    stores = {name: graph.nodes[name].data for name in graph.ntypes}
    first, arrays, others = _node_data(stores, DGL_NAMES)
    values = _edge_values([graph.edges[key].data for key in graph.canonical_etypes])
    if len(graph.ntypes) + len(graph.etypes) > 2:
        return Unpacked(Graph.from_heterograph(graph, first), arrays, others, values=values)
    edges = np.stack([as_array(ids) for ids in graph.edges()], axis=1)
    return Unpacked(Graph(edges, graph.num_nodes()), arrays, {}, values=values)


def _from_pyg(data: Any) -> Unpacked:
    if not data.edge_stores or not all("edge_index" in store for store in data.edge_stores):
        raise FarhopError("The PyG graph has no edge_index. Pass it without ToSparseTensor.")
    values = _edge_values(data.edge_stores)
    if not is_a(data, "torch_geometric", "HeteroData"):
        weights = as_array(data.edge_weight).ravel() if "edge_weight" in data else None
        attributes = as_array(data.edge_attr).reshape(data.num_edges, -1) if "edge_attr" in data else None
        if attributes is not None and attributes.shape[1] > 1:
            say("The graph's edge_attr has several columns, and is not used, except by a module that takes edge_attr.")
        graph = Graph(as_array(data.edge_index).T, data.num_nodes, weights=weights, attributes=attributes)
        return Unpacked(graph, _node_data({"": data}, PYG_NAMES)[1], {}, values=values)
    first, arrays, others = _node_data(dict(data.node_items()), PYG_NAMES)
    sizes = {name: data[name].num_nodes for name in [first, *data.node_types]}
    relations = {key: as_array(store.edge_index).T for key, store in data.edge_items()}
    return Unpacked(Graph.typed(sizes, relations), arrays, others, values=values)


def _from_networkx(graph: Any) -> Unpacked:
    """Arrays follow the order of its nodes."""
    rows = {node: row for row, node in enumerate(graph)}
    edges = np.array([(rows[source], rows[target]) for source, target in graph.edges()], np.int64).reshape(-1, 2)
    values = np.array([weight for *_, weight in graph.edges(data="weight", default=1)])
    return Unpacked(Graph(edges, len(rows), undirected=not graph.is_directed()), {}, {}, list(map(str, rows)), values)


def _edge_values(stores: list[Any]) -> np.ndarray | None:
    """Of all relations, under the first usual name that they all have."""
    name = next((name for name in WEIGHT_NAMES if all(name in store for store in stores)), None)
    return None if name is None else np.concatenate([as_array(store[name]).ravel() for store in stores])


def _node_data(stores: dict[str, Any], names: dict[str, list[str]]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The classified type, its arrays, and the other types' features."""
    (label,), (key,) = names["labels"], names["features"]
    labelled = [name for name, store in stores.items() if len(stores) == 1 or label in store]
    if len(labelled) != 1:
        raise FarhopError(f"Exactly one node type must have the node data {label!r}, not {len(labelled)}.")
    own = stores[first := labelled[0]]
    others = {name: as_array(store[key]) for name, store in stores.items() if name != first and key in store}
    return first, {name: own[each] for name, usual in names.items() for each in usual[::-1] if each in own}, others
