"""A file of rows: a frame with its header, or text or a sheet in which the first row has to be found."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from farhop.data.errors import FarhopError
from farhop.data.formats.workbooks import Workbook
from farhop.data.tables.table import Table, stripped

# Of two that fit equally well, the first is the less likely to stand inside a cell.
SEPARATORS = "\t;,|"
HEAD_ROWS = 200
MAX_COLUMNS = 100_000


class RawRow(NamedTuple):
    """A row as the file has it. `line` counts from 0."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class FrameFile:
    """Rows whose columns have their names and types already.

    Args:
        id_column: Where the format says which one it is.
        categories: Columns that are categories, whatever they hold.
    """

    def __init__(
        self, path: Path, frame: pl.DataFrame, id_column: str | None = None, categories: Collection[str] = ()
    ) -> None:
        self.path, self.frame, self.id_column, self._categories = path, frame, id_column, categories

    @cached_property
    def head(self) -> list[RawRow]:
        return [RawRow(-1, self.frame.columns), *_raw_rows(self.frame.head(HEAD_ROWS))]

    def table(self) -> Table:
        table = Table(self.path, stripped(self.frame), self.frame.columns)
        table.categories = {name.strip() for name in self._categories}
        return table


class Grid:
    """Cells that may have a title above them, and may have no header."""

    path: Path

    @cached_property
    def head(self) -> list[RawRow]:
        """The first rows that are not empty."""
        if not (rows := self._head()):
            raise FarhopError(f"{self.path} is empty. Export it again.")
        return rows

    def is_full(self, row: RawRow) -> bool:
        """Unlike a title or a note above the table."""
        width, most_filled = self._shape
        return len(row.cells) >= width and 2 * row.filled > most_filled

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return _usual_width(self.head)[0], max(row.filled for row in self.head)

    def drop_comments(self, starts: list[str]) -> list[list[str]]:
        """Returns the cells of those that stood above the first row."""
        return []

    def table(self, first: RawRow, has_header: bool = True, whole_rows: bool = False) -> Table:
        """From the row `first` on. With `whole_rows`, a row that has too few cells is refused."""
        raise NotImplementedError

    def _head(self) -> list[RawRow]:
        raise NotImplementedError


class SheetFile(Grid):
    """Rows from one sheet of a workbook."""

    def __init__(self, book: Workbook, sheet: str) -> None:
        self._book, self._sheet = book, sheet
        self.path = book.path.with_name(f"{book.path.name}[{sheet}]") if book.names[1:] else book.path

    def table(self, first: RawRow, has_header: bool = True, whole_rows: bool = False) -> Table:
        # Read again below the header, because a number in a column of text is rounded to nine decimals.
        frame = self._book.rows(self._sheet, start := first.line + has_header)
        if not has_header:
            frame = frame.select(column for column in frame if column.count())
        return Table(self.path, stripped(frame), first.cells if has_header else None, start + 1)

    def _head(self) -> list[RawRow]:
        return [row for row in _raw_rows(self._book.rows(self._sheet, 0, HEAD_ROWS)) if row.filled]


class TextFile(Grid):
    """Rows from delimited text."""

    def __init__(self, path: Path, text: str, separator: str | None) -> None:
        self.path, self.text, self._given = path, text, separator
        # The default is less than a long vector takes.
        csv.field_size_limit(2**31 - 1)

    def drop_comments(self, starts: list[str]) -> list[list[str]]:
        """They stay as empty lines, so that the others keep their numbers."""
        top = self.text[: 2**16].split("\n")
        for start in starts:
            if start[0] in self.text:
                self.text = re.sub(f"\n{re.escape(start)}.*", "\n", f"\n{self.text}")[1:]
                for remembered in ("separator", "head", "_shape"):
                    vars(self).pop(remembered, None)
        above = (line.lstrip("#% ") for line in top[: self.head[0].line] if line.startswith(tuple(starts)))
        return [row.cells for row in _rows(above, self.separator)]

    @cached_property
    def separator(self) -> str:
        """The one that gives most rows the same number of cells."""
        if self._given:
            return self._given
        widths = {each: _usual_width(self._first_rows(each)) for each in SEPARATORS}
        if fitting := {each: rows for each, (width, rows) in widths.items() if width > 1}:
            return max(fitting, key=fitting.__getitem__)
        return " " if _usual_width(self._first_rows(" "))[0] > 1 else ","

    def _head(self) -> list[RawRow]:
        return self._first_rows(self.separator)

    def table(self, first: RawRow, has_header: bool = True, whole_rows: bool = False) -> Table:
        separator, body = self.separator, self._body(first)
        if separator == " " and any(gap in body for gap in ("  ", "\t", "\n ", " \n")):
            body = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", body))
        elif f"{separator} " in body[: body.find("\n")]:
            body = body.replace(f'{separator} "', f'{separator}"')
        if len(first.cells) > MAX_COLUMNS:
            raise FarhopError(
                f"{self.path} has {len(first.cells):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Give the features as dataset.features=<.npy or .npz file>."
            )
        # Where no cell is quoted, a quotation mark is an ordinary character, as in 5" disk.
        quoted = '"' in body and (body.startswith('"') or '\n"' in body or f'{separator}"' in body)
        try:
            frame = pl.read_csv(
                body.encode(),
                has_header=False,
                separator=separator,
                quote_char='"' if quoted else None,
                infer_schema=False,
            )
        except pl.exceptions.PolarsError as error:
            self._check_rows(body, first, whole_rows)
            raise FarhopError(f"{self.path} cannot be read ({str(error).splitlines()[0]}).") from error
        if whole_rows and frame[:, -1].has_nulls():
            within = frame.select(pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())).item()
            if body.count(separator) - within != (frame.width - 1) * frame.height:
                self._check_rows(body, first, whole_rows)
        if quoted or not body.isascii() or any(space in body for space in {" ", "\t"} - {separator}):
            frame = stripped(frame)
        names = [name or "" for name in frame.row(0)] if has_header else None
        return Table(self.path, frame[int(has_header) :], names, first.line + 1 + has_header, separator)

    def _body(self, first: RawRow) -> str:
        start = 0
        for _ in range(first.line):
            start = self.text.index("\n", start) + 1
        return self.text[start:].strip("\n ")

    def _first_rows(self, separator: str) -> list[RawRow]:
        lines = (match[0] for match in re.finditer(r".*\n?", self.text))
        return list(islice((row for row in _rows(lines, separator) if row.filled), HEAD_ROWS))

    def _check_rows(self, body: str, first: RawRow, whole_rows: bool) -> None:
        """Polars says that a file is malformed, but not where."""
        separator, lines, width = self.separator, body.split("\n"), len(first.cells)
        rows = list(_rows(StringIO(body), separator))
        cell = f'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}\n]*)'
        well_quoted = re.compile(f"{cell}(?:{re.escape(separator)}{cell})*")
        for row, end in zip(rows, [*(row.line for row in rows[1:]), len(lines)], strict=True):
            where = f"{self.path}, line {first.line + row.line + 1}: {lines[row.line][:60]!r}"
            if '"' in lines[row.line] and not well_quoted.fullmatch("\n".join(lines[row.line : end])):
                raise FarhopError(f"{where} has a stray quotation mark. Quote the whole cell, and double the mark.")
            if len(row.cells) > width or (whole_rows and row.filled and len(row.cells) < width):
                raise FarhopError(
                    f"{where} has {len(row.cells)} cells, and line {first.line + 1} has {width}. Quote any cell that "
                    f"holds {separator!r}, or set dataset.separator if that is not the separator."
                )


RowFile = FrameFile | Grid


def _raw_rows(frame: pl.DataFrame) -> list[RawRow]:
    """A list is no id and no name, so it is left empty."""

    def text(cell: object) -> str:
        cell = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        return "" if cell is None or isinstance(cell, list) else str(cell).strip()

    return [RawRow(line, list(map(text, row))) for line, row in enumerate(frame.rows())]


def _rows(lines: Iterator[str], separator: str) -> Iterator[RawRow]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader, line = csv.reader((line.replace("\0", "") for line in lines), delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield RawRow(line, [cell.strip() for cell in cells])
        line = reader.line_num


def _usual_width(rows: list[RawRow]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda pair: pair[::-1], default=(0, 0))
