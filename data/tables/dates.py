"""The dates of the nodes and the edges in one unit, so that a split by time can compare them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.tables.edge_columns import TimeUnit

SECONDS_IN_A_DAY = 86_400
# From 1973 to 2103.
UNIX_SECONDS = 1e8, 4.2e9


class Dates(NamedTuple):
    """A column's, with NaN for a gap."""

    source: str
    times: np.ndarray
    unit: TimeUnit


def in_one_unit(columns: Sequence[Dates]) -> tuple[list[np.ndarray], TimeUnit]:
    """Unix times may count seconds or any thousandth of them. They become days beside dates, or else as the first."""
    ticks = [1 / SECONDS_IN_A_DAY if each.unit == "days" else _ticks_in_a_second(each.times) for each in columns]
    unit: TimeUnit = "days" if any(each.unit == "days" for each in columns) else "number"
    known = [each for each in ticks if each is not None]
    if len(known) == len(ticks):
        wanted = 1 / SECONDS_IN_A_DAY if unit == "days" else np.nanmin(known[0])
        if any(np.nanmin(each) != wanted or np.nanmax(each) != wanted for each in known):
            say(f"The times in {' and '.join(each.source for each in columns)} were brought to one unit.")
            return [each.times / (own / wanted) for each, own in zip(columns, known, strict=True)], unit
    first, *others = [each for each in columns if not np.isnan(each.times).all()] or columns
    for other in others:
        if other.unit != first.unit:
            raise FarhopError(f"One of {first.source} and {other.source} has dates, and one numbers. Write both alike.")
        low, high = sorted((first.times, other.times), key=np.nanmax)
        if unit == "number" and np.nanmin(high) > 50 * np.nanmax(low) > 0:
            raise FarhopError(
                f"The times in {first.source} are like {np.nanmax(first.times):.15g}, and those in {other.source} like "
                f"{np.nanmax(other.times):.15g}, so they cannot be compared. Write both in one unit."
            )
    return [each.times for each in columns], unit


def _ticks_in_a_second(times: np.ndarray) -> np.ndarray | None:
    """For each cell, or None unless they are Unix times."""
    if not np.nanmin(times, initial=np.inf) >= UNIX_SECONDS[0] or np.isnan(times).all():
        return None
    ticks = 1000 ** np.floor(np.log10(times / UNIX_SECONDS[0]) / 3)
    return None if (times / ticks > UNIX_SECONDS[1]).any() else ticks
