"""Whoever follows a job's validation scores as they come: a search's pruning, or a W&B agent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean, median
from typing import Any

from farhop.runner.config.settings import Settings
from farhop.runner.config.validation import plugin_settings
from farhop.runner.core.metrics import Metric
from farhop.runner.process.interruptions import Pruned
from farhop.runner.runs.configuration import Configuration
from farhop.runner.select.selection import read_trials
from farhop.runner.storage.run_folder import Log, ignore
from farhop.runner.storage.tracking import Tracker
from farhop.runner.sweep.search.settings import SearchSettings
from farhop.runner.sweep.search.winner import searches_in

# A trial's steps are its first stage's epochs, and from here on its finished seeds.
FIRST_SEED_STEP = 10**9


class Watcher:
    """Gets each epoch's and each seed's scores. With `logs`, it takes the place of the seeds' own W&B runs."""

    logs = False

    def log_of(self, seed: int) -> Log:
        return ignore

    def after_seed(self, results: list[dict[str, Any]]) -> None:
        pass


class TrialWatcher(Watcher):
    """Prunes a trial that is below the median of the `earlier` curves: during the first seed's first stage, and after
    each seed but the last. The first result takes this trial's `curve` back to the search."""

    def __init__(self, earlier: list[dict[int, float]], every: int, settings: Settings, metric: Metric) -> None:
        self._earlier, self._every, self._settings, self._metric = earlier, every, settings, metric
        self._scores: list[float] = []
        self._curve: list[tuple[int, float]] = []

    def log_of(self, seed: int) -> Log:
        return self._after_epoch if seed == self._settings.seed else ignore

    def after_seed(self, results: list[dict[str, Any]]) -> None:
        results[0]["curve"] = self._curve
        if len(results) < self._settings.runs:
            mean = fmean(result["valid"] for result in results)
            self._judge(mean, FIRST_SEED_STEP + len(results), f"seed {results[-1]['seed']}")

    def _after_epoch(self, metrics: dict[str, Any]) -> None:
        if metrics["stage"]:
            return
        if "valid" in metrics:
            self._scores.append(metrics["valid"])
        epoch = metrics["epoch"]
        if self._scores and epoch % self._every == 0 and epoch < self._settings.train.epochs_of(0):
            self._judge(max(self._scores, key=self._metric.merit), epoch, f"epoch {epoch}")

    def _judge(self, score: float, step: int, moment: str) -> None:
        self._curve.append((step, self._metric.merit(score)))
        others = [curve[step] for curve in self._earlier if step in curve]
        if others and max(merit for _, merit in self._curve) < median(others):
            text = self._metric.text(score)
            raise Pruned(f"Pruned after {moment}: {text} on validation is worse than the earlier trials' median.")


class AgentWatcher(Watcher):
    """Gives a W&B agent the one run that it expects, also from a command with several seeds or skipped ones."""

    logs = True

    def __init__(self, tracker: Tracker, metric: Metric) -> None:
        self._tracker, self._metric = tracker, metric
        self.summary: dict[str, Any] = {}

    def log_of(self, seed: int) -> Log:
        return lambda metrics: self._tracker.log({"seed": seed, **metrics})

    def after_seed(self, results: list[dict[str, Any]]) -> None:
        mean = fmean(result["valid"] for result in results)
        self.summary = {"mean_valid": mean, "mean_merit": self._metric.merit(mean), "runs": len(results)}


@contextmanager
def watching(configuration: Configuration, wandb_mode: str) -> Iterator[Watcher]:
    spec, settings, metric = configuration.spec, configuration.spec.settings, configuration.setup.evaluator.metric
    if os.environ.get("WANDB_SWEEP_ID") and wandb_mode != "disabled":
        settings.output.mkdir(parents=True, exist_ok=True)
        name = configuration.name
        with Tracker(settings.wandb, wandb_mode, settings.output, name, spec.config, "sweep", name) as tracker:
            yield (watcher := AgentWatcher(tracker, metric))
            tracker.log(watcher.summary)
    elif spec.invocation.sweeper == "OptunaSweeper":
        yield _trial_watcher(plugin_settings(SearchSettings, spec.invocation.hydra, "sweeper"), settings, metric)
    else:
        yield Watcher()


def _trial_watcher(search: SearchSettings, settings: Settings, metric: Metric) -> Watcher:
    if search.prune_every is None:
        return Watcher()
    trials = read_trials(searches_in(settings.output) / f"{search.study_name}.json") if search.study_name else []
    curves = [trial.curve for trial in trials if trial.valid is not None]
    return TrialWatcher(curves if len(curves) >= search.startup_trials else [], search.prune_every, settings, metric)
