"""What ends a member of `model=auto` before its last epoch: the clock, or a validation score far behind."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

from farhop.runner.core.metrics import Metric

# An epoch's time is taken as known after so many epochs or seconds.
TIMED_EPOCHS, TIMED_SECONDS = 10, 2
# A member is judged once, after a quarter of its epochs and no sooner than this.
EARLIEST_JUDGED_EPOCH = 50
# Of the best member's lead over the constant answer.
LEAST_SHARE_OF_LEAD = 2 / 3
NO_TIME = "the time ran out"


class LeftOut(Exception):
    """Ends a member, which then takes no part. Its text is the reason."""


@dataclass
class TooSlow(Exception):
    """Only this share of the epochs fits the time."""

    share: float


@dataclass
class Pace:
    """Called after each epoch of a member, those of its candidates and its teacher included.

    Args:
        epochs: The most that it will train, or None if it is not to be timed.
        allowed: The seconds that those should take.
        limit: The seconds after which it is left out.
    """

    epochs: int | None
    allowed: float
    limit: float
    _start: float = field(default_factory=lambda: time.perf_counter())
    _first: float = 0
    _count: int = 0

    def __call__(self, metrics: dict[str, Any]) -> None:
        if (now := time.perf_counter() - self._start) > self.limit:
            raise LeftOut(NO_TIME)
        self._count += 1
        if self._count == 1:  # It has prepared the data and compiled the kernels.
            self._first = now
        elif self.epochs and (self._count == TIMED_EPOCHS or now - self._first >= TIMED_SECONDS):
            needed, self.epochs = self.epochs * (now - self._first) / (self._count - 1), None
            if needed > self.allowed - now:
                raise TooSlow(max(self.allowed - now, 0) / needed)


class Standard:
    """Called after each epoch of a member. It reads no clock, so a repeated run leaves out the same members."""

    def __init__(self, metric: Metric, constant: float, others: list[float], epochs: int) -> None:
        floor, best = metric.merit(constant), max(map(metric.merit, [constant, *others]))
        self._least = floor + LEAST_SHARE_OF_LEAD * (best - floor) if best > floor else -math.inf
        self._metric, self._epochs, self._scores = metric, epochs, list[float]()

    def __call__(self, metrics: dict[str, Any]) -> None:
        if metrics["stage"]:
            return
        self._scores += [metrics["valid"]] if "valid" in metrics else []
        if self._scores and metrics["epoch"] == max(EARLIEST_JUDGED_EPOCH, self._epochs // 4) < self._epochs:
            best = max(self._scores, key=self._metric.merit)
            if self._metric.merit(best) < self._least:
                raise LeftOut(f"far behind, at valid {self._metric.text(best)} after {metrics['epoch']} epochs")
