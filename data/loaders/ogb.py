"""OGB's node datasets (Hu et al. 2020), in the CSV and binary layouts.

ogb's own loaders prompt, can delete the folder and hold everything in memory. Here each raw file is
streamed once into the cache and memory-mapped from there.
"""

import pickle
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from farhop.data.arrays import key_of
from farhop.data.cache import EntryWriter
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

    wanted = {"edges": (raw.edges, np.int32, edges), "labels": (raw.labels, np.int32, labels)}
    arrays = _convert(
        name,
        {**wanted, "features": (raw.features, np.float32, features)} if raw.features else {**wanted},
        (nodes, classes),
        workspace,
    )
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


_Check = Callable[[np.ndarray, int], np.ndarray]


def _convert(
    name: str, tables: dict[str, tuple[_Table, type, _Check]], limits: tuple[int, int], workspace: Workspace
) -> dict[str, np.ndarray]:
    """Each table as a memory-mapped array. `limits` are the node and class counts it was checked against."""
    cache = workspace.cache
    entries = {}
    for role, (table, *_) in tables.items():
        with reading(table.path):
            entries[role] = f"{role}-{key_of(cache.file_hash(table.path), table.rows, limits)}"
    absent = [table for role, (table, *_) in tables.items() if not cache.has(entries[role])]
    cache.require_space(sum(4 * table.rows * table.columns for table in absent), f"Reading {name}")

    def stream(role: str) -> Callable[[EntryWriter], None]:
        return lambda entry: _stream(entry, role, *tables[role])

    return {role: cache.fetch(entries[role], f"{name}: {role}", stream(role))[role] for role in tables}


def _stream(entry: EntryWriter, role: str, table: _Table, dtype: type, check: _Check) -> None:
    shape = (table.rows,) if role == "labels" else (table.rows, table.columns)
    with entry.stream(role, shape, dtype) as writer, progress(f"Reading {role}", table.rows) as bar:
        rows = 0
        for piece in table.pieces():
            if piece.shape[1] != table.columns:
                raise FarhopError(
                    f"{table.path} has {piece.shape[1]} columns of {role}, not {table.columns}. "
                    "Restore it from the dataset's archive."
                )
            writer.append(check(piece, rows))
            rows += len(piece)
            bar.advance(len(piece))
    if rows != table.rows:
        raise FarhopError(
            f"{table.path} has {rows:,} rows of {role}, and the dataset's count says {table.rows:,}. "
            "Restore it from the dataset's archive."
        )
