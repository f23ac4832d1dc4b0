"""Rows sorted into sections, ranked by validation and compared on test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from farhop.data.summary import marked
from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.core.metrics import Metric
from farhop.runner.report.cautions import cautions_of
from farhop.runner.report.comparisons import correct
from farhop.runner.report.matching import attach_published, conditions_of, matches
from farhop.runner.report.names import Names
from farhop.runner.report.results import Failure
from farhop.runner.report.rows import Row, value_text
from farhop.runner.report.table import Table

# Settings that make another section, and not another row.
OF_THE_SETUP = ("dataset.", "split.", "transform", "metric")

T = TypeVar("T")


@dataclass
class Section:
    """The rows that share their data, splits, metric and results version, best first.

    Args:
        shown: What tells it from other sections on the same dataset.
    """

    rows: list[Row]
    baseline: Row
    shown: dict[str, str] = field(default_factory=dict)

    @property
    def differences(self) -> str:
        return self.baseline.names.settings(self.shown)

    @property
    def dataset(self) -> str:
        return marked(self.baseline.names(self.baseline.first.dataset), self.baseline.first.generated)

    @property
    def plain_dataset(self) -> str:
        return marked(self.baseline.first.dataset, self.baseline.first.generated)

    @property
    def metric(self) -> Metric:
        return self.baseline.first.metric

    @property
    def title(self) -> str:
        return f"{self.dataset} {self.differences}".rstrip() + f", {self.baseline.names(self.metric.name)}"


@dataclass
class Report:
    """Every section, with the runs that failed and the tables of grids."""

    sections: list[Section]
    failures: list[Failure]
    notes: list[str]
    names: Names
    tables: list[Table] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    @property
    def tests(self) -> int:
        return sum(row.comparison is not None and row.comparison.p is not None for row in self.rows)


def analyse(
    rows: list[Row], failures: list[Failure], baseline: str | None, config_dirs: list[Path], names: Names | None = None
) -> Report:
    """No score takes part in choosing the baseline, since that would bias the tests."""
    wanted, report = conditions_of((baseline or "").split()), Report([], failures, [], names or Names())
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
            row.comparison, row.names = None if row is chosen else row.against(chosen), report.names
    for alike in _grouped(report.sections, lambda section: (section.plain_dataset, section.metric)):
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
    recipes = _grouped(rows, lambda row: (row.first.model, row.facts["experiment"]))
    of_model = Counter(first.first.model for first, *_ in recipes)
    for alike in recipes:
        varying = {key for key in _varying(alike) if not key.startswith("auto.candidates")}
        varying |= anywhere & {"device", "processes"}
        # What a model's candidates fill in follows from the other settings, and would crowd the label.
        left_open = {key for row in alike for key, value in row.settings.items() if value == "auto"}
        for row in alike:
            keys = varying - left_open - {"auto.tries"}
            if row.has_uncounted_tuning:  # A file has set them.
                keys |= {key for key in varying if row.settings.get(key) != "auto"}
            keys = keys | (anywhere & row.typed.keys()) if row.first.cell is None else set(row.first.cell)
            row.shown = ["experiment"] * bool(row.facts["experiment"] and of_model[row.first.model] > 1)
            row.shown += [key for key in row.settings if key in keys and not key.startswith(OF_THE_SETUP)]
    labels = Counter(row.label for row in rows)
    for row in rows:
        if labels[row.label] > 1:  # Such as before and after an edit to a model's code.
            row.shown.append("configuration")


def _tell_sections_apart(sections: list[Section]) -> None:
    rows = [section.baseline for section in sections]
    keys = [key for key in ("results_version", "split", "transform") if len({str(row.facts[key]) for row in rows}) > 1]
    keys += sorted(key for key in _varying(rows) - {"split.kind", "metric"} if key.startswith(OF_THE_SETUP))
    for section, row in zip(sections, rows, strict=True):
        facts = row.facts | {"transform": row.settings.get("transform", "none")}
        section.shown = {key: value_text(facts[key]) for key in keys if key in facts}
    titles = Counter(str(section.shown) for section in sections)
    for section, row in zip(sections, rows, strict=True):
        if titles[str(section.shown)] > 1:
            section.shown["data"] = row.first.setup[:8]
