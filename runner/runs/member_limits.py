"""What ends a member of `model=auto` before its last epoch: the clock, or a validation score far behind."""

import math
from dataclasses import dataclass, field
from typing import Any

from farhop.data.progress import set_time_limit, working_seconds
from farhop.runner.core.metrics import Metric
from farhop.runner.runs.configuration import Configuration
from farhop.runner.select.halving import PARTS, Rungs
from farhop.runner.training.learner import is_boosted
from farhop.runner.training.loop import FewerEpochs

# An epoch's time is taken as known after so many epochs or seconds.
TIMED_EPOCHS, TIMED_SECONDS = 10, 2
# Of the optimiser, or rounds of boosting.
FEWEST_STEPS, USEFUL_STEPS = 10, 50
EARLIEST_JUDGED_EPOCH = 50
# Of the best member's lead over the constant answer.
LEAST_SHARE_OF_LEAD = 2 / 3
TOO_SLOW = "too slow for the time"


class LeftOut(Exception):
    """Ends a member, which then takes no part. Its text is the reason."""


@dataclass
class Pace:
    """Called after each epoch of a member, those of its candidates, folds and teacher included. It times each stage.

    Args:
        member: As it is trained now.
        allowed, most: The seconds that it should take, and those that it may take for a useful number of epochs.
        limit: The seconds after which it ends, once it has been timed. It is left out if it has further fits to make.
    """

    member: Configuration
    allowed: float
    most: float
    limit: float
    _start: float = field(default_factory=working_seconds)
    _stage: int = 0
    _times: list[float] = field(default_factory=list)

    def __call__(self, metrics: dict[str, Any]) -> None:
        stage, epoch, now = metrics["stage"], metrics["epoch"], working_seconds() - self._start
        if stage > self._stage:
            self._stage, self._times = stage, []
        if stage == self._stage and not self._is_timed:
            # The first epoch has prepared the data and compiled the kernels.
            self._times.append(now)
            if self._is_timed:
                set_time_limit(self.limit - now)
                self._end_at(stage, max(self._fitting(stage), epoch))
        elif now > self.limit and self._can_end_now(stage):
            set_time_limit(math.inf)
            self._end_at(stage, epoch)

    def _fitting(self, stage: int) -> float:
        """How many epochs each of its remaining fits may have."""
        timed, now = len(self._times), self._times[-1]
        per_second, fits = (timed - 1) / max(now - self._times[0], 1e-9), self._fits_from(stage)
        usual, most = ((timed + (seconds - now) * per_second) / fits for seconds in (self.allowed, self.most))
        # Where every member is slow, one that has learnt is worth more than three that have begun to.
        fewest, useful = (math.ceil(steps / self._steps_in_an_epoch) for steps in (FEWEST_STEPS, USEFUL_STEPS))
        fitting = max(usual, min(most, useful))
        if fitting < min(fewest, self.member.spec.settings.train.epochs_of(stage)) and self.limit < math.inf:
            raise LeftOut(TOO_SLOW)
        return max(fitting, fewest)

    @property
    def _steps_in_an_epoch(self) -> int:
        if is_boosted(model := self.member.meta_model):
            return int(model.rounds)
        size = self.member.spec.settings.train.batch_size
        return math.ceil(len(self.member.problem.train) / size) if isinstance(size, int) else 1

    def _end_at(self, stage: int, epoch: float) -> None:
        if epoch < (train := self.member.spec.settings.train).epochs_of(stage):
            epochs = [*map(train.epochs_of, range(stage)), int(epoch)]
            raise FewerEpochs({"stage_epochs": epochs} if stage else {"epochs": int(epoch)})

    def _can_end_now(self, stage: int) -> bool:
        spec = self.member.spec
        is_tied = any(trick.plans_ahead or trick.teacher for trick in spec.stack.tricks)
        return self._fits_from(stage) == 1 and not (is_tied or spec.optimisation.plans_ahead)

    @property
    def _is_timed(self) -> bool:
        times = self._times
        return len(times) == TIMED_EPOCHS or (len(times) > 1 and times[-1] - times[0] >= TIMED_SECONDS)

    def _fits_from(self, stage: int) -> int:
        """A teacher's are left out."""
        losers = 0 if stage else sum(len(options) - 1 for options in self.member.options)
        return (losers + max(self.member.spec.stack.stages - stage, 1)) * max(len(self.member.setup.folds), 1)


class Standard(Rungs):
    """Judges a member at the rungs of its first stage. A blend gains from more than the best third, so only those far
    behind are left out. It reads no clock, so a repeated run leaves out the same members."""

    def __init__(self, metric: Metric, constant: float, others: list[float], epochs: int) -> None:
        super().__init__(metric, [epochs], None, max(EARLIEST_JUDGED_EPOCH, epochs // PARTS))
        floor, best = metric.merit(constant), max(map(metric.merit, [constant, *others]))
        self._least = floor + LEAST_SHARE_OF_LEAD * (best - floor) if best > floor else -math.inf

    def __call__(self, metrics: dict[str, Any]) -> None:
        if metrics["stage"] or (0, metrics["epoch"]) == self._end:
            return
        super().__call__(metrics)
        if self.marks and self.marks[-1].promise < self._least:
            best = self._metric.text(self._metric.merit(self.marks[-1].merit))
            raise LeftOut(f"far behind, at valid {best} after {metrics['epoch']} epochs")
