"""Consistency regularisation: SCR, and with a mean teacher, MCR."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.models.inputs import HasPhases
from farhop.models.settings import DropRate, OneOrMore, Share
from farhop.runner.tricks.base import Trick, stage_count
from farhop.runner.tricks.pseudo_labels import LOG_FLOOR, RELIABLE, RLU, confident_nodes, training_share
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step
from farhop.runner.views import Perturbation

CONFIDENT = "confident"


@dataclass(eq=False)
class Consistency(Trick):
    r"""From `"SCR: Training Graph Neural Networks with Consistency Regularization"
    <https://arxiv.org/abs/2112.04319>`_. It pulls :math:`S` noisy predictions towards one sharpened target:

    .. math::
        \mathrm{CE} + \lambda \, \mathrm{mean}_{i, s} \, d(p_i^{(s)}, t_i), \qquad t_{ic} \propto q_{ic}^{1 / T}

    For a numeric target, :math:`t = q`, :math:`d` is the squared difference, and every node of the pool is confident.

    Args:
        weight, temperature, views: :math:`\lambda`, :math:`T` and :math:`S`.
        target: :math:`q` is a `teacher`'s prediction in training mode, or the mean of the `views`.
        distance: :math:`d` is :math:`\mathrm{KL}(p \| t)`, or the `squared` distance summed over classes.
        decay: The teacher follows a moving average of the student. At 0 it is the student under other noise.
        ramp_decay: In the teacher's epoch j, from 0, the decay is at most j / (j + 1).
        perturbation, rate: What tells views apart, beyond the model's own dropout.
        nodes: Where the term applies. `confident` nodes are chosen by the student, after `warmup` epochs and
            then every `refresh` epochs, by a threshold that moves from `threshold` to `final_threshold` over
            the stage. `previous_stage` chooses once, by that stage's logits. `reliable` takes RLU's nodes.
            `all` is GRAND's form: the training nodes and the whole pool from the first epoch, with the
            cross-entropy averaged over the views.
        main_pass: The first view comes from the step's main pass. Otherwise each is a pass of its own.
        follow_rlu: RLU scales the cross-entropy down to the training nodes' share of a step. Scale this term
            alike, or it can outweigh a few labels and pull classes together. The published recipes do not.
        batch_size: Replaces train.batch_size after the warm-up.
        evaluation_decay: Above 0, validate a moving average of the student. When `nodes` come from earlier
            stages, this holds in the first stage only, as in the published recipe.
    """

    order = 30
    role = "add a consistency term"
    resumable = works_on_numbers = True

    weight: NonNegativeFloat
    temperature: PositiveFloat
    views: OneOrMore
    target: Literal["teacher", "views"]
    distance: Literal["kl", "squared"]
    decay: DropRate
    perturbation: Literal["dropout", "drop_node", "drop_edge"]
    rate: DropRate
    nodes: Literal["confident", "previous_stage", "reliable", "all"]
    threshold: Share
    final_threshold: Share
    warmup: NonNegativeInt
    refresh: PositiveInt
    main_pass: bool
    follow_rlu: bool
    batch_size: Annotated[int, Field(ge=2)] | None
    evaluation_decay: DropRate
    ramp_decay: bool = True

    def __post_init__(self) -> None:
        self._perturbation = None if self.perturbation == "dropout" else Perturbation(self.perturbation, self.rate)
        self._group = RELIABLE if self.nodes == "reliable" else CONFIDENT
        self.perturbs = self._perturbation is not None
        self.plans_ahead = self.nodes == "confident"
        self.needs_pool = self.nodes != "all"
        self.changes_first_stage = self.nodes in ("confident", "all") or self.evaluation_decay > 0

    def check(self, stack: Sequence[Trick]) -> None:
        if self.decay and self.target == "views":
            raise FarhopError("A decay needs a teacher to average. Set the trick's target=teacher or decay=0.")
        if self.nodes == "reliable" and not any(isinstance(trick, RLU) for trick in stack):
            raise FarhopError("nodes=reliable takes its nodes from rlu. Stack the two: 'trick=[rlu,scr]'.")
        if self.nodes == "previous_stage" and stage_count(stack) == 1:
            raise FarhopError("nodes=previous_stage needs a trick with stages: 'trick=[rlu,scr]'.")
        if self.nodes == "all" and not self.main_pass:
            raise FarhopError("nodes=all takes its first view from the main pass. Set the trick's main_pass=true.")

    def begin_stage(self, stage: Stage) -> None:
        self._teacher: nn.Module | None = None
        self._has_started = False
        if self.evaluation_decay and (self.nodes in ("confident", "all") or stage.index == 0):
            stage.validated = copy.deepcopy(stage.model).requires_grad_(False)
        if self.nodes == "confident":
            # The cap keeps the term alive in a recipe that train.epochs has cut short.
            self._first_epoch: int | None = min(self.warmup + 1, stage.epochs // 2)
        elif self.nodes == "all":
            self._first_epoch, stage.groups[CONFIDENT] = 0, Group(stage.pool)
        else:
            self._first_epoch = None if stage.previous is None else 0
        if self.nodes == "previous_stage" and stage.previous is not None:
            nodes = confident_nodes(stage.previous, stage.pool, self.threshold)
            stage.groups[CONFIDENT] = Group(nodes, self.main_pass, in_budget=False)

    def begin_epoch(self, stage: Stage, epoch: int) -> None:
        if self._first_epoch is None or epoch < self._first_epoch:
            return
        if epoch == self._first_epoch:
            self._start(stage)
        if self.nodes == "confident" and (epoch == self._first_epoch or (epoch - 1) % self.refresh == 0):
            threshold = self.threshold - (self.threshold - self.final_threshold) * epoch / stage.epochs
            nodes = confident_nodes(stage.view.predict(stage.model, stage.pool), stage.pool, threshold)
            stage.groups[CONFIDENT] = Group(nodes, self.main_pass)

    def _start(self, stage: Stage) -> None:
        self._has_started = True
        stage.batch_size = self.batch_size or stage.batch_size
        stage.perturbation = self._perturbation if self.main_pass else None
        if self.target == "teacher":
            # As published, the teacher's first target comes from random weights.
            self._teacher = stage.new_model().requires_grad_(False)

    def state(self, stage: Stage) -> dict[str, Any]:
        if not self._has_started:
            return {}
        return {
            "teacher": None if self._teacher is None else self._teacher.state_dict(),
            "confident": stage.groups[CONFIDENT].nodes if self.nodes == "confident" else None,
        }

    def restore(self, stage: Stage, state: dict[str, Any]) -> None:
        if not state:
            return
        self._start(stage)
        if self._teacher is not None:
            self._teacher.load_state_dict(state["teacher"])
        if state["confident"] is not None:
            stage.groups[CONFIDENT] = Group(state["confident"], self.main_pass)

    def loss(self, step: Step) -> Tensor | None:
        wanted = [SUPERVISED, self._group] if self.nodes == "all" else [self._group]
        groups = [name for name in wanted if name in step.nodes]
        # A pass of its own needs two nodes for batch normalisation.
        if sum(len(step.nodes[name]) for name in groups) < 2:
            return None
        nodes, stage = torch.cat([step.nodes[name] for name in groups]), step.stage
        logits = [torch.cat([step.logits[name] for name in groups])] if self.main_pass else []
        while len(logits) < self.views:
            logits.append(stage.view.logits(stage.model, nodes, self._perturbation))
        weight = self.weight * (training_share(step) if self.follow_rlu else 1)
        loss = weight * self._disagreement(logits, nodes, stage)
        if self.nodes == "all":
            step.supervised_weight /= self.views
            for view in logits[1:]:
                supervised = stage.supervised_loss(view[: len(step.classes)], step.classes)
                loss = loss + step.supervised_weight * supervised
        return loss

    def _disagreement(self, logits: list[Tensor], nodes: Tensor, stage: Stage) -> Tensor:
        if stage.problem.targets.is_number:
            views = torch.stack(logits)
            with torch.no_grad():
                target = views.mean(dim=0) if self._teacher is None else self._taught(nodes, stage)
            return (views - target).square().mean()
        choices = stage.problem.targets.choices
        views = torch.stack([choices(view) for view in logits]).softmax(dim=2)  # (S, n, C)
        with torch.no_grad():
            target = views.mean(dim=0).log() if self._teacher is None else choices(self._taught(nodes, stage))
            target = (target / self.temperature).softmax(dim=1)
        if self.distance == "squared":
            return (views - target).square().sum(dim=2).mean()
        return (views * ((views + LOG_FLOOR).log() - (target + LOG_FLOOR).log())).sum(dim=2).mean()

    def _taught(self, nodes: Tensor, stage: Stage) -> Tensor:
        assert self._teacher is not None
        return stage.view.logits(self._teacher, nodes, self._perturbation)

    def after_step(self, step: Step) -> None:
        stage = step.stage
        if isinstance(self._teacher, HasPhases):
            self._teacher.enter_phase_of(step.epoch)
        if self._teacher is not None and self._first_epoch is not None:
            epochs_taught = step.epoch - self._first_epoch
            ramp = epochs_taught / (epochs_taught + 1) if self.ramp_decay else 1
            _follow(self._teacher, stage.model, min(ramp, self.decay))
        if self.evaluation_decay and stage.validated is not stage.model:
            _follow(stage.validated, stage.model, self.evaluation_decay)
            for averaged, live in zip(stage.validated.buffers(), stage.model.buffers(), strict=True):
                averaged.copy_(live)


@torch.no_grad()
def _follow(average: nn.Module, student: nn.Module, decay: float) -> None:
    for averaged, live in zip(average.parameters(), student.parameters(), strict=True):
        averaged.lerp_(live, 1 - decay)
