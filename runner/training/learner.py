"""What the loop trains. It does not know how a learner learns."""

from typing import Protocol

from torch import Tensor, nn

from farhop.models.inputs import SummaryInputs
from farhop.runner.core.problem import Scores
from farhop.runner.storage.run_folder import Weights
from farhop.runner.storage.tensor_files import State
from farhop.runner.tricks.stage import Stage


class Learner(Protocol):
    """One stage's model, with its way of learning. The loop validates, stops and saves it."""

    stage: Stage
    is_trainable: bool

    def train_epoch(self, epoch: int) -> Tensor | float:
        """Returns the mean loss. Epochs count from 0."""

    def predict(self, nodes: Tensor) -> Scores:
        """For sorted node ids."""

    def weights(self) -> Weights:
        """All that `predict` depends on. Later epochs may overwrite the tensors."""

    def load_weights(self, weights: Weights) -> None: ...

    def state(self) -> State:
        """All that the next epoch depends on, apart from the tricks and the random generators."""

    def restore(self, state: State) -> None: ...


def is_boosted(model: nn.Module) -> bool:
    return isinstance(getattr(model, "inputs", None), SummaryInputs)
