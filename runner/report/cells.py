"""A report's figures and sentences as plain text, which each format escapes in its own way."""

import re
from statistics import fmean
from typing import Any

from farhop.runner.core.metrics import Metric
from farhop.runner.report.analysis import Report, Section
from farhop.runner.report.cautions import cautions_of
from farhop.runner.report.comparisons import LEVEL
from farhop.runner.report.intervals import interval_of, interval_text
from farhop.runner.report.names import plain_label
from farhop.runner.report.rows import Row, deviation, score_text, seeds_text, value_text

WORDS = ("model", "tricks", "settings", "seeds", "verdict")
SCORES = ("seeds", "tried", "valid", "test", "test interval", "constant", "no edges")
OTHER_FIGURES = ("params", "s/run", "published")
COMPARISON = ("pairs", "test gain", "95% interval", "p", "verdict")


def cells_of(row: Row) -> dict[str, str]:
    seeds, comparison, metric = list(row.runs), row.comparison, row.first.metric
    names, parts = row.names, row.parts
    cells = {
        "model": names(plain_label(parts, row.shown_values), names("+".join(parts), names(parts[0]))),
        "tricks": "+".join(map(names, parts[1:])) or "none",
        "settings": names.settings(row.shown_values),
        "seeds": seeds_text(seeds),
        "tried": tried_text(row),
        "valid": score_text(row.values("valid"), metric),
        "test": score_text(row.values("test"), metric),
        "test interval": interval_text(row),
        "constant": "" if (constant := row.baseline("constant")) is None else score_text([constant], metric),
        "no edges": "" if (plain := row.baseline("without_edges")) is None else score_text([plain], metric),
        "params": f"{row.first.parameters:,}",
        "s/run": f"{row.seconds:.1f}",
        "published": f"{metric.shown(row.published[0]):.2f}".removesuffix("0") if row.published else "",
    } | dict.fromkeys(COMPARISON, "")
    cells |= {column: score_text(scores, further) for column, (further, scores) in row.further.items()}
    if comparison is None:
        return cells | {"verdict": "baseline"}
    return cells | {
        "pairs": str(comparison.pairs),
        "test gain": "" if comparison.difference is None else gain_text(comparison.difference, metric),
        "95% interval": " to ".join(gain_text(end, metric) for end in comparison.interval or ()),
        "p": "" if comparison.adjusted is None else p_text(comparison.adjusted),
        "verdict": comparison.verdict,
    }


def table_of(section: Section) -> tuple[list[str], list[dict[str, str]]]:
    """The columns that some row fills, and each row's cells."""
    figures = figures_of(section.rows)
    rows = [dict.fromkeys(figures, "") | cells_of(row) for row in section.rows]
    headers = ["model", "tricks", "settings", *figures, *(COMPARISON if rows[1:] else ())]
    return [header for header in headers if any(row[header] for row in rows)], rows


def figures_of(rows: list[Row]) -> list[str]:
    """The columns of numbers, with the further metrics after the scores."""
    return [*SCORES, *dict.fromkeys(column for row in rows for column in row.further), *OTHER_FIGURES]


def heading(column: str, unit: str) -> str:
    if column == "test interval":
        return "test, 95% interval"
    return f"{column} {unit}".rstrip() if column in ("valid", "test", "constant", "no edges", "published") else column


def tried_text(row: Row) -> str:
    return f"{row.tried:,}+" if row.has_uncounted_tuning else f"{row.tried:,}"


def numbers_of(row: Row) -> dict[str, Any]:
    """For programs: scores as fractions, and None where there is no figure."""
    comparison = row.comparison
    low, high = (comparison and comparison.interval) or (None, None)
    test_low, test_high = interval_of(row) or (None, None)
    return {
        "model": row.first.model,
        "tricks": row.tricks,
        "settings": row.differences,
        "runs": len(row.runs),
        "seeds": " ".join(map(str, row.runs)),
        "tried": row.tried,
        "uncounted_tuning": row.has_uncounted_tuning,
        "valid": row.mean("valid"),
        "valid_deviation": deviation(row.values("valid")),
        "test": row.mean("test"),
        "test_deviation": deviation(row.values("test")),
        "test_low": test_low,
        "test_high": test_high,
        "parameters": row.first.parameters,
        "seconds": row.seconds,
        "published": row.published and round(row.published[0], 6),
        "published_source": row.published and row.published[1],
        "pairs": comparison and comparison.pairs,
        "test_gain": comparison and comparison.difference,
        "interval_low": low,
        "interval_high": high,
        "p": comparison and comparison.p,
        "p_corrected": comparison and comparison.adjusted,
        "verdict": comparison.verdict if comparison else "baseline",
        "configuration": row.first.configuration,
        "command": row.command,
    }


def further_numbers_of(row: Row) -> dict[str, float | None]:
    numbers: dict[str, float | None] = {}
    for metric, scores in row.further.values():
        numbers |= {f"test.{metric.name}": fmean(scores), f"test_deviation.{metric.name}": deviation(scores)}
    return numbers


def baselines_of(row: Row) -> dict[str, float | None]:
    return {name: row.baseline(name) for name in ("constant", "without_edges")}


def records_of(report: Report) -> list[dict[str, Any]]:
    """One for each row, and then one for each failure. All have the same keys."""
    swept = sorted({key for section in report.sections for row in section.rows for key in [*row.shown, *section.shown]})
    further = dict.fromkeys(key for row in report.rows for key in further_numbers_of(row))
    records = [
        {
            "dataset": section.plain_dataset,
            "setup": plain_label([], section.shown),
            "metric": section.metric.name,
            "rank": rank,
        }
        | numbers_of(row)
        | {"error": None, "notes": " ".join([*row.notes, *cautions_of(row)]) or None}
        | baselines_of(row)
        | {key: _plain(row.facts.get(key)) for key in swept if key not in ("configuration", "data")}
        | {"name": row.label}
        | further
        | further_numbers_of(row)
        for section in report.sections
        for rank, row in enumerate(section.rows, start=1)
    ]
    empty = dict.fromkeys(records[0] if records else ())
    failed = [empty | {"verdict": "failed", "configuration": name, "error": cause} for name, cause in report.failures]
    return records + failed


def _plain(value: Any) -> Any:
    return value_text(value) if isinstance(value, list | dict) else value


def answer_of(section: Section) -> str:
    best, baseline = section.rows[0], section.baseline
    if len(section.rows) == 1:
        return "There is no other configuration to compare with."
    if (comparison := best.comparison) is None:
        return f"Best on validation: {best.label}, the baseline."
    metric, difference = section.metric, comparison.difference
    gain = "" if difference is None else f"{gain_text(difference, metric)} {metric.difference_unit}, "
    return f"Best on validation: {best.label}. On test against {baseline.label}: {gain}{comparison.verdict}."


def method_of(report: Report) -> str:
    method = "Scores are mean ± unbiased deviation over seeds, ranked by validation."
    method += " Tried is the number of settings that a row compared on validation."
    if any(row.has_uncounted_tuning for row in report.rows):
        method += " A + marks earlier tuning that is not counted."
    lower = dict.fromkeys(section.metric.name for section in report.sections if not section.metric.higher_is_better)
    method += "".join(f" A lower {name} is better, and counts as a gain." for name in lower)
    if not any(row.comparison for row in report.rows):
        return method
    units = " or ".join(dict.fromkeys(section.metric.difference_unit for section in report.sections))
    method += f" Gains are in {units}, on the seeds and splits shared with the baseline."
    if not report.tests:
        return f"{method} A test needs at least 3 of them."
    method += " p is from a paired t-test over seeds, splits and test nodes"
    return f"{method}, with Holm's correction for {counted(report.tests, 'comparison')}."


def sources_of(section: Section) -> str:
    sources = dict.fromkeys(row.published[1] for row in section.rows if row.published)
    return f"Published scores, with their authors' settings, are from {' and '.join(sources)}." if sources else ""


def gain_text(gain: float, metric: Metric) -> str:
    decimals = metric.decimals(gain)
    return f"{round(metric.shown(gain), decimals) or 0:+.{decimals}f}"


def p_text(p: float, equals: str = "") -> str:
    """Rounding never carries it up to the level that its verdict says it is below."""
    return "<0.001" if p < 0.001 else f"{equals}{min(p, LEVEL - 0.001) if p < LEVEL else p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def one_line(text: str) -> str:
    """Control characters would end a table's row, or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
