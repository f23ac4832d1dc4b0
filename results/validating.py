"""Training a member on a graph for its validation figures alone. Nothing is stored, and no test score is shown."""

import contextlib
import io
import os
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from benchmark import SETTINGS
from omegaconf import OmegaConf

from farhop.data.dataset import Dataset
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.invocation import Invocation, as_job
from farhop.runner.recipes.execute import Execution
from farhop.runner.recipes.plan import Plan
from farhop.runner.recipes.preflight import load_dataset
from farhop.runner.recipes.spec import Spec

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
    epochs: int

    @property
    def brier(self) -> float:
        return float(np.square(self.errors).sum(axis=1).mean())


def words_of(task: str) -> list[str]:
    words, files = TASKS.get(task, f"dataset={task}").split(), ("dataset.nodes=", "dataset.edges=")
    return [word.replace("=", f"={os.environ['FARHOP_MIRROR']}/") if word.startswith(files) else word for word in words]


def validate(task: str, member: str, seed: int, *whole_words: str) -> Validated:
    """`member` is a model's name and any overrides. It gets none of the settings that were tuned for the dataset."""
    words = [*words_of(task), *f"model={member} ~tuned device=cpu train.threshold=none".split(), *whole_words]
    dataset, epochs = _dataset_of(task), list[Any]()
    words += [] if dataset.target_kind == "number" else ["train.temperature=fit"]
    with as_job(list(map(for_hydra, words))) as composed, contextlib.redirect_stderr(io.StringIO()):
        config: Any = OmegaConf.to_container(composed, resolve=True)
        start, plan = time.process_time(), Plan.build(Spec.parse(config, Invocation.current()), dataset, seed)
        outcome = Execution(plan, seed, pace=epochs.append).run_and_decide()
    errors = plan.first.evaluator.valid_errors(outcome.scores).numpy()
    return Validated(outcome.valid, errors, time.process_time() - start, len(epochs))


@lru_cache(3)
def _dataset_of(task: str) -> Dataset:
    with as_job([*map(for_hydra, words_of(task)), "model=label_propagation"]) as composed:
        config: Any = OmegaConf.to_container(composed, resolve=True)
        return load_dataset(Spec.parse(config))
