"""The one way to choose: proposals become trials until they or the budget run out. It needs no torch."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from farhop.data.errors import FarhopError
from farhop.runner.core.metrics import Metric
from farhop.runner.process.files import locked, write_json
from farhop.runner.select.halving import RUNGS, Mark, survivors

FORMAT = 1


class Trial(BaseModel):
    """One proposal, and what became of it.

    Args:
        words: What sets it apart from the other trials.
        draws: The values behind the words, as its selection needs them again.
        valid: Its mean validation score. None if it is running, was pruned or has an `error`.
        runs: The folders of its runs, by name.
        marks: Its standing at each rung that it has reached. A `pruned` trial waits at the last, perhaps for good.
        pause_at: The rung at which a running trial is to pause.
        proposed_at: The selection's seconds until then.
        is_cut: The clock gave it fewer epochs than it asked for.
    """

    words: list[str] = []
    draws: dict[str, Any] = {}
    valid: float | None = None
    seconds: float = 0
    running: bool = False
    pruned: bool = False
    error: str | None = None
    runs: list[str] = []
    marks: list[Mark] = []
    pause_at: int | None = None
    proposed_at: float = 0
    is_cut: bool = False


@dataclass(frozen=True)
class Budget:
    """The trial that reaches a limit still counts. The seconds do not end a selection that has no score yet.

    Args:
        failures: So many failed trials in a row end this attempt.
        at_once: How many trials may run side by side.
    """

    trials: float = math.inf
    seconds: float = math.inf
    failures: float = math.inf
    at_once: int = 1


class Selection:
    """Trials within a budget. A subclass proposes them, and `select` has them evaluated."""

    metric: Metric
    # Its new trials pause at the rungs of successive halving.
    halves = False

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget, self.trials = budget or Budget(), list[Trial]()
        self.path: Path | None = None
        self.stored: list[Trial] = []
        self._failures = 0

    def propose(self) -> Trial | None:
        """The next trial, given those so far, or None if there is nothing more to try."""
        raise NotImplementedError

    def bracket(self) -> list[Trial]:
        """The trials that now compete to go on. Empty while others are yet to join them."""
        return []

    def room(self) -> int:
        """How many trials may be proposed without the scores of each other."""
        return self.budget.at_once

    def keep_in(self, path: Path, anew: bool = False) -> None:
        """From now on the trials are stored there. Those of an earlier attempt take the place of any so far."""
        self.path, self.stored = path, [] if anew else read_trials(path)
        if self.stored:
            self.trials = []

    @property
    def ranked(self) -> list[Trial]:
        """Those with a score, best first. Of equals, the earliest."""
        scored = [(-self.metric.merit(trial.valid), trial) for trial in self.trials if trial.valid is not None]
        return [trial for _, trial in sorted(scored, key=lambda pair: pair[0])]

    @property
    def seconds(self) -> float:
        return sum(trial.seconds for trial in self.trials)

    @property
    def gave_up(self) -> bool:
        return self._failures >= self.budget.failures

    def ask(self) -> list[Trial]:
        """The trials to evaluate next. Stored ones come first, and only those that were interrupted run again."""
        for trial in self.stored[len(self.trials) :]:
            if not self._has_budget(trial.proposed_at):
                break
            self.trials.append(trial)
        if batch := [trial for trial in self.trials if trial.running] or self._promoted() or self._proposed():
            self.save()
        return batch

    def _promoted(self) -> list[Trial]:
        """The paused survivors of the lowest rung that has any. It follows from the marks alone, so it can resume."""
        alive = [] if self._is_late(self.seconds) or self.gave_up else self.bracket()
        for rung in range(RUNGS):
            alive = [trial for trial in alive if len(trial.marks) > rung]
            alive = list(compress(alive, survivors([trial.marks[rung] for trial in alive])))
            waiting = [trial for trial in alive if trial.pruned and len(trial.marks) == rung + 1]
            for trial in (waiting := waiting[: None if math.isinf(self.budget.seconds) else self.budget.at_once]):
                trial.running, trial.pruned = True, False
                trial.pause_at = rung + 1 if rung + 1 < RUNGS and len(alive) > 1 else None
            if waiting:
                return waiting
        return []

    def _proposed(self) -> list[Trial]:
        room, first = self.room(), len(self.trials)
        while len(self.trials) - first < room and self._has_budget(self.seconds) and (trial := self.propose()):
            trial.running, trial.pause_at, trial.proposed_at = True, 0 if self.halves else None, self.seconds
            self.trials.append(trial)
        return self.trials[first:]

    def tell(self, trials: list[Trial]) -> None:
        """Takes those of `ask` back, with their scores or errors filled in."""
        for trial in trials:
            trial.running = False
            self._failures = self._failures + 1 if trial.error or self.gave_up else 0
        self.save()

    def save(self) -> None:
        if self.path:
            # An earlier attempt may have had a larger budget.
            trials = [*self.trials, *self.stored[len(self.trials) :]]
            with locked(self.path.parent):
                write_json(self.path, {"format": FORMAT, "trials": [trial.model_dump() for trial in trials]})

    def _is_late(self, seconds: float) -> bool:
        return seconds >= self.budget.seconds and any(trial.valid is not None for trial in self.trials)

    def _has_budget(self, seconds: float) -> bool:
        return len(self.trials) < self.budget.trials and not self._is_late(seconds) and not self.gave_up


S = TypeVar("S", bound=Selection)


def select(selections: Sequence[S], evaluate: Callable[[list[tuple[S, Trial]]], None]) -> None:
    """In rounds, so that several selections can share a launcher. `evaluate` fills in the trials that it is given."""
    while asked := {selection: trials for selection in selections if (trials := selection.ask())}:
        evaluate([(selection, trial) for selection, trials in asked.items() for trial in trials])
        for selection, trials in asked.items():
            selection.tell(trials)


def select_here(selection: Selection, evaluate: Callable[[Trial], None]) -> None:
    """One trial after another, in this process."""

    def evaluate_each(batch: list[tuple[Selection, Trial]]) -> None:
        for _, trial in batch:
            evaluate(trial)

    select([selection], evaluate_each)


def read_trials(path: Path) -> list[Trial]:
    if not path.exists():
        return []
    try:
        if (content := json.loads(path.read_bytes()))["format"] > FORMAT:
            raise FarhopError(f"{path} has format {content['format']}. Upgrade farhop to read it.")
        return [Trial.model_validate(trial) for trial in content["trials"]]
    except (ValueError, KeyError, TypeError) as error:
        raise FarhopError(f"{path} is damaged. Remove it; the finished trials will be found again.") from error
