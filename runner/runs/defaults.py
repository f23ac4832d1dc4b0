"""The `train` settings whose right value depends on the data or the model, and needs no trial."""

from dataclasses import replace
from typing import Any

from farhop.models.inputs import GraphInputs
from farhop.runner.runs.spec import Spec

BATCH_SIZE = 10_000


def with_defaults(spec: Spec, inputs: Any) -> Spec:
    """Its config keeps saying `auto`, so that it suits other data too."""
    train = spec.settings.train
    defaults = {
        # Each batch would cost a pass over the whole graph.
        "batch_size": None if isinstance(inputs, GraphInputs) else BATCH_SIZE,
    }
    train = train.model_copy(update={key: value for key, value in defaults.items() if getattr(train, key) == "auto"})
    return replace(spec, settings=spec.settings.model_copy(update={"train": train}))
