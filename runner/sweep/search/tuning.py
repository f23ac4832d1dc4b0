"""The selection of a search and of a benchmark's cell: Optuna's TPE proposes, and a launcher's jobs evaluate."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import optuna
from optuna.trial import FrozenTrial, TrialState

from farhop.data.arrays import derived_seed, key_of
from farhop.runner.config.invocation import halving_word
from farhop.runner.config.keys import KEY_LENGTH
from farhop.runner.core.metrics import stored_metric
from farhop.runner.select.halving import Mark
from farhop.runner.select.selection import Budget, Selection, Trial
from farhop.runner.storage.result_file import Result
from farhop.runner.sweep.jobs import Job, score_of, trace_of
from farhop.runner.sweep.search.space import Space

MOST_FAILURES_IN_A_ROW = 10
# So many trials compete at the rungs. TPE draws the next ones with these ones' final scores.
BRACKET = 20


@dataclass(eq=False)
class Tuning(Selection):
    """Trial 0 leaves the ready spaces alone, so that no winner is worse on validation than the settings as they are.

    Only a job reads the data and the user's code. So the first trials are always launched, and the key of the first
    that succeeds finds the stored ones. Failures alone had a common cause, such as missing data, and are not stored.

    Args:
        words: What every trial has.
        runs: Of a trial.
        random_trials: So many are drawn at random, before TPE takes over.
        first_rung: An epoch, `auto`, or None for no halving.
        output: Where the trials' runs lie.
    """

    words: list[str]
    space: Space
    budget: Budget
    folder: Path
    output: Path
    runs: int
    random_trials: int
    first_rung: int | Literal["auto"] | None
    seed: int = 0

    def __post_init__(self) -> None:
        Selection.__init__(self, self.budget)
        self.first_result: Result = {}
        self._paused_runs: set[str] = set()

    @property
    def halves(self) -> bool:  # type: ignore[override]
        """The first trial that succeeds is trained to its end."""
        return bool(self.first_rung and self.first_result)

    def bracket(self) -> list[Trial]:
        """Under a budget of seconds any trial may be the last, so the best go on at once."""
        count = len(self.trials)
        is_full = count % BRACKET == 0 or count >= self.budget.trials or math.isfinite(self.budget.seconds)
        return self.trials[(count - 1) // BRACKET * BRACKET :] if is_full else []

    def room(self) -> int:
        """Random draws do not depend on scores."""
        count, is_free = len(self.trials), self.first_result and self.budget.failures > 1
        random = self.random_trials - count if is_free and math.isinf(self.budget.seconds) else 0
        room = max(self.budget.at_once, random)
        return min(room, BRACKET - count % BRACKET) if self.first_rung else room

    def words_of(self, trial: Trial) -> list[str]:
        first_rung = None if self.first_rung == "auto" else self.first_rung
        return [*self.words, *trial.words, *[halving_word(trial.pause_at, first_rung)] * bool(self.first_rung)]

    def propose(self) -> Trial | None:
        # A study and a seed for each trial, so that an interruption changes no draw.
        seed = derived_seed(self.seed, len(self.trials))
        sampler = optuna.samplers.TPESampler(n_startup_trials=self.random_trials, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        # A failure ranks last as a pruned trial does, so that the search leaves its neighbourhood.
        closed = len(self.trials) // BRACKET * BRACKET
        # Those of an open bracket are compared as at the first rung, whatever a smaller search has made of them since.
        known = [*self.trials[:closed], *map(_at_first_rung, self.trials[closed:])]
        study.add_trials(self.for_optuna(trial, TrialState.PRUNED) for trial in known if trial.draws)
        words = self.space.draw(drawn := study.ask(), with_ready=bool(self.trials))
        return Trial(words=words, draws=drawn.params) if words or not self.trials else None

    @property
    def runs_left(self) -> int:
        """With those of the trials under way. Under a budget of seconds it is an estimate."""
        over = sum(not trial.running for trial in self.trials)
        trials = self.budget.trials if self.space.sweeps else 1
        affordable = self.budget.seconds * over / self.seconds if self.seconds else trials
        return (max(math.ceil(min(trials, affordable)), len(self.trials)) - over) * self.runs

    def take(self, trial: Trial, job: Job) -> None:
        """Fills in the trial from its job."""
        trial.error, trial.pruned = job["error"], job.get("pruned", False)
        trial.runs = [run.name for run in trace_of(job).runs]
        if trial.pruned:
            trial.marks, trial.seconds = [Mark(*each) for each in job["marks"]], job["seconds"]
            self._paused_runs.add(job["paused_run"])
        if results := job["results"]:
            trial.valid, trial.seconds = score_of(job), sum(result["seconds"] for result in results)
            trial.marks = [Mark(*each) for each in results[0].get("marks", [])]
            self.first_result = self.first_result or results[0]
            self.metric = stored_metric(results[0]["metric"], results[0]["higher_is_better"])

    def tell(self, trials: list[Trial]) -> None:
        if self.first_result and not self.path:
            runs = next(trial.runs for trial in trials if trial.valid is not None)
            self.open(key_of(self.space.sweeps, self.seed, runs, self.first_rung)[:KEY_LENGTH])
        super().tell(trials)

    def ask(self) -> list[Trial]:
        batch = super().ask()
        if not batch or (len(self.trials) - len(batch)) % BRACKET == 0 == len(batch[0].marks):
            self._drop_saved_states()
        return batch

    def _drop_saved_states(self) -> None:
        """Each is several times a model's size, and a closed bracket's trials stay where they are."""
        while self._paused_runs:
            name = self._paused_runs.pop()
            for path in (self.output / name).rglob("progress.safetensors") if name else ():
                path.unlink(missing_ok=True)

    def open(self, key: str) -> None:
        """`key` names the space, the seeds, the settings, the data and the code."""
        path = self.folder / f"{self.first_result['configuration']}_{key}.json"
        self.keep_in(path, anew=self.space.sample.rerun is True)

    def for_optuna(self, trial: Trial, when_failed: TrialState) -> FrozenTrial:
        state = TrialState.RUNNING if trial.running else TrialState.PRUNED if trial.pruned else when_failed
        return optuna.trial.create_trial(
            state=state if trial.valid is None else TrialState.COMPLETE,
            value=None if trial.valid is None else self.metric.merit(trial.valid),
            params=trial.draws,
            distributions={name: self.space.distribution(name) for name in trial.draws},
            intermediate_values={rung: mark.promise for rung, mark in enumerate(trial.marks)},
            user_attrs={"drawn": trial.words},
        )


def _at_first_rung(trial: Trial) -> Trial:
    return trial.model_copy(update={"marks": trial.marks[:1], "valid": None, "pruned": True}) if trial.marks else trial
