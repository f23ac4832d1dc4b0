"""Graphs that SciPy and NumPy read: Matrix Market, MATLAB, a sparse .npz, or an array of edges."""

import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse

from farhop.data.arrays import checked_sparse
from farhop.data.errors import FarhopError
from farhop.data.formats.networks import Network
from farhop.data.formats.reading import parsing, read_bytes, require_room, unzipped_size
from farhop.data.progress import say
from farhop.data.workspace import Workspace

BYTES_PER_ENTRY = 16
# Its header does not say how many entries a compressed sparse variable has.
MEMORY_PER_MATLAB_BYTE = 50
BEST_DEFLATION = 1032


def read_matrix_market(path: Path, workspace: Workspace) -> Network:
    from scipy.io import mminfo, mmread

    content = read_bytes(path, workspace).removeprefix(b"\xef\xbb\xbf").lstrip()
    with parsing(path, "Matrix Market", "If it is a plain list of edges, give it the extension .txt"):
        require_room(path, BYTES_PER_ENTRY * mminfo(BytesIO(content))[2], workspace)
        return Network(None, adjacency(mmread(BytesIO(content)), path))


def read_npz(path: Path, workspace: Workspace) -> Network:
    with parsing(path, "SciPy", "Write the adjacency matrix with scipy.sparse.save_npz, or the edges with numpy.save"):
        with zipfile.ZipFile(path) as archive:
            require_room(path, unzipped_size(archive), workspace)
        return Network(None, adjacency(scipy.sparse.load_npz(path), path))


def read_npy(path: Path, workspace: Workspace) -> Network:
    require_room(path, path.stat().st_size, workspace)
    with parsing(path, "NumPy", "Write numbers or texts, not objects, with numpy.save"):
        return from_array(np.load(path, mmap_mode="r"), path)


def from_array(array: Any, path: Path) -> Network:
    """An adjacency matrix, or edges of shape (E, 2) or (2, E). A third column of (E, 3) may be a weight."""
    if scipy.sparse.issparse(array) or (array.ndim == 2 and array.shape[0] == array.shape[1] > 2):
        return Network(None, adjacency(array, path))
    if array.ndim != 2 or not (array.shape[0] == 2 or array.shape[1] in (2, 3)):
        raise FarhopError(f"{path} has shape {array.shape}. Give edges of shape (E, 2) or (2, E), or a square matrix.")
    columns = array if array.shape[0] == 2 and array.shape[1] != 2 else array.T
    columns = [each.tolist() if each.dtype == object else np.array(each) for each in columns]
    return Network(None, pl.DataFrame(dict(zip(("source", "target", "weight"), columns, strict=False))))


def adjacency(matrix: Any, path: Path) -> scipy.sparse.coo_array:
    if matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise FarhopError(f"{path} holds {matrix.dtype} of shape {matrix.shape}, and no square matrix of real numbers.")
    return scipy.sparse.coo_array(checked_sparse(matrix), dtype=np.float64)


def read_matlab(path: Path, variable: str | None, label: str | None, workspace: Workspace) -> Network:
    """The square variable holds the edges. Any other with a row for each node is a column, and ids count from 0."""
    from scipy.io import loadmat, matlab, whosmat

    content = read_bytes(path, workspace, MEMORY_PER_MATLAB_BYTE)
    with parsing(path, "MATLAB", "Save it with -v7, since SciPy does not read version 7.3"):
        file, everything = BytesIO(content), []
        for _, part in matlab.varmats_from_mat(file) if matlab.matfile_version(file)[0] == 1 else [("", file)]:
            with suppress(TypeError):  # SciPy cannot list an object, such as a string or a table.
                everything += whosmat(part)
        listed = [each for each in everything if len(each[1]) == 2 and each[2] not in ("cell", "struct", "char")]
        square = {name: shape[0] for name, shape, _ in listed if shape[0] == shape[1] > 1}
        if (variable := variable or (min(square) if len(square) == 1 else "")) not in square:
            raise FarhopError(
                f"Cannot tell which variable of {path} is the adjacency matrix: "
                f"{', '.join(square) or 'none is square'}. Name it with dataset.adjacency."
            )
        nodes = square[variable]
        columns = [name for name, shape, _ in listed if nodes in shape and name not in square]
        require_room(path, 8 * sum(shape[0] * shape[1] for name, shape, _ in listed if name in columns), workspace)
        kind = next(kind for name, _, kind in listed if name == variable)
        # A logical matrix may be sparse too, and is so if the file could not hold it otherwise.
        if kind != "sparse" and (kind != "logical" or nodes**2 < BEST_DEFLATION * len(content)):
            workspace.require_memory((1 if kind == "logical" else 40) * nodes**2, f"Reading {path}")
        variables = loadmat(file, variable_names=[variable, *columns])
        if unused := [name for name, *_ in everything if name not in variables and name[:2] != "__"]:
            say(f"{path}: the variables {', '.join(unused)} are not used.")
        frame = {"id": pl.int_range(nodes, eager=True)}
        frame |= {name: _column(variables[name], nodes, name.lower() == (label or "").lower()) for name in columns}
        return Network(pl.DataFrame(frame), adjacency(variables[variable], path))


def _column(matrix: Any, nodes: int, is_label: bool) -> pl.Series:
    matrix = checked_sparse(matrix).toarray() if scipy.sparse.issparse(matrix) else matrix
    matrix = np.ascontiguousarray(matrix if len(matrix) == nodes else matrix.T, np.float64)
    if matrix.shape[1] == 1:
        return pl.Series(matrix[:, 0])
    if not is_label or (is_labelled := matrix.any(axis=1)).all():
        return pl.Series(matrix)
    say(f"{np.count_nonzero(~is_labelled):,} nodes have only zeros as their labels, and count as unlabelled.")
    return pl.select(pl.when(pl.Series(is_labelled)).then(pl.Series(matrix))).to_series()
