"""Precomputed hops of the features and, for models that ask, of the labels."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from farhop.data.arrays import is_placeholder, row_spans
from farhop.data.graph import Direction
from farhop.data.propagation.changed_hops import ChangeableWalk, Surroundings, old_hops_needed
from farhop.data.propagation.feature_hops import FeatureHops, weighted_sum
from farhop.data.propagation.label_hops import LabelHops, Labels
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.relation_subsets import SubsetHops
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.data.propagation.summaries import one_hop
from farhop.data.propagation.walks import operator_rows
from farhop.data.tensors import as_tensor, to_device
from farhop.models.inputs import HopInputs
from farhop.models.ledger import logits_of
from farhop.models.parts import evaluating
from farhop.runner.core.problem import Problem
from farhop.runner.views.base import Perturbation, View, Workload, jacobian_rows, ways_of
from farhop.runner.views.row_store import RowStore

# Smaller hops are cached whole, so that any choice of nodes shares them.
KEEP_WHOLE_BELOW_BYTES = 256 * 2**20
KEEP_WHOLE_FROM_SHARE = 0.5
CPU_ROWS_PER_PREDICTION = 2048
GPU_ROWS_PER_PREDICTION = 32768
BYTES_PER_THINNED_ARC = 24


class HopView(View):
    """Gathers a batch's rows from the precomputed hops."""

    _feature_hops: Sequence[FeatureHops | SubsetHops]

    def __init__(self, inputs: HopInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        features, labels = self._features(), inputs.labels
        is_small = features.nbytes < KEEP_WHOLE_BELOW_BYTES
        self._keeps_first_rows = is_small or len(workload.nodes) > KEEP_WHOLE_FROM_SHARE * len(features)
        self._rows = None if self._keeps_first_rows else workload.nodes.numpy()

        feature_work = inputs.hops * features.shape[1]
        label_work = labels.hops * labels.folds * problem.num_classes * workload.label_rounds if labels else 0
        shared = labels is not None and labels.operator == inputs.operator and inputs.exponent is None
        self._plan_features(feature_work + label_work if shared else feature_work)
        self._num_rows = len(features if self._rows is None else self._rows)
        self._label_hops: dict[Propagator, LabelHops] = {}
        if labels:
            self._kept_label_hops = range(1 if labels.every_hop else labels.hops, labels.hops + 1)
            for direction, hops in self._label_walks().items():
                walk = problem.propagator(labels.operator, None, label_work, direction)
                walk = self._propagator if shared and walk.operator == self._propagator.operator else walk
                self._label_hops[walk] = LabelHops(walk, hops, self._rows, labels.folds)
        self.uses_labels = labels is not None
        self._labels: RowStore | None = None
        self._old: tuple[list[Any], list[Any]] | None = None

    def _plan_features(self, planned_work: int) -> None:
        """`_walks` holds what propagates the features: an operator for each direction, or each subset of relations."""
        inputs, ways = self.inputs, ways_of(self.problem.direction)
        self._walks = [self.problem.propagator(inputs.operator, inputs.exponent, planned_work, way) for way in ways]
        self._propagator = self._walks[0]
        self._feature_hops = [FeatureHops(walk, self._features(), self._rows) for walk in self._walks]

    @property
    def _summed(self) -> list[FeatureHops]:
        """Those that form a weighted sum themselves."""
        hops = (each for each in self._feature_hops if isinstance(each, FeatureHops))
        return [each for each in hops if each.sums_in_passing(self.inputs.hops)]

    def _label_walks(self) -> dict[Direction, range]:
        return {self.problem.direction: self._kept_label_hops}

    def _by_walk(self, jacobian: Tensor) -> Tensor:
        """Undoes `_shaped`."""
        return jacobian.flatten(0, -3)

    def _shaped(self, hops: Tensor) -> Tensor:
        """From one matrix for each hop and walk, to what the model takes."""
        return hops

    def disk_bytes(self) -> int:
        if (weights := self.inputs.weights) and self._summed:
            size = sum(hops.bytes_for_sum(weights) for hops in self._summed)
        else:
            size = sum(hops.disk_bytes(self.inputs.hops) for hops in self._feature_hops)
        for walk, hops in self._label_hops.items():
            problem = self.problem
            # Nothing is cached for an outline, so its one-hot rows need not be built just to be hashed.
            no_rows = Labels(problem.train[:0], torch.empty(0, problem.num_classes))
            size += hops.disk_bytes(no_rows if is_placeholder(problem.graph.edges) else problem.train_labels)
            if walk is not self._walks[0]:
                size += walk.index_bytes()
        return size

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        features, inputs = self._features(), self.inputs
        row_bytes = 4 * features.shape[1] * len(ways_of(self.problem.direction))
        label_bytes = 4 * self.problem.num_classes * len(self._kept_label_hops) if self._label_hops else 0
        # A batch exists twice: as gathered, and after input dropout.
        batch_bytes = 2 * (row_bytes * (1 if inputs.weights else inputs.hops + 1) + label_bytes)
        batch_bytes += row_bytes * (inputs.hops + 1) * len(inputs.subsets or ())
        size = batch_rows * (bytes_per_row + batch_bytes)
        size += self._num_rows * (label_bytes + (row_bytes if inputs.weights else 0))
        if self.workload.perturbed and inputs.hops:
            arcs = self._propagator.operator.structure.most_arcs(self.problem.graph)
            size += 2 * features.nbytes + BYTES_PER_THINNED_ARC * arcs
        return size

    def prepare(self) -> None:
        if (weights := self.inputs.weights) and self._summed:
            matrices = [hops.weighted_sum(weights) for hops in self._summed]
        else:
            families = [hops.up_to(self.inputs.hops) for hops in self._feature_hops]
            # Hop 0 of every walk, then hop 1, and so on.
            matrices, walks = [matrix for hop in zip(*families, strict=True) for matrix in hop], len(self._walks)
            matrices = [weighted_sum(matrices[walk::walks], weights) for walk in range(walks)] if weights else matrices
        if self.inputs.limit:
            from farhop.data.propagation.smoothing_limit import smoothing_limit

            self._limit = RowStore([smoothing_limit(self._propagator, self._features(), self._rows)], self.device)
        self._hops = RowStore(matrices, self.device)
        self.use_pseudo_labels(None)

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        if not self._label_hops:
            return
        self._labels = None  # Frees the old ones before the new are computed.
        known, walks = self.problem.train_labels, self._label_hops.values()
        if pseudo_labels is None or not len(pseudo_labels.nodes):
            matrices = [matrix for hops in walks for matrix in hops.cached(known)]
        else:
            matrices = [matrix for hops in walks for matrix in hops.of(known.plus(pseudo_labels))]
        self._labels = RowStore(matrices, self.device)

    @property
    def rows_at_once(self) -> int:
        return (CPU_ROWS_PER_PREDICTION if self.device == "cpu" else GPU_ROWS_PER_PREDICTION) // len(self._walks)

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        return model(*self._arguments(nodes, perturbation))

    @property
    def depth(self) -> int:
        return max(self.inputs.hops, self.inputs.labels.hops if self.inputs.labels else 0)

    @property
    def radius(self) -> int | None:
        return None if self.inputs.limit else self.depth + 1

    @property
    def follows_changes(self) -> bool:
        """Whether it has, or has room for, all the hops from which `logits_after` starts."""
        inputs, problem = self.inputs, self.problem
        is_whole = self._rows is None and problem.workspace.hop_dtype == "float32" and problem.graph_ids is None
        size = 4 * self._num_rows * problem.num_classes * old_hops_needed(self.depth) * len(self._label_hops)
        is_plain = not (inputs.weights or inputs.limit or inputs.subsets or inputs.sparse_features)
        return is_whole and is_plain and 2 * size < problem.workspace.block_memory

    def logits_after(
        self, model: nn.Module, around: Surroundings, features: np.ndarray, nodes: Tensor, pseudo_labels: Labels | None
    ) -> Tensor:
        """On a changed graph, whose centre has these `features`. The `nodes` have no label, so no fold matters."""
        self._old = self._old or self._old_hops(pseudo_labels)
        (of_features, of_labels), rows, depth = self._old, around.places[nodes.numpy()], self.inputs.hops
        walked = np.stack([walk.hops(around, features, old, depth)[:, rows] for walk, old in of_features], axis=1)
        arguments = [self._shaped(torch.from_numpy(walked).flatten(0, 1))]
        if labels := [
            walk.hops(around, around.centre_of(old[0]), old, kept[-1])[kept.start :, rows]
            for walk, old, kept in of_labels
        ]:
            arguments.append(torch.from_numpy(np.concatenate(labels)))
        with evaluating(model), self._precision(model):
            return logits_of(model(*(to_device(each, self.device) for each in arguments))).float().cpu()

    def _old_hops(self, pseudo_labels: Labels | None) -> tuple[list[Any], list[Any]]:
        known = self.problem.train_labels.plus(pseudo_labels) if pseudo_labels else self.problem.train_labels
        families, of_labels = zip(self._walks, self._feature_hops, strict=True), []
        for walk, kept in zip(self._label_hops, self._label_walks().values(), strict=True) if self.uses_labels else ():
            start = np.zeros((self._num_rows, self.problem.num_classes), np.float32)
            start[known.nodes.numpy()] = known.rows.numpy()
            old = accumulate([walk] * (old_hops_needed(kept[-1]) - 1), one_hop, initial=start)
            of_labels.append((ChangeableWalk(walk), list(old), kept))
        return [(ChangeableWalk(walk), hops.up_to(self.inputs.hops)) for walk, hops in families], of_labels

    def influence(self, model: nn.Module, node: int) -> Tensor:
        """Hop k is row `node` of T^k times the features. The label input and the limit count as constants."""
        hops, *labels = self._arguments(torch.tensor([node]))
        jacobian = self._by_walk(torch.cat(list(jacobian_rows(model(hops.requires_grad_(), *labels), hops)), dim=-2))
        total = np.zeros(self.problem.graph.num_nodes)
        for sources, rows in self._by_source(node, jacobian):
            total[sources] = np.abs(rows).sum(axis=1)
        return torch.from_numpy(total)

    def gradients(self, model: nn.Module, node: int, answer: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        hops, *labels = self._arguments(torch.tensor([node]))
        (gradient,) = torch.autograd.grad(model(hops.requires_grad_(), *labels)[0] @ answer, hops)
        return self._by_source(node, self._by_walk(gradient))

    def _by_source(self, node: int, jacobian: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """From derivatives by `node`'s hops to those by the features of the nodes that it reaches, in pieces."""
        inputs = self.inputs
        walks = [operator_rows(walk.adjacency, node, inputs.hops, walk.operator.exponent) for walk in self._walks]
        powers = scipy.sparse.vstack(
            [scipy.sparse.csr_array(row[None]) for rows in zip(*walks, strict=True) for row in rows]
        )
        reached = np.unique(powers.indices)
        mixing = powers[:, reached].toarray().T  # (reached, K + 1)
        mixing = mixing @ np.kron(np.array(inputs.weights)[:, None], np.eye(len(walks))) if inputs.weights else mixing
        by_hop = jacobian[: mixing.shape[1]].flatten(1).double().numpy()  # (K + 1, C * F)
        for rows in row_spans(len(reached), by_hop.shape[1]):
            yield reached[rows], mixing[rows] @ by_hop

    def _arguments(self, nodes: Tensor, perturbation: Perturbation | None = None) -> list[Tensor]:
        rows = nodes if self._keeps_first_rows else torch.searchsorted(self.workload.nodes, nodes)
        if perturbation and self.inputs.hops:
            hops = self._propagate_again(nodes, perturbation)
        else:
            hops = self._hops.gather(rows)
            if perturbation and perturbation.kind == "drop_node":
                hops *= to_device(perturbation.row_scales(len(nodes)), self.device)
        if self.inputs.limit:
            hops = torch.cat([hops, self._limit.gather(rows)])
        hops = self._shaped(hops)
        return [hops] if self._labels is None else [hops, self._labels.gather(rows)]

    def _propagate_again(self, nodes: Tensor, perturbation: Perturbation) -> Tensor:
        """The batch's hops on a perturbed graph. This costs K hops over all nodes, for every pass."""
        scales = perturbation.row_scales(self.problem.graph.num_nodes) if perturbation.kind == "drop_node" else None
        distinct = {walk: self._walk_again(walk, nodes, perturbation, scales) for walk in dict.fromkeys(self._walks)}
        hops = [distinct[walk] for walk in self._walks]
        return hops[0] if len(hops) == 1 else torch.stack(hops, dim=1).flatten(0, 1)

    def _walk_again(
        self, propagator: Propagator, nodes: Tensor, perturbation: Perturbation, row_scales: Tensor | None
    ) -> Tensor:
        features = self._features()
        if row_scales is None:
            sparse = SparseHop(perturbation.thin(propagator.adjacency), propagator.operator.exponent, self.device)
            x = sparse.load(features)
        else:
            sparse = propagator.hop
            x = sparse.load(features).mul_(sparse.load(row_scales.numpy()))
        rows = to_device(as_tensor(sparse.rows_of(nodes.numpy())), self.device)
        if self.inputs.weights:
            return sparse.weighted_sum(x, self.inputs.weights, rows).unsqueeze(0)
        hops, spare = [x.index_select(0, rows)], torch.empty_like(x)
        for _ in range(self.inputs.hops):
            x, spare = sparse.step(x, out=spare), x
            hops.append(x.index_select(0, rows))
        return torch.stack(hops)
