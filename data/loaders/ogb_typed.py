"""OGB's layout for graphs with several node types, which ogbn-mag has."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from farhop.data.dataset import Dataset
from farhop.data.download import fetch_archive
from farhop.data.errors import FarhopError
from farhop.data.features.fill_settings import Fill
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.ogb_files import (
    Conversion,
    as_classes,
    as_features,
    csv_table,
    metadata_of,
    read_count,
    read_splits,
    read_years,
)
from farhop.data.loaders.streams import csv_rows, reading
from farhop.data.schema import Relation
from farhop.data.typed import typed_dataset
from farhop.data.workspace import Workspace


def load(workspace: Workspace, name: str, fill: Fill, url: str | None = None) -> Dataset:
    about = metadata_of(name, typed=True)
    folder = fetch_archive(name.replace("-", "_"), url or about["url"], workspace)
    split = read_splits(folder / "split" / about["split"] / labelled_type(folder / "raw"))
    return read(folder / "raw", name, int(about["num classes"]), fill, workspace, True, **split, ogb_name=name)


def labelled_type(raw: Path) -> str:
    return next(iter(_types_in(raw)[0]))


def read(raw: Path, name: str, classes: int, fill: Fill, workspace: Workspace, is_mag: bool, **rest: Any) -> Dataset:
    """ogbn-mag's papers must have features and years. `rest` goes to the Dataset."""
    nodes, relations = _types_in(raw)
    first = next(iter(nodes))

    def cached(
        role: str, path: Path, shape: tuple[int, int], check: Callable[..., np.ndarray], *key: int
    ) -> np.ndarray:
        read_as, kept_as = {"edges": (np.int64, np.int32), "labels": (np.float64, np.int32)}.get(role, [np.float32] * 2)
        conversion = Conversion(role, csv_table(path, *shape, read_as), shape, kept_as, check)
        return workspace.cache.fetch(conversion.entry(workspace.cache, *key), f"{name}: {role}", conversion.write)[role]

    def edges(relation: Relation) -> np.ndarray:
        inside, sizes = raw / "relations" / "___".join(relation), (nodes[relation[0]], nodes[relation[2]])

        def check(source: str, piece: np.ndarray, _first: int) -> np.ndarray:
            for ids, size in zip(piece.T, sizes, strict=True):
                check_node_ids(ids, size, source)
            return piece

        return cached("edges", inside / "edge.csv.gz", (read_count(inside / "num-edge-list.csv.gz"), 2), check, *sizes)

    def years() -> np.ndarray:
        paths = {each: raw / "node-feat" / each / "node_year.csv.gz" for each in nodes}
        dated = [each for each in nodes if each == first or paths[each].exists()]
        return np.concatenate([read_years(paths[n]) if n in dated else np.full(nodes[n], np.nan) for n in nodes])

    features = {
        each: cached("features", path, (count, next(csv_rows(path, np.float32)).shape[1]), as_features, count)
        for each, count in nodes.items()
        if (path := raw / "node-feat" / each / "node-feat.csv.gz").exists() or (is_mag and each == first)
    }
    path = raw / "node-label" / first / "node-label.csv.gz"
    labels = cached("labels", path, (nodes[first], 1), partial(as_classes, classes), classes)
    return typed_dataset(
        Graph.typed(nodes, {relation: edges(relation) for relation in relations}),
        features,
        labels[:, 0],
        workspace,
        fill,
        num_classes=classes,
        read_times=years if is_mag or (raw / "node-feat" / first / "node_year.csv.gz").exists() else None,
        **rest,
    )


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
