"""A task in which training does not see the test nodes: not their features, and not their edges."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.propagation.label_hops import Labels
from farhop.runner.core.problem import Scores, positions_among
from farhop.runner.views.base import Perturbation, View


class InductiveView(View):
    """One view for each of `problem.visible`, on that subgraph alone, and last the view of the whole graph.

    Training uses the first. A node is predicted in the first that holds it.
    """

    def __init__(self, whole: View) -> None:
        super().__init__(whole.inputs, whole.problem, whole.workload)
        self._whole, self._visible = whole, whole.problem.visible
        self.uses_labels, self.batches_by, self.memory_remedy = whole.uses_labels, whole.batches_by, whole.memory_remedy

    @property
    def whole(self) -> View:
        return self._whole

    def in_training(self, nodes: Tensor) -> tuple[View, Tensor]:
        return self._parts[0], _within(self._visible[0], nodes)

    def disk_bytes(self) -> int:
        """An upper bound: no subgraph needs more than the whole graph does."""
        features = self.problem.features
        copy = self.problem.graph.edges.nbytes + (0 if features is None else features.nbytes)
        return self.whole.disk_bytes() + len(self._visible) * (copy + self.whole.disk_bytes())

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        at_rest = self.whole.memory_bytes(0, 0)
        return self.whole.memory_bytes(batch_rows, bytes_per_row) + len(self._visible) * at_rest

    def prepare(self) -> None:
        self._parts = [
            type(self.whole)(
                self.inputs,
                self.problem.in_sight(index),
                replace(self.workload, nodes=positions_among(visible, self.workload.nodes)),
            )
            for index, visible in enumerate(self._visible)
        ]
        for view in [*self._parts, self.whole]:
            view.prepare()

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        for visible, part in zip(self._visible, self._parts, strict=True):
            renumbered = replace(pseudo_labels, nodes=_within(visible, pseudo_labels.nodes)) if pseudo_labels else None
            part.use_pseudo_labels(renumbered)
        self.whole.use_pseudo_labels(pseudo_labels)

    def logits(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None = None) -> Tensor:
        return self._parts[0].logits(model, _within(self._visible[0], nodes), perturbation)

    def backward(self, loss: Tensor, upcoming: Tensor | None) -> None:
        self._parts[0].backward(loss, None if upcoming is None else _within(self._visible[0], upcoming))

    def predict(self, model: nn.Module, nodes: Tensor) -> Scores:
        logits, waiting = torch.empty(len(nodes), self.problem.num_classes), torch.ones(len(nodes), dtype=torch.bool)
        for visible, part in zip(self._visible, self._parts, strict=True):
            if (here := waiting & torch.isin(nodes, visible)).any():
                logits[here] = part.predict(model, _within(visible, nodes[here])).logits
                waiting &= ~here
        if waiting.any():
            logits[waiting] = self.whole.predict(model, nodes[waiting]).logits
        return Scores(nodes, logits, self.problem.targets)


def _within(visible: Tensor, nodes: Tensor) -> Tensor:
    positions = torch.searchsorted(visible, nodes).clamp_max_(len(visible) - 1)
    if len(hidden := nodes[visible[positions] != nodes]):
        raise FarhopError(f"A trick asked for node {int(hidden[0])}, which this inductive task hides. Use stage.pool.")
    return positions
