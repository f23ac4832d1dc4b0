"""The graphs of Geom-GCN (Pei et al. 2020), and its ten splits, which also exist for the citation graphs."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from farhop.data.dataset import Dataset, Split
from farhop.data.download import fetch_files
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.streams import reading
from farhop.data.targets import UNLABELLED
from farhop.data.workspace import Workspace

NODES_FILE, EDGES_FILE = "out1_node_feature_label.txt", "out1_graph_edges.txt"


class GeomSplits(Sequence[Split]):
    """Geom-GCN's ten splits.

    Fetched on first use, so a run on another split needs none of their files. `{i}` in `url` is the number.

    Citeseer's splits include its 15 nodes without a label. They are left out.
    """

    def __init__(self, workspace: Workspace, name: str, url: str, sha256: list[str], labels: np.ndarray) -> None:
        self._workspace, self._name, self._labels = workspace, name, labels
        self._base_url, _, pattern = url.rpartition("/")
        self._files = {pattern.replace("{i}", str(number)): digest for number, digest in enumerate(sha256)}

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, number: Any) -> Any:
        return self._splits[number]

    @cached_property
    def _splits(self) -> list[Split]:
        folder = fetch_files(self._name, self._base_url, self._files, self._workspace)
        return [self._read(folder / file) for file in self._files]

    def _read(self, path: Path) -> Split:
        with reading(path), np.load(path) as masks:
            chosen = np.stack([masks[f"{part}_mask"] for part in ("train", "val", "test")]).astype(bool)
            if chosen.shape[1:] != self._labels.shape:
                raise ValueError(f"its masks have shape {chosen.shape[1:]}, for {len(self._labels):,} nodes")
        return Split(*map(np.flatnonzero, chosen & (self._labels != UNLABELLED)))


def load(
    workspace: Workspace,
    name: str,
    url: str,
    sha256: dict[str, str],
    splits_url: str,
    splits_sha256: list[str],
    index_width: PositiveInt | None = None,
) -> Dataset:
    """With `index_width`, a node's features are the positions of its ones among that many columns."""
    folder = fetch_files(name, url, {NODES_FILE: sha256["nodes"], EDGES_FILE: sha256["edges"]}, workspace)
    with reading(folder / NODES_FILE):
        features, labels = _read_nodes(folder / NODES_FILE, index_width)
    with reading(folder / EDGES_FILE):
        edges = _read_table(folder / EDGES_FILE, 2).astype(np.int64)
    check_node_ids(edges, len(labels), str(folder / EDGES_FILE))
    return Dataset(
        graph=Graph(edges, len(labels)),
        features=features,
        labels=labels,
        num_classes=int(labels.max()) + 1,
        fixed_splits=GeomSplits(workspace, name, splits_url, splits_sha256, labels),
    )


def _read_table(path: Path, columns: int) -> np.ndarray:
    table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
    if table.shape[1] != columns or table.columns[0].lower() != "node_id":
        raise ValueError(f"its first line is not a header of {columns} names, separated by tabs, from node_id on")
    return table.to_numpy()


def _read_nodes(path: Path, index_width: int | None) -> tuple[np.ndarray, np.ndarray]:
    ids, cells, labels = _read_table(path, 3).T
    order = np.argsort(ids := ids.astype(np.int64))
    if not len(ids) or (ids[order] != np.arange(len(ids))).any():
        raise ValueError("its node ids are not 0, 1, 2 and so on, each once")
    labels = labels[order].astype(np.int64)
    rows: list[list[str]] = [cell.split(",") if cell else [] for cell in cells[order]]
    if index_width is None:
        return np.array(rows, np.float32), labels
    features, columns = np.zeros((len(rows), index_width), np.float32), np.array(np.concatenate(rows), np.int64)
    if len(stray := columns[(columns < 0) | (columns >= index_width)]):
        raise FarhopError(f"{path} names feature {stray[0]}, but dataset.index_width is {index_width}.")
    features[np.arange(len(rows)).repeat([len(row) for row in rows]), columns] = 1
    return features, labels
