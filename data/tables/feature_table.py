"""`dataset.features` as a further table, whose rows find their nodes by id."""

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.edges import known_cells
from farhop.data.tables.files import FrameFile, RowFile
from farhop.data.tables.nodes import NodeIndex, Nodes, checked_ids, id_column, node_table, without_digits
from farhop.data.tables.table import Table, is_unnamed, listed

SETTING = "dataset.feature_id"
SAMPLED_IDS = 1000


def joined_table(file: RowFile, nodes: Nodes, given: str | None) -> Table:
    """Its columns in the order of the nodes. Without a header they are called feature_2, feature_3 and so on."""
    own = nodes.own_columns[0]
    table = node_table(file, [given, own], isinstance(file, FrameFile) or _has_header(file, nodes.index))
    column = table.require(given, SETTING) if given else table.has_header and not is_unnamed(own) and table.find(own)
    ids = nodes.index.ids
    column = column or id_column(table, ids.gather_every(1 + len(ids) // SAMPLED_IDS).to_list(), SETTING)
    rows = NodeIndex(checked_ids(table, column, setting=SETTING)).numbers(ids)
    absent, taken = np.count_nonzero(rows < 0), f"column {column} of {table.path}"
    if 2 * (len(rows) - absent) < min(len(rows), table.height):
        raise FarhopError(
            f"{absent:,} of the {len(rows):,} ids in {nodes.id_source} are not in {taken}. "
            f"Write them alike, or name another column with {SETTING}."
        )
    say(f"The ids in {taken} join it to the nodes, and {table.height - len(rows) + absent:,} rows match no node.")
    if absent:
        say(f"Warning: {table.path} has no row for {absent:,} of {len(rows):,} nodes, whose features count as missing.")
    table = table.picked(pl.Series(rows).replace(-1, None))
    names = [name for name in table.names if name != column and not is_unnamed(name)]
    if not table.has_header:
        return table.with_columns({f"feature_{name}": table[name] for name in names})
    if shared := [name for name in names if nodes.table.find(name)]:
        say(f"{nodes.table.path} has {listed(shared)} too, so those of {table.path} are not used.")
    return table.with_columns({name: table[name] for name in names if name not in shared})


def _has_header(file: RowFile, nodes: NodeIndex) -> bool:
    """Not if the column that holds most ids starts with one, or with something written like the next."""
    rows = [row.cells for row in file.head if len(row.cells) == len(file.head[-1].cells) and row.filled > 1]
    known = known_cells(file, nodes)
    top, *below = max(zip(*rows, strict=True), key=lambda column: len(known & set(column)), default=("",))
    is_alike = without_digits(top) in map(without_digits, below)
    return top in below or not (top in known or is_alike)
