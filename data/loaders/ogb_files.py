"""What OGB's layouts share: the metadata, counts and splits, and streaming a table into the cache."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from farhop.data.arrays import key_of
from farhop.data.cache import Cache, EntryWriter
from farhop.data.dataset import SPLITS, check_finite
from farhop.data.errors import FarhopError, suggest
from farhop.data.loaders.streams import csv_rows, reading
from farhop.data.progress import progress
from farhop.data.targets import class_numbers


@dataclass(frozen=True)
class NumberTable:
    """A file of numbers whose size is known before it is read."""

    path: Path
    rows: int
    columns: int
    pieces: Callable[[], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Conversion:
    """One table on its way into the cache. `check` gets the file's name, a piece, and the number of its first row."""

    role: str
    table: NumberTable
    shape: tuple[int, ...]
    dtype: type
    check: Callable[[str, np.ndarray, int], np.ndarray]

    def entry(self, cache: Cache, *limits: int) -> str:
        """`limits` are the numbers that `check` holds the table to."""
        with reading(self.table.path):
            return f"{self.role}-{key_of(cache.file_hash(self.table.path), self.shape, *limits)}"

    def write(self, entry: EntryWriter) -> None:
        table, rows = self.table, 0
        with (
            entry.stream(self.role, self.shape, self.dtype) as writer,
            progress(f"Reading {self.role}", table.rows) as bar,
        ):
            for piece in table.pieces():
                if piece.shape[1] != table.columns:
                    raise self._mismatch(f"{piece.shape[1]} columns", table.columns)
                writer.append(self.check(str(table.path), piece, rows))
                rows += len(piece)
                bar.advance(len(piece))
        if rows != table.rows:
            raise self._mismatch(f"{rows:,} rows", table.rows)

    def _mismatch(self, found: str, expected: int) -> FarhopError:
        return FarhopError(
            f"{self.table.path} has {found} of {self.role}, not {expected:,}. Restore it from the dataset's archive."
        )


def as_features(source: str, piece: np.ndarray, first_row: int) -> np.ndarray:
    check_finite(piece := piece.astype(np.float32, copy=False), source, first_row)
    return piece


def as_classes(classes: int, source: str, piece: np.ndarray, first_row: int) -> np.ndarray:
    return class_numbers(piece[:, 0], classes, source, first_row)


def metadata_of(name: str, typed: bool = False) -> dict[str, str]:
    """Read without importing ogb. Its table has the word None, which must stay text."""
    path = metadata.distribution("ogb").locate_file("ogb/nodeproppred/master.csv")
    table = pd.read_csv(str(path), index_col=0, dtype=str, keep_default_na=False)
    readable = [key for key in table if table[key]["is hetero"] == str(typed) and table[key]["num tasks"] == "1"]
    if name not in readable:
        raise FarhopError(f"farhop reads no OGB dataset named {name}. {suggest(name, readable)}")
    # Its addresses are plain http, and the same server answers over https.
    return {**table[name], "url": table[name]["url"].replace("http://", "https://")}


def csv_table(path: Path, rows: int, columns: int, dtype: type) -> NumberTable:
    return NumberTable(path, rows, columns, lambda: csv_rows(path, dtype))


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
