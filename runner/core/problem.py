"""What training may see of a dataset. The held-out labels stay with the evaluator."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from farhop.data import Dataset, Graph
from farhop.data.arrays import fingerprint, key_of
from farhop.data.propagation import subgraph
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.workspace import Workspace
from farhop.runner.core.targets import SingleLabel, Targets, targets_for


@dataclass(frozen=True, eq=False)
class Problem:
    """A dataset without its held-out labels. Node ids are sorted int64 tensors on the CPU.

    Args:
        held_out: The validation and test nodes together.
        targets: What logits mean in this task.
        graph_ids: Each node's graph, if there are several.
        visible: For an inductive task, the nodes that training sees, and then any larger set that validation sees.
        times: Each node's date, if the model reads them.
    """

    graph: Graph
    features: np.ndarray | None
    num_classes: int
    train: Tensor
    train_classes: Tensor
    held_out: Tensor
    workspace: Workspace
    targets: Targets = field(default_factory=SingleLabel)
    graph_ids: Tensor | None = None
    visible: tuple[Tensor, ...] = ()
    times: np.ndarray | None = None

    @staticmethod
    def of(dataset: Dataset, workspace: Workspace, visible: tuple[np.ndarray, ...] = ()) -> "Problem":
        return Problem(
            graph=dataset.graph,
            features=dataset.features,
            num_classes=int(dataset.num_classes),
            train=torch.from_numpy(dataset.train),
            train_classes=torch.from_numpy(np.array(dataset.labels[dataset.train], dataset.target_type.dtype)),
            held_out=torch.from_numpy(np.sort(np.concatenate([dataset.valid, dataset.test]))),
            workspace=workspace,
            targets=targets_for(dataset.target_type),
            graph_ids=None if dataset.graph_ids is None else torch.from_numpy(dataset.graph_ids),
            visible=tuple(map(torch.from_numpy, visible)),
        )

    @cached_property
    def train_labels(self) -> Labels:
        return self.targets.labels(self.train, self.train_classes, self.num_classes)

    @cached_property
    def key(self) -> str:
        """Equal for two problems with the same graph, the same training labels and the same nodes hidden."""
        known = (fingerprint(ids.numpy()) for ids in (self.train, self.train_classes, *self.visible))
        return key_of(self.graph.key, self.num_classes, *known)

    def pool(self, which: Literal["held_out", "all"]) -> Tensor:
        """The unlabelled nodes that tricks may train on."""
        pool = self.held_out
        if which == "all":
            outside = torch.ones(self.graph.num_classified, dtype=torch.bool)
            outside[self.train] = False
            pool = outside.nonzero().squeeze(1)
        return pool[torch.isin(pool, self.visible[0])] if self.visible else pool

    def among(self, nodes: Tensor) -> "Problem":
        """This problem on a subgraph that holds the training nodes. Its node i is `nodes[i]`."""
        cache = self.workspace.cache
        return replace(
            self,
            graph=subgraph.induced(self.graph, nodes.numpy(), cache),
            features=None if self.features is None else subgraph.rows_of(self.features, nodes.numpy(), cache),
            train=positions_among(nodes, self.train),
            held_out=positions_among(nodes, self.held_out),
            graph_ids=None if self.graph_ids is None else self.graph_ids[nodes],
            visible=(),
            times=None if self.times is None else self.times[nodes.numpy()],
        )

    def propagator(self, operator: str, exponent: float | None = None, planned_work: int = 0) -> Propagator:
        return Propagator(self.graph, operator_named(operator, exponent), self.workspace, planned_work)


def positions_among(sorted_ids: Tensor, ids: Tensor) -> Tensor:
    """Where each of `ids` stands in `sorted_ids`. Those that are not there are left out."""
    return torch.searchsorted(sorted_ids, ids[torch.isin(ids, sorted_ids)])


@dataclass(frozen=True)
class Scores:
    """Logits of shape (n, C) for n sorted node ids, on the CPU. `targets` says what they mean."""

    nodes: Tensor
    logits: Tensor
    targets: Targets = field(default_factory=SingleLabel)

    def of(self, nodes: Tensor) -> Tensor:
        return self.logits.index_select(0, torch.searchsorted(self.nodes, nodes))

    def classes_of(self, nodes: Tensor) -> Tensor:
        return self.targets.classes(self.logits)[torch.searchsorted(self.nodes, nodes)]
