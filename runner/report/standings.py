"""Methods against datasets: test scores, mean ranks, and which differences are clear."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb, floor, log2
from statistics import fmean
from typing import NamedTuple

import numpy as np

from farhop.runner.report import rank_tests
from farhop.runner.report.comparisons import LEVEL, Comparison, correct
from farhop.runner.report.grid_cells import Cell, grouped
from farhop.runner.report.rows import Row


class Entry(NamedTuple):
    """`is_top` marks the best of its dataset, and those that cannot be told from it."""

    cell: Cell
    rank: float
    is_top: bool


@dataclass
class Standings:
    """`entries` are by method, best first, and then by dataset."""

    datasets: list[str]
    entries: dict[str, dict[str, Entry]]

    @staticmethod
    def of(cells: list[Cell]) -> "Standings":
        methods = grouped(cells, of_the_data=False)
        method_of = {cell: method for method, group in methods.items() for cell in group}
        entries: dict[str, dict[str, Entry]] = {method: {} for method in methods}
        for dataset, group in (datasets := grouped(cells, of_the_data=True)).items():
            for entry in _ranked(group):
                entries[method_of[entry.cell]][dataset] = entry
        return Standings(list(datasets), dict(sorted(entries.items(), key=lambda pair: _mean_rank(pair[1]))))

    def mean_rank(self, method: str) -> float:
        return _mean_rank(self.entries[method])

    def metric_of(self, dataset: str) -> str:
        rows = (row for each in self.entries.values() if dataset in each and (row := each[dataset].cell.row))
        return next((row.first.metric.name for row in rows), "")

    @cached_property
    def friedman(self) -> float | None:
        """The p of Friedman's test that the methods' ranks differ at all."""
        ranks = [[entry.rank for entry in each.values()] for each in self.entries.values()]
        if len(ranks) < 3 or len(self.datasets) < 2 or any(len(each) < len(self.datasets) for each in ranks):
            return None
        return rank_tests.friedman(np.transpose(ranks))

    @property
    def datasets_needed(self) -> int:
        """With fewer, even a win on every dataset, whose p is 2 / 2^n, does not survive the correction."""
        return 1 + floor(log2(2 * max(comb(len(self.entries), 2), 1) / LEVEL))

    @cached_property
    def told_apart(self) -> set[tuple[str, str]]:
        """The pairs that differ across the datasets by Wilcoxon's test, with Holm's correction. The better is first."""
        tests = {}
        for pair in combinations(self.entries, 2):
            first, second = (self.entries[method] for method in pair)
            rows = [(first[name].cell.row, second[name].cell.row) for name in first if name in second]
            gains = [_gain(ours, theirs) for ours, theirs in rows if ours and theirs]
            tests[pair] = Comparison(len(gains), p=rank_tests.wilcoxon(gains))
        correct(list(tests.values()))
        return {pair for pair, test in tests.items() if (test.adjusted or 0) < LEVEL}


def _ranked(cells: list[Cell]) -> list[Entry]:
    """By mean test score. Equal scores share their ranks, and failed cells share the last."""
    merits = [round(cell.row.first.metric.merit(cell.row.mean("test")), 12) if cell.row else -np.inf for cell in cells]
    best = cells[int(np.argmax(merits))].row
    tests = {cell: cell.row.against(best) for cell in cells if best and cell.row and cell.row is not best}
    correct(list(tests.values()))
    return [
        Entry(
            cell,
            sum(other > merit for other in merits) + (merits.count(merit) + 1) / 2,
            cell.row is not None and (cell not in tests or tests[cell].verdict != "worse"),
        )
        for cell, merit in zip(cells, merits, strict=True)
    ]


def _mean_rank(entries: dict[str, Entry]) -> float:
    return fmean(entry.rank for entry in entries.values())


def _gain(ours: Row, theirs: Row) -> float:
    """An error in the target's own units is taken relative to its size, so that datasets compare."""
    metric, scores = ours.first.metric, (ours.mean("test"), theirs.mean("test"))
    size = 1 if metric.higher_is_better else max(map(abs, scores)) or 1
    return round(metric.merit(scores[0] - scores[1]) / size, 12)
