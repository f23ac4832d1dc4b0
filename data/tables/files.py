"""A file of rows: Parquet, or text in which the separator and the first row have to be found."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from farhop.data.errors import FarhopError, size_text
from farhop.data.tables.table import Table, stripped
from farhop.data.workspace import Workspace

# Of two that fit equally well, the first is the less likely to stand inside a cell.
SEPARATORS = "\t;,|"
HEAD_ROWS = 200
MAX_COLUMNS = 100_000
MAX_BYTES = 16 * 2**30
# The text, its copy for the parser, and the parsed cells.
MEMORY_PER_BYTE = 5
PIECE = 2**24


class RawRow(NamedTuple):
    """A row as the file has it. `line` counts from 0."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def existing_file(name: str | None, setting: str) -> Path:
    if name is None:
        raise FarhopError(f"This dataset needs {setting}=<file>.")
    if not (path := Path(name).expanduser()).is_file():
        raise FarhopError(f"{path} is no file. Check {setting}.")
    return path


def read_text(path: Path, encoding: str, workspace: Workspace) -> str:
    """With every kind of line end as a newline."""
    _require_room(path, path.stat().st_size, workspace)
    pieces, size = [], 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=encoding) as file:
            while piece := file.read(PIECE):
                _require_room(path, size := size + len(piece), workspace)
                pieces.append(piece)
    except UnicodeError as error:
        raise FarhopError(
            f"{path} is not {encoding} text. Save it as UTF-8 CSV, or name its encoding: dataset.encoding=cp1252 "
            "for Excel's CSV on Windows, or utf-16 for its Unicode text."
        ) from error
    except LookupError as error:
        raise FarhopError(f"dataset.encoding={encoding} is not the name of a text encoding.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FarhopError(f"{path} is damaged ({error}). Compress it again.") from error
    return "".join(pieces).removeprefix("\ufeff")


def open_rows(path: Path, encoding: str, separator: str | None, workspace: Workspace) -> "RowFile":
    if path.suffix.lower() in (".parquet", ".pq"):
        return ParquetFile(path, workspace)
    return TextFile(path, read_text(path, encoding, workspace), separator)


class ParquetFile:
    """Rows from Parquet."""

    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.path = path
        _require_room(path, path.stat().st_size, workspace)
        try:
            with path.open("rb") as file:
                source = pl.scan_parquet(file)
                cells = source.select(pl.len()).collect().item() * len(source.collect_schema())
                workspace.require_memory(16 * cells, f"Reading {path}")
                self._frame = source.collect()
        except pl.exceptions.PolarsError as error:
            raise FarhopError(f"{path} is not a whole Parquet file ({str(error).splitlines()[0]}).") from error

    @cached_property
    def head(self) -> list[RawRow]:
        rows = [self._frame.columns, *self._frame.head(HEAD_ROWS).rows()]
        return [RawRow(line, ["" if cell is None else str(cell) for cell in row]) for line, row in enumerate(rows)]

    def table(self) -> Table:
        return Table(self.path, stripped(self._frame), self._frame.columns)


class TextFile:
    """Rows from delimited text."""

    def __init__(self, path: Path, text: str, separator: str | None) -> None:
        self.path, self._text, self._given = path, text, separator
        # The default is less than a long vector takes.
        csv.field_size_limit(2**31 - 1)

    def blank_lines_starting(self, starts: list[str]) -> None:
        """They stay as empty lines, so that the others keep their numbers."""
        for start in starts:
            if start[0] in self._text:
                self._text = re.sub(f"\n{re.escape(start)}.*", "\n", f"\n{self._text}")[1:]
                for remembered in ("separator", "head"):
                    vars(self).pop(remembered, None)

    @cached_property
    def separator(self) -> str:
        """The one that gives most rows the same number of cells."""
        if self._given:
            return self._given
        widths = {each: _usual_width(self._first_rows(each)) for each in SEPARATORS}
        if fitting := {each: rows for each, (width, rows) in widths.items() if width > 1}:
            return max(fitting, key=fitting.__getitem__)
        return " " if _usual_width(self._first_rows(" "))[0] > 1 else ","

    @cached_property
    def head(self) -> list[RawRow]:
        """The first rows that are not empty."""
        if not (rows := self._first_rows(self.separator)):
            raise FarhopError(f"{self.path} is empty. Export it again.")
        return rows

    def is_full(self, row: RawRow) -> bool:
        """Unlike a title or a note above the table."""
        width, most_filled = self._shape
        return len(row.cells) >= width and 2 * row.filled > most_filled

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return _usual_width(self.head)[0], max(row.filled for row in self.head)

    def table(self, first: RawRow, has_header: bool = True, whole_rows: bool = False) -> Table:
        """From the row `first` on. With `whole_rows`, a row that has too few cells is refused."""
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
            start = self._text.index("\n", start) + 1
        return self._text[start:].strip("\n ")

    def _first_rows(self, separator: str) -> list[RawRow]:
        lines = (match[0] for match in re.finditer(r".*\n?", self._text))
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


RowFile = ParquetFile | TextFile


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


def _require_room(path: Path, size: int, workspace: Workspace) -> None:
    if size > MAX_BYTES:
        raise FarhopError(
            f"{path} holds more than {size_text(MAX_BYTES)}, the limit for a table. "
            "Write the graph in OGB's layout, which is streamed, and use dataset=ogb_folder."
        )
    workspace.require_memory(MEMORY_PER_BYTE * size, f"Reading {path}")
