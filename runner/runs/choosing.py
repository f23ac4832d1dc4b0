"""Choosing a run's open settings: a selection whose trials are first stages without tricks."""

from collections.abc import Callable

import numpy as np

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.core.jackknife import variance_of
from farhop.runner.core.problem import Scores
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import Pruned
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.options import values_of
from farhop.runner.select.halving import Rungs
from farhop.runner.select.selection import Selection, Trial, select_here
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import Log, ignore
from farhop.runner.training.loop import Diverged

# Trains a configuration's first stage, under a title. Gives its validation score, or its folds' logits.
TryOut = Callable[[Configuration, str, Log], float | Scores]


class Choice(Selection):
    """Makes one choice after another, each with the best so far, since all their combinations would be dozens."""

    def __init__(self, configuration: Configuration, title: str, try_out: TryOut) -> None:
        super().__init__()
        self._configuration, self._title, self._try_out = configuration, title, try_out
        self.metric, self.halves = configuration.setup.evaluator.metric, configuration.halves
        self._best = Trial(words=[next(iter(options)) for options in configuration.options])
        self._best_jackknife: list[float] = []
        # The choice that is being made: its place, its trials, and the options that it has yet to try.
        self._place, self._rivals, self._waiting = -1, list[Trial](), list[list[str]]()
        self._candidates: dict[tuple[str, ...], Configuration] = {}

    def propose(self) -> Trial | None:
        choices, best = self._configuration.options, self._best.words
        while not self._waiting and self._place + 1 < len(choices):
            self._place = place = self._place + 1
            self._rivals = [self._best] if self.trials else []
            self._candidates = {words: each for words, each in self._candidates.items() if list(words) == best}
            names = list(choices[place])[bool(self.trials) :] if len(choices[place]) > 1 else []
            self._waiting = [[*best[:place], name, *best[place + 1 :]] for name in names]
        if not self._waiting:
            return None
        self._rivals.append(Trial(words=self._waiting.pop(0)))
        return self._rivals[-1]

    def bracket(self) -> list[Trial]:
        return [] if self._waiting else self._rivals

    def make(self) -> tuple[Configuration, Result | None]:
        """The winner, and result.json's `choice`."""
        select_here(self, self._evaluate)
        best = self._best.words
        trials = {"+".join(trial.words): trial for trial in self.trials if not trial.error}
        stopped = {name: self.metric.merit(trial.marks[-1].merit) for name, trial in trials.items() if trial.pruned}
        if valid := {name: stopped.get(name, trial.valid or 0.0) for name, trial in trials.items()}:
            texts = [f"{name} {self.metric.text(valid[name])}{' when stopped' * (name in stopped)}" for name in valid]
            say(f"{self._title}: chose {'+'.join(best)} on validation ({', '.join(texts)})")
        values = values_of(self._configuration.options, best)
        choice: Result = {"name": "+".join(best), "values": values, "valid": valid}
        choice |= {"stopped": list(stopped)} if stopped else {}
        return self._candidate(best), choice if best else None

    def _candidate(self, words: list[str]) -> Configuration:
        """Those of one choice stay prepared, since they may go on."""
        if tuple(words) not in self._candidates:
            self._candidates[tuple(words)] = self._configuration.candidate(words)
        return self._candidates[tuple(words)]

    def _evaluate(self, trial: Trial) -> None:
        """A candidate after the first is left out if it is too large or diverges."""
        candidate, name = self._candidate(trial.words), "+".join(trial.words)
        is_first = trial is self.trials[0]
        trial.error = None if is_first else World.current().from_main(lambda: _why_too_large(candidate))
        rungs = Rungs(self.metric, [candidate.spec.settings.train.epochs_of(0)], trial.pause_at)
        try:
            if not trial.error:
                found = self._try_out(candidate, f"{self._title}, trying {name}", rungs if self.halves else ignore)
                trial.marks = rungs.at_the_end()
                self._compare(trial, found)
        except Pruned:
            trial.pruned, trial.marks = True, rungs.marks
        except Diverged as error:
            if is_first:
                raise
            trial.error, trial.marks = str(error), []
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
