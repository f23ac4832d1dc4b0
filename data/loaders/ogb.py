"""OGB's node datasets (Hu et al. 2020), in the CSV and binary layouts.

ogb's own loaders prompt, can delete the folder and hold everything in memory. Here each raw file is
streamed once into the cache and memory-mapped from there.
"""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.arrays import placeholder
from farhop.data.dataset import Dataset
from farhop.data.download import fetch_archive
from farhop.data.graph import Graph
from farhop.data.loaders import ogb_files
from farhop.data.loaders.number_tables import Limits, NumberTable
from farhop.data.loaders.streams import NpzMember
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
    about = ogb_files.metadata_of(name)
    folder = fetch_archive(name.replace("-", "_"), url or about["url"], workspace)
    raw = binary_layout(folder / "raw") if about["binary"] == "True" else csv_layout(folder / "raw")
    return read(
        raw,
        name,
        int(about["num classes"]),
        about["add_inverse_edge"] == "True",
        workspace,
        **ogb_files.read_splits(folder / "split" / about["split"]),
        ogb_name=name,
        read_times=raw.read_years if "node_year" in about["additional node files"] else None,
        why_no_features=f"{raw.why_no_features}. It is part of {about['url']}",
    )


def read(raw: RawFiles, name: str, classes: int, undirected: bool, workspace: Workspace, **rest: Any) -> Dataset:
    """Labels of several columns are a multi-label task, and are held in memory. `rest` goes to the Dataset."""
    nodes, is_multilabel = raw.labels.rows, raw.labels.columns > 1

    def assemble(arrays: dict[str, np.ndarray]) -> Dataset:
        return Dataset(
            graph=Graph(arrays["edges"], nodes, undirected),
            features=arrays.get("features"),
            labels=np.concatenate(list(raw.labels.pieces())) if is_multilabel else arrays["labels"],
            num_classes=classes,
            **rest,
        )

    tables = [table for table in (raw.edges, None if is_multilabel else raw.labels, raw.features) if table]
    cache, limits = workspace.cache, Limits(nodes, classes)
    if size := sum(table.nbytes for table in tables if not cache.has(table.entry(cache, limits))):
        if workspace.preflight:
            workspace.preflight(assemble({table.role: placeholder(table.shape, table.dtype) for table in tables}), size)
        cache.require_space(size, f"Reading {name}")
    return assemble({table.role: table.cached(cache, limits, name) for table in tables})


def csv_layout(raw: Path) -> RawFiles:
    nodes, features = ogb_files.read_count(raw / "num-node-list.csv.gz"), raw / "node-feat.csv.gz"
    return RawFiles(
        edges=ogb_files.csv_edges(raw),
        labels=ogb_files.csv_labels(raw, nodes),
        features=ogb_files.csv_features(features, nodes) if features.exists() else None,
        why_no_features=f"{features} is missing",
        read_years=lambda: ogb_files.read_years(raw / "node_year.csv.gz"),
    )


def binary_layout(raw: Path) -> RawFiles:
    path, labels = raw / "data.npz", raw / "node-label.npz"
    nodes = ogb_files.only_count(NpzMember(path, "num_nodes_list").rows(), path)
    edges = ogb_files.only_count(NpzMember(path, "num_edges_list").rows(), path)
    features = None
    with zipfile.ZipFile(path) as archive:
        if "node_feat.npy" in archive.namelist():
            member = NpzMember(path, "node_feat")
            features = NumberTable("features", path, nodes, member.shape[-1], member.rows)
    return RawFiles(
        edges=NumberTable("edges", path, edges, 2, NpzMember(path, "edge_index").columns),
        labels=NumberTable("labels", labels, nodes, 1, NpzMember(labels, "node_label").rows),
        features=features,
        why_no_features=f"{path} has no node_feat",
        read_years=lambda: np.concatenate(list(NpzMember(path, "node_year").rows()))[:, 0],
    )
