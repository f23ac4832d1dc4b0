"""The numbers behind the page's pictures. page.html draws them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from farhop.runner.core.metrics import Metric
from farhop.runner.report.analysis import Section
from farhop.runner.report.comparisons import Comparison
from farhop.runner.report.figures import COLOURS
from farhop.runner.report.rows import Row

MOST_CURVES, MOST_POINTS = 12, 300
SHORTEST_SECONDS = 0.01


@dataclass(frozen=True)
class Axis:
    """Maps values onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    @staticmethod
    def around(values: Sequence[float], start: float, end: float) -> "Axis":
        margin = 0.08 * (max(values) - min(values)) or 1
        return Axis(min(values) - margin, max(values) + margin, start, end)

    def __call__(self, value: float) -> float:
        low, high, at = map(math.log if self.logarithmic else float, (self.low, self.high, max(value, self.low)))
        return round(self.start + (self.end - self.start) * (at - low) / (high - low), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.logarithmic:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            digits = (1,) if len(powers) > 5 else (1, 2, 5) if self.high > 8 * self.low else (1, 1.5, 2, 3, 5, 7)
            values = [digit * 10.0**power for power in powers for digit in digits]
        else:
            unit = 10.0 ** math.floor(math.log10((self.high - self.low) / 5))
            step = next(unit * digit for digit in (1, 2, 5, 10) if (self.high - self.low) / (unit * digit) <= 5)
            values = [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self(value), f"{value:,.6g}") for value in values if self.low <= value <= self.high]


@dataclass(frozen=True)
class Curve:
    """One seed's validation scores as they are shown, by epochs counted on through the stages."""

    rank: int
    row: Row
    stages: list[list[tuple[int, float]]]
    stage_ends: list[int]

    @property
    def epochs(self) -> int:
        return self.stage_ends[-1]


def curves_of(section: Section) -> list[Curve]:
    """Of the best rows and the baseline."""
    ranked = list(enumerate(section.rows, start=1))
    chosen = [(rank, row) for rank, row in ranked if row is not section.baseline][: MOST_CURVES - 1]
    chosen += [(rank, row) for rank, row in ranked if row is section.baseline]
    return [curve for rank, row in sorted(chosen) if (curve := _curve(rank, row))]


def curve_axis(curves: list[Curve], metric: Metric, start: float, end: float) -> Axis:
    """Shared by a section's curves. It cuts off their first climb, which would flatten the rest."""
    stages = [[score for _, score in stage] for curve in curves for stage in curve.stages]
    ranked = [sorted(scores, key=metric.merit) for scores in stages]
    return Axis.around([score for scores in ranked for score in (scores[len(scores) // 5], scores[-1])], start, end)


def _curve(rank: int, row: Row) -> Curve | None:
    shown = row.first.metric.shown
    try:
        with (row.first.folder / "metrics.jsonl").open(encoding="utf-8") as file:
            lines = [json.loads(line) for line in file]
        ends = [index for index, pair in enumerate(pairwise(lines), 1) if pair[0]["stage"] != pair[1]["stage"]]
        stages = [
            [(index + 1, shown(float(lines[index]["valid"]))) for index in range(*span) if "valid" in lines[index]]
            for span in pairwise([0, *ends, len(lines)])
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    thinned = [stage[::-1][:: math.ceil(len(stage) / MOST_POINTS)][::-1] for stage in stages if stage]
    return Curve(rank, row, thinned, [*ends, len(lines)]) if thinned else None


def gains_of(section: Section) -> dict[str, dict[str, Comparison]]:
    """For each model and stack, the best row on validation against the model's best row without tricks."""
    best: dict[str, dict[str, Row]] = {}
    for row in section.rows:
        best.setdefault(row.first.model, {}).setdefault(row.tricks, row)
    return {
        model: {tricks: row.against(rows["none"]) for tricks, row in rows.items() if tricks != "none"}
        for model, rows in sorted(best.items())
        if "none" in rows and len(rows) > 1
    }


def time_axis(section: Section, start: float, end: float) -> Axis:
    seconds = [max(row.seconds, SHORTEST_SECONDS) for row in section.rows]
    return Axis(min(seconds) / 1.3, max(seconds) * 1.3, start, end, logarithmic=True)


def score_axis(section: Section, start: float, end: float) -> Axis:
    return Axis.around([section.metric.shown(row.mean("valid")) for row in section.rows], start, end)


def colours_of(section: Section) -> dict[str, str]:
    models = sorted({row.first.model for row in section.rows})
    return {model: COLOURS[index % len(COLOURS)] for index, model in enumerate(models)}
