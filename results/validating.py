"""Training a member on a graph for its validation figures alone. Nothing is kept, and no test score is shown."""

import contextlib
import io
import json
from dataclasses import dataclass
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from graphs import with_paths

from farhop.data.dataset import Dataset
from farhop.runner.api.job import job
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.presets import Preset
from farhop.runner.process.devices import threaded
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.run import Run
from farhop.runner.runs.spec import Spec


@dataclass(frozen=True)
class Validated:
    """`errors` are the validation nodes' probabilities minus their labels, after a temperature."""

    valid: float
    errors: np.ndarray
    seconds: float


def validate(settings: str, member: str | dict[str, Any], seed: int, seconds: float) -> Validated:
    """As `model=auto` would train it on one thread, with so many seconds for it."""
    dataset, text = dataset_of(settings), Preset.of(member).text  # Loading is not timed.
    if "chameleon_directed" in settings and not text.startswith(("label_", "trees", "small_trees", "quick_")):
        text += " model.direction=out"  # Comparing four would use up its time.
    words = [*with_paths(settings), "model=auto", f"model.members=[{json.dumps(text)}]", "model.follow_ups=[]"]
    words += ["model.for_few_labels=[]", f"model.minutes={seconds / 60}", "device=cpu", "refit=false", f"seed={seed}"]
    with (
        TemporaryDirectory() as output,
        job([*words, f"output={output}"], None) as config,
        contextlib.redirect_stderr(io.StringIO()),
        threaded(1),
    ):
        run = Run.of(Configuration.of(Spec.parse(config, Invocation.current()), dataset), seed)
        (trained,) = (finished := Finished(run.folder, run.finish())).result["members"]
        scores = finished.scores(run.configuration.problem.targets)
        errors = run.configuration.setup.evaluator.valid_errors(scores).numpy()
    return Validated(trained["valid"], errors, trained["seconds"])


@lru_cache(3)
def dataset_of(settings: str) -> Dataset:
    with job([*with_paths(settings), "model=label_propagation"], None) as config:
        return load_dataset(Spec.parse(config))
