"""Rows sorted into sections, ranked by validation and compared on test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from farhop.data.summary import marked
from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.core.metrics import Metric
from farhop.runner.report.cautions import cautions_of
from farhop.runner.report.comparisons import correct
from farhop.runner.report.figures import Drawn, figures_of
from farhop.runner.report.grid_cells import Cell
from farhop.runner.report.matching import attach_published, conditions_of, matches
from farhop.runner.report.results import Failure
from farhop.runner.report.rows import Row, value_text
from farhop.runner.report.standings import Standings

# Settings that make another section, and not another row.
OF_THE_SETUP = ("dataset.", "split.", "transform", "metric")

T = TypeVar("T")


@dataclass
class Section:
    """The rows that share their data, splits, metric and results version, best first.

    Args:
        differences, shown: What tells it from other sections on the same dataset, and the keys of that.
    """

    rows: list[Row]
    baseline: Row
    differences: str = ""
    shown: list[str] = field(default_factory=list)

    @property
    def dataset(self) -> str:
        return marked(self.baseline.first.dataset, self.baseline.first.generated)

    @property
    def metric(self) -> Metric:
        return self.baseline.first.metric

    @property
    def title(self) -> str:
        return f"{self.dataset} {self.differences}".rstrip() + f", {self.metric.name}"


@dataclass
class Report:
    """Every section, with the runs that failed.

    Args:
        cells: Of the grid that it closes, if any.
        protocol: How a benchmark chose their settings.
    """

    sections: list[Section]
    failures: list[Failure]
    notes: list[str]
    cells: list[Cell] = field(default_factory=list)
    protocol: str = ""

    @cached_property
    def standings(self) -> Standings | None:
        """For a benchmark, and for a grid over several datasets."""
        keys = {key.split(".")[0] for cell in self.cells for key in cell.swept}
        is_wide = keys & {"dataset", "experiment"} and len({run.data for cell in self.cells for run in cell.runs}) > 1
        return Standings.of(self.cells) if self.rows and (self.protocol or is_wide) else None

    @cached_property
    def figures(self) -> list[Drawn]:
        return figures_of(self.cells, self.standings)

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    @property
    def tests(self) -> int:
        return sum(row.comparison is not None and row.comparison.p is not None for row in self.rows)


def analyse(rows: list[Row], failures: list[Failure], baseline: str | None, config_dirs: list[Path]) -> Report:
    """No score takes part in choosing the baseline, since that would bias the tests."""
    wanted, report = conditions_of((baseline or "").split()), Report([], failures, [])
    unmatched = []
    for group in _grouped(rows, attrgetter("first.dataset", "first.setup", "first.metric", "first.results_version")):
        candidates = [row for row in group if matches(row, wanted)]
        chosen = min(candidates or group, key=lambda row: len(row.first.tricks))
        report.sections.append(
            Section(sorted(group, key=lambda row: -row.first.metric.merit(row.mean("valid"))), chosen)
        )
        unmatched += [] if candidates else report.sections[-1:]
        _tell_rows_apart(group)
        for row in group:
            row.comparison = None if row is chosen else row.against(chosen)
    for alike in _grouped(report.sections, lambda section: (section.dataset, section.metric)):
        _tell_sections_apart(alike)
    correct([row.comparison for row in rows if row.comparison])
    attach_published(rows, config_dirs)
    report.notes = [
        f"No row of {section.title} matches report.baseline={baseline}, so {section.baseline.label} is its baseline."
        for section in unmatched
    ]
    if any(row.comparison and not row.comparison.measured_nodes for row in rows):
        report.notes.append(
            "Some runs have no record of how their scores depend on the test nodes. For accuracy their intervals are "
            "wider than needed, and for other metrics they leave that out. A new run records it."
        )
    if any(row.first.results_version < RESULTS_VERSION for row in rows):
        report.notes.append(
            f"Runs from before results version {RESULTS_VERSION} are compared only among themselves. Their commands "
            "now train anew, and may have other defaults: see CHANGELOG.md."
        )
    report.notes += [
        f"{section.title}, {row.label}: {note}"
        for section in report.sections
        for row in section.rows
        for note in [*row.notes, *cautions_of(row)]
    ]
    return report


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _varying(rows: list[Row]) -> set[str]:
    """A setting that some rows lack, such as a trick's, varies only if it does among the others."""
    first: dict[str, object] = {}
    return {key for row in rows for key, value in row.settings.items() if first.setdefault(key, value) != value}


def _tell_rows_apart(rows: list[Row]) -> None:
    """Models have their own defaults, so between models only what was typed counts as a difference."""
    anywhere = _varying(rows)
    for same_model in _grouped(rows, lambda row: row.first.model):
        varying = _varying(same_model) | (anywhere & {"device", "processes"})
        if "auto.tries" in varying:  # It explains why some rows have values where others have `auto`.
            varying -= {key for row in same_model for key, value in row.settings.items() if value == "auto"}
        for row in same_model:
            keys = varying | (anywhere & row.typed.keys()) if row.first.cell is None else set(row.first.cell)
            row.shown = [key for key in row.settings if key in keys and not key.startswith(OF_THE_SETUP)]
    labels = Counter(row.label for row in rows)
    for row in rows:
        if labels[row.label] > 1:  # Such as before and after an edit to a model's code.
            row.shown.append("configuration")


def _tell_sections_apart(sections: list[Section]) -> None:
    rows = [section.baseline for section in sections]
    keys = [key for key in ("results_version", "split") if len({row.facts[key] for row in rows}) > 1]
    keys += sorted(key for key in _varying(rows) - {"split.kind", "metric"} if key.startswith(OF_THE_SETUP))
    for section, row in zip(sections, rows, strict=True):
        section.shown = [key for key in keys if key in row.facts]
        section.differences = " ".join(f"{key}={value_text(row.facts[key])}" for key in section.shown)
    titles = Counter(section.differences for section in sections)
    for section, row in zip(sections, rows, strict=True):
        if titles[section.differences] > 1:
            section.differences = f"{section.differences} data={row.first.setup[:8]}".lstrip()
