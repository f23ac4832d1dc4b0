"""Successive halving: runs pause at two rungs, and only the most promising third goes on from each.

docs/sweeps.md has the rule's reasons.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from farhop.runner.core.metrics import Metric
from farhop.runner.process.interruptions import Pruned

RUNGS, FACTOR = 2, 3
# The first rung is at an eighth of a run's own epochs. A run that is too short for one trains to its end.
PARTS, FEWEST_EPOCHS = 8, 5


class Mark(NamedTuple):
    """A run at a rung: its best merit, and that with the gain of its later half added again, for a slow starter."""

    merit: float
    promise: float


class Rungs:
    """A `Log` that marks a run's rungs. An epoch may be given twice.

    Args:
        epochs: Of each stage. The second rung lies in the second stage if there is one, where a trick's settings show.
        pause_at: The rung at which it raises `Pruned`, from 0.
        first: The epoch of the first rung, in place of the usual one.
    """

    def __init__(self, metric: Metric, epochs: Sequence[int], pause_at: int | None, first: int | None = None) -> None:
        self._metric, self._pause_at, self._end = metric, pause_at, (len(epochs) - 1, epochs[-1])
        stages = [min(rung, len(epochs) - 1) for rung in range(RUNGS)]
        self._places = [(stage, (first or epochs[stage] // PARTS) * FACTOR**rung) for rung, stage in enumerate(stages)]
        self._is_on = bool(first) or epochs[0] // PARTS >= FEWEST_EPOCHS
        self._merits: dict[tuple[int, int], float] = {}
        self.marks: list[Mark] = []

    def __call__(self, metrics: dict[str, Any]) -> None:
        if not (self._is_on and "valid" in metrics):
            return
        stage, epoch = now = metrics["stage"], metrics["epoch"]
        while len(self.marks) < RUNGS and stage > self._places[len(self.marks)][0]:
            self._mark(now)  # Its stage ran out of patience before.
        self._merits[now] = self._metric.merit(metrics["valid"])
        while len(self.marks) < RUNGS and now >= self._places[len(self.marks)]:
            halfway = [merit for at, merit in self._merits.items() if (stage, 0) < at <= (stage, epoch // 2)]
            own = max(merit for at, merit in self._merits.items() if at[0] == stage)
            self._mark(now, 2 * own - max(halfway, default=own))

    def at_the_end(self) -> list[Mark]:
        """A finished run stands at the rungs that it did not reach with its best."""
        best = max(self._merits.values(), default=None)
        return [] if best is None else self.marks + [Mark(best, best)] * (RUNGS - len(self.marks))

    def _mark(self, now: tuple[int, int], promise: float = -math.inf) -> None:
        best = max(self._merits.values(), default=-math.inf)
        self.marks.append(Mark(best, max(best, promise)))
        if len(self.marks) - 1 == self._pause_at and now < self._end:
            where = f"epoch {now[1]}" + f" of stage {now[0] + 1}" * bool(now[0])
            text = f"Paused after {where}, with {self._metric.text(self._metric.merit(best))} on validation."
            raise Pruned(text, self.marks)


def survivors(marks: Sequence[Mark]) -> list[bool]:
    """The third with the most promise, and the leader. Ties go on too, as runs do that differ only later."""
    if not marks:
        return []
    least = sorted(mark.promise for mark in marks)[-math.ceil(len(marks) / FACTOR)]
    best = max(mark.merit for mark in marks)
    return [mark.promise >= least or mark.merit == best for mark in marks]
