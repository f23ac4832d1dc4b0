"""Timing contenders in turn, so that a noisy machine slows them alike."""

import json
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hydra
from omegaconf import OmegaConf

from farhop.data.dataset import Dataset
from farhop.runner.config.candidates import with_only_candidate
from farhop.runner.process.allocator import tune_allocator
from farhop.runner.process.machine import describe_machine
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.run import trainer_for
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import Log, ignore
from farhop.runner.training.loop import Trainer

# As the farhop command does. The baselines share this process, so they gain too.
tune_allocator()


def interleave(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median seconds, after a round that warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            seconds[name].append(timed(contender))
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def timed(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def compose(*overrides: str) -> Any:
    with hydra.initialize_config_module("farhop.conf", version_base="1.3"):
        config: Any = OmegaConf.to_container(hydra.compose("config", list(overrides)), resolve=True)
    # The baselines read the settings too.
    return with_only_candidate(config)


def configured(config: dict[str, Any], dataset: Dataset | None = None) -> Configuration:
    spec = Spec.parse(config)
    return Configuration.of(spec, dataset or load_dataset(spec)).first_candidate


def trainer_of(configuration: Configuration, seed: int = 0, log: Log = ignore) -> Trainer:
    """It stores nothing."""
    configuration.prepare()
    return trainer_for(configuration, seed, "farhop", log, Autosave())


@contextmanager
def cold_cache() -> Iterator[Path]:
    with TemporaryDirectory(prefix="farhop-benchmark-") as folder:
        os.environ["FARHOP_CACHE"] = folder
        yield Path(folder)


def require(condition: bool, disagreement: str) -> None:
    if not condition:
        raise RuntimeError(f"The results disagree, so the times mean nothing: {disagreement}")


def report(ratio: float | None, device: str = "cpu", **figures: Any) -> None:
    """The last line of every benchmark. `ratio` is the baseline's time over farhop's, or None for a skip."""
    rounded = json.loads(json.dumps({"ratio": ratio, **figures}), parse_float=lambda text: float(f"{float(text):.4g}"))
    print(json.dumps({**rounded, "machine": describe_machine(device)}))


def mirror_or_skip() -> Path:
    """Without it, a benchmark on real graphs would download them or find none."""
    if not (mirror := os.environ.get("FARHOP_MIRROR")):
        report(None, skipped="needs FARHOP_MIRROR")
        raise SystemExit
    return Path(mirror)
