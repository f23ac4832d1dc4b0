"""OGB's node datasets (Hu et al. 2020), in the CSV and binary layouts.

ogb's own loaders prompt, can delete the folder and hold everything in memory. Here each raw file is
streamed once into the cache and memory-mapped from there.
"""

import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.arrays import placeholder
from farhop.data.dataset import Dataset
from farhop.data.download import fetch_archive
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.ogb_files import (
    Conversion,
    NumberTable,
    as_classes,
    as_features,
    csv_table,
    metadata_of,
    only_count,
    read_count,
    read_splits,
    read_years,
)
from farhop.data.loaders.streams import NpzMember, csv_rows
from farhop.data.workspace import Workspace


@dataclass(frozen=True)
class RawFiles:
    """The tables in an OGB dataset's raw folder."""

    edges: NumberTable
    labels: NumberTable
    features: NumberTable | None
    why_no_features: str
    read_years: Callable[[], np.ndarray]


def load(workspace: Workspace, name: str, url: str | None = None) -> Dataset:
    """`url` replaces the archive's address in OGB's metadata."""
    about = metadata_of(name)
    folder = fetch_archive(name.replace("-", "_"), url or about["url"], workspace)
    raw = binary_layout(folder / "raw") if about["binary"] == "True" else csv_layout(folder / "raw")
    return read(
        raw,
        name,
        int(about["num classes"]),
        about["add_inverse_edge"] == "True",
        workspace,
        **read_splits(folder / "split" / about["split"]),
        ogb_name=name,
        read_times=raw.read_years if "node_year" in about["additional node files"] else None,
        why_no_features=f"{raw.why_no_features}. It is part of {about['url']}",
    )


def read(raw: RawFiles, name: str, classes: int, undirected: bool, workspace: Workspace, **rest: Any) -> Dataset:
    """Labels of several columns are a multi-label task, and are held in memory. `rest` goes to the Dataset."""
    nodes, is_multilabel = raw.labels.rows, raw.labels.columns > 1

    def edges(source: str, piece: np.ndarray, _first: int) -> np.ndarray:
        check_node_ids(piece, nodes, source)
        return piece

    def assemble(arrays: dict[str, np.ndarray]) -> Dataset:
        return Dataset(
            graph=Graph(arrays["edges"], nodes, undirected),
            features=arrays.get("features"),
            labels=np.concatenate(list(raw.labels.pieces())) if is_multilabel else arrays["labels"],
            num_classes=classes,
            **rest,
        )

    conversions = [Conversion("edges", raw.edges, (raw.edges.rows, 2), np.int32, edges)]
    if not is_multilabel:
        conversions.append(Conversion("labels", raw.labels, (nodes,), np.int32, partial(as_classes, classes)))
    if raw.features:
        conversions.append(Conversion("features", raw.features, (nodes, raw.features.columns), np.float32, as_features))

    cache = workspace.cache
    entries = {each: each.entry(cache, nodes, classes) for each in conversions}
    if size := sum(4 * math.prod(each.shape) for each, entry in entries.items() if not cache.has(entry)):
        if workspace.preflight:
            workspace.preflight(
                assemble({each.role: placeholder(each.shape, each.dtype) for each in conversions}), size
            )
        cache.require_space(size, f"Reading {name}")
    return assemble(
        {
            each.role: cache.fetch(entry, f"{name}: {each.role}", each.write)[each.role]
            for each, entry in entries.items()
        }
    )


def csv_layout(raw: Path, tasks: int = 1) -> RawFiles:
    nodes, edges = read_count(raw / "num-node-list.csv.gz"), read_count(raw / "num-edge-list.csv.gz")
    features = None
    if (path := raw / "node-feat.csv.gz").exists():
        features = csv_table(path, nodes, next(csv_rows(path, np.float32)).shape[1], np.float32)
    return RawFiles(
        edges=csv_table(raw / "edge.csv.gz", edges, 2, np.int64),
        labels=csv_table(raw / "node-label.csv.gz", nodes, tasks, np.float64),
        features=features,
        why_no_features=f"{path} is missing",
        read_years=lambda: read_years(raw / "node_year.csv.gz"),
    )


def binary_layout(raw: Path, tasks: int = 1) -> RawFiles:
    path = raw / "data.npz"
    nodes = only_count(NpzMember(path, "num_nodes_list").rows(), path)
    edges = only_count(NpzMember(path, "num_edges_list").rows(), path)
    features = None
    with zipfile.ZipFile(path) as archive:
        if "node_feat.npy" in archive.namelist():
            member = NpzMember(path, "node_feat")
            features = NumberTable(path, nodes, member.shape[-1], member.rows)
    return RawFiles(
        edges=NumberTable(path, edges, 2, NpzMember(path, "edge_index").columns),
        labels=NumberTable(raw / "node-label.npz", nodes, tasks, NpzMember(raw / "node-label.npz", "node_label").rows),
        features=features,
        why_no_features=f"{path} has no node_feat",
        read_years=lambda: np.concatenate(list(NpzMember(path, "node_year").rows()))[:, 0],
    )
