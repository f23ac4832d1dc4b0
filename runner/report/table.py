"""One grid's cells, with the way to show them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from farhop.runner.report.figures import Drawn, figures_of
from farhop.runner.report.grid_cells import Cell, grouped, is_of_the_data
from farhop.runner.report.names import Names
from farhop.runner.report.standings import Standings


@dataclass
class Table:
    """`protocol` says how a benchmark chose the cells' settings, and `columns` is report.columns."""

    cells: list[Cell]
    protocol: str = ""
    names: Names = field(default_factory=Names)
    columns: str | None = None

    @cached_property
    def swept(self) -> list[str]:
        return sorted({key for cell in self.cells for key in cell.swept})

    @property
    def name(self) -> str:
        """Of its folder."""
        return re.sub(r"[^\w.-]", "_", "-".join(["benchmark"] * bool(self.protocol) + self.swept), flags=re.A)[:200]

    @cached_property
    def key(self) -> str:
        """The key of the columns, or nothing for the datasets. By default, a lone swept setting of the data."""
        if self.columns in self.swept:
            return "" if self.columns == "dataset" else self.columns
        data = [dict(cell.values(of_the_data=True)) for cell in self.cells]
        of_the_data = [key for key in self.swept if len({values.get(key) for values in data}) > 1]
        return of_the_data[0] if len(of_the_data) == 1 and "." in of_the_data[0] and not self.is_across_datasets else ""

    @property
    def column_labels(self) -> dict[Cell, str]:
        """In the columns' order. Values that were given one name keep their own."""
        names, values = self.names, {cell: cell.swept.get(self.key, "") for cell in self.cells}
        labels = {value: names.value(self.key, value) for value in values.values()}
        cells = sorted(values, key=lambda cell: names.place(labels[values[cell]], [], {self.key: values[cell]}))
        return {
            cell: labels[values[cell]] if len(set(labels.values())) == len(labels) else values[cell] for cell in cells
        }

    @cached_property
    def is_across_datasets(self) -> bool:
        """Only then are ranks tested: one graph at several label rates is no sample of graphs."""
        keys = {key.split(".")[0] for key in self.swept if is_of_the_data(key)}
        return keys <= {"dataset"} and self.columns in (None, "dataset") and len(grouped(self.cells, True)) > 1

    @property
    def shows_ranks(self) -> bool:
        return self.is_wide and not self.key

    @property
    def is_wide(self) -> bool:
        return bool(self.protocol or self.key) or len(grouped(self.cells, True)) > 1

    @cached_property
    def standings(self) -> Standings:
        return Standings.of(self.cells, "" if self.has_methods_as_columns else self.key, self.names)

    @cached_property
    def has_methods_as_columns(self) -> bool:
        """Nothing else tells the methods apart, so the cells of a row compete."""
        return bool(self.key) and not is_of_the_data(self.key) and len(grouped(self.cells, False, self.key)) == 1

    @cached_property
    def figures(self) -> list[Drawn]:
        return figures_of(self.cells, self.standings if self.is_across_datasets else None, self.names)
