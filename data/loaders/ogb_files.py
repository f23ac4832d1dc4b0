"""What OGB's layouts share: the metadata, tables, counts and splits."""

import pickle
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from farhop.data.dataset import SPLITS
from farhop.data.errors import FarhopError, suggest
from farhop.data.loaders.number_tables import NumberTable
from farhop.data.loaders.streams import csv_rows, reading


def metadata_of(name: str, typed: bool = False) -> dict[str, str]:
    """Read without importing ogb. Its table has the word None, which must stay text."""
    path = metadata.distribution("ogb").locate_file("ogb/nodeproppred/master.csv")
    table = pd.read_csv(str(path), index_col=0, dtype=str, keep_default_na=False)
    readable = [key for key in table if table[key]["is hetero"] == str(typed) and table[key]["num tasks"] == "1"]
    if name not in readable:
        raise FarhopError(f"farhop reads no OGB dataset named {name}. {suggest(name, readable)}")
    # Its addresses are plain http, and the same server answers over https.
    return {**table[name], "url": table[name]["url"].replace("http://", "https://")}


def csv_edges(folder: Path) -> NumberTable:
    path, count = folder / "edge.csv.gz", read_count(folder / "num-edge-list.csv.gz")
    return NumberTable("edges", path, count, 2, partial(csv_rows, path, np.int64))


def csv_labels(folder: Path, nodes: int) -> NumberTable:
    path = folder / "node-label.csv.gz"
    return NumberTable("labels", path, nodes, 1, partial(csv_rows, path, np.float64))


def csv_features(path: Path, nodes: int) -> NumberTable:
    pieces = partial(csv_rows, path, np.float32)
    return NumberTable("features", path, nodes, next(pieces()).shape[1], pieces)


def read_years(path: Path) -> np.ndarray:
    return np.concatenate(list(csv_rows(path, np.float64))).squeeze()


def read_count(path: Path) -> int:
    return only_count(csv_rows(path, np.int64), path)


def only_count(pieces: Iterator[np.ndarray], path: Path) -> int:
    counts = [int(count) for piece in pieces for count in piece.ravel()]
    if len(counts) != 1 or counts[0] < 0:
        raise FarhopError(f"{path} must hold one count, for one graph, not {counts[:3]}.")
    return counts[0]


def read_splits(folder: Path) -> dict[str, np.ndarray]:
    if not (path := folder / "split_dict.pt").exists():
        tables = {name: np.concatenate(list(csv_rows(folder / f"{name}.csv.gz", np.int64))) for name in SPLITS}
        return {name: ids[:, 0] if ids.shape[1] == 1 else ids for name, ids in tables.items()}
    rebuild = np.empty(0).__reduce__()[0]
    arrays = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype]
    with reading(path), torch.serialization.safe_globals([*arrays, np.dtypes.Int64DType, np.dtypes.Int32DType]):  # type: ignore[list-item]
        try:
            saved = torch.load(path, weights_only=True)
        except (pickle.UnpicklingError, RuntimeError) as error:
            raise ValueError("it is damaged, or holds more than arrays of node ids") from error
        return {name: np.asarray(saved[name]) for name in SPLITS}
