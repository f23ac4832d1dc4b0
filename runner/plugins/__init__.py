"""Installed as hydra_plugins.farhop, the only place where Hydra accepts launchers and sweepers.

Hydra imports this in every program that uses it, so the work is imported late.
"""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf


class RayLauncher(Launcher):
    """`hydra/launcher=ray`."""

    def __init__(self, **settings: Any) -> None:
        """They are read from the config, and checked, on first use."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        _require("ray", "hydra/launcher=ray")
        from farhop.runner.sweep.ray_cluster import Cluster

        self._cluster = Cluster(hydra_context, task_function, config)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        return self._cluster.run(job_overrides, initial_job_idx)


class _WithLauncher(Sweeper):
    """A sweeper that hands its jobs to the configured launcher."""

    config: DictConfig
    hydra_context: HydraContext

    def __init__(self, **settings: Any) -> None:
        """They are read from the config, and checked, on first use."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        from farhop.runner.config.composing import RememberingLoader

        self.config, self.task_function = config, task_function
        loader = RememberingLoader(hydra_context.config_loader.get_search_path())
        self.hydra_context = replace(hydra_context, config_loader=loader)

    def multirun(self, arguments: list[str]) -> Any:
        from farhop.runner.sweep.multirun import Multirun

        return Multirun(self.config, self.hydra_context, self.task_function, arguments)


class GridSweeper(_WithLauncher):
    """`hydra/sweeper=grid`."""

    def sweep(self, arguments: list[str]) -> None:
        from farhop.runner.config.catalog import BENCHMARK_TASK
        from farhop.runner.sweep.multirun import run_grid

        if OmegaConf.select(self.config, "task._target_") != BENCHMARK_TASK:
            return self.multirun(arguments).run(run_grid)
        _require("optuna", "task=benchmark")
        from farhop.runner.sweep.benchmark.running import Benchmark

        return self.multirun(arguments).run(lambda multirun: Benchmark(multirun).run())


class OptunaSweeper(_WithLauncher):
    """`hydra/sweeper=optuna`."""

    def sweep(self, arguments: list[str]) -> None:
        _require("optuna", "hydra/sweeper=optuna")
        from farhop.runner.sweep.search.study import Search

        self.multirun(arguments).run(lambda multirun: Search(multirun).run())


def _require(extra: str, choice: str) -> None:
    from farhop.data.errors import FarhopError, missing_extra

    if find_spec(extra) is None:
        raise FarhopError(missing_extra(choice, extra))
