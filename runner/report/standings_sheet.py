"""A grid's table of test scores: its rows, columns and caption."""

from collections import defaultdict
from typing import Any

from farhop.runner.report.cells import p_text, tried_text
from farhop.runner.report.comparisons import FEWEST_TO_SAY_NO_DIFFERENCE, FEWEST_TO_TEST
from farhop.runner.report.grid_cells import Cell, labels_of
from farhop.runner.report.rows import deviation, score_text, seeds_text
from farhop.runner.report.sheets import Sheet, Text
from farhop.runner.report.standings import Entry, Standings
from farhop.runner.report.table import Table

DAGGER = (
    "A dagger marks those that a paired t-test over seeds, splits and test nodes cannot tell from the best "
    "(5%, with Holm's correction)."
)
FEW_SEEDS = f" Under {FEWEST_TO_SAY_NO_DIFFERENCE} seeds, it can miss a large gap."
UNTESTED = f"No difference was tested, which takes {FEWEST_TO_TEST} seeds of two methods."


def sheet_of(table: Table) -> Sheet:
    """With a key as the columns, each dataset is a block of rows."""
    standings, names, key, data = table.standings, table.names, table.key, _data_labels(table)
    columns, blocks = (table.column_labels, data) if key else (data, dict.fromkeys(data, ""))
    methods = labels_of(standings.cells, False, key, names)
    lines: dict[str, dict[str, list[Cell]]] = {block: defaultdict(list) for block in blocks.values()}
    for cell, method in methods.items():
        lines[blocks[cell]][method].append(cell)
    rows = [(block, method, cells) for block, own in lines.items() for method, cells in own.items()]

    # Each column by itself, since some are left out.
    left = [(names("dataset"), [Text(block) for block, _, _ in rows])] * (len(lines) > 1)
    if any(methods.values()):
        left.append((names("method"), [Text(method + _unsearched(cells)) for _, method, cells in rows]))
    by_column = [{columns[cell]: standings.entry_of[cell] for cell in cells} for _, _, cells in rows]
    scores = [
        (name, [_score(row.get(name), standings) for row in by_column]) for name in dict.fromkeys(columns.values())
    ]
    tried = [_tried(cells) for _, _, cells in rows]
    right = [(names("tried"), tried)] * (shows_tried := any(each.text != "1" for each in tried))
    if table.shows_ranks:
        right.append((names("mean rank"), [Text(f"{standings.mean_rank(method):.2f}") for _, method, _ in rows]))
    header, texts = zip(*left, *scores, *right, strict=True)
    caption, span = _caption(table, list(lines), shows_tried), (names(key), len(scores)) if key else None
    body = [*map(list, zip(*texts, strict=True))]
    return Sheet([*header], body, len(left), caption, records_of(standings), span, table.protocol)


def _data_labels(table: Table) -> dict[Cell, str]:
    """With their metrics, where those differ."""
    labels = labels_of(table.cells, True, table.key, table.names)
    metrics = {labels[cell]: f" ({table.names(cell.runs[0].metric.name)})" for cell in labels if cell.row}
    return {cell: label + metrics.get(label, "") * (len(set(metrics.values())) > 1) for cell, label in labels.items()}


def _caption(table: Table, blocks: list[str], shows_tried: bool) -> str:
    standings, names, runs = table.standings, table.names, [run for cell in table.cells for run in cell.runs]
    metric, *others = metrics = dict.fromkeys(run.metric for run in runs)
    about = ("scores" if others else names(metric.name)) + " in percent" * all(each.unit for each in metrics)
    about += (f" on {blocks[0]}" * (len(blocks) == 1) + f" by {names(table.key)}") if table.key else ""
    seeds = {run.seed for run in runs}
    splits = " or ".join(dict.fromkeys(str(run.protocol.get("split")).replace("_", "-") for run in runs))
    among = "row" if table.has_methods_as_columns else "column" + " for each dataset" * (len(blocks) > 1)
    sentences = [
        f"Test {about}, as mean ± unbiased deviation over seeds {seeds_text([*seeds])} with the {splits} split.",
        *(f"A lower {names(each.name)} is better." for each in metrics if not each.higher_is_better),
        f"Bold marks the best mean of a {among}, and underlining the second.",
        DAGGER + FEW_SEEDS * (len(seeds) < FEWEST_TO_SAY_NO_DIFFERENCE) if standings.is_tested else UNTESTED,
        *["A failed cell ranks last."] * any(cell.error for cell in table.cells),
        *["Tried is the most settings that a method compared on validation for one cell."] * shows_tried,
    ]
    if table.is_across_datasets and (p := standings.friedman) is not None:
        sentences.append(f"Friedman's test on the ranks gives p {p_text(p, '= ')}.")
    return " ".join(sentences)


def _unsearched(cells: list[Cell]) -> str:
    return "" if all(cell.has_space for cell in cells) else " (not searched)"


def _tried(cells: list[Cell]) -> Text:
    ran = [cell.row for cell in cells if cell.row]
    return Text(tried_text(max(ran, key=lambda row: row.tried)) if ran else "")


def _score(entry: Entry | None, standings: Standings) -> Text:
    if entry is None or (row := entry.cell.row) is None:
        return Text("" if entry is None else "failed")
    is_near = standings.is_tested and entry.is_top and entry.place != 1
    return Text(score_text(row.values("test"), row.first.metric), entry.place, is_near)


def records_of(standings: Standings) -> list[dict[str, Any]]:
    keys = [key for key in standings.cells[0].swept if "." in key]
    return [
        {"dataset": dataset, "method": method}
        | _numbers(entry.cell, entry)
        | {"mean_rank": standings.mean_rank(method), "place": entry.place or None}
        | {key: entry.cell.swept.get(key) for key in keys}
        for method, entries in standings.entries.items()
        for dataset, entry in entries.items()
    ]


def _numbers(cell: Cell, entry: Entry) -> dict[str, Any]:
    row = cell.row
    return {
        "model": row.first.model if row else cell.swept.get("model"),
        "tricks": row.tricks if row else cell.swept.get("trick"),
        "metric": row and row.first.metric.name,
        "valid": row and row.mean("valid"),
        "test": row and row.mean("test"),
        "deviation": row and deviation(row.values("test")),
        "runs": row and len(row.runs),
        "rank": entry.rank,
        "near_best": entry.is_top,
        "tried": row and row.tried,
        "trials": max(map(len, cell.searches), default=None),
        "search_seconds": round(sum(trial.seconds for each in cell.searches for trial in each), 3) or None,
        "seconds": row and row.seconds,
        "error": cell.error,
        "command": "; ".join(cell.winners) or (row and row.command),
    }
