"""The hooks through which a trick changes training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor

from farhop.runner.core.problem import Problem, Scores, positions_among
from farhop.runner.tricks.stage import Stage, Step

Keep = Literal["best", "last"]


@dataclass(frozen=True)
class TeacherRequest:
    """The teacher that a trick wants: a model's or preset's name, a preset's mapping, or a saved run's folder."""

    source: str | dict[str, Any]
    overrides: Sequence[str] = ()


class Trick:
    """A change to training. Override the hooks you need. A trick sees node ids and logits, never its model.

    Each run gets new instances. Hooks are called by ascending `order`, then by name.

    Attributes:
        name: Of its term in the log. It comes from the config, unless the trick sets it.
        stages: A run has as many stages as its most demanding trick.
        role: Two tricks with the same role are refused, with the role as the reason.
        needs_training: False for a trick that also suits a model without parameters.
        needs_pool: The trick does nothing without unlabelled nodes, so a split that hides them all is refused.
        needs_all_nodes: `postprocess` wants logits for every node, and not only for the splits and the pool.
        works_on_numbers: Otherwise a numeric target refuses the trick. Its logits are one standardised column.
        perturbs: The trick passes a Perturbation to the view.
        teacher: Logits to have ready in `Stage.teacher`.
        resumable: `begin_stage` depends on the stage alone, and `state` holds whatever the epochs change.
            Otherwise an interrupted run starts again from its first epoch.
        plans_ahead: What an epoch does depends on `Stage.epochs`, so a stage cannot be shortened on the way.
        keeps_best: A later stage, or `postprocess`, counts only if it does not lower the validation score.
        changes_first_stage: False if the trick neither changes the first stage nor needs to see its epochs, so
            that the stage can be taken from another run.
    """

    name = ""
    order = 50
    stages = 1
    role: str | None = None
    needs_training = True
    needs_pool = False
    needs_all_nodes = False
    works_on_numbers = False
    perturbs = False
    teacher: TeacherRequest | None = None
    resumable = False
    plans_ahead = True
    keeps_best = False
    changes_first_stage = True

    def check(self, stack: Sequence["Trick"]) -> None:
        """Raise FarhopError if this trick makes no sense in the stack. Called before any work."""

    def begin_stage(self, stage: Stage) -> None:
        """The place to set pseudo-labels, and groups that last for the stage."""

    def begin_epoch(self, stage: Stage, epoch: int) -> None:
        """Epochs count from 0."""

    def loss(self, step: Step) -> Tensor | None:
        """A term to add to the step's loss."""
        return None

    def after_step(self, step: Step) -> None:
        """Called after the optimiser's step."""

    def state(self, stage: Stage) -> dict[str, Any]:
        """What the epochs so far have changed in the trick or the stage: tensors, numbers, lists and dicts."""
        return {}

    def restore(self, stage: Stage, state: dict[str, Any]) -> None:
        """Called after `begin_stage` when a run goes on. The state's tensors are on the CPU."""

    def postprocess(self, problem: Problem, scores: Scores) -> Scores:
        """Called on the kept stage's logits. Under a split by time, once more for the graph before the test nodes."""
        return scores


def stage_count(tricks: Sequence[Trick]) -> int:
    return max([1, *(trick.stages for trick in tricks)])


def needs_gradients(trick: Trick) -> bool:
    """Whether it acts within the epochs, and not only between stages or after them."""
    hooks = ("begin_epoch", "loss", "after_step")
    return trick.perturbs or any(getattr(type(trick), hook) is not getattr(Trick, hook) for hook in hooks)


def keeps_best_stage(tricks: Sequence[Trick]) -> bool:
    return all(trick.keeps_best for trick in tricks if trick.stages > 1)


def postprocess(trick: Trick, problem: Problem, scores: Scores) -> Scores:
    """`scores` itself if the trick leaves them. Under a split by time, no later edge reaches a validation node."""
    if (changed := trick.postprocess(problem, scores)) is scores:
        return scores
    if problem.cut_offs and math.isfinite(problem.cut_offs[-1]):
        visible = problem.visible[-1]
        is_earlier = torch.isin(scores.nodes, visible)
        earlier = Scores(positions_among(visible, scores.nodes), scores.logits[is_earlier], scores.targets)
        logits = trick.postprocess(problem.in_sight(-1), earlier).logits
        changed = replace(changed, logits=changed.logits.index_put((is_earlier,), logits))
    return replace(changed, targets=scores.targets)
