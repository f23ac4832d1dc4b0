"""Knowledge distillation."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from farhop.data.errors import FarhopError
from farhop.data.tensors import to_device
from farhop.models.settings import Share
from farhop.runner.tricks.base import Keep, TeacherRequest, Trick
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step

TAUGHT = "taught"


class Distill(Trick):
    r"""The loss of `"Graph-less Neural Networks" <https://arxiv.org/abs/2110.08727>`_, for any student.

    .. math::
        (1 - w) \, \mathrm{CE} + w \, T^2 \, \mathrm{mean}_i \, \mathrm{KL}(q_i \| p_i)

    The mean covers the training nodes and the pool. Teacher :math:`q` and student :math:`p` are both taken at
    temperature :math:`T`. For a numeric target, both terms are mean squared errors.

    Args:
        teacher: `previous` for the previous stage, a model or a preset, or a saved run's folder.
        teacher_overrides: Overrides for that model, as on the command line.
        weight, temperature: :math:`w` and :math:`T`.
    """

    order = 20
    role = "bring a teacher"
    resumable = works_on_numbers = True
    plans_ahead = False

    def __init__(
        self,
        teacher: str | dict[str, Any],
        teacher_overrides: list[str],
        weight: Share,
        temperature: PositiveFloat,
        keep: Keep = "best",
    ) -> None:
        self.keeps_best = keep == "best"
        self._weight, self._temperature, self._overrides = weight, temperature, teacher_overrides
        if teacher == "previous":
            self.stages, self.changes_first_stage = 2, False
        else:
            self.teacher = TeacherRequest(teacher, teacher_overrides)

    def check(self, stack: Sequence[Trick]) -> None:
        if self._overrides and self.teacher is None:
            raise FarhopError("trick.distill.teacher_overrides needs a model's name as trick.distill.teacher.")

    def begin_stage(self, stage: Stage) -> None:
        if (stage.teacher if self.teacher else stage.previous) is not None:
            stage.groups[TAUGHT] = Group(stage.pool)

    def loss(self, step: Step) -> Tensor | None:
        if (teacher := step.stage.teacher if self.teacher else step.stage.previous) is None:
            return None
        names = [name for name in (SUPERVISED, TAUGHT) if name in step.nodes]
        student = torch.cat([step.logits[name] for name in names])
        target = to_device(teacher.of(torch.cat([step.nodes[name] for name in names])), student.device)
        step.supervised_weight *= 1 - self._weight
        if step.stage.problem.targets.is_number:
            return self._weight * F.mse_loss(student, target)
        choices = step.stage.problem.targets.choices
        student, target = (choices(logits / self._temperature).log_softmax(dim=1) for logits in (student, target))
        return self._weight * self._temperature**2 * F.kl_div(student, target, reduction="batchmean", log_target=True)
