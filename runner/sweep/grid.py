"""Hydra's grid, but one that reaches its report also when a job's process dies."""

import copy
from dataclasses import replace
from typing import Any

from hydra._internal.core_plugins.basic_launcher import BasicLauncher
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from farhop.runner.sweep import jobs
from farhop.runner.sweep.launching import launch


def run_grid(config: DictConfig, context: HydraContext, launcher: Launcher, arguments: list[str]) -> None:
    settings, sweep = config.hydra.sweeper, jobs.sweep_folder(config)
    typed = [*(f"{key}={values}" for key, values in (settings.params or {}).items()), *arguments]
    overrides = OverridesParser.create(context.config_loader).parse_overrides(typed)
    batches = BasicSweeper.split_arguments(overrides, settings.max_batch_size)
    # A mistake shows before any job starts. Composing is slow, and a job that differs by its seed alone adds nothing.
    distinct = {tuple(word for word in job if not word.startswith("seed=")): job for batch in batches for job in batch}
    composed = {tuple(job): context.config_loader.load_sweep_config(config, job) for job in distinct.values()}
    if isinstance(launcher, BasicLauncher):
        launcher.hydra_context = replace(context, config_loader=_reusing(composed, context.config_loader))
    sweep.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(config, sweep / "multirun.yaml")
    first = 0
    for batch in batches:
        first += len(launch(launcher, batch, first, sweep))


def _reusing(composed: dict[tuple[str, ...], DictConfig], loader: Any) -> Any:
    """A loader that hands out the checked configs, in place of composing them again."""
    reusing = copy.copy(loader)
    reusing.load_sweep_config = lambda config, job: (
        composed.pop(tuple(job), None) or loader.load_sweep_config(config, job)
    )
    return reusing
