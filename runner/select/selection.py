"""The one way to choose: proposals become trials until they or the budget run out. It needs no torch."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from farhop.data.errors import FarhopError
from farhop.runner.core.metrics import Metric
from farhop.runner.process.files import locked, write_json

FORMAT = 1


class Trial(BaseModel):
    """One proposal, and what became of it.

    Args:
        words: What sets it apart from the other trials.
        draws: The values behind the words, as its selection needs them again.
        valid: Its mean validation score. None if it is running, was pruned or has an `error`.
        runs: The folders of its runs, by name.
        curve: Its validation merit on the way, by which later trials are pruned.
    """

    words: list[str] = []
    draws: dict[str, Any] = {}
    valid: float | None = None
    seconds: float = 0
    running: bool = False
    pruned: bool = False
    error: str | None = None
    runs: list[str] = []
    curve: dict[int, float] = {}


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

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget, self.trials = budget or Budget(), list[Trial]()
        self.path: Path | None = None
        self.stored: list[Trial] = []
        self._failures = 0

    def propose(self) -> Trial | None:
        """The next trial, given those so far, or None if there is nothing more to try."""
        raise NotImplementedError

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
        batch: list[Trial] = []
        while len(batch) < self.budget.at_once and self._has_budget():
            if len(self.trials) < len(self.stored):
                trial = self.stored[len(self.trials)]
            elif proposed := self.propose():
                trial = proposed.model_copy(update={"running": True})
            else:
                break
            self.trials.append(trial)
            if trial.running:
                batch.append(trial)
        if batch:
            self.save()
        return batch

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

    def _has_budget(self) -> bool:
        is_late = self.seconds >= self.budget.seconds and any(trial.valid is not None for trial in self.trials)
        return len(self.trials) < self.budget.trials and not is_late and not self.gave_up


S = TypeVar("S", bound=Selection)


def select(selections: Sequence[S], evaluate: Callable[[list[tuple[S, Trial]]], None]) -> None:
    """In rounds, so that several selections can share a launcher. `evaluate` fills in the trials that it is given."""
    while asked := {selection: trials for selection in selections if (trials := selection.ask())}:
        evaluate([(selection, trial) for selection, trials in asked.items() for trial in trials])
        for selection, trials in asked.items():
            selection.tell(trials)


def select_here(selection: Selection, evaluate: Callable[[Trial], None]) -> None:
    """One trial after another, in this process."""
    select([selection], lambda batch: evaluate(batch[0][1]))


def read_trials(path: Path) -> list[Trial]:
    if not path.exists():
        return []
    try:
        if (content := json.loads(path.read_bytes()))["format"] > FORMAT:
            raise FarhopError(f"{path} has format {content['format']}. Upgrade farhop to read it.")
        return [Trial.model_validate(trial) for trial in content["trials"]]
    except (ValueError, KeyError, TypeError) as error:
        raise FarhopError(f"{path} is damaged. Remove it; the finished trials will be found again.") from error
