"""A dataset cut in two: what training may see, and the evaluator, which alone holds the held-out labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from farhop.data.arrays import fingerprint, key_of
from farhop.data.dataset import Dataset
from farhop.data.graph import Graph
from farhop.data.imports import import_ogb_nodes
from farhop.data.label_hops import Labels
from farhop.data.operators import operator_named
from farhop.data.propagator import Propagator
from farhop.data.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Problem:
    """Node ids are sorted int64 tensors on the CPU. `held_out` is the validation and test nodes together."""

    graph: Graph
    features: np.ndarray | None
    num_classes: int
    train: Tensor
    train_classes: Tensor
    held_out: Tensor
    workspace: Workspace

    @staticmethod
    def of(dataset: Dataset, workspace: Workspace) -> "Problem":
        return Problem(
            graph=dataset.graph,
            features=dataset.features,
            num_classes=int(dataset.num_classes),
            train=torch.from_numpy(dataset.train),
            train_classes=torch.from_numpy(np.array(dataset.labels[dataset.train], np.int64)),
            held_out=torch.from_numpy(np.sort(np.concatenate([dataset.valid, dataset.test]))),
            workspace=workspace,
        )

    @property
    def train_labels(self) -> Labels:
        return Labels.one_hot(self.train, self.train_classes, self.num_classes)

    @cached_property
    def key(self) -> str:
        """Equal for two problems with the same graph and the same training labels."""
        known = fingerprint(self.train.numpy()), fingerprint(self.train_classes.numpy())
        return key_of(self.graph.key, self.num_classes, *known)

    def pool(self, which: Literal["held_out", "all"]) -> Tensor:
        if which == "held_out":
            return self.held_out
        outside = torch.ones(self.graph.num_nodes, dtype=torch.bool)
        outside[self.train] = False
        return outside.nonzero().squeeze(1)

    def propagator(self, operator: str, exponent: float | None = None, planned_work: int = 0) -> Propagator:
        return Propagator(self.graph, operator_named(operator, exponent), self.workspace, planned_work)


@dataclass(frozen=True)
class Scores:
    """Logits of shape (n, C) for n sorted node ids, on the CPU."""

    nodes: Tensor
    logits: Tensor

    def of(self, nodes: Tensor) -> Tensor:
        return self.logits.index_select(0, torch.searchsorted(self.nodes, nodes))

    def classes_of(self, nodes: Tensor) -> Tensor:
        return self.logits.argmax(dim=1)[torch.searchsorted(self.nodes, nodes)]


class Evaluator:
    metric = "accuracy"

    def __init__(self, dataset: Dataset) -> None:
        self.valid_nodes, self._test_nodes = torch.from_numpy(dataset.valid), torch.from_numpy(dataset.test)
        self._valid_labels = np.array(dataset.labels[dataset.valid])
        self._test_labels = np.array(dataset.labels[dataset.test])
        self._ogb_name = dataset.ogb_name

    def valid(self, scores: Scores) -> float:
        return self._score(self._valid_labels, scores.classes_of(self.valid_nodes).numpy())

    def test(self, scores: Scores) -> float:
        return self._score(self._test_labels, scores.classes_of(self._test_nodes).numpy())

    def _score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        if self._ogb_name is None:
            return float(np.mean(truth == predicted))
        return float(self._ogb.eval({"y_true": truth[:, None], "y_pred": predicted[:, None]})["acc"])

    @cached_property
    def _ogb(self) -> Any:
        return import_ogb_nodes().Evaluator(self._ogb_name)
