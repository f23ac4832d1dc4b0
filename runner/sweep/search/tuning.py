"""The selection of a search and of a benchmark's cell: Optuna's TPE proposes, and a launcher's jobs evaluate."""

import math
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from farhop.data.arrays import derived_seed, key_of
from farhop.runner.config.keys import KEY_LENGTH
from farhop.runner.core.metrics import stored_metric
from farhop.runner.select.selection import Budget, Selection, Trial
from farhop.runner.storage.result_file import Result
from farhop.runner.sweep.jobs import Job, score_of, trace_of
from farhop.runner.sweep.search.space import Space

MOST_FAILURES_IN_A_ROW = 10


class Tuning(Selection):
    """Trial 0 leaves the ready spaces alone, so that no winner is worse on validation than the settings as they are.

    Only a job reads the data and the user's code. So the first trials are always launched, and the key of the first
    that succeeds finds the stored ones. Failures alone had a common cause, such as missing data, and are not stored.

    Args:
        words: What every trial has.
        runs: Of a trial.
        random_trials: So many are drawn at random, before TPE takes over.
    """

    def __init__(
        self, words: list[str], space: Space, budget: Budget, folder: Path, runs: int, random_trials: int, seed: int = 0
    ) -> None:
        super().__init__(budget)
        self.words, self._space, self._folder = words, space, folder
        self._runs, self._random_trials, self._seed = runs, random_trials, seed
        self.first_result: Result = {}

    def propose(self) -> Trial | None:
        # A study and a seed for each trial, so that an interruption changes no draw.
        seed = derived_seed(self._seed, len(self.trials))
        sampler = optuna.samplers.TPESampler(n_startup_trials=self._random_trials, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        # A failure ranks last as a pruned trial does, so that the search leaves its neighbourhood.
        study.add_trials(self.for_optuna(trial, TrialState.PRUNED) for trial in self.trials if trial.draws)
        words = self._space.draw(drawn := study.ask(), with_ready=bool(self.trials))
        return Trial(words=words, draws=drawn.params) if words or not self.trials else None

    @property
    def runs_left(self) -> int:
        """With those of the trials under way. Under a budget of seconds it is an estimate."""
        over = sum(not trial.running for trial in self.trials)
        trials = self.budget.trials if self._space.sweeps else 1
        affordable = self.budget.seconds * over / self.seconds if self.seconds else trials
        return (max(math.ceil(min(trials, affordable)), len(self.trials)) - over) * self._runs

    def take(self, trial: Trial, job: Job) -> None:
        """Fills in the trial from its job."""
        trial.error, trial.pruned = job["error"], job.get("pruned", False)
        # A pruned trial may have finished some of its seeds.
        trial.runs = [run.name for run in trace_of(job).runs]
        if results := job["results"]:
            trial.valid, trial.seconds = score_of(job), sum(result["seconds"] for result in results)
            trial.curve, self.first_result = dict(results[0].get("curve", [])), self.first_result or results[0]
            self.metric = stored_metric(results[0]["metric"], results[0]["higher_is_better"])

    def tell(self, trials: list[Trial]) -> None:
        if self.first_result and not self.path:
            runs = next(trial.runs for trial in trials if trial.valid is not None)
            self.open(key_of(self._space.sweeps, self._seed, runs)[:KEY_LENGTH])
        super().tell(trials)

    def open(self, key: str) -> None:
        """`key` names the space, the seeds, the settings, the data and the code."""
        path = self._folder / f"{self.first_result['configuration']}_{key}.json"
        self.keep_in(path, anew=self._space.sample.rerun is True)

    def for_optuna(self, trial: Trial, when_failed: TrialState) -> FrozenTrial:
        state = TrialState.RUNNING if trial.running else TrialState.PRUNED if trial.pruned else when_failed
        return optuna.trial.create_trial(
            state=state if trial.valid is None else TrialState.COMPLETE,
            value=None if trial.valid is None else self.metric.merit(trial.valid),
            params=trial.draws,
            distributions={name: self._space.distribution(name) for name in trial.draws},
            intermediate_values=trial.curve,
            user_attrs={"drawn": trial.words},
        )
