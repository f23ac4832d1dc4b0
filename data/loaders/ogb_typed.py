"""OGB's layout for graphs with several node types, which ogbn-mag has."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from farhop.data.dataset import Dataset
from farhop.data.download import fetch_archive
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph
from farhop.data.loaders import ogb_files
from farhop.data.loaders.number_tables import Limits, NumberTable
from farhop.data.loaders.streams import reading
from farhop.data.schema import Relation
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace


def load(workspace: Workspace, name: str, fill: Fill, url: str | None = None) -> Dataset:
    about = ogb_files.metadata_of(name, typed=True)
    folder = fetch_archive(name.replace("-", "_"), url or about["url"], workspace)
    split = ogb_files.read_splits(folder / "split" / about["split"] / labelled_type(folder / "raw"))
    return read(folder / "raw", name, int(about["num classes"]), fill, workspace, is_mag=True, **split, ogb_name=name)


def labelled_type(raw: Path) -> str:
    return next(iter(_types_in(raw)[0]))


def read(raw: Path, name: str, classes: int, fill: Fill, workspace: Workspace, is_mag: bool, **rest: Any) -> Dataset:
    """ogbn-mag's papers must have features and years. `rest` goes to the Dataset."""
    nodes, relations = _types_in(raw)
    first = next(iter(nodes))

    def cached(table: NumberTable, size: int | tuple[int, int]) -> np.ndarray:
        return table.cached(workspace.cache, Limits(size, classes), name)

    def edges(relation: Relation) -> np.ndarray:
        source, _, target = relation
        return cached(ogb_files.csv_edges(raw / "relations" / "___".join(relation)), (nodes[source], nodes[target]))

    def files(file: str) -> dict[str, Path]:
        paths = {kind: raw / "node-feat" / kind / file for kind in nodes}
        return {kind: path for kind, path in paths.items() if path.exists() or (is_mag and kind == first)}

    def years() -> np.ndarray:
        known = {kind: ogb_files.read_years(path) for kind, path in dated.items()}
        return np.concatenate([known.get(kind, np.full(count, np.nan)) for kind, count in nodes.items()])

    dated = files("node_year.csv.gz")
    tables = {kind: ogb_files.csv_features(path, nodes[kind]) for kind, path in files("node-feat.csv.gz").items()}
    features = {kind: cached(table, table.rows) for kind, table in tables.items()}
    labels = cached(ogb_files.csv_labels(raw / "node-label" / first, nodes[first]), nodes[first])
    graph = Graph.typed(nodes, {relation: edges(relation) for relation in relations})
    read_times = years if first in dated else None
    return typed_dataset(graph, features, labels, workspace, fill, num_classes=classes, read_times=read_times, **rest)


def _types_in(raw: Path) -> tuple[dict[str, int], list[Relation]]:
    """Each type's size, with the labelled type first, and the relations."""
    with reading(path := raw / "num-node-dict.csv.gz"):
        nodes = {name: int(count) for name, (count,) in pd.read_csv(path).items()}
    with reading(path := raw / "nodetype-has-label.csv.gz"):
        labelled = [name for name, (has_label,) in pd.read_csv(path, dtype=bool).items() if has_label]
        if len(labelled) != 1:
            raise ValueError(f"one node type must have labels, not {len(labelled)}")
        nodes = {labelled[0]: nodes[labelled[0]], **nodes}
    with reading(path := raw / "triplet-type-list.csv.gz"):
        rows = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).to_numpy()
        relations = [(source, name, target) for source, name, target in rows]
    for relation in relations:
        if unknown := {relation[0], relation[2]} - nodes.keys():
            raise FarhopError(f"{path} names the node type {min(unknown)}, which num-node-dict.csv.gz lacks.")
    return nodes, relations
