"""Training a member on a graph for its validation figures alone. Nothing is stored, and no test score is shown."""

import contextlib
import io
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from benchmark import SETTINGS
from omegaconf import OmegaConf

from farhop.data.dataset import Dataset
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.invocation import Invocation, as_job
from farhop.runner.core.problem import Scores
from farhop.runner.recipes.execute import Execution
from farhop.runner.recipes.plan import Plan
from farhop.runner.recipes.preflight import load_dataset
from farhop.runner.recipes.spec import Spec
from farhop.runner.training.outcome import decided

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


def validate(task: str, member: str, seed: int) -> Validated:
    """`member` is a model's name and any overrides. It gets none of the settings that were tuned for the dataset."""
    _dataset_of(task)  # Loading is not timed.
    start, epochs = time.process_time(), list[Any]()
    with _planned(task, member.split(), seed) as plan:
        outcome = Execution(plan, seed, pace=epochs.append).run_and_decide()
    errors = plan.first.evaluator.valid_errors(outcome.scores).numpy()
    return Validated(outcome.valid, errors, time.process_time() - start, len(epochs))


def validate_taught(task: str, student: list[str], seed: int) -> list[Validated]:
    """A student whose teacher is an ensemble. Returns each member, the ensemble and the student, from one training."""

    def validated(scores: Scores, seconds: float) -> Validated:
        return Validated(evaluator.valid(scores), evaluator.valid_errors(scores).numpy(), seconds, epochs=0)

    start = time.process_time()
    with _planned(task, student, seed) as plan:
        teacher, evaluator = plan.teacher_of(plan.first), plan.first.evaluator
        assert isinstance(teacher, Plan)
        ensemble = Execution(teacher, seed).run()
        teaching = validated(ensemble.scores, time.process_time() - start)
        outcome = Execution(plan, seed).trainer(plan.first).train(ensemble.scores)
        taught = validated(decided(outcome, evaluator, "fit", None, "").scores, time.process_time() - start)
    return [*(validated(member.scores, member.seconds) for member in ensemble.members), teaching, taught]


@contextlib.contextmanager
def _planned(task: str, member: list[str], seed: int) -> Iterator[Plan]:
    dataset = _dataset_of(task)
    words = [*words_of(task), f"model={member[0]}", *member[1:], "~tuned", "device=cpu", "train.threshold=none"]
    words += [] if dataset.target_kind == "number" else ["train.temperature=fit"]
    with as_job(list(map(for_hydra, words))) as composed, contextlib.redirect_stderr(io.StringIO()):
        config: Any = OmegaConf.to_container(composed, resolve=True)
        yield Plan.build(Spec.parse(config, Invocation.current()), dataset, seed)


@lru_cache(3)
def _dataset_of(task: str) -> Dataset:
    with as_job([*map(for_hydra, words_of(task)), "model=label_propagation"]) as composed:
        config: Any = OmegaConf.to_container(composed, resolve=True)
        return load_dataset(Spec.parse(config))
