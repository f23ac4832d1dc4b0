"""What every view offers to the loop and the tricks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.arrays import spans
from farhop.data.errors import FarhopError
from farhop.data.graph import Direction
from farhop.data.progress import say_once
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.label_hops import Labels
from farhop.models.adapted import Adapted
from farhop.models.ledger import logits_of
from farhop.models.ops import products
from farhop.models.parts import evaluating
from farhop.runner.core.problem import Problem, Scores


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
class Workload:
    """What the runs of one configuration will ask of a view.

    Args:
        nodes: The sorted ids of every node that may be asked for.
        label_rounds: How often labels will be propagated, over all seeds.
        perturbed: Some pass will come with a Perturbation.
        precision: `train.precision`.
        fanouts: The neighbours to sample for each layer, or one number for all.
    """

    nodes: Tensor
    label_rounds: int
    perturbed: bool
    precision: str
    fanouts: list[int] | None = None


class View:
    """Turns node ids into a model's logits. Construction is cheap, and `prepare` does the work.

    Attributes:
        batches_by: Each node's graph, if a batch is cheaper when its nodes lie in few graphs.
    """

    uses_labels = is_prepared = False
    batches_by: Tensor | None = None
    memory_remedy = "lower train.batch_size, model.hidden or model.hops"

    def __init__(self, inputs: Any, problem: Problem, workload: Workload) -> None:
        self.inputs, self.problem, self.workload = inputs, problem, workload
        self.device = problem.workspace.device

    @property
    def whole(self) -> "View":
        """The view that hides no node."""
        return self

    @property
    def rows_at_once(self) -> int | None:
        """The most nodes in one pass of a prediction."""
        return None

    @property
    def radius(self) -> int | None:
        """The subgraph within so many steps of a node gives its prediction, degrees included. None if none does."""
        return None

    def in_training(self, nodes: Tensor) -> tuple["View", Tensor]:
        """The view that training sees, and these nodes' ids in it."""
        return self, nodes

    def disk_bytes(self) -> int:
        """What `prepare` will add to the cache."""
        return 0

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        """Memory held during a step, given what the model's activations take for each row it computes."""
        return batch_rows * bytes_per_row

    def prepare(self) -> None:
        raise NotImplementedError

    def prepare_once(self) -> None:
        if not self.is_prepared:
            self.problem.workspace.cache.require_space(self.disk_bytes(), "Preparing the data")
            self.prepare()
            self.is_prepared = True

    def use_pseudo_labels(self, pseudo_labels: Labels | None) -> None:
        """From now on, label inputs come from the training labels and these."""

    def logits(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None = None) -> Tensor:
        """Shape (len(nodes), C), on the device."""
        with self._precision(model):
            logits = logits_of(self._forward(model, nodes, perturbation))
        self._check_output(model)
        if logits.shape != (len(nodes), self.problem.num_classes):
            raise FarhopError(
                f"{_name_of(model)} returned shape {tuple(logits.shape)} for {len(nodes)} nodes. "
                f"It must return one row of {self.problem.num_classes} logits for each."
            )
        return logits.float()

    def backward(self, loss: Tensor, upcoming: Tensor | None) -> None:
        """A step's backward pass. The next step will probably ask for the logits of `upcoming`."""
        loss.backward()

    def predict(self, model: nn.Module, nodes: Tensor) -> Scores:
        """Logits in evaluation mode, for sorted node ids."""
        logits = torch.empty(len(nodes), self.problem.num_classes)
        with evaluating(model):
            for span in spans(len(nodes), self.rows_at_once or len(nodes)):
                logits[span] = self.logits(model, nodes[span])
        return Scores(nodes, logits, self.problem.targets)

    def embeddings(self, model: nn.Module, nodes: Tensor) -> Tensor:
        """Shape (len(nodes), width): the input of the module that the model names as its `readout`."""
        if not isinstance(readout := getattr(model, "readout", None), nn.Module):
            raise FarhopError(f"{_name_of(model)} has no embeddings. Set predict.embeddings=false.")
        pieces: list[Tensor] = []

        def keep(_: nn.Module, inputs: tuple[Any, ...], named: dict[str, Any]) -> None:
            tensors = (each for each in (*inputs, *named.values()) if isinstance(each, Tensor))
            if (first := next(tensors, None)) is None:
                raise FarhopError(f"{_name_of(model)}'s last layer reads no tensor. Set predict.embeddings=false.")
            pieces.append(self._rows_of(first, nodes))

        with readout.register_forward_pre_hook(keep, with_kwargs=True):
            self.predict(model, nodes)
        return torch.cat(pieces)

    def _rows_of(self, batch: Tensor, nodes: Tensor) -> Tensor:
        return batch.flatten(0, -2).float().cpu()

    def influence(self, model: nn.Module, node: int) -> Tensor:
        """Shape (N,): the summed absolute Jacobian of `node`'s last representation by each node's features."""
        raise NotImplementedError

    def gradients(self, model: nn.Module, node: int, answer: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Of `node`'s logits times `answer`, by the features. Each piece is some nodes' ids, and their rows of it."""
        raise NotImplementedError

    def _check_output(self, model: nn.Module) -> None:
        """The loss would squash probabilities again. Log-probabilities pass unchanged through a softmax alone."""
        operation, targets = getattr(model, "last_operation", ""), self.problem.targets
        takes_logarithms = not (targets.multilabel or targets.is_number)
        if operation.startswith(("Softmax", "Sigmoid") if takes_logarithms else ("Softmax", "Sigmoid", "LogSoftmax")):
            raise FarhopError(
                f"{_name_of(model)} ends in a {operation.partition('Backward')[0]}, and this task's loss needs logits. "
                "Return what that function was given."
            )

    def _precision(self, model: nn.Module) -> AbstractContextManager[Any]:
        """`auto` leaves predictions in float32, so that they are the same on every processor."""
        wanted, is_on_cpu = self.workload.precision, self.device == "cpu"
        is_built_in = type(model).__module__.startswith("farhop.") and not isinstance(model, Adapted)
        if wanted == "bfloat16" and is_on_cpu and not products.HAS_BFLOAT16:
            say_once("This processor has no bfloat16 instructions, so train.precision=bfloat16 computes in float32.")
        elif wanted == "bfloat16" and not (is_on_cpu and is_built_in):
            return torch.autocast(torch.device(self.device).type, torch.bfloat16)
        return products.bfloat16_products(wanted == "bfloat16" or (wanted == "auto" and torch.is_grad_enabled()))

    def _features(self) -> np.ndarray:
        if self.problem.features is None:
            raise FarhopError("This model reads node features, so its constructor must take num_features.")
        return self.problem.features

    def _forward(self, model: nn.Module, nodes: Tensor, perturbation: Perturbation | None) -> Tensor:
        raise NotImplementedError


def _name_of(model: nn.Module) -> str:
    return type(model.module if isinstance(model, Adapted) else model).__name__


def jacobian_rows(outputs: Tensor, source: Tensor) -> Iterator[Tensor]:
    """The gradient of each output in turn."""
    return (torch.autograd.grad(output, source, retain_graph=True)[0] for output in outputs.flatten())


def ways_of(direction: Direction) -> list[Direction]:
    """The directions that get an index each."""
    return ["in", "out"] if direction == "both" else [direction]
