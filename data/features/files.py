"""A matrix of features in a file of its own: .npy, sparse .npz, or JSON that lists each node's indices."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from farhop.data.arrays import checked_sparse, row_spans
from farhop.data.errors import FarhopError
from farhop.data.progress import say

MAX_WIDTH = 10_000_000
SUFFIXES = (".npy", ".npz", ".json")

# Some columns of features, with a row for each node.
Block: TypeAlias = np.ndarray | scipy.sparse.csr_array


def feature_file(name: str) -> Path:
    path = Path(name).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise FarhopError(
            f"dataset.features={name} must be `structural`, or a file ending in {', '.join(SUFFIXES)}. "
            "Only dataset=table and dgl_csv take a table."
        )
    if not path.is_file():
        raise FarhopError(f"{path} is no file. Check dataset.features.")
    return path


def read_matrix(path: Path, nodes: int) -> Block:
    """With a row for each node. A dense one is mapped from its file, and may hold NaN."""
    with _reading(path):
        is_dense = path.suffix.lower() == ".npy"
        matrix = np.load(path, mmap_mode="r") if is_dense else checked_sparse(scipy.sparse.load_npz(path))
    return checked_matrix(matrix, path, nodes)


def checked_matrix(matrix: Any, path: Path, nodes: int) -> Block:
    with _reading(path):
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not 0 < matrix.shape[1] <= MAX_WIDTH:
            raise ValueError(f"it holds {matrix.dtype} of shape {matrix.shape}")
    if matrix.shape[0] != nodes:
        raise FarhopError(f"{path} has {matrix.shape[0]:,} rows, and the graph has {nodes:,} nodes. Give one for each.")
    if isinstance(matrix, np.ndarray):
        for span in row_spans(*matrix.shape):
            if len(places := np.argwhere(np.abs(matrix[span], dtype=np.float64) > np.finfo(np.float32).max)):
                raise _not_finite(path, matrix, span.start + places[0, 0], places[0, 1])
        return matrix
    entries = scipy.sparse.coo_array(matrix)
    if len(stray := np.flatnonzero(~(np.abs(entries.data, dtype=np.float64) <= np.finfo(np.float32).max))):
        raise _not_finite(path, entries.tocsr(), entries.row[stray[0]], entries.col[stray[0]])
    return entries.tocsr().astype(np.float32)


def read_indices(path: Path, nodes: int, numbers_of: Callable[[list[str]], np.ndarray]) -> scipy.sparse.csr_array:
    """Ones at the listed indices. `numbers_of` gives the node of each id, or -1."""
    with _reading(path):
        content = json.loads(path.read_bytes(), object_pairs_hook=tuple)
        if not isinstance(content, tuple) or not content:
            raise ValueError('it is not an object such as {"a node\'s id": [0, 7, 12]}')
    ids = [node.strip() for node, _ in content]
    rows = numbers_of(ids)
    for node, row, (_, indices) in zip(ids, rows, content, strict=True):
        if row < 0:
            raise FarhopError(f"{path} has features for {node!r}, which is not a node. Remove it, or check dataset.id.")
        if not isinstance(indices, list) or not all(type(each) is int and 0 <= each < MAX_WIDTH for each in indices):
            raise FarhopError(
                f"{path} has {str(indices)[:60]} for node {node!r}. "
                f"Give a list of whole numbers below {MAX_WIDTH:,}, or save the matrix as .npy."
            )
    counts = np.bincount(rows, minlength=nodes)
    if counts.max() > 1:
        raise FarhopError(f"{path} lists node {ids[int(np.argmax(counts[rows]))]!r} twice. Remove one.")
    if absent := np.count_nonzero(counts == 0):
        say(f"Warning: {path} leaves out {absent:,} of {nodes:,} nodes, which get zeros.")
    lists = [indices for _, indices in content]
    if len(set(map(len, lists))) == 1 and len(lists) > 1 and all(len(set(each)) < len(each) - 1 for each in lists):
        raise FarhopError(
            f"{path} has {str(lists[0])[:60]} for node {ids[0]!r}, a vector and no indices. Save it as .npy."
        )
    columns = np.fromiter(chain.from_iterable(lists), np.int32)
    rows = rows.repeat(list(map(len, lists)))
    shape = nodes, int(columns.max(initial=0)) + 1
    return scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape).sign()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, EOFError, AttributeError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
        raise FarhopError(
            f"{path} is not a matrix of features ({str(error).partition('. ')[0]}). "
            "Write it with numpy.save, scipy.sparse.save_npz or json.dump."
        ) from error


def _not_finite(path: Path, matrix: np.ndarray, row: int, column: int) -> FarhopError:
    return FarhopError(f"{path} has {matrix[row, column]} in row {row}, column {column}. Features must be finite.")
