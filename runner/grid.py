"""Hydra's grid, but one that reaches its report also when a job's process dies."""

from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from farhop.runner import jobs


def run_grid(config: DictConfig, context: HydraContext, launcher: Launcher, arguments: list[str]) -> None:
    settings, sweep = config.hydra.sweeper, Path(config.hydra.sweep.dir)
    typed = [*(f"{key}={values}" for key, values in (settings.params or {}).items()), *arguments]
    overrides = OverridesParser.create(context.config_loader).parse_overrides(typed)
    batches = BasicSweeper.split_arguments(overrides, settings.max_batch_size)
    # A mistake shows before any job starts. Composing is slow, and a job that differs by its seed alone adds nothing.
    distinct = {tuple(word for word in job if not word.startswith("seed=")): job for batch in batches for job in batch}
    for job in distinct.values():
        context.config_loader.load_sweep_config(config, job)
    sweep.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(config, sweep / "multirun.yaml")
    first = 0
    for batch in batches:
        first += len(jobs.launch(launcher, batch, first, sweep))
