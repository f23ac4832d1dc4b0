"""The table of methods against datasets, for the terminal and as Markdown, CSV and LaTeX."""

from collections.abc import Callable
from typing import Any, NamedTuple

from farhop.runner.process.terminal import print_table
from farhop.runner.report.cells import one_line, p_text, tried_text
from farhop.runner.report.documents import csv_of, latex_text, markdown_text
from farhop.runner.report.rows import deviation, score_text
from farhop.runner.report.standings import Entry, Standings

# More columns than this would not fit a page, so the LaTeX table is scaled.
MOST_UNSCALED_COLUMNS = 7


class Text(NamedTuple):
    """One cell of the table."""

    text: str
    is_bold: bool = False


def grid_of(standings: Standings) -> list[list[Text]]:
    """The header, and then a row for each method."""
    metrics = {name: standings.metric_of(name) for name in standings.datasets}
    header = [name if metric in ("accuracy", "") else f"{name} ({metric})" for name, metric in metrics.items()]
    rows = [[Text(name) for name in ["method", *header, "tried", "mean rank"]]]
    for method, entries in standings.entries.items():
        flag = "" if all(entry.cell.has_space for entry in entries.values()) else " (not searched)"
        ran = [entry.cell.row for entry in entries.values() if entry.cell.row]
        tried = tried_text(max(ran, key=lambda row: row.tried)) if ran else ""
        scores = [_score(entries.get(name)) for name in standings.datasets]
        rows.append([Text(method + flag), *scores, Text(tried), Text(f"{standings.mean_rank(method):.2f}")])
    return rows


def caption_of(standings: Standings, mark: str = "Bold") -> str:
    caption = (
        "Test scores as mean ± unbiased deviation over seeds, by accuracy in percent unless a column names its metric. "
        f"{mark} marks the best of a column, and those that a paired t-test over seeds, splits and test nodes cannot "
        "tell from it (5%, with Holm's correction). A failed cell ranks last. Tried is the most settings that a method "
        "compared on one dataset."
    )
    p = standings.friedman
    return caption if p is None else f"{caption} Friedman's test on the ranks gives p {p_text(p, '= ')}."


def print_standings(standings: Standings) -> None:
    header, *rows = (
        [one_line(each.text) + ("*" if each.is_bold else " ") for each in row] for row in grid_of(standings)
    )
    print()
    print_table(header, rows, len(header) - 1)
    print(caption_of(standings, "A star"))


def as_markdown(standings: Standings, protocol: str) -> str:
    header, *rows = _escaped(standings, markdown_text, "**{}**")
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows]]
    blocks = ["# Comparison", "\n".join(lines), markdown_text(caption_of(standings)), markdown_text(protocol)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(standings: Standings, protocol: str) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in _escaped(standings, latex_text, r"\textbf{{{}}}"))
    columns = len(standings.datasets) + 2
    tabular = [rf"\begin{{tabular}}{{l{'r' * columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    tabular.append(r"\end{tabular}")
    if columns > MOST_UNSCALED_COLUMNS:
        tabular = [r"\resizebox{\textwidth}{!}{%", *tabular, "}"]
    lines = [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{table*}", r"\centering\footnotesize"]
    lines += [rf"\caption{{{latex_text(caption_of(standings))}}}", *tabular, r"\end{table*}", ""]
    # Settings cannot be hyphenated, and would run into the margin.
    paragraph = [rf"\paragraph{{Protocol.}} {latex_text(protocol)}{{\sloppy\par}}", "", ""]
    return "\n".join(lines + paragraph * bool(protocol))


def as_csv(standings: Standings, protocol: str) -> str:
    return csv_of(
        [
            {"dataset": dataset, "method": method} | _numbers(entry) | {"mean_rank": standings.mean_rank(method)}
            for method, entries in standings.entries.items()
            for dataset, entry in entries.items()
        ]
    )


def _numbers(entry: Entry) -> dict[str, Any]:
    cell, row = entry.cell, entry.cell.row
    return {
        "model": row.first.model if row else cell.swept.get("model"),
        "tricks": row.tricks if row else cell.swept.get("trick"),
        "metric": row and row.first.metric.name,
        "valid": row and row.mean("valid"),
        "test": row and row.mean("test"),
        "deviation": row and deviation(row.values("test")),
        "runs": row and len(row.runs),
        "rank": entry.rank,
        "bold": entry.is_top,
        "tried": row and row.tried,
        "trials": max(map(len, cell.searches), default=None),
        "search_seconds": round(sum(trial.seconds for each in cell.searches for trial in each), 3) or None,
        "seconds": row and row.seconds,
        "error": cell.error,
        "command": "; ".join(cell.winners) or (row and row.command),
    }


def _score(entry: Entry | None) -> Text:
    if entry is None or (row := entry.cell.row) is None:
        return Text("" if entry is None else "failed")
    return Text(score_text(row.values("test"), row.first.metric), entry.is_top)


def _escaped(standings: Standings, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [[(bold if each.is_bold else "{}").format(escape(each.text)) for each in row] for row in grid_of(standings)]


FORMATS = {"md": as_markdown, "csv": as_csv, "tex": as_latex}
