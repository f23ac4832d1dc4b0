"""What ends a member of `model=auto` before its last epoch: the clock, or a validation score far behind."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

from farhop.data.progress import set_time_limit
from farhop.runner.core.metrics import Metric
from farhop.runner.runs.configuration import Configuration
from farhop.runner.training.loop import FewerEpochs

# An epoch's time is taken as known after so many epochs or seconds.
TIMED_EPOCHS, TIMED_SECONDS = 10, 2
FEWEST_EPOCHS, USEFUL_EPOCHS = 10, 50
# A member is judged once, after a quarter of its epochs and no sooner than this.
EARLIEST_JUDGED_EPOCH = 50
# Of the best member's lead over the constant answer.
LEAST_SHARE_OF_LEAD = 2 / 3


class LeftOut(Exception):
    """Ends a member, which then takes no part. Its text is the reason."""


@dataclass
class Pace:
    """Called after each epoch of a member, those of its candidates, folds and teacher included. It times each stage.

    Args:
        member: As it is trained now.
        allowed, most: The seconds that it should take, and those that it may take for a useful number of epochs.
        limit: The seconds after which it is left out, once it has been timed.
    """

    member: Configuration
    allowed: float
    most: float
    limit: float
    _start: float = field(default_factory=lambda: time.perf_counter())
    _stage: int = 0
    _times: list[float] = field(default_factory=list)

    def __call__(self, metrics: dict[str, Any]) -> None:
        if (stage := metrics["stage"]) > self._stage:
            self._stage, self._times = stage, []
        if stage < self._stage or self._is_timed:
            return
        # The first epoch has prepared the data and compiled the kernels.
        self._times.append(now := time.perf_counter() - self._start)
        if not self._is_timed:
            return
        set_time_limit(self.limit - now)
        train = self.member.spec.settings.train
        per_second = (len(self._times) - 1) / max(now - self._times[0], 1e-9)
        fitting, at_most = (
            (len(self._times) + (seconds - now) * per_second) / self._fits_from(stage)
            for seconds in (self.allowed, self.most)
        )
        # Where every member is slow, one that has learnt is worth more than three that have begun to.
        if (fitting := max(fitting, min(at_most, USEFUL_EPOCHS))) < train.epochs_of(stage):
            if fitting < FEWEST_EPOCHS and math.isfinite(self.limit):
                raise LeftOut("too slow for the time")
            epochs = [*map(train.epochs_of, range(stage)), max(int(fitting), metrics["epoch"], FEWEST_EPOCHS)]
            raise FewerEpochs({"stage_epochs": epochs} if stage else {"epochs": min(epochs[0], train.epochs)})

    @property
    def _is_timed(self) -> bool:
        times = self._times
        return len(times) == TIMED_EPOCHS or (len(times) > 1 and times[-1] - times[0] >= TIMED_SECONDS)

    def _fits_from(self, stage: int) -> int:
        """A teacher's are left out."""
        losers = 0 if stage else sum(len(options) - 1 for options in self.member.options)
        return (losers + max(self.member.spec.stack.stages - stage, 1)) * max(len(self.member.setup.folds), 1)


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
