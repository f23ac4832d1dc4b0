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
from farhop.runner.sweep.search.tuning import BRACKET, MOST_FAILURES_IN_A_ROW, Tuning
from farhop.runner.sweep.search.winner import ANNOUNCEMENT, dataset_name, file_name, searches_in, write_winner

NEW_NAME = "Give hydra.sweeper.study_name a new name."


class Search(Tuning):
    """A trial's number is its first job's. The jobs that take it further are numbered after all the trials."""

    def __init__(self, multirun: Multirun) -> None:
        self._multirun, output = multirun, Path(str(multirun.config.output)).expanduser()
        self._settings = settings = plugin_settings(SearchSettings, multirun.config.hydra, "sweeper")
        space = Space(multirun, multirun.overrides, settings.ready_spaces)
        if space.sample.task._target_ != catalog.TRAIN_TASK:
            raise FarhopError("A search needs validation scores, so it takes only task=train.")
        if not space.sweeps:
            raise FarhopError("There is nothing to search. Add a sweep, such as 'train.lr=interval(0.001,0.1)'.")
        failures = 1 if multirun.config.fail_fast is True else MOST_FAILURES_IN_A_ROW
        budget = Budget(trials=settings.n_trials, failures=failures, at_once=settings.n_jobs)
        sizes = jobs.runs_of(space.sample), settings.startup_trials, settings.prune_every
        super().__init__(space.fixed, space, budget, searches_in(output), output, *sizes, settings.seed)
        self._further_jobs = 0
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
        job = self.space.sample
        usual_name = file_name(f"{dataset_name(job)}_{job.hydra.runtime.choices['model']}_{key}")
        self._name = self._settings.study_name or usual_name
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._locks.enter_context(FileLock(self.folder / f".{self._name}.lock", timeout=0))
        except Timeout as error:
            raise FarhopError(
                f"The search {self._name} is running already. Raise hydra.sweeper.n_jobs to use more workers."
            ) from error
        file = URL.create("sqlite", database=str((self.folder / f"{self._name}.db").absolute()))
        storage = self._storage or _storage(file.render_as_string())
        self._study = optuna.create_study(
            storage=storage, study_name=self._name, direction="maximize", load_if_exists=True
        )
        if self._study.trials and self._study.user_attrs.get("farhop", {}).get("key") != key:
            raise FarhopError(
                f"The study {self._name} has other settings, data or code, or an earlier results version. {NEW_NAME}"
            )
        is_new = not self._study.trials
        self._study.set_user_attr("farhop", {"format": 1, "key": key})
        self.keep_in(self.folder / f"{self._name}.json", anew=is_new)
        if done := [trial for trial in self.stored if trial.marks or not trial.running]:
            say(f"The search {self._name} goes on after {len(done)} trials")
            self.budget = replace(self.budget, trials=max(self.budget.trials, len(done)))
            self._take_up(done)

    def room(self) -> int:
        """`n_jobs` limits a launcher that the user has chosen."""
        return super().room() if self._multirun.is_local else min(super().room(), self.budget.at_once)

    def ask(self) -> list[Trial]:
        """Optuna's copy cannot change, so it ends before the first trial that may yet go on."""
        batch = super().ask()
        if self.path:
            closed = (len(self.trials) - 1) // BRACKET * BRACKET if batch else len(self.trials)
            is_open = [each.running or (each.pruned and place >= closed) for place, each in enumerate(self.trials)]
            over = self.trials[len(self._study.get_trials(deepcopy=False)) : [*is_open, True].index(True)]
            self._study.add_trials(self.for_optuna(trial, TrialState.FAIL) for trial in over)
        return batch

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
                (job,) = self._multirun.complete([[*self.words, *trial.words]], number)
                if list(map(run_name, job["results"])) != scored:
                    raise FarhopError(f"Trial #{number} has changed since the study {self._name} began. {NEW_NAME}")
            found = filter(None, (finished_result(self.output / name) for name in scored))
            record = jobs.new_job(number, [*self.words, *trial.words]) | {"output": str(self.output)}
            record |= {"error": trial.error, "results": [result | {"skipped": True} for result in found]}
            jobs.write_job(self._multirun.folder / str(number), record)
            for result in () if number in launched else record["results"]:
                self._multirun.progress.take(number, result=result, words=record["overrides"])

    def _folders_of(self, trial: Trial) -> list[Path]:
        return [(self.output / name).resolve() for name in trial.runs]

    def _evaluate(self, batch: list[tuple["Search", Trial]]) -> None:
        first = next(place for place, trial in enumerate(self.trials) if trial is batch[0][1])
        if batch[0][1].marks:
            first, self._further_jobs = int(self.budget.trials) + self._further_jobs, self._further_jobs + len(batch)
        self._multirun.progress.expect(self.runs_left)
        launched = self._multirun.complete([self.words_of(trial) for _, trial in batch], first)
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
        path, command = write_winner(job, self._name, summary, self.folder)
        announcement = f"{summary}.\nIt is {path}, and runs with:\n{command}\n"
        (self._multirun.folder / ANNOUNCEMENT).write_text(announcement, encoding="utf-8")
        ranges = self.space.sweeps_of(job)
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
