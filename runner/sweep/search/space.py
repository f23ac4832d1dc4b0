"""What a search may vary: sweeps in Hydra's grammar, typed or from the ready spaces in conf/space."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import optuna
import yaml
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig
from optuna.distributions import BaseDistribution

from farhop.data.errors import FarhopError
from farhop.runner.config import catalog
from farhop.runner.config.deciding import chosen_tricks
from farhop.runner.sweep.multirun import Multirun

optuna.logging.set_verbosity(optuna.logging.ERROR)

# Choosing any of these by a score would only find the easiest task or the luckiest draw.
NOT_SEARCHED = ("dataset", "split", "transform", "metric", "metrics", "seed", "runs", "task", "output")


@dataclass(frozen=True)
class Dimension:
    """One swept setting. In a ready space, `name` has the owner in front, since models differ in a key's range."""

    name: str
    override: Override

    def draw(self, trial: optuna.Trial) -> str:
        """A trial that has drawn this before gets the same value."""
        return f"{self.override.get_key_element()}={self._value(trial)}"

    def _value(self, trial: optuna.Trial) -> Any:
        sweep: Any = self.override.value()
        if self.override.is_choice_sweep():
            return trial.suggest_categorical(self.name, list(self.override.sweep_string_iterator()))
        if self.override.is_range_sweep():
            # Hydra's range leaves out its end, and Optuna's includes it.
            steps = math.ceil(round((sweep.stop - sweep.start) / sweep.step, 9)) - 1
            low, high = sorted([sweep.start, round(sweep.start + steps * sweep.step, 12)])
            if isinstance(low, int) and isinstance(high, int):
                return trial.suggest_int(self.name, low, high, step=abs(sweep.step))
            return round(trial.suggest_float(self.name, low, high, step=abs(sweep.step)), 12)
        if isinstance(sweep.start, int):
            return trial.suggest_int(self.name, sweep.start, sweep.end, log="log" in sweep.tags)
        value = trial.suggest_float(self.name, sweep.start, sweep.end, log="log" in sweep.tags)
        # Three digits, so that the winner can be read and typed.
        return f"{value:.3g}" if sweep.start <= float(f"{value:.3g}") <= sweep.end else value


class Space:
    """A search's overrides, sorted into what is fixed and what is swept. Of two for one key, the later holds.

    Args:
        uses_ready: Whether the ready spaces of the model and tricks join in. None if they do when nothing is swept.

    Attributes:
        fixed: The overrides that every trial has.
        sample: The config of one draw of the typed sweeps.
        sweeps, missing: Of that draw, all the sweeps, and the model or tricks that have no ready space.
    """

    def __init__(self, multirun: Multirun, overrides: list[Override], uses_ready: object) -> None:
        self._multirun, self._files = multirun, catalog.options("space", multirun.config_dirs)
        self._given = {override.key_or_group: override for override in overrides}
        self.fixed = [str(each.input_line) for each in self._given.values() if not each.is_sweep_override()]
        self._typed = [_checked(key, each) for key, each in self._given.items() if each.is_sweep_override()]
        self._uses_ready = not self._typed if uses_ready is None else bool(uses_ready)
        self._ready = cache(self._read)
        self._distributions: dict[str, BaseDistribution] = {}

        # Any draw shows the mistakes that all trials would have.
        trial = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0)).ask()
        self.sample = multirun.compose([*self.fixed, *(dimension.draw(trial) for dimension in self._typed)])
        multirun.compose([*self.fixed, *self.draw(trial, with_ready=True)])
        self.sweeps = self.sweeps_of(self.sample)
        self.missing = [owner for owner in _owners(self.sample) if owner not in self._files]

    def sweeps_of(self, job: DictConfig) -> list[str]:
        return [str(dimension.override.input_line) for dimension in [*self._typed, *self._ready_for(job)]]

    def draw(self, trial: optuna.Trial, with_ready: bool) -> list[str]:
        """A swept model or trick brings its own ready space."""
        words = [dimension.draw(trial) for dimension in self._typed]
        if with_ready and self._uses_ready:
            job = self._multirun.compose([*self.fixed, *words]) if words else self.sample
            words += [dimension.draw(trial) for dimension in self._ready_for(job)]
        return words

    def distribution(self, name: str) -> BaseDistribution:
        """Of the dimension with that name."""
        if name not in self._distributions:
            owner, _, _ = name.rpartition(": ")
            trial = optuna.create_study(sampler=optuna.samplers.RandomSampler()).ask()
            for dimension in self._ready(owner) if owner else self._typed:
                dimension.draw(trial)
            self._distributions |= trial.distributions
        return self._distributions[name]

    def _ready_for(self, job: DictConfig) -> list[Dimension]:
        return [dimension for owner in _owners(job) for dimension in self._ready(owner)] if self._uses_ready else []

    def _read(self, owner: str) -> list[Dimension]:
        """Without the keys that the command line has."""
        if not (path := self._files.get(owner)):
            return []
        if not isinstance(sweeps := yaml.safe_load(path.read_bytes()), dict):
            raise FarhopError(f"{path} must hold lines such as `model.hidden: choice(32, 64)`.")
        overrides = self._multirun.parse(
            [f"{key}={sweep}" for key, sweep in sweeps.items() if key.lstrip("+") not in self._given]
        )
        if plain := next((override for override in overrides if not override.is_sweep_override()), None):
            raise FarhopError(f"{plain.input_line} in {path} is no sweep. Use choice, range or interval.")
        return [_checked(f"{owner}: {override.key_or_group}", override) for override in overrides]


def _owners(job: DictConfig) -> list[str]:
    tricks = chosen_tricks({"trick": job.trick})
    return [f"model/{job.hydra.runtime.choices['model']}", *(f"trick/{name}" for name in sorted(tricks))]


def _checked(name: str, override: Override) -> Dimension:
    key = override.key_or_group
    sweep: Any = override.value()
    if key.partition(".")[0] in NOT_SEARCHED:
        raise FarhopError(f"A search cannot choose {key}. Give it one value; runs=N averages each trial over N seeds.")
    if override.is_interval_sweep():
        if not (0 if "log" in sweep.tags else -math.inf) < sweep.start <= sweep.end < math.inf:
            raise FarhopError(f"{override.input_line} needs finite ends in rising order, above 0 on a log scale.")
    elif next(iter(override.sweep_iterator()), "empty") == "empty":
        raise FarhopError(f"{override.input_line} has no values. Give it at least one.")
    return Dimension(name, override)
