"""The docs' tables and figure on `model=auto`, from auto.csv and rivals.csv."""

import json
import math
from functools import cache
from operator import itemgetter
from pathlib import Path
from statistics import fmean, median
from typing import Any

from cells import METHODS, signed, table
from collect import Row, read_rows
from graphs import FINAL
from matplotlib.figure import Figure
from scipy.stats import rankdata

from farhop.runner.core.metrics import METRICS
from farhop.runner.report.comparisons import Comparison, compare, correct
from farhop.runner.report.results import Run
from farhop.runner.reproduction.reference import MeanScore

HERE, OLDER, FEWEST_SEEDS = Path(__file__).parent, "3609ca9", 3
BEST_PUBLISHED = {"chameleon_directed": 80.3, "minesweeper": 97.86, "hgb_dblp": 95.4, "hgb_imdb": 68.0, "hgb_acm": 94.1}
MARKERS = "s^vDP<>Xp"
MARKS = {"better": " ↓", "worse": " ↑"}


@cache
def auto_rows(graph: str, minutes: str, cores: str, version: str = "current") -> list[Row]:
    wanted = {"graph": graph, "minutes": minutes, "cores": cores, "version": version}
    rows = [row for row in read_rows(HERE / "auto.csv") if wanted.items() <= row.items()]
    return rows if len(rows) >= FEWEST_SEEDS else []


@cache
def rival_rows(graph: str) -> dict[str, list[Row]]:
    """A method that lacks an answer for any seed has no rows."""
    methods: dict[str, list[Row]] = {}
    for row in read_rows(HERE / "rivals.csv"):
        if row["graph"] == graph:
            methods.setdefault(row["method"], []).append(row)
    return {method: rows if all(row["test"] for row in rows) else [] for method, rows in methods.items()}


def rival_methods() -> list[str]:
    return sorted({method for graph in FINAL for method in rival_rows(graph)})


def score_of(rows: list[Row]) -> MeanScore:
    return MeanScore.of([float(row["test"]) for row in rows], 100, 1)


def seconds_of(rows: list[Row]) -> float:
    return median(float(row["seconds"]) for row in rows)


def gain_of(ours: list[Row], theirs: list[Row]) -> Comparison:
    """By the paired test of farhop's own reports."""

    def run_of(row: Row, own: Row) -> Run:
        fields: dict[str, Any] = {part: float(row[part]) for part in ("valid", "test")}
        fields |= {key: json.loads(own[key]) for key in ("protocol", "split")}
        groups = list(map(float, row["test_jackknife"].split()))
        return Run.model_construct(metric=METRICS[row["metric"]], test_jackknife=groups, **fields)

    return compare([(run_of(own, own), run_of(other, own)) for own, other in zip(ours, theirs, strict=True)])


@cache
def gains_over_rivals(graph: str) -> dict[str, Comparison]:
    gains = {method: gain_of(auto_rows(graph, "1", "1"), rows) for method, rows in rival_rows(graph).items() if rows}
    correct(list(gains.values()))
    return gains


def entrants(graph: str) -> dict[str, list[Row]]:
    return {"auto": auto_rows(graph, "1", "1")} | rival_rows(graph)


def mean_ranks() -> dict[str, float]:
    """Best first, of the methods that ran on every graph. Those without an answer share the last rank."""

    def merit(rows: list[Row]) -> float:
        return score_of(rows).mean if rows else -math.inf

    methods = [method for method in entrants(next(iter(FINAL))) if all(method in entrants(graph) for graph in FINAL)]
    ranks = [rankdata([-merit(entrants(graph)[method]) for method in methods]) for graph in FINAL]
    return dict(sorted(zip(methods, map(fmean, zip(*ranks, strict=True)), strict=True), key=itemgetter(1)))


def verdict(graph: str, method: str) -> str:
    """On `model=auto`, against that method."""
    return gain.verdict if (gain := gains_over_rivals(graph).get(method)) else ""


def rivals() -> str:
    def cell(graph: str, method: str) -> str:
        if not (rows := entrants(graph).get(method)):
            return "" if rows is None else "none"
        return f"{score_of(rows)}{MARKS.get(verdict(graph, method), '')}"

    methods = dict.fromkeys([*mean_ranks(), *rival_methods()])
    rows = ([METHODS[method], *(cell(graph, method) for graph in FINAL)] for method in methods)
    return table(["Method", *(f"`{graph}`" for graph in FINAL)], rows)


def ranks() -> str:
    ranked = mean_ranks()
    losses = [
        sum(verdict(graph, method) == "better" for graph in FINAL) if method != "auto" else "" for method in ranked
    ]
    rows = ["Mean rank", *(f"{rank:.1f}" for rank in ranked.values())], ["Graphs with a significant loss", *losses]
    return table(["", *(METHODS[method] for method in ranked)], rows)


def older() -> str:
    def cells(graph: str) -> list[object]:
        ours, theirs = auto_rows(graph, "1", "2"), auto_rows(graph, "10", "1", OLDER)
        if not theirs:
            return [score_of(ours), "", ""]
        low, high = (signed(100 * end) for end in gain_of(ours, theirs).interval or ())
        return [score_of(ours), score_of(theirs), f"{low} to {high}"]

    header = ["Graph", "One minute", f"{OLDER}, ten minutes", "95% interval of the gain"]
    return table(header, ([f"`{graph}`", *cells(graph)] for graph in FINAL))


def published() -> str:
    def cells(graph: str) -> list[object]:
        ours = auto_rows(graph, "10", "1")
        return [f"`{graph}`", score_of(ours), f"{seconds_of(ours):.0f}", BEST_PUBLISHED[graph]]

    return table(["Graph", "`model=auto`", "Seconds", "Published"], map(cells, BEST_PUBLISHED))


def draw_scores_against_time(path: Path) -> None:
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    limits = sorted({row["minutes"] for row in read_rows(HERE / "auto.csv")} - {"auto"}, key=float)
    for axes, graph in zip(figure.subplots(2, 3, sharex=True).flat, FINAL, strict=True):
        line = [rows for minutes in limits if (rows := auto_rows(graph, minutes, "1"))]
        means, deviations, _ = zip(*map(score_of, line), strict=True)
        axes.errorbar(list(map(seconds_of, line)), means, deviations, fmt="o-", color="black", label="model=auto")
        for place, method in enumerate(rival_methods()):
            if rows := rival_rows(graph).get(method, []):
                style = {"marker": MARKERS[place], "color": f"C{place}", "label": METHODS[method], "alpha": 0.8}
                axes.plot(seconds_of(rows), score_of(rows).mean, linestyle="none", **style)
        if rows := auto_rows(graph, "10", "1", OLDER):
            axes.plot(seconds_of(rows), score_of(rows).mean, "o", color="grey", label=f"model=auto at {OLDER}")
        axes.set(title=graph, ylabel=line[0][0]["metric"].replace("_", " "), xscale="log")
        axes.set_xticks([10, 60, 180, 600], ["10 s", "1 min", "3 min", "10 min"])
        axes.spines[["top", "right"]].set_visible(False)
    labelled = {handle.get_label(): handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=list(labelled.values()), loc="outside right center", frameon=False)
    figure.suptitle("Test score in percent against the time on one core, as the mean of three seeds")
    figure.savefig(path, dpi=110, metadata={"Software": None})
