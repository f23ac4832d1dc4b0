"""Any folder in one of OGB's layouts. What OGB keeps in its package's metadata is read off the files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError, suggest
from farhop.data.features.fill_settings import Fill
from farhop.data.loaders import ogb, ogb_typed
from farhop.data.loaders.ogb_files import read_splits
from farhop.data.loaders.streams import csv_rows
from farhop.data.workspace import Workspace

MAX_CLASSES = 100_000


def load(
    workspace: Workspace, name: str, path: str | None, split_name: str | None, directed: bool, fill: Fill
) -> Dataset:
    if path is None or not (raw := Path(path).expanduser() / "raw").is_dir():
        raise FarhopError(f"dataset.path={path or 'null'} must name the folder that holds raw/ and split/.")
    if (raw / "edge_index_dict.npz").exists():
        raise FarhopError(f"{raw} has OGB's binary layout for typed graphs. farhop reads those only as CSV files.")
    split = _split_folder(raw.with_name("split"), split_name)
    rest: dict[str, Any] = {"stratify": True}
    if (raw / "triplet-type-list.csv.gz").exists():
        first = ogb_typed.labelled_type(raw)
        labels = raw / "node-label" / first / "node-label.csv.gz"
        rest |= read_splits(split / first) if split else {}
        classes = _count(csv_rows(labels, np.float64), labels)[0]
        return ogb_typed.read(raw, name, classes, fill, workspace, is_mag=False, **rest)
    is_binary = (raw / "data.npz").exists()
    files = ogb.binary_layout(raw) if is_binary else ogb.csv_layout(raw)
    classes, tasks = _count(files.labels.pieces(), files.labels.path)
    files = replace(files, labels=replace(files.labels, columns=tasks))
    rest |= read_splits(split) if split else {}
    rest["read_times"] = files.read_years if is_binary or (raw / "node_year.csv.gz").exists() else None
    rest["why_no_features"] = f"{files.why_no_features}. Add dataset.features=structural to compute some from the edges"
    return ogb.read(files, name, classes, not directed, workspace, direction_matters=directed, **rest)


def _split_folder(splits: Path, name: str | None) -> Path | None:
    names = sorted(folder.name for folder in splits.glob("[!.]*") if folder.is_dir())
    if name is None and len(names) > 1:
        raise FarhopError(f"{splits} holds several splits: {', '.join(names)}. Choose one with dataset.split_name.")
    if name is not None and name not in names:
        raise FarhopError(f"{splits} has no folder {name}. {suggest(name, names)}")
    return splits / (name or names[0]) if names else None


def _count(pieces: Iterator[np.ndarray], path: Path) -> tuple[int, int]:
    """The number of classes, and of label columns."""
    largest, tasks = 0.0, 1
    for piece in pieces:
        largest, tasks = max(largest, np.nanmax(piece, initial=0)), piece.shape[1]
    if not 1 <= largest < MAX_CLASSES:
        raise FarhopError(f"The labels in {path} reach {largest:g}. Number from 2 to {MAX_CLASSES:,} classes from 0.")
    return (int(largest) + 1 if tasks == 1 else tasks), tasks
