"""Training a member on a graph for its validation figures alone. Nothing is kept, and no test score is shown."""

import contextlib
import io
import os
import time
from dataclasses import dataclass
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from benchmark import SETTINGS

from farhop.data.dataset import Dataset
from farhop.runner.api.job import job
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.presets import Preset
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.run import Run
from farhop.runner.runs.spec import Spec

COUNTY_LABELS = "election", "income", "education", "unemployment"
# Any other task is a built-in dataset with its usual split.
TASKS = {f"us_county/{label}": SETTINGS["us_county"].replace("=election", f"={label}") for label in COUNTY_LABELS} | {
    "bitcoin_otc": SETTINGS["bitcoin_otc"],
    "amazon_photo/few": "dataset=amazon_photo split=per_class",
    "ogbn-arxiv": "dataset=ogbn-arxiv dataset.features=structural",
    "arxiv_year": "dataset=arxiv_year dataset.features=structural",
}


@dataclass(frozen=True)
class Validated:
    """`errors` are the validation nodes' probabilities minus their labels, after a temperature."""

    valid: float
    errors: np.ndarray
    seconds: float


def words_of(task: str) -> list[str]:
    words, files = TASKS.get(task, f"dataset={task}").split(), ("dataset.nodes=", "dataset.edges=")
    return [word.replace("=", f"={os.environ['FARHOP_MIRROR']}/") if word.startswith(files) else word for word in words]


def validate(task: str, member: str | dict[str, Any], seed: int) -> Validated:
    """As an ensemble would train it."""
    dataset = dataset_of(task)  # Loading is not timed.
    words = [*words_of(task), "model=ensemble", "model.members=[label_propagation]", "device=cpu", f"seed={seed}"]
    with (
        TemporaryDirectory() as output,
        job([*words, f"output={output}"], None) as config,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        ensemble, start = Configuration.of(Spec.parse(config, Invocation.current()), dataset), time.process_time()
        run = Run.of(ensemble.member(Preset.of(member)), seed)
        finished = Finished(run.folder, run.finish())
        errors = ensemble.setup.evaluator.valid_errors(finished.scores(ensemble.problem.targets)).numpy()
    return Validated(finished.result["valid"], errors, time.process_time() - start)


@lru_cache(3)
def dataset_of(task: str) -> Dataset:
    with job([*words_of(task), "model=label_propagation"], None) as config:
        return load_dataset(Spec.parse(config))
