"""A row for each node: its own columns, and summaries of its neighbourhood in each direction."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.data.arrays import PIECE_BYTES, row_spans
from farhop.data.propagation.feature_hops import FeatureHops
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.summaries import DEGREE_COLUMNS, Extremes, LabelShares, degrees, one_hop
from farhop.data.sparse_features import sparse_of
from farhop.models.inputs import MetapathSummaryInputs, SummaryInputs
from farhop.models.label_branches import side_by_side
from farhop.runner.core.problem import Problem
from farhop.runner.views.base import Perturbation, View, Workload, ways_of
from farhop.runner.views.metapaths import MetapathView

# A value of the training table, its bin, and LightGBM's sample for finding the bins.
BYTES_PER_CELL = 17
HISTOGRAM_BYTES = 2**28


class SummaryView(View):
    """Gathers rows from cached matrices. They stay on the CPU, wherever they were propagated."""

    inputs: SummaryInputs
    memory_remedy = "lower model.hops, model.label_hops or model.wide_from"

    def __init__(self, inputs: SummaryInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        self._walks = [problem.propagator("da", direction=way) for way in ways_of(problem.direction)]
        self._own = np.empty((problem.graph.num_nodes, 0), np.float32)
        self._feature_hops: list[FeatureHops] = []
        self._extremes: list[Extremes] = []
        if (features := problem.features) is not None:
            self._own = features
            if inputs.hops and not inputs.components:
                self._feature_hops = [FeatureHops(walk, features) for walk in self._walks]
                self._extremes = [Extremes(walk, features) for walk in self._walks]
        self._sparse = sparse_of(self._own) if inputs.components else None
        self._mapped: tuple[Tensor, list[np.ndarray]] | None = None
        labels = inputs.labels
        self._shares = labels and LabelShares(self._walks, labels.hops, labels.folds, problem.num_classes)
        self.uses_labels = labels is not None

    @property
    def radius(self) -> int:
        return 1 + max(self.inputs.hops, self.inputs.labels.hops if self.inputs.labels else 0)

    @property
    def _degree_width(self) -> int:
        """The degrees, and in each direction their means and extremes."""
        ways, hops = len(self._walks), self.inputs.hops
        summaries = hops + 2 if hops else 0
        return DEGREE_COLUMNS * ways * (1 + ways * summaries)

    @property
    def _width(self) -> int:
        """Of a row. A sparse one counts its values and their places."""
        own, means, components = self._own.shape[1], len(self._walks) * self.inputs.hops, self.inputs.components
        summaries = components * (1 + means) if components else own * (means + 2 * len(self._extremes))
        others = summaries + self._degree_width + (self._shares.width if self._shares else 0)
        return own + others if self._sparse is None else 2 * (self._sparse.nnz // len(self._own) + others)

    def disk_bytes(self) -> int:
        size = sum(hops.disk_bytes(self.inputs.hops) for hops in self._feature_hops)
        size += sum(extremes.disk_bytes() for extremes in self._extremes)
        size += sum(walk.index_bytes() for walk in self._walks) + 4 * len(self._own) * self._degree_width
        if self._shares:
            self._shares.require_memory()
            size += self._shares.nbytes
        return size

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        """Trees take no batches, and later stages may train on the whole pool."""
        has_stages = self.workload.label_rounds > 1
        rows = len(self.workload.nodes) if has_stages else len(self.problem.train)
        size = BYTES_PER_CELL * rows * self._width + HISTOGRAM_BYTES
        size += 4 * len(self._own) * (self.inputs.components or 0) * (2 + len(self._walks) * self.inputs.hops)
        return size + (self._shares.nbytes if self._shares and has_stages else 0)

    def prepare(self) -> None:
        hops, own_degrees = self.inputs.hops, degrees(self._walks)
        self._means = [matrix for each in self._feature_hops for matrix in each.up_to(hops)[1:]]
        self._others = [*(block for each in self._extremes for block in each.cached()), own_degrees]
        if hops:
            for walk in self._walks:
                self._others += [*FeatureHops(walk, own_degrees).up_to(hops)[1:], *Extremes(walk, own_degrees).cached()]
        self.use_pseudo_labels(None)

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        self._labels: list[np.ndarray] = []  # Frees the old ones before the new are computed.
        if not self._shares:
            return
        known = self.problem.train_labels
        if pseudo_labels is None or not len(pseudo_labels.nodes):
            self._labels = [self._shares.cached(known)]
        else:
            self._labels = [self._shares.of(known.plus(pseudo_labels))]

    @property
    def rows_at_once(self) -> int:
        return max(1, 4 * PIECE_BYTES // (4 * self._width))

    def rows(self, model: Any, nodes: Tensor) -> tuple[Any, Tensor, Tensor]:
        """The model's arguments."""
        ids, matrices = nodes.numpy(), self._means if model.basis is None else self._mapped_means(model.basis.cpu())
        means = np.empty((len(matrices), len(ids), self.inputs.components or self._own.shape[1]), np.float32)
        for matrix, out in zip(matrices, means, strict=True):
            out[:] = matrix[ids]
        others = np.concatenate([matrix[ids] for matrix in (*self._others, *self._labels)], axis=1, dtype=np.float32)
        own = torch.from_numpy(np.asarray(self._own[ids])) if self._sparse is None else self._sparse[ids]
        return own, torch.from_numpy(means), torch.from_numpy(others)

    def _mapped_means(self, basis: Tensor) -> list[np.ndarray]:
        """The means of the components, which are the components of the means."""
        if not (self._mapped and torch.equal(self._mapped[0], basis)):
            own, means = self._own if self._sparse is None else self._sparse, []
            pieces = (own[span] @ basis.double().numpy() for span in row_spans(*own.shape))
            mapped = np.concatenate([piece.astype(np.float32) for piece in pieces])
            for walk in self._walks:
                means += list(accumulate([walk] * self.inputs.hops, one_hop, initial=mapped))[1:]
            self._mapped = basis.clone(), means
        return self._mapped[1]

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        return model(*self.rows(model, nodes))

    def contributions(self, model: Any, nodes: Tensor, answers: Tensor) -> tuple[np.ndarray, list[str]]:
        """Shape (2, n, F + 2): a node's own and its neighbours' parts in its answer, and the last columns' names."""
        own, means, others = model.contributions(*self.rows(model, nodes), answers)
        copies, own_degrees = 2 * len(self._extremes), DEGREE_COLUMNS * len(self._walks)
        ends = np.cumsum([copies * own.shape[1], own_degrees, self._degree_width - own_degrees]).tolist()
        extremes, *further = others.tensor_split(ends, dim=1)
        degree, their_degrees, labels = (part.sum(dim=1) for part in further)
        theirs = sum(means) + extremes.unflatten(1, (copies, own.shape[1])).sum(dim=1)
        sides = [(own, degree, torch.zeros_like(labels)), (theirs, their_degrees, labels)]
        return np.stack([np.column_stack(side) for side in sides]), ["(degree)", "(known labels)"]


class MetapathSummaryView(MetapathView):
    """On a typed graph: the means along metapaths, the degree in each relation, and the labels as in `LabelShares`."""

    inputs: MetapathSummaryInputs
    memory_remedy = "lower model.metapaths or model.wide_from"

    def __init__(self, inputs: MetapathSummaryInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, replace(problem, workspace=replace(problem.workspace, device="cpu")), workload)

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        inputs, rows = self.inputs, len(self.workload.nodes if self.workload.label_rounds > 1 else self.problem.train)
        width = sum(inputs.widths[:1]) + sum(min(each, inputs.wide_from) for each in inputs.widths)
        width += len(inputs.labels) * (self.problem.num_classes + 1)
        return super().memory_bytes(0, 0) + BYTES_PER_CELL * rows * width + HISTOGRAM_BYTES

    def prepare(self) -> None:
        super().prepare()
        columns = [np.zeros(self.problem.graph.num_classified)]
        for links in map(
            self.hops.links, dict.fromkeys(path[0] for path in self.inputs.paths + self.inputs.labels if path)
        ):
            columns += [np.diff(links.indptr), links.sum(axis=1)]
        self._degrees = torch.from_numpy(np.log1p(np.column_stack(columns), dtype=np.float32)[:, 1:])

    def _votes(self, labels: Labels) -> Labels:
        return Labels(labels.nodes, F.pad(labels.rows, (0, 1), value=1.0))

    def rows(self, model: Any, nodes: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """The model's arguments."""
        hops, *labels = self.arguments(nodes)
        own = hops.pop(0) if () in self.inputs.paths else torch.empty(len(nodes), 0)
        for votes in labels:
            votes[..., :-1] /= votes[..., -1:]
        return own, hops, torch.cat([self._degrees[nodes], *map(side_by_side, labels)], dim=1)

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        return model(*self.rows(model, nodes))

    def contributions(self, model: Any, nodes: Tensor, answers: Tensor) -> tuple[list[Tensor], dict[str, Tensor]]:
        own, means, others = model.contributions(*self.rows(model, nodes), answers)
        degree, labels = (part.sum(dim=1) for part in others.tensor_split([self._degrees.shape[1]], dim=1))
        return [own] * (() in self.inputs.paths) + means, {"(degree)": degree, "(known labels)": labels}
