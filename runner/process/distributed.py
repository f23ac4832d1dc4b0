"""The processes that train one run together under torchrun. A lone process is a team of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn

from farhop.data.arrays import derived_seed
from farhop.data.progress import console
from farhop.runner.core.problem import Scores
from farhop.runner.process.slots import under_torchrun
from farhop.runner.tricks.stage import Step
from farhop.runner.views import View

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    """All draw the same weights and batches. Each computes a share of every batch, under noise of its own."""

    rank: int = 0
    size: int = 1

    @staticmethod
    def current() -> "Team":
        return Team(dist.get_rank(), dist.get_world_size()) if under_torchrun() and dist.is_initialized() else Team()

    @property
    def leads(self) -> bool:
        """The leader alone writes and logs."""
        return self.rank == 0

    def leaders(self, compute: Callable[[], T]) -> T:
        """The leader's answer, for all."""
        answer: list[Any] = [compute() if self.leads else None]
        if self.size > 1:
            dist.broadcast_object_list(answer)
        return answer[0]

    def highest(self, number: int) -> int:
        if self.size == 1:
            return number
        dist.all_reduce(highest := torch.tensor(int(number)), dist.ReduceOp.MAX)
        return int(highest)

    def mean(self, value: Tensor) -> Tensor:
        if self.size == 1:
            return value
        dist.all_reduce(value := value / self.size)
        return value

    def wait(self) -> None:
        self.highest(0)

    def share(self, positions: Tensor) -> Tensor:
        """Too few to give everyone the two nodes that batch normalisation needs go to all."""
        return positions if len(positions) < 2 * self.size else positions.tensor_split(self.size)[self.rank]

    def averaging(self, model: nn.Module, loss_of: Callable[[Step], Tensor]) -> Callable[[Step], Tensor]:
        """The same function, whose backward pass leaves the mean of the team's gradients."""
        if self.size == 1 or not any(parameter.requires_grad for parameter in model.parameters()):
            return loss_of
        return nn.parallel.DistributedDataParallel(
            _WholeStep(model, loss_of), broadcast_buffers=False, find_unused_parameters=True
        )

    @contextmanager
    def own_noise(self, epoch: int, step: int, device: str) -> Iterator[None]:
        """Leaves the shared generator untouched, so the leader's is all that a saved run needs."""
        if self.size == 1:
            yield
            return
        with torch.random.fork_rng([] if device == "cpu" else [device]):
            torch.manual_seed(derived_seed(torch.initial_seed(), epoch, step, self.rank))
            yield

    def adopt_buffers(self, *models: nn.Module) -> None:
        """The leader's running statistics, as in DistributedDataParallel, but once an epoch."""
        for model in dict.fromkeys(models) if self.size > 1 else ():
            for buffer in model.buffers():
                dist.broadcast(buffer, src=0)

    def predict(self, view: View, model: nn.Module, nodes: Tensor) -> Scores:
        if self.size == 1 or len(nodes) < self.size:
            return self.leaders(lambda: view.predict(model, nodes))
        parts: list[Any] = [None] * self.size
        dist.all_gather_object(parts, view.predict(model, nodes.tensor_split(self.size)[self.rank]).logits)
        return Scores(nodes, torch.cat(parts), view.problem.targets)


class _WholeStep(nn.Module):
    """DistributedDataParallel wants one forward pass for each backward pass, and a trick may make several."""

    def __init__(self, model: nn.Module, loss_of: Callable[[Step], Tensor]) -> None:
        super().__init__()
        self.model, self._loss_of = model, loss_of

    def forward(self, step: Step) -> Tensor:
        return self._loss_of(step)


@contextmanager
def joined(device: str) -> Iterator[Team]:
    if not under_torchrun():
        yield Team()
        return
    if device != "cpu":
        torch.cuda.set_device(device)
    console.quiet = os.environ["RANK"] != "0"
    dist.init_process_group("gloo" if device == "cpu" else "cpu:gloo,cuda:nccl")
    try:
        yield Team.current()
    finally:
        console.quiet = False
        dist.destroy_process_group()
