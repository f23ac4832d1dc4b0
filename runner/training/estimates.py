"""The memory and disk that a configuration will need, worked out before any propagation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn

from farhop.data.errors import FarhopError, size_text
from farhop.data.workspace import Workspace
from farhop.runner.config.settings import TrainSettings
from farhop.runner.tricks.stack import Stack
from farhop.runner.views import View

# Weights, gradients, Adam's two moments and the best checkpoint.
BYTES_PER_PARAMETER = 20
# A layer keeps its input and pre-activation. Their gradients and the allocator's slack add about half.
BYTES_PER_UNIT = 12
LIBRARY_BYTES = 2**29


@dataclass(frozen=True)
class Estimate:
    """A run's needs in bytes: `step` on the device, `predictions` on the host, and `disk` in the cache."""

    step: int
    predictions: int
    disk: int
    remedy: str

    @staticmethod
    def of(view: View, model: nn.Module, settings: TrainSettings, stack: Stack) -> "Estimate":
        problem = view.problem
        trained = len(problem.train)
        if any(trick.needs_training for trick in stack.tricks):
            trained += len(problem.pool(settings.pool))
        step = view.memory_bytes(min(trained, settings.nodes_per_batch or trained), BYTES_PER_UNIT * units_of(model))
        step += BYTES_PER_PARAMETER * sum(parameter.numel() for parameter in model.parameters())
        # Logits; with stages, the previous ones and the pseudo-labels; Correct & Smooth's two matrices.
        copies = 1 + (stack.stages > 1) + 2 * any(trick.needs_all_nodes for trick in stack.tricks)
        return Estimate(
            step, 4 * copies * len(view.workload.nodes) * problem.num_classes, view.disk_bytes(), view.memory_remedy
        )

    def with_members(self, members: Sequence["Estimate"]) -> "Estimate":
        """An ensemble trains them one at a time. They may share some of the disk."""
        step = self.step + max((each.step + each.predictions for each in members), default=0)
        return replace(self, step=step, disk=self.disk + sum(each.disk for each in members))

    def host_memory(self, device: str) -> int:
        return LIBRARY_BYTES + self.predictions + (self.step if device == "cpu" else 0)

    def require_memory(self, workspace: Workspace) -> None:
        remedy = self.remedy
        fewer_nodes = "drop predictions=true, train.pool=all and correct_smooth, which score every node"
        workspace.require_memory(
            self.host_memory(workspace.device), "Training", fewer_nodes if self.predictions > self.step else remedy
        )
        if workspace.device != "cpu" and self.step > (card := torch.cuda.mem_get_info(workspace.device)[1]):
            raise FarhopError(
                f"Training needs about {size_text(self.step)} of GPU memory, and the card has {size_text(card)}. "
                f"Set device=cpu, or {remedy}."
            )


def units_of(model: nn.Module) -> int:
    """The summed output widths of the model's matrices. torch and PyG store them as (out, in), and DGL as (in, out)."""
    axis = 0 if isinstance(model, nn.Linear | nn.LSTM) or type(model).__name__ == "Linear" else 1
    own = sum(matrix.shape[axis] for matrix in model.parameters(recurse=False) if matrix.ndim == 2)
    parts = [units_of(part) for part in model.children()]
    return own + (max(parts) if getattr(model, "alternatives", False) else sum(parts))
