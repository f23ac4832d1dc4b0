"""Whoever follows a job's validation scores as they come: successive halving, or a W&B agent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from farhop.runner.core.metrics import Metric
from farhop.runner.runs.configuration import Configuration
from farhop.runner.select.halving import Rungs
from farhop.runner.storage.run_folder import Log, ignore
from farhop.runner.storage.tracking import Tracker


class Watcher:
    """Gets each epoch's and each seed's scores. With `logs`, it takes the place of the seeds' own W&B runs."""

    logs = False

    def log_of(self, seed: int) -> Log:
        return ignore

    def after_seed(self, results: list[dict[str, Any]]) -> None:
        pass


class TrialWatcher(Watcher):
    """Follows a trial's first seed. The first result takes its marks back to the selection."""

    def __init__(self, rungs: Rungs, seed: int) -> None:
        self._rungs, self._seed = rungs, seed

    def log_of(self, seed: int) -> Log:
        return self._rungs if seed == self._seed else ignore

    def after_seed(self, results: list[dict[str, Any]]) -> None:
        results[0]["marks"] = self._rungs.at_the_end()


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
    elif halving := spec.invocation.halving:
        epochs = [settings.train.epochs_of(stage) for stage in range(spec.stack.stages)]
        pause_at, first = halving
        rungs = Rungs(metric, epochs, pause_at if configuration.setup.evaluator.shows_early else None, first)
        yield TrialWatcher(rungs, settings.seed)
    else:
        yield Watcher()
