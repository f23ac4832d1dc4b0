"""Tests across datasets. SciPy's take approximations that are far off for few datasets, and with any tie."""

from collections.abc import Sequence
from itertools import permutations
from math import factorial

import numpy as np

MOST_ORDERS = 100_000


def wilcoxon(gains: Sequence[float]) -> float:
    """The exact two-sided p of the signed-rank test. Gains of 0 are left out."""
    from scipy.stats import rankdata

    signed = np.array([gain for gain in gains if gain])
    # Doubled, so that shared ranks are whole.
    ranks, chances = (2 * rankdata(abs(signed))).astype(int), np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return min(1.0, 2 * float(chances[: min(ranks[signed > 0].sum(), ranks[signed < 0].sum()) + 1].sum()))


def friedman(ranks: np.ndarray) -> float:
    """The share of all orders within each dataset, a row of `ranks`, whose sums of ranks differ as much."""
    observed, methods = np.square(ranks.sum(axis=0)).sum(), ranks.shape[1]
    sums, chances = ranks[:1], np.ones(1)
    for row in ranks[1:]:
        if len(sums) * factorial(methods) > MOST_ORDERS:
            generator = np.random.default_rng(0)
            sums = np.zeros((MOST_ORDERS, methods))
            for each in ranks:
                sums += generator.permuted(np.broadcast_to(each, sums.shape), axis=1)
            return float(1 + (np.square(sums).sum(axis=1) >= observed).sum()) / (1 + MOST_ORDERS)
        # Which method has which sum does not matter, so sorted sums merge.
        reached = np.sort(sums[:, None] + list(permutations(row))).reshape(-1, methods)
        sums, merged = np.unique(reached, axis=0, return_inverse=True)
        chances = np.bincount(merged.ravel(), chances.repeat(factorial(methods))) / factorial(methods)
    return float(chances[np.square(sums).sum(axis=1) >= observed].sum())
