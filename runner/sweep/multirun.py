"""What grids, searches and benchmarks have in common: composing jobs, and handing them to the launcher."""

from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from farhop.data.errors import MachineFailure
from farhop.runner.config.arguments import quoted
from farhop.runner.config.experiments import apply_group_overrides
from farhop.runner.config.invocation import Invocation
from farhop.runner.sweep.jobs import Job
from farhop.runner.sweep.launching import launch


class Multirun:
    """One `farhop -m` command. `overrides` are those of `hydra.sweeper.params`, and then the typed ones."""

    def __init__(self, config: DictConfig, context: HydraContext, launcher: Launcher, arguments: list[str]) -> None:
        self.config, self._context, self._launcher, self.launched = config, context, launcher, 0
        self.config_dirs = Invocation(config.hydra).config_dirs
        params = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
        self.overrides = self.parse([*params, *arguments])
        # Passed on to the jobs. Their own `output` may differ, and would lead them to another folder.
        self.folder = Path(config.hydra.sweep.dir).absolute()
        config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(self.folder)}")

    def parse(self, words: list[str]) -> list[Override]:
        return OverridesParser.create(self._context.config_loader).parse_overrides(words)

    def batches(self) -> list[list[list[str]]]:
        """Every combination of the swept values."""
        return BasicSweeper.split_arguments(self.overrides, self.config.hydra.sweeper.max_batch_size)

    def compose(self, words: list[str]) -> Any:
        job = self._context.config_loader.load_sweep_config(self.config, words)
        apply_group_overrides(job, Invocation(job.hydra), quiet=True)
        return job

    def launch(self, batch: list[list[str]], first: int | None = None) -> list[Job]:
        """The jobs are numbered from `first`, or else after those so far."""
        self.folder.mkdir(parents=True, exist_ok=True)
        first = self.launched if first is None else first
        self.launched = first + len(batch)
        return launch(self._launcher, batch, first, self.folder) if batch else []

    def complete(self, batch: list[list[str]], first: int | None = None) -> list[Job]:
        """As `launch`, but a lost job ends the command as an interruption does, and so never counts as a poor one."""
        jobs = self.launch(batch, first)
        if lost := next((job for job in jobs if job.get("lost")), None):
            raise MachineFailure(
                f"Job #{lost['number']} was lost, and does not count as failed. {lost['error']} Repeat the command to "
                "go on. If its model is too large for the machine, lower memory_gb or set model.hidden."
            )
        return jobs


def run_grid(multirun: Multirun) -> None:
    """Hydra's grid, but one that reaches its report also when a job's process dies."""
    batches = multirun.batches()
    # A mistake shows before any job starts. A job that differs by its seed alone adds nothing.
    distinct = {tuple(word for word in job if not word.startswith("seed=")): job for batch in batches for job in batch}
    for job in distinct.values():
        multirun.compose(job)
    multirun.folder.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(multirun.config, multirun.folder / "multirun.yaml")
    for batch in batches:
        multirun.launch(batch)
