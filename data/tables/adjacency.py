"""An adjacency matrix as a table of edges."""

from typing import Literal

import numpy as np
import polars as pl
import scipy.sparse

from farhop.data.errors import FarhopError
from farhop.data.tables.cells import Cells
from farhop.data.tables.files import FrameFile, RowFile
from farhop.data.tables.nodes import Nodes
from farhop.data.tables.settings import Decimal
from farhop.data.tables.sources import Matrix
from farhop.data.tables.table import Table, shown

# What the numbers at an edge's ends are: the nodes' ids, or their rows in the node table.
Ends = Literal["auto", "ids", "rows"]


def matrix_edges(matrix: Matrix, nodes: Nodes, ends: Ends, directed: bool) -> Table:
    """Without `directed`, a symmetric matrix gives each edge once. The entries are the column `weight`."""
    ids = nodes.index.ids
    if (size := matrix.entries.shape[0]) != len(ids):
        raise FarhopError(
            f"{matrix.path} is a matrix of {size:,} nodes, and {nodes.id_source} "
            f"has {len(ids):,} ids. Give that table a row for each, with an empty label where there is none."
        )
    ids, entries = ids.gather(_row_order(matrix, nodes, ends)), matrix.entries.tocsr()
    entries.data = np.nan_to_num(entries.data, posinf=np.inf, neginf=-np.inf)
    entries.eliminate_zeros()
    if not directed and not (entries != entries.T).nnz:
        entries = scipy.sparse.triu(entries, format="csr")
    entries = entries.tocoo()
    if not entries.nnz:
        raise FarhopError(f"{matrix.path} holds only zeros, so the graph has no edge. Export it again.")
    frame = pl.DataFrame({"source": ids.gather(entries.row), "target": ids.gather(entries.col)})
    if (entries.data != 1).any():
        frame = frame.with_columns(weight=entries.data)
    return FrameFile(matrix.path, frame).table()


def matrix_in(file: RowFile, nodes: Nodes, decimal: Decimal) -> tuple[Matrix, bool]:
    """A square of numbers, and whether ids in its header or first column have put it in the node table's order."""
    size = len(nodes.index.ids)
    if isinstance(file, FrameFile):
        table = file.table()
    else:
        first = next(filter(file.is_full, file.head), file.head[0])
        table = file.table(first, has_header=False)
        table = file.table(first) if table.height == size + 1 else table
    if table.height != size or len(table.names) not in (size, size + 1):
        raise FarhopError(
            f"{file.path} has {table.height:,} rows and {len(table.names):,} columns, and "
            f"{nodes.id_source} has {size:,} ids. A matrix has a row and a column for each."
        )
    names, cells = table.names[-size:], Cells(table, decimal, are_features=False)
    rows = _named_nodes(table.text(table.names[0]), nodes, table) if table.names[size:] else None
    columns = _named_nodes(pl.Series(names), nodes, table) if table.has_header else None
    values = scipy.sparse.vstack([scipy.sparse.csr_array(cells.numbers(name)[None]) for name in names]).T.tocoo()
    rows, columns = (columns if rows is None else rows), (rows if columns is None else columns)
    if rows is None or columns is None:
        return Matrix(file.path, values), False
    in_order = scipy.sparse.coo_array((values.data, (rows[values.row], columns[values.col])), (size, size))
    return Matrix(file.path, in_order), True


def _named_nodes(names: pl.Series, nodes: Nodes, table: Table) -> np.ndarray | None:
    """None where the names only count the rows."""
    numbers = nodes.index.numbers(names)
    if np.array_equal(np.sort(numbers), np.arange(len(names))):
        return numbers
    if _counting(names) is None:
        stray = names[int(np.argmax((numbers < 0) | names.is_duplicated().to_numpy()))]
        raise FarhopError(
            f"{table.path} names the node {shown(stray)} twice, or {nodes.id_source} lacks it. "
            "Give both the same ids, or name another column with dataset.id."
        )
    return None


def _row_order(matrix: Matrix, nodes: Nodes, ends: Ends) -> np.ndarray:
    ids, numbers = nodes.index.ids, _counting(nodes.index.ids)
    where = f"The ids in {nodes.id_source}"
    if ends == "ids" and numbers is None:
        raise FarhopError(f"{where} do not count from 0 or 1, so they cannot number a matrix. Set dataset.ends=rows.")
    if ends == "auto" and numbers is not None and not numbers.is_sorted():
        raise FarhopError(
            f"{where} are out of order. Set dataset.ends=ids if the first row of {matrix.path} belongs to the "
            "lowest id, or dataset.ends=rows if it belongs to the table's first row."
        )
    return np.arange(len(ids)) if numbers is None or ends == "rows" else numbers.arg_sort().to_numpy()


def _counting(names: pl.Series) -> pl.Series | None:
    """As numbers, if they run from 0 or 1 without a gap, in any order."""
    numbers = names.cast(pl.Int64, strict=False)
    ordered = numbers.sort()
    are_counting = ordered[0] in (0, 1) and (ordered - ordered[0]).equals(pl.int_range(len(names), eager=True))
    return numbers if are_counting else None
