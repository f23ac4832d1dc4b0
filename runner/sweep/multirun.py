"""What grids, searches and benchmarks have in common: composing jobs, and handing them to the launcher."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf

from farhop.data.errors import MachineFailure
from farhop.runner.config.arguments import key_of_override, quoted
from farhop.runner.config.experiments import apply_group_overrides
from farhop.runner.config.invocation import Invocation
from farhop.runner.storage.journal import Method, Trace, record
from farhop.runner.sweep.jobs import Job, runs_of, trace_of
from farhop.runner.sweep.launching import launch
from farhop.runner.sweep.progress import SweepProgress
from farhop.runner.sweep.side_by_side import SideBySide


class Multirun:
    """One `farhop -m` command. `overrides` are those of `hydra.sweeper.params`, and then the typed ones.

    Attributes:
        methods: The rows of its table, which its sweeper fills in.
    """

    def __init__(self, config: DictConfig, context: HydraContext, task: TaskFunction, arguments: list[str]) -> None:
        self.config, self._context, self._task, self.launched = config, context, task, 0
        launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=config)
        is_typed = any(key_of_override(word) == "hydra/launcher" for word in config.hydra.overrides.hydra)
        self.is_local = config.hydra.launcher._target_.endswith(".BasicLauncher") and not is_typed
        self.config_dirs = Invocation(config.hydra).config_dirs
        params = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
        self.overrides = self.parse([*params, *arguments])
        # Passed on to the jobs. Their own `output` may differ, and would lead them to another folder.
        self.folder = Path(config.hydra.sweep.dir).absolute()
        config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(self.folder)}")
        # The launchers would list every job.
        config.hydra.hydra_logging.root.level = "WARNING"
        self.sweeps = {each.key_or_group: str(each.input_line) for each in self.overrides if each.is_sweep_override()}
        self.progress = SweepProgress(self.folder, list(self.sweeps.keys() - {"dataset", "seed"}))
        side_by_side = SideBySide(launcher, self._new_pool, self.progress.runs_left)
        self._launch: Callable[..., list[Job]] = side_by_side.launch if self.is_local else partial(launch, launcher)
        self.methods: list[Method] = []
        self.traces: list[Trace] = []

    def _new_pool(self, workers: int) -> Launcher:
        from hydra_plugins.hydra_joblib_launcher.joblib_launcher import JoblibLauncher

        pool = JoblibLauncher(n_jobs=workers, batch_size=1)
        pool.setup(hydra_context=self._context, task_function=self._task, config=self.config)
        return pool

    def run(self, sweeper: Callable[["Multirun"], None]) -> None:
        with self.progress.shown():
            sweeper(self)
        if any(method.runs for method in self.methods):
            record(Invocation(self.config.hydra), Path(str(self.config.output)), self.traces, self.methods)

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
        jobs = self._launch(batch, first, self.folder) if batch else []
        self.traces += map(trace_of, jobs)
        return jobs

    def complete(self, batch: list[list[str]], first: int | None = None) -> list[Job]:
        """As `launch`, but a lost job ends the command as an interruption does, and so never counts as a poor one."""
        jobs = self.launch(batch, first)
        if lost := next((job for job in jobs if job.get("lost")), None):
            raise MachineFailure(
                f"Job #{lost['number']} was lost, and does not count as failed. {lost['error']} Repeat the command to "
                "go on. If its model is too large for the machine, lower memory_gb or set model.hidden."
            )
        return jobs


def folders_of(jobs: list[Job]) -> list[Path]:
    """Of the runs of those that succeeded."""
    return [run for job in jobs if not job["error"] for run in trace_of(job).runs]


def _but_the_seed(words: list[str]) -> tuple[str, ...]:
    return tuple(word for word in words if not word.startswith("seed="))


def run_grid(multirun: Multirun) -> None:
    """Hydra's grid, but one that reaches its report also when a job's process dies."""
    batches = multirun.batches()
    # A mistake shows before any job starts. A job that differs by its seed alone adds nothing.
    distinct = {_but_the_seed(job): job for batch in batches for job in batch}
    runs = {cell: runs_of(multirun.compose(job)) for cell, job in distinct.items()}
    multirun.progress.expect(sum(runs[_but_the_seed(job)] for batch in batches for job in batch))
    multirun.folder.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(multirun.config, multirun.folder / "multirun.yaml")
    cells = defaultdict(list)
    for batch in batches:
        for words, job in zip(batch, multirun.launch(batch), strict=True):
            cells[_but_the_seed(words)].append(job)
    multirun.methods = [Method(runs=folders_of(jobs), ranges=[*multirun.sweeps.values()]) for jobs in cells.values()]
