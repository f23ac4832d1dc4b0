"""An edge list with overlapping communities as its labels, in the layout of ProNE (Zhang et al. 2019)."""

from typing import Literal

import numpy as np
import pandas as pd

from farhop.data.dataset import Dataset
from farhop.data.download import fetch_files
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.streams import reading
from farhop.data.workspace import Workspace


def load(
    workspace: Workspace,
    name: str,
    url: str,
    stem: str,
    sha256: dict[str, str],
    features: Literal["identity", "none", "structural"],
) -> Dataset:
    """The graph has no features. `identity` gives each node a column of its own, so a model learns its embedding."""
    files = {f"{stem}.{suffix}": sha256[suffix] for suffix in ("ungraph", "cmty")}
    folder = fetch_files(name, url, files, workspace)
    edges_path, labels_path = (folder / file for file in files)
    with reading(edges_path):
        edges = pd.read_csv(edges_path, sep=r"\s+", header=None, dtype=np.int64).to_numpy()
    with reading(labels_path):
        lines = labels_path.read_text(encoding="utf-8-sig").splitlines()
        members = [np.array(line.split(), np.int64) for line in lines if line.strip()]
        nodes = int(max(edges.max(), np.concatenate(members).max())) + 1
    width = len(members) + (4 * nodes if features == "identity" else 0)
    workspace.require_memory(nodes * width, f"A graph of {nodes:,} nodes", "set dataset.features=none")
    labels = np.zeros((nodes, len(members)), np.int8)
    for label, ids in enumerate(members):
        check_node_ids(ids, nodes, str(labels_path))
        labels[ids, label] = 1
    return Dataset(
        graph=Graph(edges, nodes, undirected=True),
        features=np.eye(nodes, dtype=np.float32) if features == "identity" else None,
        labels=labels,
        num_classes=len(members),
        why_no_features="dataset.features is none",
    )
