"""comparison.json, from which task=report makes a grid's table again."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from farhop.data.errors import FarhopError
from farhop.runner.report.grid_cells import Cell
from farhop.runner.report.names import Names
from farhop.runner.report.results import Run
from farhop.runner.report.table import Table

TABLES, TABLE_FILE = "tables", "comparison.json"


class StoredTable(BaseModel):
    """The cells lack their runs, which `folders` names relative to the output folder."""

    format: Literal[1] = 1
    cells: list[Cell] = []
    folders: list[list[str]] = []
    protocol: str = ""
    names: dict[str, str] = {}
    order: list[str] = []
    columns: str | None = None

    @staticmethod
    def of(table: Table, output: Path) -> "StoredTable":
        folders = [[os.path.relpath(run.folder, output) for run in cell.runs] for cell in table.cells]
        return StoredTable(
            cells=[replace(cell, runs=[]) for cell in table.cells],
            folders=folders,
            protocol=table.protocol,
            names=table.names.given,
            order=table.names.order,
            columns=table.columns,
        )

    @staticmethod
    def read_all(output: Path) -> dict[str, "StoredTable"]:
        """By their names. The one that `output` itself shows is the last."""
        tables: dict[str, StoredTable] = {}
        for path in [*sorted(output.glob(f"{TABLES}/*/{TABLE_FILE}")), *output.glob(TABLE_FILE)]:
            try:
                table = StoredTable.model_validate_json(path.read_bytes())
            except ValueError as error:
                raise FarhopError(
                    f"{path} is damaged or from a later farhop. Remove it, or repeat its grid."
                ) from error
            name = Table(table.cells, table.protocol).name
            tables[name] = tables.pop(name, table)
        return tables

    def with_runs(self, runs: list[Run], output: Path) -> Table | None:
        """None if a run is gone, since its cell would then rank wrongly."""
        found = {os.path.relpath(run.folder, output): run for run in runs}
        if any(name not in found for names in self.folders for name in names):
            return None
        pairs = zip(self.cells, self.folders, strict=True)
        cells = [cell.with_runs([found[name] for name in names]) for cell, names in pairs]
        return Table(cells, self.protocol, Names(self.names, self.order), self.columns)
