"""What the loop trains. It does not know how a learner learns."""

from typing import Protocol

from torch import Tensor, nn

from farhop.models.inputs import MetapathSummaryInputs, SummaryInputs
from farhop.runner.core.problem import Scores
from farhop.runner.storage.run_folder import Weights
from farhop.runner.storage.tensor_files import State
from farhop.runner.tricks.stage import Stage

# For the training score.
MOST_SCORED_NODES = 10_000


class Learner(Protocol):
    """One stage's model, with its way of learning. The loop validates, stops and saves it."""

    stage: Stage
    is_trainable: bool
    # What an epoch does depends on `Stage.epochs`.
    plans_ahead: bool = False

    def train_epoch(self, epoch: int) -> Tensor | float:
        """Returns the mean loss. Epochs count from 0."""

    def figures(self) -> dict[str, float]:
        """Of the last epoch, for the log."""
        return {}

    def last_answers(self) -> tuple[Tensor, Tensor] | None:
        """The logits that the last epoch gave some supervised nodes, and their classes, on the CPU."""
        return None

    def end_epoch(self, loss: float | None, merit: float | None) -> None:
        """With the validation's figures, if there was one."""

    def predict(self, nodes: Tensor) -> Scores:
        """For sorted node ids."""

    def weights(self) -> Weights:
        """All that `predict` depends on. Later epochs may overwrite the tensors."""

    def load_weights(self, weights: Weights) -> None: ...

    def state(self) -> State:
        """All that the next epoch depends on, apart from the tricks and the random generators."""

    def restore(self, state: State) -> None: ...


def is_boosted(model: nn.Module) -> bool:
    return isinstance(getattr(model, "inputs", None), SummaryInputs | MetapathSummaryInputs)
