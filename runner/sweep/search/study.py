"""A search: trials in batches through any launcher, kept in a study that goes on when its command is repeated."""

import math
import re
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf
from optuna.trial import TrialState

from farhop.data.arrays import derived_seed
from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.candidates import SECTIONS, candidates_of, with_unrivalled_values
from farhop.runner.config.deciding import DECIDING
from farhop.runner.config.experiments import apply_group_overrides
from farhop.runner.config.identity import study_key
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.validation import plugin_settings
from farhop.runner.core.metrics import METRICS, Metric
from farhop.runner.sweep import jobs
from farhop.runner.sweep.launching import launch
from farhop.runner.sweep.search.settings import SearchSettings
from farhop.runner.sweep.search.space import Space
from farhop.runner.sweep.search.winner import ANNOUNCEMENT, searches_in, write_winner

FORMAT = 1
MOST_FAILURES_IN_A_ROW = 10


class Search:
    """Runs a study's trials. A trial's number is its job's. Its value is the merit of its mean validation score."""

    def __init__(self, config: DictConfig, context: HydraContext, launcher: Launcher, arguments: list[str]) -> None:
        self._config, self._context, self._launcher = config, context, launcher
        self._settings = settings = plugin_settings(SearchSettings, config.hydra, "sweeper")
        params = [f"{key}={sweep}" for key, sweep in settings.params.items()]
        self._space = Space([*params, *arguments], context, config)
        self._uses_ready = not self._space.typed if settings.ready_spaces is None else settings.ready_spaces
        self._sweep, self._output = jobs.sweep_folder(config), Path(str(config.output)).expanduser()

        # Any draw shows the mistakes that all trials would have.
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sample = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
        typed = [dimension.draw(sample.ask()) for dimension in self._space.typed]
        job = self._compose([*self._space.fixed, *typed])
        ready = self._space.ready_for(job, self._uses_ready == "wide") if self._uses_ready else []
        if job.task._target_ != catalog.TRAIN_TASK:
            raise FarhopError("A search needs validation scores, so it takes only task=train.")
        if not (sweeps := [dimension.override.input_line for dimension in [*self._space.typed, *ready]]):
            raise FarhopError("There is nothing to search. Add a sweep, such as 'train.lr=interval(0.001,0.1)'.")
        self._compose([*self._space.fixed, *typed, *(dimension.draw(sample.ask()) for dimension in ready)])
        sections = [*DECIDING, "seed", "runs"]
        resolved: Any = OmegaConf.to_container(OmegaConf.masked_copy(job, [*sections, "auto"]), resolve=True)
        resolved = with_unrivalled_values(resolved)
        self._key = study_key({key: resolved[key] for key in resolved if key in sections}, sweeps, settings.seed)
        chosen = job.hydra.runtime.choices
        _mention_head_start(job)
        self._name = settings.study_name or re.sub(
            r"[^\w.+-]", "_", f"{chosen['dataset']}_{chosen['model']}_{self._key}"
        )

    def run(self) -> None:
        searches_in(self._output).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(searches_in(self._output) / f".{self._name}.lock").acquire(timeout=0)
        except Timeout as error:
            raise FarhopError(
                f"The search {self._name} is running already. Raise hydra.sweeper.n_jobs to use more workers."
            ) from error
        with lock:
            self._study, self._trial = self._settings.open(self._name, self._output)
            self._take_up()
            failures, most = 0, 1 if self._config.fail_fast is True else MOST_FAILURES_IN_A_ROW
            while batch := self._next_batch():
                for trial, job in zip(batch, self._launch(batch), strict=True):
                    self._tell(trial, job)
                    failures = failures + 1 if job["error"] or failures >= most else 0
                if failures >= most:
                    say("The search stops, since its trials fail. Repeat the command to go on.")
                    return
            self._conclude()

    def _take_up(self) -> None:
        """Refuses a study that was about something else, and copies the earlier trials into this sweep's report."""
        study, remedy = self._study, "Give hydra.sweeper.study_name a new name."
        ours = {"format": FORMAT, "key": self._key}
        about = study.user_attrs.get("farhop", ours | {"key": None} if study.trials else ours)
        if about["format"] > FORMAT:
            raise FarhopError(f"The study {self._name} has format {about['format']}. Upgrade farhop to read it.")
        if about["key"] != self._key:
            raise FarhopError(f"The study {self._name} has other settings or another space. {remedy}")
        # Failures alone had a common cause, such as missing data, and should not use up the trials.
        if {trial.state for trial in study.trials} == {TrialState.FAIL}:
            self._study, self._trial = self._settings.open(self._name, self._output, anew=True)
            study = self._study
        study.set_user_attr("farhop", ours)
        if not (done := [trial for trial in study.trials if trial.state.is_finished()]):
            return
        say(f"The search {self._name} goes on after {len(done)} trials")
        for trial in done:
            jobs.write_job(self._sweep / str(trial.number), self._record_of(trial))
        if self._has_winner():
            # Only a job reads the data and the user's code. A finished one is skipped, and names their hash.
            old = self._record_of(study.best_trial)
            (new,) = self._launch([study.best_trial], searching=False)
            if new["error"]:
                raise FarhopError(f"The best trial so far fails now: {new['error']}")
            if new["results"][0]["configuration"] != old["results"][0]["configuration"]:
                raise FarhopError(
                    f"The data, code or device has changed since the study {self._name} began, "
                    f"or a setting under `auto` has. {remedy}"
                )

    def _record_of(self, trial: optuna.trial.FrozenTrial) -> jobs.Job:
        return trial.user_attrs["job"] | {"output": str(self._output)}

    def _next_batch(self) -> list[optuna.Trial]:
        """First the trials that an interruption left running. They are the last ones, so numbers stay consecutive."""
        trials, settings = self._study.get_trials(deepcopy=False), self._settings
        numbers = [trial.number for trial in trials if trial.state == TrialState.RUNNING]
        numbers = numbers or list(range(len(trials), min(len(trials) + settings.n_jobs, settings.n_trials)))
        batch = []
        for number in numbers:
            # A seed for each trial, so that an interruption changes no draw.
            seed = derived_seed(settings.seed, number)
            self._study.sampler = optuna.samplers.TPESampler(n_startup_trials=settings.startup_trials, seed=seed)
            trial = self._trial(number) if number < len(trials) else self._study.ask()
            if "drawn" not in trial.user_attrs:
                trial.set_user_attr("drawn", self._draw(trial))
            batch.append(trial)
        return batch

    def _draw(self, trial: optuna.Trial) -> list[str]:
        """The first trial leaves the ready spaces alone, so that no winner is worse than the settings as they are."""
        drawn = [dimension.draw(trial) for dimension in self._space.typed]
        if self._uses_ready and trial.number:
            ready = self._space.ready_for(self._compose([*self._space.fixed, *drawn]), self._uses_ready == "wide")
            drawn += [dimension.draw(trial) for dimension in ready]
        return drawn

    def _launch(self, trials: Any, searching: bool = True) -> list[jobs.Job]:
        study = [f"hydra.sweeper.study_name='{self._name}'" if searching else "hydra.sweeper.prune_every=null"]
        batch = [[*self._space.fixed, *trial.user_attrs["drawn"], *study] for trial in trials]
        return launch(self._launcher, batch, trials[0].number, self._sweep)

    def _tell(self, trial: optuna.Trial, job: jobs.Job) -> None:
        trial.set_user_attr("job", job)
        if math.isnan(score := jobs.score_of(job)):
            self._study.tell(trial, state=TrialState.PRUNED if job.get("pruned") else TrialState.FAIL)
        else:
            self._study.tell(trial, _metric_of(job).merit(score))
        outcome = "pruned" if job.get("pruned") else "failed" if math.isnan(score) else f"valid {_score_text(job)}"
        best = f"; best {_score_text(self._record_of(self._study.best_trial))}" if self._has_winner() else ""
        say(f"Trial #{trial.number} ({trial.number + 1} of {self._settings.n_trials}): {outcome}{best}")

    def _conclude(self) -> None:
        if self._has_winner():
            best, states = self._study.best_trial, [trial.state for trial in self._study.trials]
            summary = (
                f"The best of {len(states)} trials ({states.count(TrialState.PRUNED)} pruned, "
                f"{states.count(TrialState.FAIL)} failed): #{best.number}, "
                f"with {_score_text(self._record_of(best))} on validation"
            )
            job = self._compose([*self._space.fixed, *best.user_attrs["drawn"]])
            path, command = write_winner(job, self._name, summary, searches_in(self._output))
            announcement = f"{summary}.\nIt is {path}, and runs with:\n{command}\n"
            (self._sweep / ANNOUNCEMENT).write_text(announcement, encoding="utf-8")

    def _has_winner(self) -> bool:
        return bool(self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]))

    def _compose(self, overrides: list[str]) -> DictConfig:
        job = self._context.config_loader.load_sweep_config(self._config, overrides)
        apply_group_overrides(job, Invocation(job.hydra), quiet=True)
        return job


def _mention_head_start(job: DictConfig) -> None:
    """A method that has one would beat another that was searched as long."""
    if (tuned := job.hydra.runtime.choices.get("tuned")) in catalog.options("tuned", Invocation(job.hydra).config_dirs):
        say(f"This search has a head start: it begins from conf/tuned/{tuned}.yaml. '~tuned' leaves that out.")
    config: Any = OmegaConf.to_container(OmegaConf.masked_copy(job, ["auto", *SECTIONS]), resolve=True)
    if (count := len(candidates_of(config))) > 1:
        say(f"This search has a head start: a trial tries up to {count} `auto` candidates. auto.tries=1 tries one.")


def _metric_of(job: jobs.Job) -> Metric:
    return METRICS[job["results"][0]["metric"]]


def _score_text(job: jobs.Job) -> str:
    return _metric_of(job).text(jobs.score_of(job))
