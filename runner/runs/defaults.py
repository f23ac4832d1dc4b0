"""The settings whose right value depends on the data or the model, and needs no trial."""

from dataclasses import replace
from typing import Any

from farhop.data.arrays import is_placeholder
from farhop.data.features.compression import LEAST_SHRINKING, WIDTHS
from farhop.data.splits import validates_few
from farhop.models.inputs import GraphInputs, HopInputs
from farhop.runner.core.problem import Problem
from farhop.runner.runs.setup import Setup
from farhop.runner.runs.spec import Spec
from farhop.runner.runs.teachers import has_saved_teacher
from farhop.runner.views.mapped_first import can_map_first

BATCH_SIZE = 10_000


def with_defaults(spec: Spec, setup: Setup, inputs: Any) -> Spec:
    """Its config keeps saying `auto`, so that it suits other data too."""
    train, evaluator, is_own = spec.settings.train, setup.evaluator, setup.loaded.is_own
    # A score over a few nodes, or one that is blind to a rare class, is often at its best before anything is learnt.
    is_coarse = (is_own or bool(setup.role)) and validates_few(setup.dataset)
    is_coarse |= evaluator.has_rare_classes and evaluator.metric.misses_rare
    defaults = {
        # Each batch would cost a pass over the whole graph.
        "batch_size": None if isinstance(inputs, GraphInputs) else BATCH_SIZE,
        "select": "loss" if is_coarse else "score",
        # A saved run may have scored only its split.
        "pool": "all" if is_own and spec.stack.tricks and not has_saved_teacher(spec) else "held_out",
        "class_weight": "none",
    }
    train = train.model_copy(update={key: value for key, value in defaults.items() if getattr(train, key) == "auto"})
    return replace(spec, settings=spec.settings.model_copy(update={"train": train}))


def may_compress(spec: Spec, inputs: Any, problem: Problem) -> bool:
    """By default, only for farhop's own models of hops, and not where sparse rows give the exact result quickly."""
    width, features = spec.settings.features.components, problem.features
    if not (width and isinstance(inputs, HopInputs)) or problem.graph.schema or features is None:
        return False
    if width != "auto":
        return width < features.shape[1] and not is_placeholder(features)
    is_wide = features.shape[1] >= LEAST_SHRINKING * WIDTHS[0] and not is_placeholder(features)
    return is_wide and spec.model.built_in and bool(inputs.hops) and not can_map_first(inputs, problem)
