"""Reddit and PPI (Hamilton et al. 2017) from DGL's archives. Nodes keep the order that they have in the files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse

from farhop.data.arrays import row_spans
from farhop.data.dataset import SPLITS, Dataset
from farhop.data.download import fetch_archive
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.number_tables import Limits, NumberTable
from farhop.data.loaders.streams import NpzMember, reading
from farhop.data.workspace import Workspace

# SciPy holds both ends of an edge and its weight.
BYTES_PER_SPARSE_EDGE = 16


def load_reddit(workspace: Workspace, name: str, url: str) -> Dataset:
    folder, cache = fetch_archive(name, url, workspace, flat=True), workspace.cache
    graph_path, data_path = folder / "reddit_graph.npz", folder / "reddit_data.npz"
    with reading(data_path), np.load(data_path) as arrays:
        labels, parts = arrays["label"], arrays["node_types"]
    nodes, features = len(labels), NpzMember(data_path, "feature")
    if len(features.shape) != 2 or not features.shape[0] == len(parts) == nodes:
        raise FarhopError(f"{data_path} has {nodes:,} labels, {len(parts):,} node types and {features.shape} features.")
    (count,) = NpzMember(graph_path, "data").shape

    def edge_pieces() -> Iterator[np.ndarray]:
        workspace.require_memory(BYTES_PER_SPARSE_EDGE * count, f"Reading {graph_path.name}")
        with reading(graph_path):
            matrix = scipy.sparse.load_npz(graph_path).tocoo()
        for rows in row_spans(matrix.nnz, 2):
            yield np.stack([matrix.row[rows], matrix.col[rows]], axis=1)

    limits = Limits(nodes, classes=int(labels.max()) + 1)
    edges = NumberTable("edges", graph_path, count, 2, edge_pieces)
    rows = NumberTable("features", data_path, nodes, features.shape[1], features.rows)
    train, valid, test = (np.flatnonzero(parts == number) for number in (1, 2, 3))
    return Dataset(
        graph=Graph(edges.cached(cache, limits, name), nodes),
        features=rows.cached(cache, limits, name),
        labels=labels,
        num_classes=limits.classes,
        train=train,
        valid=valid,
        test=test,
        metric="micro_f1",
    )


class _Part(NamedTuple):
    """One of PPI's three splits."""

    edges: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    graph_ids: np.ndarray


def load_ppi(workspace: Workspace, name: str, url: str) -> Dataset:
    """The training graphs' nodes come first, then the validation and the test graphs'."""
    folder = fetch_archive(name, url, workspace, flat=True)
    parts = [_read_part(folder, part) for part in SPLITS]
    if len({(part.features.shape[1:], part.labels.shape[1:]) for part in parts}) > 1:
        raise FarhopError(f"The three parts in {folder} differ in their numbers of features or labels.")
    *starts, nodes = np.cumsum([0, *(len(part.labels) for part in parts)]).tolist()
    train, valid, test = np.split(np.arange(nodes), starts[1:])
    return Dataset(
        graph=Graph(np.concatenate([part.edges + start for part, start in zip(parts, starts, strict=True)]), nodes),
        features=np.concatenate([part.features for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        num_classes=parts[0].labels.shape[-1],
        train=train,
        valid=valid,
        test=test,
        graph_ids=np.concatenate([part.graph_ids for part in parts]).astype(np.int64),
        inductive=True,
    )


def _read_part(folder: Path, part: str) -> _Part:
    def array(kind: str) -> np.ndarray:
        with reading(path := folder / f"{part}_{kind}.npy"):
            return np.load(path)

    features, labels, graph_ids = array("feats"), array("labels"), array("graph_id")
    if not len(features) == len(labels) == len(graph_ids):
        raise FarhopError(
            f"The {part} files in {folder} disagree: {len(features):,} rows of features, {len(labels):,} of labels "
            f"and {len(graph_ids):,} graph ids."
        )
    with reading(path := folder / f"{part}_graph.json"):
        links = json.loads(path.read_bytes())["links"]
        edges = np.array([(link["source"], link["target"]) for link in links], np.int64).reshape(-1, 2)
    check_node_ids(edges, len(labels), str(path))
    return _Part(edges, features, labels, graph_ids)
