"""Methods against datasets: test scores, mean ranks, and which differences are clear."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations
from math import comb, floor, log2
from statistics import fmean
from typing import NamedTuple

import numpy as np

from farhop.runner.report import rank_tests
from farhop.runner.report.comparisons import LEVEL, Comparison, correct
from farhop.runner.report.grid_cells import Cell, grouped, is_of_the_data, labels_of
from farhop.runner.report.names import Names, plain_label
from farhop.runner.report.rows import Row, score_text


class Entry(NamedTuple):
    """A cell among those of its dataset.

    Args:
        is_top: It is the best, or cannot be told from that.
        place: 1 for the best mean as it is shown, 2 for the next, and otherwise 0.
    """

    cell: Cell
    rank: float
    is_top: bool
    place: int
    is_tested: bool


@dataclass
class Standings:
    """`entries` are by method, in the wanted order or best first, and then by dataset."""

    datasets: list[str]
    entries: dict[str, dict[str, Entry]]

    @staticmethod
    def of(cells: list[Cell], key: str = "", names: Names | None = None) -> "Standings":
        """Each value of `key` counts as a dataset of its own."""
        names, key = names or Names(), "" if is_of_the_data(key) else key
        data, datasets = labels_of(cells, True, "", names), defaultdict(list)
        for cell, label in data.items():
            datasets[f"{label} {plain_label([], {key: cell.swept.get(key, '')})}" if key else label].append(cell)
        ranked = {entry.cell: (dataset, entry) for dataset, group in datasets.items() for entry in _ranked(group)}
        methods = sorted(grouped(cells, False, key).values(), key=lambda own: fmean(ranked[c][1].rank for c in own))
        ordered = grouped(chain(*methods), False, key, names)
        return Standings(
            list(datasets), {method: dict(map(ranked.__getitem__, own)) for method, own in ordered.items()}
        )

    @cached_property
    def entry_of(self) -> dict[Cell, Entry]:
        return {entry.cell: entry for each in self.entries.values() for entry in each.values()}

    @property
    def cells(self) -> list[Cell]:
        return list(self.entry_of)

    @cached_property
    def is_tested(self) -> bool:
        return any(entry.is_tested for entry in self.entry_of.values())

    @property
    def by_rank(self) -> list[str]:
        return sorted(self.entries, key=self.mean_rank)

    def mean_rank(self, method: str) -> float:
        return fmean(entry.rank for entry in self.entries[method].values())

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
        for pair in combinations(self.by_rank, 2):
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
    shown = {cell: _shown_merit(cell.row) for cell in cells if cell.row}
    places = dict(zip(sorted(set(shown.values()), reverse=True), (1, 2), strict=False)) if len(cells) > 1 else {}
    return [
        Entry(
            cell,
            sum(other > merit for other in merits) + (merits.count(merit) + 1) / 2,
            cell.row is not None and (cell not in tests or tests[cell].verdict != "worse"),
            places.get(shown[cell], 0) if cell.row else 0,
            cell in tests and tests[cell].p is not None,
        )
        for cell, merit in zip(cells, merits, strict=True)
    ]


def _shown_merit(row: Row) -> float:
    return row.first.metric.merit(float(score_text(row.values("test"), row.first.metric).split()[0]))


def _gain(ours: Row, theirs: Row) -> float:
    """An error in the target's own units is taken relative to its size, so that datasets compare."""
    metric, scores = ours.first.metric, (ours.mean("test"), theirs.mean("test"))
    size = 1 if metric.higher_is_better else max(map(abs, scores)) or 1
    return round(metric.merit(scores[0] - scores[1]) / size, 12)
