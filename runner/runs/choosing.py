"""Choosing a run's open settings: a selection whose trials are first stages without tricks."""

from collections.abc import Callable

import numpy as np

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.core.jackknife import variance_of
from farhop.runner.core.problem import Scores
from farhop.runner.process.distributed import World
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.options import values_of
from farhop.runner.select.selection import Selection, Trial, select_here
from farhop.runner.storage.result_file import Result
from farhop.runner.training.loop import Diverged


class Choice(Selection):
    """Makes one choice after another, each with the best so far, since all their combinations would be dozens.

    Args:
        try_out: Trains a configuration's first stage, under a title. Gives its validation score, or its folds' logits.
    """

    def __init__(
        self, configuration: Configuration, title: str, try_out: Callable[[Configuration, str], float | Scores]
    ) -> None:
        super().__init__()
        self._configuration, self._title, self._try_out = configuration, title, try_out
        self.metric = configuration.setup.evaluator.metric
        self._first = [next(iter(options)) for options in configuration.options]
        self._best, self._best_jackknife = Trial(words=self._first), list[float]()
        self._changes = [
            (place, name) for place, options in enumerate(configuration.options) for name in list(options)[1:]
        ]

    def propose(self) -> Trial | None:
        if not self.trials:
            return Trial(words=self._first) if self._changes else None
        if len(self.trials) > len(self._changes):
            return None
        (place, name), best = self._changes[len(self.trials) - 1], self._best.words
        return Trial(words=[*best[:place], name, *best[place + 1 :]])

    def make(self) -> tuple[Configuration, Result | None]:
        """The winner, and result.json's `choice`."""
        select_here(self, self._evaluate)
        best = self._best.words
        valid = {"+".join(trial.words): trial.valid for trial in self.trials if trial.valid is not None}
        if valid:
            scores = ", ".join(f"{name} {self.metric.text(score)}" for name, score in valid.items())
            say(f"{self._title}: chose {'+'.join(best)} on validation ({scores})")
        choice = {"name": "+".join(best), "values": values_of(self._configuration.options, best), "valid": valid}
        return self._configuration.candidate(best), choice if best else None

    def _evaluate(self, trial: Trial) -> None:
        """A candidate after the first is left out if it is too large or diverges."""
        candidate, name = self._configuration.candidate(trial.words), "+".join(trial.words)
        is_first = trial is self.trials[0]
        trial.error = None if is_first else World.current().from_main(lambda: _why_too_large(candidate))
        try:
            if not trial.error:
                self._compare(trial, self._try_out(candidate, f"{self._title}, trying {name}"))
        except Diverged as error:
            if is_first:
                raise
            trial.error = str(error)
        if trial.error:
            say(f"{self._title}: left out {name}. {trial.error}")

    def _compare(self, trial: Trial, found: float | Scores) -> None:
        """On the few nodes of a cross-validation, a later trial must win by a standard error. Luck often wins less."""
        evaluator = self._configuration.setup.evaluator
        trial.valid = evaluator.valid(found) if isinstance(found, Scores) else found
        jackknife = (isinstance(found, Scores) and evaluator.jackknife("valid", found)) or []
        is_paired = jackknife and self._best_jackknife
        error = np.sqrt(variance_of(np.subtract(jackknife, self._best_jackknife))) if is_paired else 0
        if self._best.valid is None or self.metric.merit(trial.valid - self._best.valid) > error:
            self._best, self._best_jackknife = trial, jackknife


def _why_too_large(candidate: Configuration) -> str | None:
    try:
        candidate.require_memory()
    except FarhopError as error:
        return str(error)
    return None
