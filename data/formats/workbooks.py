"""The sheets of an Excel workbook."""

import re
import zipfile
from io import BytesIO
from pathlib import Path

import polars as pl

from farhop.data.errors import FarhopError, suggest
from farhop.data.formats.reading import parsing, read_bytes, require_room, unzipped_size
from farhop.data.workspace import Workspace

BYTES_PER_CELL = 8
USUAL_NAMES = {"node": ("nodes", "node", "vertices"), "edge": ("edges", "edge", "links"), "feature": ("features",)}


class Workbook:
    """A cell with a formula gives the value that Excel stored for it."""

    def __init__(self, path: Path, workspace: Workspace) -> None:
        import fastexcel

        self.path, self._content = path, read_bytes(path, workspace)
        with parsing(path, "Excel", "Save it again as .xlsx, without a password"):
            if zipfile.is_zipfile(BytesIO(self._content)):
                with zipfile.ZipFile(BytesIO(self._content)) as archive:
                    require_room(path, max(unzipped_size(archive), BYTES_PER_CELL * _most_cells(archive)), workspace)
            self.names = fastexcel.read_excel(self._content).sheet_names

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
        with parsing(self.path, "Excel"):
            return pl.read_excel(
                self._content,
                sheet_name=sheet,
                has_header=False,
                read_options={"skip_rows": start, "n_rows": count},
                infer_schema_length=None,
                drop_empty_rows=False,
                drop_empty_cols=False,
                raise_if_empty=False,
            )


def _most_cells(archive: zipfile.ZipFile) -> int:
    """The reader lays out a sheet's whole rectangle, however few of its cells are filled."""
    most = 0
    for member in archive.infolist():
        with archive.open(member) as file:
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096)):
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                most = max(most, columns * int(corner[2]))
    return most
