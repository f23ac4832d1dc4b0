"""How a job was asked for. This is the only module that touches Hydra's global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from farhop.runner.config import catalog
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.composing import RememberingLoader

# A report adds the seeds itself, and the others would make the command write or log elsewhere.
LEFT_OUT_OF_COMMAND = ("seed", "runs", "rerun", "fail_fast", "output", "cache", "wandb", "report", "save_every")
# The `hydra.job.name` of a benchmark's trials.
TRIAL = "farhop_trial"
# Under `hydra.job.env_set`, which reaches a job through any launcher and is no part of its run.
HALVING = "FARHOP_HALVING"


@dataclass(frozen=True)
class Invocation:
    """The `hydra` section that a task's config lacks, or None outside Hydra. A task reads it and passes it down."""

    hydra: Any = None

    @staticmethod
    def current() -> "Invocation":
        return Invocation(HydraConfig.get() if HydraConfig.initialized() else None)

    @property
    def config_dirs(self) -> list[Path]:
        sources = self.hydra.runtime.config_sources if self.hydra else []
        return [Path(source.path) for source in sources if source.provider == "command-line"]

    @property
    def starts_from_conf(self) -> bool:
        """Not from a --config-path, such as a run's folder."""
        return any(source.path == "farhop.conf" for source in self.hydra.runtime.config_sources)

    @property
    def overrides(self) -> list[str]:
        return list(self.hydra.overrides.task) if self.hydra else []

    @property
    def words(self) -> list[str]:
        """All the overrides, with Hydra's own."""
        return [*self.overrides, *self.hydra.overrides.hydra]

    @property
    def typed(self) -> set[str]:
        return set(map(key_of_override, self.overrides))

    @property
    def is_tuned(self) -> bool:
        """Whether an experiment or a `tuned` file has chosen settings beforehand."""
        if not self.hydra:
            return False
        tuned_files = catalog.options("tuned", self.config_dirs).keys() - {"none"}
        return self.choice("experiment") is not None or self.choice("tuned") in tuned_files

    @property
    def command(self) -> list[str] | None:
        """The arguments that repeat this job's configuration."""
        own = [word for word in self.overrides if key_of_override(word).partition(".")[0] not in LEFT_OUT_OF_COMMAND]
        return [*(f"--config-dir={folder}" for folder in self.config_dirs), *own] if self.hydra else None

    @property
    def sweeper(self) -> str | None:
        """The name of its class, in a multirun."""
        is_multirun = self.hydra and self.hydra.mode == RunMode.MULTIRUN
        return self.hydra.sweeper._target_.rpartition(".")[2] if is_multirun else None

    @property
    def is_trial(self) -> bool:
        """Of a search or a benchmark."""
        return bool(self.hydra) and (self.sweeper == "OptunaSweeper" or self.hydra.job.name == TRIAL)

    @property
    def halving(self) -> tuple[int | None, ...]:
        """The numbers of `halving_word`, if a trial has them."""
        text = self.hydra.job.env_set.get(HALVING) if self.hydra else None
        return tuple(int(number) if number.isdigit() else None for number in text.split("_")) if text else ()

    def choice(self, group: str) -> Any:
        return self.hydra.runtime.choices.get(group)

    def name_after_files(self, config: DictConfig) -> None:
        """A section without a name takes its file's. Two files may name one class, or one that farhop has too."""
        for group in ("model", "optimizer", "scheduler") if self.hydra else ():
            if self.choice(group) not in (None, "torch_module") and "name" not in config[group]:
                with open_dict(config):
                    config[group].name = self.choice(group).replace("/", "_")


def halving_word(pause_at: int | None, first_rung: int | None) -> str:
    return f"++hydra.job.env_set.{HALVING}='{pause_at}_{first_rung}'"


def compose(overrides: list[str], values: dict[str, Any] | None = None) -> tuple[Any, Invocation]:
    """Another config from the running command's folders. `values` replace its own, by dotted key."""
    running: Any = GlobalHydra.instance().hydra
    if not isinstance(running.config_loader, RememberingLoader):
        running.config_loader = RememberingLoader(running.config_loader.get_search_path())
    with open_dict(composed := hydra.compose("config", overrides, return_hydra_config=True)):
        for key, value in (values or {}).items():
            OmegaConf.update(composed, key, value, merge=False)
        (invocation := Invocation(composed.pop("hydra"))).name_after_files(composed)
    return OmegaConf.to_container(composed, resolve=True), invocation


@contextmanager
def as_job(overrides: list[str], config_dir: Path | None = None) -> Iterator[DictConfig]:
    """Composes a config as the command would. The caller may be a Hydra program too, and gets its state back."""
    theirs, job = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("farhop.conf", version_base="1.3"):
            if config_dir:  # As Hydra's own --config-dir does.
                loader: Any = GlobalHydra.instance().config_loader()
                loader.get_search_path().prepend("command-line", f"file://{config_dir}", SearchPathQuery("schema"))
                loader.repository.initialize_sources(loader.get_search_path())
            composed = hydra.compose("config", overrides, return_hydra_config=True)
            HydraConfig.instance().set_config(composed)
            with open_dict(composed):
                del composed["hydra"]
            yield composed
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = theirs, job
