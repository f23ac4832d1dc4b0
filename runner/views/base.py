"""What every view offers to the loop and the tricks."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.adjacency import Adjacency
from farhop.data.arrays import spans
from farhop.data.errors import FarhopError
from farhop.data.label_hops import Labels
from farhop.runner.problem import Problem, Scores


@dataclass(frozen=True)
class Perturbation:
    """Noise beyond the model's own dropout, drawn afresh for each forward pass.

    `drop_node` zeroes whole feature rows and scales the others up. `drop_edge` removes arcs, never
    self-loops, and normalises by the degrees that remain.
    """

    kind: Literal["drop_node", "drop_edge"]
    rate: float

    def row_scales(self, rows: int) -> Tensor:
        return (torch.rand(rows, 1) >= self.rate) / (1 - self.rate)

    def thin(self, adjacency: Adjacency) -> Adjacency:
        kept = (torch.rand(adjacency.num_arcs) >= self.rate).numpy()
        return adjacency.keep(kept | (adjacency.sources == adjacency.targets()))


@dataclass(frozen=True)
class Demand:
    """What the runs of one configuration will ask of a view.

    Args:
        nodes: The sorted ids of every node that may be asked for.
        label_rounds: How often labels will be propagated, over all seeds.
        perturbed: Some pass will come with a Perturbation.
        bfloat16: Run models under autocast.
    """

    nodes: Tensor
    label_rounds: int
    perturbed: bool
    bfloat16: bool


class View:
    """Construction is cheap. `prepare` does the work, after the estimates have been checked."""

    uses_labels = False

    def __init__(self, inputs: Any, problem: Problem, demand: Demand) -> None:
        self.inputs, self.problem, self.demand = inputs, problem, demand
        self.device = problem.workspace.device

    def disk_bytes(self) -> int:
        """What `prepare` will add to the cache."""
        return 0

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        """Memory held during a step, given what the model's activations take for each row it computes."""
        return batch_rows * bytes_per_row

    def prepare(self) -> None:
        raise NotImplementedError

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        """From now on, label inputs come from the training labels and these."""

    def logits(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None = None) -> Tensor:
        """Shape (len(nodes), C), on the device."""
        with torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=self.demand.bfloat16):
            logits = self._forward(model, nodes, perturbation)
        if logits.shape != (len(nodes), self.problem.num_classes):
            raise FarhopError(
                f"{type(model).__name__} returned shape {tuple(logits.shape)} for {len(nodes)} nodes. "
                f"It must return one row of {self.problem.num_classes} logits for each."
            )
        return logits.float()

    @torch.no_grad()
    def predict(self, model: nn.Module, nodes: Tensor) -> Scores:
        """Logits in evaluation mode, for sorted node ids."""
        was_training = model.training
        model.eval()
        logits = torch.empty(len(nodes), self.problem.num_classes)
        for span in spans(len(nodes), self._rows_per_prediction() or len(nodes)):
            logits[span] = self.logits(model, nodes[span])
        model.train(was_training)
        return Scores(nodes, logits)

    def _features(self) -> np.ndarray:
        if self.problem.features is None:
            raise FarhopError("This model reads node features, so its constructor must take num_features.")
        return self.problem.features

    def _rows_per_prediction(self) -> int | None:
        return None

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        raise NotImplementedError
