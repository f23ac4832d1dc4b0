"""Paired t-tests over seeds, splits and test nodes, with Holm's correction. docs/reports.md gives the reasons."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from farhop.runner.core.jackknife import GROUPS, variance_of
from farhop.runner.report.results import Run

LEVEL = 0.05
FEWEST_TO_TEST, FEWEST_TO_SAY_NO_DIFFERENCE = 3, 5
# These splits keep their test nodes, also where a seed draws which labels are kept.
UNDRAWN_SPLITS = ("public", "time")
# Each test node is right or wrong, so the score alone bounds what another sample of nodes would change.
SHARES_OF_NODES = ("accuracy", "micro_f1")

Pair = tuple[Run, Run]


@dataclass
class Comparison:
    """One row against its baseline.

    Args:
        difference: The mean gain over the distinct measurements, or None without any.
        interval: For this comparison alone, at 1 - LEVEL.
        adjusted: `p` after the correction.
        measured_nodes: The runs recorded how their scores depend on the test nodes.
    """

    pairs: int
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None
    adjusted: float | None = None
    measured_nodes: bool = True

    @property
    def verdict(self) -> str:
        if self.difference is None:
            return "no shared seeds"
        if self.adjusted is not None and self.adjusted < LEVEL:
            return "better" if self.difference > 0 else "worse"
        return "no clear difference" if self.pairs >= FEWEST_TO_SAY_NO_DIFFERENCE else "too few seeds to tell"


def compare(pairs: Sequence[Pair]) -> Comparison:
    """The gain of each pair's first run over its second."""
    if not pairs:
        return Comparison(0)
    first, has_groups = pairs[0][0], all(run.test_jackknife for pair in pairs for run in pair)
    has_splits = len({run.protocol.get("number") for run, _ in pairs}) > 1
    gains = first.metric.merit(1) * _distinct_gains(pairs, has_splits, has_groups)
    mean, count = float(gains[:, 0].mean()), len(gains)
    if len(pairs) < FEWEST_TO_TEST:
        return Comparison(len(pairs), mean)

    between = float(gains[:, 0].var(ddof=1)) if count > 1 else 0.0
    if has_groups:
        of_nodes = float(variance_of(gains[:, 1:].mean(axis=0)))
        # Runs also differ by chance on single nodes. `of_nodes` has that already.
        counted = variance_of(gains[:, 1:] - gains[:, 1:].mean(axis=0)).sum() / max(count - 1, 1)
    else:
        of_nodes, counted = _node_variance_bound(pairs, count if has_splits else 1), 0
        if count == 1 and not of_nodes:
            return Comparison(len(pairs), mean, measured_nodes=False)
    weight = 1 / count + overlap(first) * has_splits
    of_runs, spare = weight * max(between - counted, 0), max(count - 1, 1)
    of_nodes = max(of_nodes, weight * between - of_runs) + _rounding(first)
    # Satterthwaite's. `of_runs` is as uncertain as the whole of `between`.
    freedom = (of_nodes + of_runs) ** 2 / (of_nodes**2 / (GROUPS - 1) + (weight * between) ** 2 / spare)
    freedom = min(max(freedom, min(spare, GROUPS - 1)), spare if has_splits else math.inf)

    # Imported late: a single run has nothing to compare.
    from scipy.special import stdtr, stdtrit

    error = math.sqrt(of_nodes + of_runs)
    margin, p = float(error * stdtrit(freedom, 1 - LEVEL / 2)), float(2 * stdtr(freedom, -abs(mean) / error))
    return Comparison(len(pairs), mean, (mean - margin, mean + margin), p, measured_nodes=has_groups)


def _distinct_gains(pairs: Sequence[Pair], has_splits: bool, has_groups: bool) -> np.ndarray:
    """A row for each split, or on one split for each distinct outcome: the gain, then that without each group."""
    copies: dict[Hashable, list[np.ndarray]] = defaultdict(list)
    for pair in pairs:
        ours, theirs = ((run.test, *(run.test_jackknife or () if has_groups else ())) for run in pair)
        key = pair[0].protocol.get("number") if has_splits else (ours, theirs, pair[0].valid, pair[1].valid)
        copies[key].append(np.subtract(ours, theirs))
    return np.array([sum(each) / len(each) for each in copies.values()])


def overlap(run: Run) -> float:
    """Nadeau and Bengio's term, for splits that share their training nodes."""
    if run.protocol.get("split") in UNDRAWN_SPLITS:
        return 0
    return min(1, run.split.get("test", 1) / max(run.split.get("train", 0) + run.split.get("valid", 0), 1))


def _node_variance_bound(pairs: Sequence[Pair], splits: int) -> float:
    """As if the two methods erred independently. They err alike, so this is too large."""
    first = pairs[0][0]
    if first.metric.name not in SHARES_OF_NODES or not (test := first.split.get("test")):
        return 0
    scores = np.mean([[run.test for run in pair] for pair in pairs], axis=0)
    nodes = test if first.protocol.get("split") in UNDRAWN_SPLITS else min(splits * test, sum(first.split.values()))
    return float(scores @ (1 - scores)) / nodes


def _rounding(run: Run) -> float:
    """A share moves in steps of one node. Without this, a difference that never varies would be certain."""
    nodes = run.split.get("test") if run.metric.bounds == (0, 1) else None
    return 1 / (6 * nodes**2) if nodes else float(np.finfo(float).eps) ** 2


def correct(comparisons: Sequence[Comparison]) -> None:
    tested = sorted((each.p, index) for index, each in enumerate(comparisons) if each.p is not None)
    highest = 0.0
    for rank, (p, index) in enumerate(tested):
        comparisons[index].adjusted = highest = min(1.0, max(highest, (len(tested) - rank) * p))
