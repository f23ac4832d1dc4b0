"""The processes that train one run together under torchrun. A lone process is a world of size 1."""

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
from farhop.runner.process.slots import under_torchrun

T = TypeVar("T")
GROUPS_SO_FAR = "farhop/groups"


@dataclass(frozen=True)
class World:
    """A run's processes. All draw the same weights and batches, and each computes a shard under its own noise."""

    rank: int = 0
    size: int = 1

    @staticmethod
    def current() -> "World":
        return World(dist.get_rank(), dist.get_world_size()) if under_torchrun() and dist.is_initialized() else World()

    @property
    def is_main(self) -> bool:
        """The main process alone writes and logs."""
        return self.rank == 0

    def from_main(self, compute: Callable[[], T]) -> T:
        """The main process's answer, for all."""
        answer: list[Any] = [compute() if self.is_main else None]
        if self.size > 1:
            dist.broadcast_object_list(answer)
        return answer[0]

    def max(self, number: int) -> int:
        if self.size == 1:
            return number
        dist.all_reduce(largest := torch.tensor(int(number)), dist.ReduceOp.MAX)
        return int(largest)

    def mean(self, value: Tensor) -> Tensor:
        if self.size == 1:
            return value
        dist.all_reduce(value := value / self.size)
        return value

    def barrier(self) -> None:
        self.max(0)

    def shard(self, positions: Tensor) -> Tensor:
        """Too few to give everyone the two nodes that batch normalisation needs go to all."""
        return positions if len(positions) < 2 * self.size else positions.tensor_split(self.size)[self.rank]

    def averaging(self, model: nn.Module, loss_of: Callable[[T], Tensor]) -> Callable[[T], Tensor]:
        """The same function, whose backward pass leaves the mean of all processes' gradients."""
        if self.size == 1 or not any(parameter.requires_grad for parameter in model.parameters()):
            return loss_of
        parallel = nn.parallel.DistributedDataParallel(
            _WholeStep(model, loss_of), broadcast_buffers=False, find_unused_parameters=True
        )
        # Set last, so freed last. Were its reducer the group's last owner, it would hold the GIL while it waits for
        # Gloo's threads, which need the GIL to end.
        vars(parallel)["last_owner"] = dist.group.WORLD
        return parallel

    @contextmanager
    def own_noise(self, epoch: int, step: int, device: str) -> Iterator[None]:
        """Leaves the shared generator untouched, so the main process's is all that a saved run needs."""
        if self.size == 1:
            yield
            return
        with torch.random.fork_rng([] if device == "cpu" else [device]):
            torch.manual_seed(derived_seed(torch.initial_seed(), epoch, step, self.rank))
            yield

    def broadcast_buffers(self, *models: nn.Module) -> None:
        """The main process's running statistics, as in DistributedDataParallel, but once an epoch."""
        for model in dict.fromkeys(models) if self.size > 1 else ():
            for buffer in model.buffers():
                dist.broadcast(buffer, src=0)

    def gathered(self, rows_of: Callable[[Tensor], Tensor], nodes: Tensor) -> Tensor:
        """`rows_of(nodes)`, of which each process computes a shard."""
        if self.size == 1 or len(nodes) < self.size:
            return self.from_main(lambda: rows_of(nodes))
        parts: list[Any] = [None] * self.size
        dist.all_gather_object(parts, rows_of(nodes.tensor_split(self.size)[self.rank]))
        return torch.cat(parts)


class _WholeStep(nn.Module):
    """A step as one forward pass. DistributedDataParallel wants just one, and a trick may make several."""

    def __init__(self, model: nn.Module, loss_of: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.model, self._loss_of = model, loss_of

    def forward(self, step: Any) -> Tensor:
        return self._loss_of(step)


@contextmanager
def joined(device: str) -> Iterator[World]:
    if not under_torchrun():
        yield World()
        return
    if device != "cpu":
        torch.cuda.set_device(device)
    console.quiet = os.environ["RANK"] != "0"
    # torchrun's store outlives a restart, with the dead processes' addresses. So each group gets keys of its own.
    store, rank, size = next(dist.rendezvous("env://"))
    own_keys = dist.PrefixStore(f"farhop/{store.add(GROUPS_SO_FAR, 0)}", store)
    backend = "gloo" if device == "cpu" else "cpu:gloo,cuda:nccl"
    dist.init_process_group(backend, store=own_keys, rank=rank, world_size=size)
    store.add(GROUPS_SO_FAR, int(rank == 0))
    try:
        World.current().barrier()  # A job that fails at once must not begin the next under the old count.
        yield World.current()
    finally:
        console.quiet = False
        dist.destroy_process_group()
