"""The sheets of an Excel workbook."""

import re
import zipfile
from contextlib import suppress
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from farhop.data.errors import FarhopError, suggest
from farhop.data.formats.notation import duration_texts
from farhop.data.formats.reading import parsing, read_bytes, require_room, unzipped_size
from farhop.data.workspace import Workspace

BYTES_PER_CELL = 8
# Excel counts a duration as a date after 1900, and a real date is seldom so early.
LONGEST_DURATION = timedelta(days=7300)
USUAL_NAMES = {"node": ("nodes", "node", "vertices"), "edge": ("edges", "edge", "links"), "feature": ("features",)}


class Workbook:
    """A cell with a formula gives the value that Excel stored for it."""

    def __init__(self, path: Path, workspace: Workspace) -> None:
        import fastexcel

        self.path, content = path, read_bytes(path, workspace)
        with parsing(path, "Excel", "Save it again as .xlsx, without a password"):
            if zipfile.is_zipfile(BytesIO(content)):
                with zipfile.ZipFile(BytesIO(content)) as archive:
                    require_room(path, unzipped_size(archive), workspace)
                    require_room(path, BYTES_PER_CELL * _most_cells(archive), workspace)
            self._reader = fastexcel.read_excel(content)
        self.names = self._reader.sheet_names

    def sheet_for(self, role: str, given: str | None) -> str:
        """`role` is node, edge or feature."""
        wanted = [given.lower()] if given else USUAL_NAMES[role]
        found = [name for name in self.names if name.strip().lower() in wanted]
        if not found and not given:
            found = self.names
        if len(found) != 1:
            raise FarhopError(
                f"Cannot tell which sheet of {self.path} holds the {role}s. "
                f"Name it with dataset.{role}_sheet. {suggest(given or '', self.names)}"
            )
        return found[0]

    def rows(self, sheet: str, start: int, count: int | None = None) -> pl.DataFrame:
        """Rows count from 0. A column of one kind keeps it, and any other is text."""
        import fastexcel

        def read(**options: Any) -> pl.DataFrame:
            rows: dict[str, Any] = {"header_row": None, "skip_rows": start, "n_rows": count, "schema_sample_rows": None}
            return self._reader.load_sheet(sheet, **rows, **options).to_polars()

        with parsing(self.path, "Excel"):
            # The reader finds no type for a column with #NAME?, or with a duration beside a text.
            with suppress(fastexcel.CalamineCellError, fastexcel.UnsupportedColumnTypeCombinationError):
                return pl.DataFrame(list(map(_without_empty_times, read())))
            readings = (read(dtypes=kind) for kind in ("string", "float", "duration"))
            return pl.DataFrame(list(map(_as_text, *readings)))


def _without_empty_times(column: pl.Series) -> pl.Series:
    """Excel does not tell a date from its midnight."""
    is_date = column.dtype == pl.Datetime and (column.dt.truncate("1d") == column).all()
    return column.cast(pl.Date) if is_date else column


def _as_text(texts: pl.Series, numbers: pl.Series, durations: pl.Series) -> pl.Series:
    """The reader's own texts round numbers to nine decimals, and show durations as dates."""
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    texts = numbers.cast(pl.String).zip_with(is_rounded, texts).str.strip_suffix(" 00:00:00")
    return duration_texts(durations).fill_null(texts) if (durations < LONGEST_DURATION).all() else texts


def _most_cells(archive: zipfile.ZipFile) -> int:
    """The reader lays out the rectangle around a sheet's values, however few they are. Blank cells do not count."""

    def area(corners: list[tuple[bytes, bytes]]) -> int:
        last = max((letters for letters, _ in corners), key=lambda letters: (len(letters), letters), default=b"")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        return columns * max((int(row) for _, row in corners), default=0)

    most = 0
    for member in archive.infolist():
        with archive.open(member) as file:
            cells = area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096)))
        if cells > member.file_size:
            cells = area(re.findall(rb'<c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>\s*<[^/]', archive.read(member)))
        most = max(most, cells)
    return most
