"""Graphs that are one NumPy archive. Only the members in use are read, and never a pickled one."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from farhop.data.arrays import checked_sparse
from farhop.data.dataset import SPLITS, Dataset, Split
from farhop.data.download import fetch_file
from farhop.data.graph import Graph
from farhop.data.loaders.streams import reading
from farhop.data.targets import MetricName
from farhop.data.workspace import Workspace


def load_heterophilous(
    workspace: Workspace,
    name: str,
    url: str,
    sha256: str | None,
    metric: MetricName = "accuracy",
    generated: bool = False,
    directed: bool = False,
) -> Dataset:
    """The layout of Platonov et al. (2023), with its ten splits."""
    path = fetch_file(name, url, sha256, workspace)
    with reading(path), np.load(path) as arrays:
        labels = arrays["node_labels"]
        masks = zip(*(arrays[f"{part}_masks"] for part in ("train", "val", "test")), strict=True)
        return Dataset(
            graph=Graph(arrays["edges"], len(labels), undirected=not directed),
            features=arrays["node_features"],
            labels=labels,
            num_classes=int(labels.max()) + 1,
            fixed_splits=[Split(*map(np.flatnonzero, parts)) for parts in masks],
            metric=metric,
            generated=generated,
            direction_matters=directed,
        )


def load_sparse(
    workspace: Workspace, name: str, url: str, sha256: str, split_url: str | None = None, split_sha256: str = ""
) -> Dataset:
    """The layout of Shchur et al. (2018). It has no split, so that comes from a second archive of node ids."""
    split: dict[str, Any] = {}
    if split_url:
        with reading(path := fetch_file(name, split_url, split_sha256, workspace)), np.load(path) as arrays:
            split = {part: arrays[part] for part in SPLITS}
    with reading(path := fetch_file(name, url, sha256, workspace)), np.load(path) as arrays:
        labels, adjacency = arrays["labels"], _sparse(arrays, "adj").tocoo()
        return Dataset(
            graph=Graph(np.stack([adjacency.row, adjacency.col], axis=1), len(labels)),
            features=_sparse(arrays, "attr"),
            labels=labels,
            num_classes=int(labels.max()) + 1,
            **split,
            read_texts=partial(_texts, path) if "attr_text" in arrays else None,
        )


def _texts(path: Path) -> list[str]:
    with reading(path), np.load(path) as arrays:
        return arrays["attr_text"].astype(str).tolist()


def _sparse(arrays: Any, prefix: str) -> Any:
    data, indices, offsets, shape = (arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr", "shape"))
    return checked_sparse(scipy.sparse.csr_matrix((data, indices, offsets), shape))
