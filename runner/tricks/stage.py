"""What a trick sees and may change: a stage, and one step of it. Neither leads to a held-out label."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from farhop.data.propagation.label_hops import Labels
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.views import Perturbation, View

SUPERVISED = "supervised"


@dataclass(frozen=True)
class Group:
    """Nodes of which every step gets a piece.

    Args:
        in_main_pass: The piece joins the step's one forward pass, sharing its batch statistics.
        in_budget: The group shares the batch size with the others. Otherwise its piece comes on top.
    """

    nodes: Tensor
    in_main_pass: bool = True
    in_budget: bool = True


@dataclass
class Stage:
    """One newly initialised model and its training. Node ids are tensors on the CPU.

    Args:
        index, epochs: This stage's number, from 0, and its length.
        pool: The unlabelled nodes that tricks may use.
        previous: The previous stage's logits, from its best checkpoint.
        teacher: The logits of the teacher that a trick asked for.
        groups: What batches are cut from. `groups[SUPERVISED]` is trained by cross-entropy on `classes`.
        pseudo_labels: Added to the training labels in the model's label input, if it has one.
        perturbation: Applied to the main pass.
        validated: The model that is validated and kept. It is `model` unless a trick replaces it.
    """

    index: int
    epochs: int
    problem: Problem
    pool: Tensor
    previous: Scores | None
    teacher: Scores | None
    view: View
    new_model: Callable[[], nn.Module]
    model: nn.Module
    validated: nn.Module
    batch_size: int | None
    groups: dict[str, Group]
    classes: Tensor
    pseudo_labels: Labels | None = None
    perturbation: Perturbation | None = None
    label_smoothing: float = 0.0

    def supervised_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        return self.problem.targets.loss(logits, classes, self.label_smoothing)


@dataclass
class Step:
    """One batch, as the tricks' `loss` and `after_step` get it.

    Args:
        nodes: Each group's piece. A group too small for a piece of its own is absent.
        logits: The main pass's logits for each piece in it.
        supervised_weight: Multiplies the cross-entropy.
        classes: The targets of the supervised piece, on the device.
    """

    stage: Stage
    epoch: int
    nodes: dict[str, Tensor]
    logits: dict[str, Tensor] = field(default_factory=dict)
    supervised_weight: float = 1.0
    classes: Tensor = field(default_factory=lambda: torch.empty(0))


def new_stage(
    index: int,
    view: View,
    model: nn.Module,
    new_model: Callable[[], nn.Module],
    settings: TrainSettings,
    previous: Scores | None,
    teacher: Scores | None,
) -> Stage:
    """As it is before any trick has changed it: plain supervised training."""
    problem = view.problem
    return Stage(
        index=index,
        epochs=settings.epochs_of(index),
        problem=problem,
        pool=problem.pool(settings.pool),
        previous=previous,
        teacher=teacher,
        view=view,
        new_model=new_model,
        model=model,
        validated=model,
        batch_size=settings.nodes_per_batch,
        groups={SUPERVISED: Group(problem.train)},
        classes=problem.train_classes,
        label_smoothing=settings.label_smoothing,
    )
