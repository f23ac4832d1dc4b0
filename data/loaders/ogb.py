"""OGB's node datasets (Hu et al. 2020), in the CSV and binary layouts.

ogb's own loaders prompt, can delete the folder and hold everything in memory. Here each raw file is
streamed once into the cache and memory-mapped from there.
"""

import math
import pickle
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from farhop.data.arrays import key_of, placeholder
from farhop.data.cache import Cache, EntryWriter
from farhop.data.dataset import SPLITS, Dataset, check_finite, class_numbers
from farhop.data.download import fetch_archive
from farhop.data.errors import FarhopError, suggest
from farhop.data.graph import Graph, check_node_ids
from farhop.data.loaders.streams import NpzMember, csv_rows, reading
from farhop.data.progress import progress
from farhop.data.workspace import Workspace


@dataclass(frozen=True)
class _Table:
    path: Path
    rows: int
    columns: int
    pieces: Callable[[], Iterator[np.ndarray]]


@dataclass(frozen=True)
class _RawFiles:
    edges: _Table
    labels: _Table
    features: _Table | None
    why_no_features: str


@dataclass(frozen=True)
class _Conversion:
    """One table on its way into the cache. `check` gets each piece and the number of its first row."""

    role: str
    table: _Table
    shape: tuple[int, ...]
    dtype: type
    check: Callable[[np.ndarray, int], np.ndarray]

    def entry(self, cache: Cache, nodes: int, classes: int) -> str:
        with reading(self.table.path):
            return f"{self.role}-{key_of(cache.file_hash(self.table.path), self.shape, nodes, classes)}"

    def write(self, entry: EntryWriter) -> None:
        table, rows = self.table, 0
        with (
            entry.stream(self.role, self.shape, self.dtype) as writer,
            progress(f"Reading {self.role}", table.rows) as bar,
        ):
            for piece in table.pieces():
                if piece.shape[1] != table.columns:
                    raise self._mismatch(f"{piece.shape[1]} columns", table.columns)
                writer.append(self.check(piece, rows))
                rows += len(piece)
                bar.advance(len(piece))
        if rows != table.rows:
            raise self._mismatch(f"{rows:,} rows", table.rows)

    def _mismatch(self, found: str, expected: int) -> FarhopError:
        return FarhopError(
            f"{self.table.path} has {found} of {self.role}, not {expected:,}. Restore it from the dataset's archive."
        )


def load(workspace: Workspace, name: str, url: str | None = None) -> Dataset:
    """`url` replaces the archive's address in OGB's metadata."""
    about = _metadata(name)
    folder = fetch_archive(name.replace("-", "_"), url or about["url"], workspace)
    raw = _binary_layout(folder / "raw") if about["binary"] == "True" else _csv_layout(folder / "raw")
    splits = _splits(folder / "split" / about["split"])
    nodes, classes = raw.labels.rows, int(about["num classes"])

    def edges(piece: np.ndarray, _first: int) -> np.ndarray:
        check_node_ids(piece, nodes, str(raw.edges.path))
        return piece

    def labels(piece: np.ndarray, first: int) -> np.ndarray:
        return class_numbers(piece[:, 0], classes, str(raw.labels.path), first)

    def features(piece: np.ndarray, first: int) -> np.ndarray:
        piece = piece.astype(np.float32, copy=False)
        check_finite(piece, str(raw.features and raw.features.path), first)
        return piece

    def assemble(arrays: dict[str, np.ndarray]) -> Dataset:
        return Dataset(
            graph=Graph(arrays["edges"], nodes, undirected=about["add_inverse_edge"] == "True"),
            features=arrays.get("features"),
            labels=arrays["labels"],
            num_classes=classes,
            train=splits["train"],
            valid=splits["valid"],
            test=splits["test"],
            ogb_name=name,
            why_no_features=f"{raw.why_no_features}. It is part of {about['url']}",
        )

    conversions = [
        _Conversion("edges", raw.edges, (raw.edges.rows, 2), np.int32, edges),
        _Conversion("labels", raw.labels, (nodes,), np.int32, labels),
    ]
    if raw.features:
        conversions.append(_Conversion("features", raw.features, (nodes, raw.features.columns), np.float32, features))

    cache = workspace.cache
    entries = {each: each.entry(cache, nodes, classes) for each in conversions}
    if size := sum(4 * math.prod(each.shape) for each, entry in entries.items() if not cache.has(entry)):
        if workspace.review:
            workspace.review(assemble({each.role: placeholder(each.shape, each.dtype) for each in conversions}), size)
        cache.require_space(size, f"Reading {name}")
    return assemble(
        {
            each.role: cache.fetch(entry, f"{name}: {each.role}", each.write)[each.role]
            for each, entry in entries.items()
        }
    )


def _metadata(name: str) -> dict[str, str]:
    """Read without importing ogb. Its table has the word None, which must stay text."""
    path = metadata.distribution("ogb").locate_file("ogb/nodeproppred/master.csv")
    table = pd.read_csv(str(path), index_col=0, dtype=str, keep_default_na=False)
    readable = [key for key in table if table[key]["is hetero"] == "False" and table[key]["num tasks"] == "1"]
    if name not in readable:
        raise FarhopError(f"farhop reads no OGB dataset named {name}. {suggest(name, readable)}")
    return dict(table[name])


def _csv_layout(raw: Path) -> _RawFiles:
    def table(file: str, rows: int, columns: int, dtype: type) -> _Table:
        return _Table(raw / file, rows, columns, lambda: csv_rows(raw / file, dtype))

    nodes = _count(csv_rows(raw / "num-node-list.csv.gz", np.int64), raw / "num-node-list.csv.gz")
    edges = _count(csv_rows(raw / "num-edge-list.csv.gz", np.int64), raw / "num-edge-list.csv.gz")
    features = None
    if (path := raw / "node-feat.csv.gz").exists():
        features = table(path.name, nodes, next(csv_rows(path, np.float32)).shape[1], np.float32)
    return _RawFiles(
        edges=table("edge.csv.gz", edges, 2, np.int64),
        labels=table("node-label.csv.gz", nodes, 1, np.float64),
        features=features,
        why_no_features=f"{path} is missing",
    )


def _binary_layout(raw: Path) -> _RawFiles:
    path = raw / "data.npz"
    nodes = _count(NpzMember(path, "num_nodes_list").rows(), path)
    edges = _count(NpzMember(path, "num_edges_list").rows(), path)
    features = None
    with zipfile.ZipFile(path) as archive:
        if "node_feat.npy" in archive.namelist():
            member = NpzMember(path, "node_feat")
            features = _Table(path, nodes, member.shape[-1], member.rows)
    return _RawFiles(
        edges=_Table(path, edges, 2, NpzMember(path, "edge_index").columns),
        labels=_Table(raw / "node-label.npz", nodes, 1, NpzMember(raw / "node-label.npz", "node_label").rows),
        features=features,
        why_no_features=f"{path} has no node_feat",
    )


def _count(pieces: Iterator[np.ndarray], path: Path) -> int:
    counts = [int(count) for piece in pieces for count in piece.ravel()]
    if len(counts) != 1 or counts[0] < 0:
        raise FarhopError(f"{path} must hold one count, for one graph, not {counts[:3]}.")
    return counts[0]


def _splits(folder: Path) -> dict[str, np.ndarray]:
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
