"""A score with one group of nodes left out at a time, from which a report sees how much the sample of nodes matters."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from farhop.data.errors import FarhopError

# Stored results hold one score for each group, so neither this nor the grouping may change.
GROUPS = 20


def groups_of(nodes: np.ndarray) -> np.ndarray:
    """By a hash, so that a node is in the same group under every split."""
    mixed = nodes.astype(np.uint64) + np.uint64(1)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
    return (mixed >> np.uint64(32)) % np.uint64(GROUPS)


def scores_without_each_group(
    score: Callable[[np.ndarray, np.ndarray], Any], nodes: np.ndarray, truth: np.ndarray, answers: np.ndarray
) -> list[float] | None:
    """None if some such score is undefined, as when one group has all the positives."""
    groups = groups_of(nodes)
    with warnings.catch_warnings(), suppress(ValueError, IndexError, FarhopError):
        warnings.simplefilter("ignore")
        scores = [float(score(truth[kept], answers[kept])) for kept in (groups != group for group in range(GROUPS))]
        return [float(f"{each:.9g}") for each in scores] if np.isfinite(scores).all() else None
    return None


def variance_of(left_out: np.ndarray) -> Any:
    """The jackknife's, from scores or differences with the groups on the last axis."""
    return (left_out.shape[-1] - 1) * left_out.var(axis=-1)
