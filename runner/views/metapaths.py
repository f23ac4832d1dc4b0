"""Precomputed hops along the metapaths of a typed graph, each in its end type's own columns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from farhop.data.arrays import PIECE_BYTES, row_spans
from farhop.data.graph import mixed_bits
from farhop.data.propagation.label_hops import Labels
from farhop.data.propagation.metapath_hops import BYTES_PER_EDGE, COPIES, MetapathHops, dense
from farhop.data.tensors import to_device
from farhop.data.typed_features import by_type, id_rows
from farhop.models.inputs import MetapathInputs
from farhop.models.parts import evaluating
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.views.base import Perturbation, View, Workload
from farhop.runner.views.row_store import RowStore

NODES_FOR_MOMENTS = 1024


class MetapathView(View):
    """Gathers a batch's rows from each path's hop. Those of all classified nodes are kept.

    Attributes:
        ends, values: For each path, its end type and that type's features, or sparse rows for its ids.
    """

    inputs: MetapathInputs
    memory_remedy = "lower train.batch_size, model.hidden or model.metapaths"

    def __init__(self, inputs: MetapathInputs, problem: Problem, workload: Workload) -> None:
        super().__init__(inputs, problem, workload)
        self.hops = MetapathHops(problem.weighted_graph, problem.workspace, problem.direction)
        schema = self.hops.schema
        self.ends = [schema.end_of(path) for path in inputs.paths]
        known: dict[str, Any] = dict(by_type(problem.features, schema))
        for end, width in zip(self.ends, inputs.widths, strict=True):
            if end not in known:
                assert problem.node_keys is not None
                known[end] = id_rows(problem.node_keys[schema.node_spans[end]], width)
        self.values, self.uses_labels = [known[end] for end in self.ends], bool(inputs.labels)
        self._label_row_bytes = 4 * len(inputs.labels) * problem.num_classes

    def disk_bytes(self) -> int:
        size = sum(map(self.hops.disk_bytes, self.inputs.paths, self.values))
        return size + self.problem.graph.num_classified * self._label_row_bytes

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        graph, widths = self.problem.graph, self.inputs.widths
        # A batch exists twice: as gathered, and after input dropout.
        size = batch_rows * (bytes_per_row + 2 * (4 * sum(widths) + self._label_row_bytes))
        size += graph.num_classified * self._label_row_bytes + BYTES_PER_EDGE * graph.num_edges
        return size + self.workload.perturbed * 4 * COPIES * max(self.hops.schema.nodes.values()) * max([0, *widths])

    def prepare(self) -> None:
        self._stores = [
            [RowStore([block], self.device) for block in self.hops.features(path, values)]
            for path, values in zip(self.inputs.paths, self.values, strict=True)
        ]
        self.use_pseudo_labels(None)

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        self._labels = None  # Frees the old ones before the new are computed.
        if not self.uses_labels:
            return
        known, propagate = self.problem.train_labels, self.hops.cached_labels
        if pseudo_labels is not None and len(pseudo_labels.nodes):
            known, propagate = known.plus(pseudo_labels), self.hops.labels
        self._labels = RowStore(propagate(self.inputs.labels, self._votes(known), self.inputs.folds), self.device)

    def _votes(self, labels: Labels) -> Labels:
        return labels

    @property
    def rows_at_once(self) -> int:
        return max(1, min(2048, 4 * PIECE_BYTES // (4 * sum(self.inputs.widths) + self._label_row_bytes + 1)))

    def predict(self, model: Any, nodes: Tensor) -> Scores:
        if getattr(model, "lacks_moments", False):
            with evaluating(model):
                model.take_moments(*self.arguments(self._nodes_for_moments))
        return super().predict(model, nodes)

    @cached_property
    def _nodes_for_moments(self) -> Tensor:
        count, keys = self.problem.graph.num_classified, self.problem.node_keys
        order = mixed_bits((np.arange(count) if keys is None else keys[:count]).astype(np.uint64)).argsort()
        return torch.from_numpy(np.sort(order[:NODES_FOR_MOMENTS]))

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        return model(*self.arguments(nodes, perturbation))

    def arguments(self, nodes: Tensor, perturbation: Perturbation | None = None) -> list[Any]:
        if perturbation:
            hops = [to_device(hop, self.device) for hop in self._propagate_again(nodes.numpy(), perturbation)]
        else:
            blocks = ([store.gather(nodes)[0] for store in stores] for stores in self._stores)
            hops = [each[0] if len(each) == 1 else torch.cat(each, dim=1) for each in blocks]
        return [hops] if self._labels is None else [hops, self._labels.gather(nodes)]

    def _propagate_again(self, nodes: np.ndarray, perturbation: Perturbation) -> Iterator[Tensor]:
        """The batch's hops on a perturbed graph. This costs all but each path's last step over all nodes."""
        drops_edges = perturbation.kind == "drop_edge"
        hops, values = self.hops.thinned(perturbation.rate) if drops_edges else self.hops, dict[str, Tensor]()
        for path, end, own in zip(self.inputs.paths, self.ends, self.values, strict=True):
            if end not in values:
                values[end] = dense(own) if drops_edges else dense(own) * perturbation.row_scales(own.shape[0])
            yield hops.walk(path, values[end], nodes)

    def influence(self, model: nn.Module, node: int) -> Tensor:
        """The label input counts as a constant."""
        hops, *labels = self.arguments(torch.tensor([node]))
        outputs = model([hop.requires_grad_() for hop in hops], *labels).flatten()
        by_output = [torch.autograd.grad(output, hops, retain_graph=True) for output in outputs]
        total = np.zeros(self.problem.graph.num_nodes)
        for end in set(self.ends):
            places = [place for place, each in enumerate(self.ends) if each == end]
            shares = scipy.sparse.vstack([self._shares(node, place) for place in places]).T.tocsr()  # (nodes, paths)
            jacobian = np.stack([torch.cat([each[place] for each in by_output]).flatten().cpu() for place in places])
            reached, own = np.flatnonzero(np.diff(shares.indptr)), total[self.hops.schema.node_spans[end]]
            for rows in row_spans(len(reached), jacobian.shape[1]):
                own[reached[rows]] = np.abs(shares[reached[rows]] @ jacobian).sum(axis=1)
        return torch.from_numpy(total)

    def _shares(self, node: int, place: int) -> Any:
        """The weight of each node at a path's end in this node's mean."""
        row = scipy.sparse.csr_array(([1.0], ([0], [node])), (1, self.problem.graph.num_classified))
        for step in self.inputs.paths[place]:
            row = row @ self.hops.means(step)
        return row

    def contributions(self, model: Any, nodes: Tensor, answers: Tensor) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Each path's columns' parts in the nodes' answers, and any further parts by name. Here a part is the gradient
        times the distance from the mean over these nodes."""
        hops, *labels = self.arguments(nodes)
        total = (model([hop.requires_grad_() for hop in hops], *labels).cpu() * answers).sum()
        pairs = zip(hops, torch.autograd.grad(total, hops), strict=True)
        return [(gradient * (hop - hop.mean(dim=0))).detach().cpu() for hop, gradient in pairs], {}
