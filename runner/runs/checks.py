"""Refusing a model, tricks and data that do not go together, before any work."""

from torch import nn

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.runner.core.problem import Problem
from farhop.runner.runs.spec import Spec
from farhop.runner.training.learner import is_boosted
from farhop.runner.tricks.base import needs_gradients


def check_model(spec: Spec, model: nn.Module, dataset: Dataset, problem: Problem) -> None:
    if spec.has_node_weights and (problem.visible or problem.graph_ids is not None):
        raise FarhopError(
            f"{spec.model.name} has weights for each node, so it cannot predict nodes that training does not see. "
            "Choose another model, such as model=h2gcn."
        )
    if problem.direction != "undirected" and getattr(model.inputs, "limit", False):
        raise FarhopError("Smoothing attention needs undirected edges. Set model.direction=auto.")
    if spec.settings.train.label_smoothing and problem.targets.is_number:
        raise FarhopError("train.label_smoothing is for classes, and the target is a number. Set it to 0.")
    if spec.encoder:
        if problem.direction == "both":
            raise FarhopError(
                "A pre-trained encoder has one set of weights for both directions. Set model.direction=auto."
            )
        spec.encoder.check(spec.model, model, dataset, spec.settings.features.scaling, problem.visible)


def check_tricks(spec: Spec, model: nn.Module, problem: Problem) -> None:
    for name, trick in zip(spec.stack.names, spec.stack.tricks, strict=True):
        if is_boosted(model):
            if needs_gradients(trick):
                raise FarhopError(
                    f"{name} works through gradient steps, and {spec.model.name} takes none. "
                    f"Use sle or correct_smooth, or let it teach another model: trick.distill.teacher={spec.model.name}"
                )
        elif trick.needs_training and spec.is_ensemble:
            raise FarhopError(
                f"{name} changes training, which an ensemble's members do. Give it to one of them, as in "
                f"""'model.members=[trees,"gcn trick={name}"]'"""
            )
        elif trick.needs_training and not any(parameter.numel() for parameter in model.parameters()):
            raise FarhopError(f"{name} changes training, and {spec.model.name} has nothing to train. Drop one.")
        if problem.targets.is_number and not trick.works_on_numbers:
            raise FarhopError(f"{name} needs classes, and the target is a number. Use distill, scr or correct_smooth.")
        if trick.needs_pool and problem.visible and not len(problem.pool(spec.settings.train.pool)):
            raise FarhopError(
                f"{name} learns from unlabelled nodes, and this split hides them all. Set split.hide_valid=false."
            )
