"""The node table: its header, which column holds the ids, and finding nodes by id."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.files import FrameFile, RawRow, RowFile
from farhop.data.tables.lookup import Lookup
from farhop.data.tables.table import Table, folded, is_unnamed, listed, shown

ID_NAMES = ("id", "node_id", "nodeid", "node", "vertex")
NAMED_LIKE_AN_ID = re.compile(r"(^|[\W_])(id|ID|Id|idx|[uUgG]uid|index)$|[a-z]I[dD]$|^Unnamed: ")
# Not 1.000, which may be a thousand, or 1.23457e+11, which was rounded.
WRITTEN_AS_A_FLOAT = r"^-?(?:(?:0|[1-9][0-9]*)[.,](?:00?|0{4,})|[0-9](?:\.(?:[0-9]{1,2}|[0-9]{15,}))?e\+[0-9]+)$"
ROW = "row"
TOTALS = ("total", "totals", "sum", "grand_total")


@dataclass(frozen=True)
class Nodes:
    """One type's table. `own_columns` say which node a row is, with the ids first, and are no features."""

    table: Table
    index: "NodeIndex"
    own_columns: Sequence[str]

    @staticmethod
    def without_a_table(name: str, ids: pl.Series) -> "Nodes":
        if (ids := plainly(ids.drop_nulls()).unique().sort().alias("id")).is_empty():
            raise FarhopError(f"The columns that lead to the type {name} are empty. Fill in at least one cell.")
        return Nodes(FrameFile(Path(name), ids.to_frame()).table(), NodeIndex(ids), ["id"])

    @property
    def id_source(self) -> str:
        """Where the ids are, for messages."""
        return f"column {self.own_columns[0]} of {self.table.path}"


def node_table(file: RowFile, expected: Iterable[str | None], has_header: bool | None = True) -> Table:
    """The header is the first row with one of the `expected` names, or else the first full row.

    With `has_header=None`, a header that looks like the rows below it is refused.
    """
    if isinstance(file, FrameFile):
        return file.table()
    if has_header is False:
        file.drop_comments(["# ", "% "])
    names = {folded(name) for name in expected if name and has_header is not False and not is_number(name)}
    full = [row for row in file.head if file.is_full(row)]
    # A header that is too short is still the header, and the rows below it are the mistake.
    named = (row for row in [*full, *file.head] if row.filled > 1 and names & set(map(folded, row.cells)))
    header = next(named, (full or file.head)[0])
    is_certain = has_header is not None or {*names, *ID_NAMES} & set(map(folded, header.cells))
    if not is_certain and _is_like_the_rest(header, file.head):
        raise FarhopError(
            f"{file.path} seems to have no header, since line {header.line + 1} is like those below it. Set "
            f"dataset.header=false, and name columns by number, as in dataset.label={len(header.cells)} for the last. "
            "If that line is the header, set dataset.header to true."
        )
    if header is not file.head[0]:
        start = "first row" if has_header is False else "header"
        say(f"{file.path}: the {start} is line {header.line + 1}, and the lines above it are skipped.")
    return file.table(header, has_header is not False, whole_rows=True)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.,]+(e[+-]?\d+)?", cell, re.IGNORECASE))


def without_digits(cell: str) -> str:
    """What the ids of one table often share: n7 and n123 are both n0."""
    return re.sub(r"\d+", "0", cell)


def _is_like_the_rest(first: RawRow, head: Sequence[RawRow]) -> bool:
    """No column of numbers has a word on top, and some cell is a number or recurs in its column."""
    below = [row.cells for row in head if row.line > first.line and len(row.cells) == len(first.cells)]
    columns = [(cell, set(rest) - {""}) for cell, *rest in zip(first.cells, *below, strict=True)]
    if not first.cells[0] or any(
        cell and rest and not is_number(cell) and all(map(is_number, rest)) for cell, rest in columns
    ):
        return False
    return any(is_number(cell) or cell in rest for cell, rest in columns)


def id_column(table: Table, in_edges: Sequence[str], setting: str = "dataset.id") -> str:
    """The column with a usual name, unless another holds far more of the cells that are `in_edges`."""
    sample = plainly(pl.Series(sorted(set(in_edges) - {""}), dtype=pl.String)).unique()

    def found_in(name: str) -> int:
        column = table.text(name)
        return column.filter(column.is_in(sample.implode())).n_unique()

    usual = {name: found_in(name) for name in table.among(ID_NAMES)}
    others = [name for name in table.names if name not in usual and not table[name].dtype.is_nested()]
    if usual and 2 * max(usual.values()) > len(sample):
        others = [name for name in others if NAMED_LIKE_AN_ID.search(name) and not is_unnamed(name)]
    counts = usual | {name: found_in(name) for name in others if table[name].n_unique() > 0.9 * table.height}
    most, most_usual = max(counts.values(), default=0), max(usual.values(), default=0)
    if usual and 2 * most_usual >= most:
        best = [
            name
            for name, count in counts.items()
            if count >= most_usual and (name in usual or (count and NAMED_LIKE_AN_ID.search(name)))
        ]
    else:
        best = [name for name, count in counts.items() if count == most > 0]
    if best and all(table.text(name).equals(table.text(best[0])) for name in best[1:]):
        return best[0]
    can_number = setting == "dataset.id" and not best
    numbering = f" If it has none, dataset.id={ROW} numbers the rows from 0." if can_number else ""
    raise FarhopError(
        f"Cannot tell which column of {table.path} holds the ids that the edges use: "
        f"{listed(best or table.names)}. Name it with {setting}=<column>.{numbering}"
    )


def checked_ids(table: Table, name: str, ids: pl.Series | None = None, setting: str = "dataset.id") -> pl.Series:
    """`ids` replaces the column's own, where they are only a part of each id."""
    ids = table.text(name) if ids is None else ids
    table.refuse(ids.is_null(), f"the id in column {name} is empty. Give the node one, or remove the row.")
    if folded(ids[-1]) in TOTALS and any(table[other][-1] is None for other in table.names):
        cause = f"{shown(ids[-1])} is a row of totals, not an id in column {name}. Remove it."
        raise table.mistake(len(ids) - 1, cause)
    if ids.n_unique() < len(ids):
        row = int((~ids.is_first_distinct()).arg_true()[0])
        earlier = table.place(int((ids == ids[row]).arg_true()[0]))
        raise table.mistake(
            row,
            f"the id {shown(ids[row])} is also on {earlier}, in column {name}. "
            f"Remove one of the rows, or name another column with {setting}.",
        )
    return ids


class NodeIndex:
    """Finds a node's row by its id."""

    def __init__(self, ids: pl.Series) -> None:
        self.ids = ids

    def numbers(self, wanted: pl.Series) -> np.ndarray:
        """-1 for an unknown id. One that no node has as it is typed may match when both are `plainly` written."""
        found = self._exact.positions(wanted)
        if len(rows := np.flatnonzero(found < 0)):
            found[rows] = self._plain.positions(plainly(wanted[rows]))
        return found

    @cached_property
    def _exact(self) -> Lookup:
        return Lookup(self.ids)

    @cached_property
    def _plain(self) -> Lookup:
        return self._exact if (ids := plainly(self.ids)).equals(self.ids) else Lookup(ids)

    def look_alikes(self, unknown: pl.Series) -> pl.Series:
        """The id that each probably stands for, or null."""

        def loosely(ids: pl.Series) -> pl.Series:
            return ids.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"^'?0*|\.0*$|['\",\s]", "")

        return self.ids.gather(pl.Series(Lookup(loosely(self.ids)).positions(loosely(unknown))).replace(-1, None))

    def hint(self, unknown: str) -> str:
        near = self.look_alikes(pl.Series([unknown]))[0]
        return "" if near is None else f" Ids are text, and {shown(near)} is another id."


def plainly(ids: pl.Series) -> pl.Series:
    """With each accent in its letter, and 78 for the 78.0 or 7.8e+01 that a program writes once a column has floats."""
    if ids.str.len_bytes().sum() > ids.str.len_chars().sum():
        ids = ids.str.normalize("NFC")
    rows = ids.str.contains(WRITTEN_AS_A_FLOAT).arg_true()
    numbers = ids[rows].str.replace(",", ".").cast(pl.Float64)
    is_whole = (numbers == numbers.round()) & (numbers.abs() < 2**53)
    whole = numbers.filter(is_whole).cast(pl.Int64).cast(pl.String)
    return ids.clone().scatter(rows.filter(is_whole), whole) if len(whole) else ids


def are_words(ids: pl.Series) -> bool:
    return not plainly(ids).cast(pl.Int64, strict=False).count()
