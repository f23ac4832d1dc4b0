"""The table of what each method costs."""

from collections.abc import Iterable
from statistics import median_low
from typing import Any

from farhop.runner.report.analysis import Report
from farhop.runner.report.grid_cells import labels_of
from farhop.runner.report.names import Names
from farhop.runner.report.rows import Row
from farhop.runner.report.sheets import Sheet, Text
from farhop.runner.report.table import Table

# Each figure's heading, its unit and its decimals.
COLUMNS = {
    "parameters": ("parameters", 1, 0),
    "epoch_seconds": ("ms/epoch", 1e-3, 1),
    "inference_seconds": ("inference ms", 1e-3, 1),
    "memory_bytes": ("memory MiB", 2**20, 1),
    "seconds": ("s/run", 1, 1),
}


def costs_of_report(report: Report) -> Sheet:
    rows = [
        (f"{each.dataset} {each.differences}".strip(), row.label, row)
        for each in report.sections
        for row in sorted(each.rows, key=lambda row: row.names.place(row.label, row.parts, row.shown_values))
    ]
    return _costs(rows, report.names)


def costs_of_table(table: Table) -> Sheet:
    data, methods = (
        labels_of(table.cells, True, "", table.names),
        labels_of(table.standings.cells, False, "", table.names),
    )
    places = {label: place for place, label in enumerate(data.values())}
    cells = sorted(methods, key=lambda cell: places[data[cell]])
    return _costs([(data[cell], methods[cell], cell.row) for cell in cells if cell.row], table.names)


def _costs(rows: list[tuple[str, str, Row]], names: Names) -> Sheet:
    """From each row with the labels of its data and its method."""
    records: list[dict[str, Any]] = [{"dataset": data, "method": method} | _medians(row) for data, method, row in rows]
    labels = ["dataset", "method"] if len({data for data, _, _ in rows}) > 1 else ["method"]
    lines = [
        [Text(record[label]) for label in labels]
        + [
            Text("-" if record[key] is None else f"{record[key] / unit:,.{decimals}f}")
            for key, (_, unit, decimals) in COLUMNS.items()
        ]
        for record in records
    ]
    machines = " and ".join(dict.fromkeys(run.machine for _, _, row in rows for run in row.runs.values()))
    caption = (
        f"Costs{f' on {rows[0][0]}' * (len(labels) == 1)}, as medians over seeds, measured on {machines}. "
        "An epoch leaves out validation, and inference any post-processing. Memory is the peak of an epoch, with "
        "the weights and the optimiser but without the data. These three leave out start-up and compiling. "
        "A run includes all the settings that it tried."
    )
    header = [*labels, *(heading for heading, _, _ in COLUMNS.values())]
    return Sheet([*map(names, header)], lines, len(labels), caption, records)


def _medians(row: Row) -> dict[str, Any]:
    figures = [run.costs | {"parameters": run.parameters, "seconds": run.seconds} for run in row.runs.values()]
    return {key: _median(each[key] for each in figures if key in each) for key in COLUMNS}


def _median(values: Iterable[float]) -> float | None:
    return median_low(found) if (found := list(values)) else None
