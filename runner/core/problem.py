"""What training may see of a dataset. The held-out labels stay with the evaluator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data import Dataset, Graph
from farhop.data.arrays import fingerprint, key_of
from farhop.data.features.compression import basis_for, compressed
from farhop.data.features.scaling import Scaling, moments, scaled
from farhop.data.graph import Direction, Sight, Weighting
from farhop.data.propagation import subgraph
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.typed_features import TypedFeatures, merged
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
        cut_offs: For each of `visible`, the date from which edges are hidden.
        visible_features: For each of `visible`, all nodes' features from its edges alone, if they depend on edges.
        direction, edge_weights: How the model reads the edges. Tricks get the weights, and both directions as one.
        node_keys: Of a typed graph, a number for each node that it keeps in a subgraph or a grown graph.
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
    cut_offs: tuple[float, ...] = ()
    visible_features: tuple[np.ndarray, ...] = ()
    direction: Direction = "undirected"
    edge_weights: Weighting = "raw"
    node_keys: np.ndarray | None = None

    @staticmethod
    def of(
        dataset: Dataset, workspace: Workspace, sights: Sequence[Sight] = (), targets: Targets | None = None
    ) -> "Problem":
        labels: np.ndarray = np.array(dataset.labels[dataset.train], dataset.target_type.dtype)
        return Problem(
            graph=dataset.graph,
            features=dataset.features,
            num_classes=int(dataset.num_classes),
            train=torch.from_numpy(dataset.train),
            train_classes=torch.from_numpy(labels),
            held_out=torch.from_numpy(np.sort(np.concatenate([dataset.valid, dataset.test]))),
            workspace=workspace,
            targets=targets or targets_for(dataset.target_type, labels, dataset.num_classes),
            graph_ids=None if dataset.graph_ids is None else torch.from_numpy(dataset.graph_ids),
            visible=tuple(torch.from_numpy(sight.nodes) for sight in sights),
            cut_offs=tuple(sight.before for sight in sights),
            node_keys=_typed_keys(dataset),
        )

    @cached_property
    def train_labels(self) -> Labels:
        return self.targets.labels(self.train, self.train_classes, self.num_classes)

    @cached_property
    def key(self) -> str:
        """Equal for two problems with the same graph, the same training labels and the same nodes hidden."""
        known = (fingerprint(ids.numpy()) for ids in (self.train, self.train_classes, *self.visible))
        return key_of(self.graph.key, self.num_classes, *known, *(() if self.graph.times is None else self.cut_offs))

    def pool(self, which: str) -> Tensor:
        """The unlabelled nodes that tricks may train on."""
        pool = self.held_out
        if which == "all":
            outside = torch.ones(self.graph.num_classified, dtype=torch.bool)
            outside[self.train] = False
            pool = outside.nonzero().squeeze(1)
        return pool[torch.isin(pool, self.visible[0])] if self.visible else pool

    def merged(self) -> "Problem":
        """With one matrix for all types of a typed graph. Those that are filled in learn nothing from hidden nodes."""
        if not isinstance(self.features, TypedFeatures):
            return self
        sights = [Sight(nodes.numpy(), before) for nodes, before in zip(self.visible, self.cut_offs, strict=True)]
        own = self.visible_features or [self.features] * len(sights)
        return replace(self, features=merged(self.features), visible_features=tuple(map(merged, own, sights)))

    def scaled(self, scaling: Scaling) -> "Problem":
        """With its features scaled as what training sees of them requires."""
        if self.features is None:
            return self
        if not self.visible_features:
            seen = self.visible[0].numpy() if self.visible else None
            return replace(self, features=scaled(self.features, scaling, self.workspace, fitted_on=seen))
        scale = partial(scaled, scaling=scaling, workspace=self.workspace, stored=self.feature_moments())
        return replace(self, features=scale(self.features), visible_features=tuple(map(scale, self.visible_features)))

    def basis(self, width: int | None) -> np.ndarray | None:
        """For `compressed`, from what training sees."""
        seen = self.in_sight(0) if self.visible else self
        assert seen.features is not None
        return basis_for(seen.features, seen.propagator("gcn"), seen.train_labels, width)

    def compressed(self, basis: np.ndarray | None) -> "Problem":
        if basis is None:
            return self
        compress: Any = partial(compressed, basis=basis, workspace=self.workspace)
        visible = tuple(map(compress, self.visible_features))
        return replace(self, features=compress(self.features), visible_features=visible)

    def feature_moments(self) -> np.ndarray:
        assert self.features is not None
        return moments((self.visible_features or [self.features])[0], self.visible[0].numpy() if self.visible else None)

    def in_sight(self, index: int) -> "Problem":
        """On the subgraph of `visible[index]`, which holds the training nodes. Its node i is `visible[index][i]`."""
        nodes, cache = self.visible[index], self.workspace.cache
        features: Any = self.visible_features[index] if self.visible_features else self.features
        graph = subgraph.induced(self.graph, nodes.numpy(), cache, self.cut_offs[index])
        if isinstance(features, TypedFeatures):
            among = partial(Sight(nodes.numpy()).among, self.graph)
            own = {name: subgraph.rows_of(each, among(name), cache) for name, each in features.by_type.items()}
            features = replace(features, graph=graph, by_type=own)
        elif features is not None:
            features = subgraph.rows_of(features, nodes.numpy(), cache)
        return replace(
            self,
            graph=graph,
            features=features,
            node_keys=None if self.node_keys is None else self.node_keys[nodes.numpy()],
            train=positions_among(nodes, self.train),
            held_out=positions_among(nodes, self.held_out),
            graph_ids=None if self.graph_ids is None else self.graph_ids[nodes],
            visible=(),
            cut_offs=(),
            visible_features=(),
            times=None if self.times is None else self.times[nodes.numpy()],
        )

    @cached_property
    def weighted_graph(self) -> Graph:
        return self.graph.weighted(self.edge_weights)

    def propagator(
        self, operator: str, exponent: float | None = None, planned_work: int = 0, direction: Direction = "undirected"
    ) -> Propagator:
        along = operator_named(operator, exponent).along(direction)
        return Propagator(self.weighted_graph, along, self.workspace, planned_work)


def _typed_keys(dataset: Dataset) -> np.ndarray | None:
    """Without ids, each type counts from 0."""
    if not (isinstance(dataset.features, TypedFeatures) or dataset.features is None) or not dataset.graph.schema:
        return None
    counts = dataset.graph.schema.nodes.values()
    return dataset.node_keys() if dataset.node_ids else np.concatenate([np.arange(count) for count in counts])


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
        if nodes is self.nodes:
            return self.logits.clone()
        return self.logits.index_select(0, torch.searchsorted(self.nodes, nodes))

    @staticmethod
    def joined(parts: Sequence["Scores"]) -> "Scores":
        """Of different nodes, as the first part's targets read them."""
        targets, (nodes, order) = parts[0].targets, torch.cat([part.nodes for part in parts]).sort()
        return Scores(nodes, torch.cat([part.read_as(targets) for part in parts])[order], targets)

    @staticmethod
    def mean_of(several: Iterable["Scores"]) -> "Scores":
        """Of several runs' probabilities for the same nodes. It takes in one at a time."""
        total, offsets, count = None, [], 0
        for count, scores in enumerate(several, 1):  # noqa: B007
            total = scores.targets.summed(total, scores.logits)
            offsets += [] if scores.targets.offsets is None else [scores.targets.offsets]
        if total is None or count == 1:
            return scores
        targets = replace(scores.targets, offsets=torch.stack(offsets).sum(dim=0) / count if offsets else None)
        return Scores(scores.nodes, targets.mean_of(total, count), targets)

    def read_as(self, targets: Targets) -> Tensor:
        """Each run standardises a number on its own training nodes."""
        return targets.mean_of(self.targets.summed(None, self.logits), 1) if targets.is_number else self.logits

    def only(self, nodes: Tensor) -> "Scores":
        return Scores(nodes, self.of(nodes), self.targets)

    def classes_of(self, nodes: Tensor) -> Tensor:
        return self.targets.classes(self.of(nodes))
