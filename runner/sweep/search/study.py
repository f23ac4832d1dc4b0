"""hydra/sweeper=optuna: one tuning, with its winner as an experiment and a copy of its trials for Optuna's tools."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import optuna
from filelock import FileLock, Timeout
from optuna.exceptions import StorageInternalError
from optuna.trial import TrialState
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.keys import run_name
from farhop.runner.config.validation import plugin_settings
from farhop.runner.select.selection import Budget, Trial, select
from farhop.runner.storage.journal import Method, Trace
from farhop.runner.storage.result_file import finished_result
from farhop.runner.sweep import jobs
from farhop.runner.sweep.multirun import Multirun
from farhop.runner.sweep.search.settings import SearchSettings
from farhop.runner.sweep.search.space import Space
from farhop.runner.sweep.search.tuning import MOST_FAILURES_IN_A_ROW, Tuning
from farhop.runner.sweep.search.winner import ANNOUNCEMENT, dataset_name, file_name, searches_in, write_winner

NEW_NAME = "Give hydra.sweeper.study_name a new name."


class Search(Tuning):
    """A trial's number is its job's."""

    def __init__(self, multirun: Multirun) -> None:
        self._multirun, self._output = multirun, Path(str(multirun.config.output)).expanduser()
        self._settings = settings = plugin_settings(SearchSettings, multirun.config.hydra, "sweeper")
        space = Space(multirun, multirun.overrides, settings.ready_spaces)
        if space.sample.task._target_ != catalog.TRAIN_TASK:
            raise FarhopError("A search needs validation scores, so it takes only task=train.")
        if not space.sweeps:
            raise FarhopError("There is nothing to search. Add a sweep, such as 'train.lr=interval(0.001,0.1)'.")
        failures = 1 if multirun.config.fail_fast is True else MOST_FAILURES_IN_A_ROW
        budget = Budget(trials=settings.n_trials, failures=failures, at_once=settings.n_jobs)
        folder, runs = searches_in(self._output), jobs.runs_of(space.sample)
        super().__init__(space.fixed, space, budget, folder, runs, settings.startup_trials, settings.seed)
        self._storage, self._locks = _storage(settings.storage) if settings.storage else None, ExitStack()

    def run(self) -> None:
        with self._locks:
            select([self], self._evaluate)
        if self.gave_up:
            say("The search stops, since its trials fail. Repeat the command to go on.")
        elif self.ranked:
            self._conclude()

    def open(self, key: str) -> None:
        """Also opens the Optuna study, and refuses one that was about something else."""
        job = self._space.sample
        usual_name = file_name(f"{dataset_name(job)}_{job.hydra.runtime.choices['model']}_{key}")
        self._name = self._settings.study_name or usual_name
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._locks.enter_context(FileLock(self._folder / f".{self._name}.lock", timeout=0))
        except Timeout as error:
            raise FarhopError(
                f"The search {self._name} is running already. Raise hydra.sweeper.n_jobs to use more workers."
            ) from error
        file = URL.create("sqlite", database=str((self._folder / f"{self._name}.db").absolute()))
        storage = self._storage or _storage(file.render_as_string())
        self._study = optuna.create_study(
            storage=storage, study_name=self._name, direction="maximize", load_if_exists=True
        )
        if self._study.trials and self._study.user_attrs.get("farhop", {}).get("key") != key:
            raise FarhopError(
                f"The study {self._name} has other settings, data or code, or an earlier results version. {NEW_NAME}"
            )
        self._study.set_user_attr("farhop", {"format": 1, "key": key})
        self.keep_in(self._folder / f"{self._name}.json", anew=not self._study.trials)
        if done := [trial for trial in self.stored if not trial.running]:
            say(f"The search {self._name} goes on after {len(done)} trials")
            self.budget = replace(self.budget, trials=max(self.budget.trials, len(done)))
            self._take_up(done)

    def tell(self, trials: list[Trial]) -> None:
        super().tell(trials)
        if self.path:
            over = [trial for trial in self.trials or self.stored if not trial.running]
            copied = len(self._study.get_trials(deepcopy=False))
            self._study.add_trials(self.for_optuna(trial, TrialState.FAIL) for trial in over[copied:])

    def _take_up(self, done: list[Trial]) -> None:
        """Copies the earlier trials into this sweep's report. One of each model and stack is launched again, and so
        shows whether its code is still the same."""
        checked, launched = {_method_of(run_name(self.first_result))}, set(range(self._multirun.launched))
        for number, trial in enumerate(done):
            self._multirun.traces.append(Trace(runs=self._folders_of(trial)))
            scored = [] if trial.valid is None else trial.runs
            if scored and _method_of(scored[0]) not in checked:
                checked.add(_method_of(scored[0]))
                launched.add(number)
                (job,) = self._multirun.complete([[*self.words, *trial.words, "hydra.sweeper.study_name=null"]], number)
                if list(map(run_name, job["results"])) != scored:
                    raise FarhopError(f"Trial #{number} has changed since the study {self._name} began. {NEW_NAME}")
            found = filter(None, (finished_result(self._output / name) for name in scored))
            record = jobs.new_job(number, [*self.words, *trial.words]) | {"output": str(self._output)}
            record |= {"error": trial.error, "results": [result | {"skipped": True} for result in found]}
            jobs.write_job(self._multirun.folder / str(number), record)
            for result in () if number in launched else record["results"]:
                self._multirun.progress.take(number, result=result, words=record["overrides"])

    def _folders_of(self, trial: Trial) -> list[Path]:
        return [(self._output / name).resolve() for name in trial.runs]

    def _evaluate(self, batch: list[tuple["Search", Trial]]) -> None:
        first = len(self.trials) - len(batch)
        # By this name the jobs find the trials that they are pruned against.
        stored = f"hydra.sweeper.study_name='{self.path.stem}'" if self.path else "hydra.sweeper.study_name=null"
        self._multirun.progress.expect(self.runs_left)
        launched = self._multirun.complete([[*self.words, *trial.words, stored] for _, trial in batch], first)
        for (_, trial), job in zip(batch, launched, strict=True):
            self.take(trial, job)

    def _conclude(self) -> None:
        best, trials = self.ranked[0], self.trials
        assert best.valid is not None
        summary = (
            f"The best of {len(trials)} trials ({sum(trial.pruned for trial in trials)} pruned, "
            f"{sum(bool(trial.error) for trial in trials)} failed): #{trials.index(best)}, "
            f"with {self.metric.text(best.valid)} on validation"
        )
        job = self._multirun.compose([*self.words, *best.words, f"report.tuned_over={len(trials)}"])
        path, command = write_winner(job, self._name, summary, self._folder)
        announcement = f"{summary}.\nIt is {path}, and runs with:\n{command}\n"
        (self._multirun.folder / ANNOUNCEMENT).write_text(announcement, encoding="utf-8")
        ranges = self._space.sweeps_of(job)
        self._multirun.methods = [Method(runs=self._folders_of(best), ranges=ranges, winners=[path])]


def _method_of(run: str) -> str:
    """A run's name without its key and seed."""
    return run.rsplit("_", 2)[0]


def _storage(url: str) -> optuna.storages.RDBStorage:
    try:
        return optuna.storages.RDBStorage(url)
    except (SQLAlchemyError, ImportError, StorageInternalError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise FarhopError(f"Cannot open the study ({cause}). Check hydra.sweeper.storage.") from error
