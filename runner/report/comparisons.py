"""Paired t-tests against a baseline, corrected together by Holm's method. docs/reports.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
FEWEST_TO_TEST, FEWEST_TO_SAY_NO_DIFFERENCE = 3, 5


@dataclass
class Comparison:
    """One row against its baseline.

    Args:
        difference: The mean gain over the paired seeds, or None without any.
        interval: For this comparison alone, at 1 - LEVEL.
        adjusted: `p` after the correction.
    """

    pairs: int
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None
    adjusted: float | None = None

    @property
    def verdict(self) -> str:
        if self.difference is None:
            return "no shared seeds"
        if self.adjusted is not None and self.adjusted < LEVEL:
            return "better" if self.difference > 0 else "worse"
        return "no clear difference" if self.pairs >= FEWEST_TO_SAY_NO_DIFFERENCE else "too few seeds to tell"


def compare(differences: Sequence[float], test_nodes: int | None = None) -> Comparison:
    if (pairs := len(differences)) < FEWEST_TO_TEST:
        return Comparison(pairs, float(np.mean(differences)) if pairs else None)
    # Imported late: a single run has nothing to compare.
    from scipy.special import stdtr, stdtrit

    # Scores move in steps of one node, so a few differences can be equal by chance. Their deviation is then 0,
    # and any difference would be certain. The floor is the deviation that rounding to those steps causes.
    floor = 1 / (test_nodes * math.sqrt(6)) if test_nodes else np.finfo(float).eps
    mean, error = float(np.mean(differences)), max(float(np.std(differences, ddof=1)), floor) / math.sqrt(pairs)
    margin = float(error * stdtrit(pairs - 1, 1 - LEVEL / 2))
    return Comparison(pairs, mean, (mean - margin, mean + margin), float(2 * stdtr(pairs - 1, -abs(mean) / error)))


def correct(comparisons: Sequence[Comparison]) -> None:
    tested = sorted((each.p, index) for index, each in enumerate(comparisons) if each.p is not None)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        comparisons[index].adjusted = highest = min(1.0, max(highest, (len(tested) - rank) * p))
