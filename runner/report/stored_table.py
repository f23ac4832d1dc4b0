"""comparison.json, from which task=report makes the table of methods against datasets again."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from farhop.data.errors import FarhopError
from farhop.runner.report.grid_cells import Cell
from farhop.runner.report.results import Run

TABLE_FILE = "comparison.json"


class StoredTable(BaseModel):
    """The cells lack their runs, which `folders` names relative to the output folder."""

    format: Literal[1] = 1
    cells: list[Cell] = []
    folders: list[list[str]] = []
    protocol: str = ""

    @staticmethod
    def of(cells: list[Cell], protocol: str, output: Path) -> "StoredTable":
        folders = [[os.path.relpath(run.folder, output) for run in cell.runs] for cell in cells]
        return StoredTable(cells=[replace(cell, runs=[]) for cell in cells], folders=folders, protocol=protocol)

    @staticmethod
    def read(output: Path) -> "StoredTable":
        path = output / TABLE_FILE
        try:
            return StoredTable.model_validate_json(path.read_bytes()) if path.exists() else StoredTable()
        except ValueError as error:
            raise FarhopError(f"{path} is damaged or from a later farhop. Remove it, or repeat its grid.") from error

    def cells_with(self, runs: list[Run], output: Path) -> list[Cell]:
        """Empty if a run is gone, since its cell would then rank wrongly."""
        found = {os.path.relpath(run.folder, output): run for run in runs}
        if any(name not in found for names in self.folders for name in names):
            return []
        pairs = zip(self.cells, self.folders, strict=True)
        return [cell.with_runs([found[name] for name in names]) for cell, names in pairs]
