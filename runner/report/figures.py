"""A grid's figures, for the page and as PDF: ranks, what searching gained, and curves along a swept number."""

import base64
import math
import re
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, combinations
from typing import Any, NamedTuple

import numpy as np

from farhop.runner.report.grid_cells import Cell, grouped
from farhop.runner.report.names import Names
from farhop.runner.report.rows import deviation
from farhop.runner.report.standings import Standings
from farhop.runner.select.selection import Trial

WIDTH, MOST_COLUMNS, MOST_PANELS, MOST_LINES = 7.2, 3, 24, 24
# The swept values are the ticks, unless two are closer than this share of their range.
CLOSEST_TICKS = 0.12
# Okabe and Ito's palette, which readers with any colour vision tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#7f7f7f")
DASHES = ("-", "--", ":")
# Names are text, and publishers refuse the default Type 3 fonts.
STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 8, "axes.titlesize": 8}
STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


class Drawn(NamedTuple):
    """`source` is for an img tag."""

    name: str
    caption: str
    pdf: bytes
    source: str


def figures_of(cells: list[Cell], standings: Standings | None, names: Names) -> list[Drawn]:
    numbers = [key for key in (cells[0].swept if cells else ()) if all(_is_number(c.swept.get(key)) for c in cells)]
    if not (standings or numbers or any(cell.searches for cell in cells)):
        return []
    import matplotlib

    with matplotlib.rc_context(STYLE):
        return [_drawn(*each) for each in _figures(cells, standings, numbers, names)]


def _figures(
    cells: list[Cell], standings: Standings | None, numbers: list[str], names: Names
) -> Iterator[tuple[str, str, Any]]:
    if standings and len(standings.entries) > 1:
        caption = (
            "Mean rank. A bar joins methods that Wilcoxon's test across the datasets cannot tell apart (5%, Holm)."
        )
        if len(standings.datasets) < standings.datasets_needed:
            caption += f" With this many methods, it takes {standings.datasets_needed} datasets to find a difference."
        yield "ranks", caption, _ranks(standings)
    if searched := [cell for cell in cells if cell.searches and cell.row]:
        yield (
            "budget",
            "The best validation score so far, against the trials.",
            _searches(searched, names, by_time=False),
        )
        yield "time", "The same against the search's training time.", _searches(searched, names, by_time=True)
    for key in numbers:
        caption = f"Test score against {names(key)}, with a band of one deviation over seeds."
        yield re.sub(r"[^\w.]", "_", key), caption, _curves([cell for cell in cells if cell.row], key, names)


def _ranks(standings: Standings) -> Any:
    methods = standings.by_rank[:MOST_LINES]
    figure = _figure(0.7 + 0.22 * len(methods))
    axes, ranks = figure.subplots(), [standings.mean_rank(method) for method in methods]
    axes.hlines(range(len(methods)), 1, ranks, color="#cccccc", linewidth=0.8)
    axes.plot(ranks, range(len(methods)), "o", color=COLOURS[0])
    for place, rank in enumerate(ranks):
        axes.annotate(f"{rank:.2f}", (rank, place), (6, 0), textcoords="offset points", va="center")
    count, reached, bars = len(standings.entries), 0, 0
    for start in range(len(methods)):
        ends = range(start, len(methods))
        end = max(end for end in ends if standings.told_apart.isdisjoint(combinations(methods[start : end + 1], 2)))
        if end > max(reached, start):
            axes.vlines(1 - 0.025 * count * (bars := bars + 1), start - 0.15, end + 0.15, color="black", linewidth=2.5)
            reached = end
    axes.set_yticks(range(len(methods)), methods)
    axes.set_xticks(range(1, count + 1, 1 + count // 15))
    axes.set(xlabel="Mean rank", ylim=(len(methods) - 0.5, -0.5), xlim=(1 - 0.025 * count * (bars + 1), count * 1.07))
    return figure


def _searches(cells: list[Cell], names: Names, by_time: bool) -> Any:
    figure, lines = _panels(cells, "", names)
    for axes, (cell, *_), style in lines:
        metric = cell.runs[0].metric
        steps = [_spent(trials, by_time) for trials in cell.searches]
        # Of several splits' searches, the mean from where all have a score.
        x = np.unique(np.concatenate(steps))
        x = x[x >= max(each[0] for each in steps)]
        merits = [[-np.inf if t.valid is None else metric.merit(t.valid) for t in trials] for trials in cell.searches]
        best = [
            np.maximum.accumulate(m)[np.searchsorted(s, x, "right") - 1] for m, s in zip(merits, steps, strict=True)
        ]
        y = metric.shown(metric.merit(np.mean(best, axis=0)))
        axes.plot(x, y, drawstyle="steps-post", marker=".", markevery=[-1], **style)
        axes.set(xlabel="Seconds" if by_time else "Trials", ylabel=f"Validation {names(metric.name)} {metric.unit}")
        if by_time:
            _logarithmic(axes)
        else:
            axes.locator_params(axis="x", integer=True)
    return figure


def _curves(cells: list[Cell], key: str, names: Names) -> Any:
    figure, lines = _panels(cells, key, names)
    ticks = {float(cell.swept[key]): names.value(key, cell.swept[key]) for cell in cells}
    for axes, group, style in lines:
        metric = group[0].runs[0].metric
        points = sorted((float(cell.swept[key]), [metric.shown(run.test) for run in cell.runs]) for cell in group)
        x, means, spreads = np.array([(at, np.mean(scores), deviation(scores) or 0) for at, scores in points]).T
        axes.plot(x, means, marker="o", markersize=3, **style)
        axes.fill_between(x, means - spreads, means + spreads, color=style["color"], alpha=0.15, linewidth=0)
        axes.set(xlabel=names(key), ylabel=f"Test {names(metric.name)} {metric.unit}")
        if 0 < 30 * x[0] <= x[-1]:
            _logarithmic(axes)
        if (gaps := np.diff(axes.xaxis.get_transform().transform(sorted(ticks)))).min(
            initial=np.inf
        ) > CLOSEST_TICKS * gaps.sum():
            axes.set_xticks([*ticks], [*ticks.values()])
    return figure


def _panels(cells: list[Cell], without: str, names: Names) -> tuple[Any, list[tuple[Any, list[Cell], dict[str, str]]]]:
    """A panel for each dataset. For each method in each, its axes, its cells and its line's style."""
    from matplotlib.lines import Line2D

    datasets = list(grouped(cells, True, without, names).items())[:MOST_PANELS]
    methods = list(grouped(cells, False, without, names).items())[:MOST_LINES]
    styles: Any = [{"color": colour, "linestyle": dash} for dash in DASHES for colour in COLOURS]
    rows = math.ceil(len(datasets) / MOST_COLUMNS)
    # A lone panel fits one column of a paper.
    width, longest = WIDTH if datasets[1:] else WIDTH / 2, max(len(method) for method, _ in methods)
    across = max(1, min(4, int(width / (0.65 + 0.065 * longest))))
    figure, lines = _figure(2.2 * rows + 0.2 * math.ceil(len(methods) / across), max(width, 0.065 * longest + 0.65)), []
    for index, (dataset, of_dataset) in enumerate(datasets, 1):
        axes = figure.add_subplot(rows, math.ceil(len(datasets) / rows), index, title=dataset)
        groups = ([cell for cell in of_method if cell in of_dataset] for _, of_method in methods)
        lines += [(axes, group, style) for group, style in zip(groups, styles, strict=False) if group]
    handles = [Line2D([], [], **style) for style in styles[: len(methods)]]
    figure.legend(handles, [method for method, _ in methods], loc="outside lower center", ncols=across)
    return figure, lines


def _spent(trials: list[Trial], by_time: bool) -> list[float]:
    return list(accumulate(max(trial.seconds, 0.001) if by_time else 1 for trial in trials))


def _logarithmic(axes: Any) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _figure(height: float, width: float = WIDTH) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _drawn(name: str, caption: str, figure: Any) -> Drawn:
    figure.savefig(pdf := BytesIO(), format="pdf")
    figure.savefig(svg := BytesIO(), format="svg")
    return Drawn(
        name, caption, pdf.getvalue(), f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    )


def _is_number(text: str | None) -> bool:
    return bool(re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text or "", re.IGNORECASE))
