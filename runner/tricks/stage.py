"""What a trick sees and may change: a stage, and one step of it. Neither leads to a held-out label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from farhop.data.propagation.label_hops import Labels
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


@dataclass
class Step:
    """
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


def mixed_batches(
    groups: dict[str, Group], batch_size: int | None, graph_ids: Tensor | None = None
) -> Iterator[dict[str, Tensor]]:
    """Positions within each group, for each step of an epoch.

    Each group is shuffled and cut into pieces in proportion to its size. The epoch ends when any runs out.
    With `graph_ids` it is the graphs that are shuffled, so that a piece touches few of them.
    """
    total = sum(len(group.nodes) for group in groups.values() if group.in_budget)
    sizes = {name: len(group.nodes) * (batch_size or total) // total for name, group in groups.items()}
    sizes[SUPERVISED] = max(sizes[SUPERVISED], 1)

    def order(nodes: Tensor, size: int) -> Tensor:
        if size >= len(nodes):
            return torch.arange(len(nodes))
        if graph_ids is None:
            return torch.randperm(len(nodes))
        return torch.randperm(int(graph_ids.max()) + 1)[graph_ids[nodes]].argsort(stable=True)

    pieces = {name: order(groups[name].nodes, size).split(size) for name, size in sizes.items() if size}
    for positions in zip(*pieces.values(), strict=False):
        yield dict(zip(pieces, positions, strict=True))
