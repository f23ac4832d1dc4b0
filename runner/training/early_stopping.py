"""Which checkpoint a stage keeps, and when it stops."""

import math
from collections.abc import Callable
from typing import Any

from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.storage.run_folder import Weights
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.learner import Learner

# Each attribute's name in a progress file.
STORED = {name: name for name in ("_records", "_last_gain", "epoch", "valid", "out_of_patience")} | {"weights": "state"}


class EarlyStopping:
    """Keeps the best epoch on validation, the first of equally good ones, and counts the patience.

    Attributes:
        epoch, valid, weights: The kept epoch, its validation score and its weights.
    """

    def __init__(self, settings: TrainSettings, evaluator: Evaluator) -> None:
        self._settings, self._evaluator = settings, evaluator
        self._records = {"score": -math.inf, "loss": -math.inf}
        self._last_gain = 0
        self.epoch, self.valid, self.out_of_patience = 0, math.nan, False
        self.weights: Weights = {}

    def consider(self, epoch: int, learner: Learner, predict: Callable[[], Scores]) -> dict[str, float]:
        """Returns the validation figures, to be logged."""
        settings, scores = self._settings, predict()
        figures = {"valid": self._evaluator.valid(scores), "valid_loss": self._evaluator.valid_loss(scores)}
        merits = {"score": self._evaluator.metric.merit(figures["valid"]), "loss": -figures["valid_loss"]}
        gains = {name: merit for name, merit in merits.items() if merit > self._records[name]}
        self._records |= gains

        if settings.select in gains:
            self.epoch, self.valid = epoch, figures["valid"]
            self.weights = {name: value.clone() for name, value in learner.weights().items()}
        if settings.select in gains or (gains and settings.patience_on == "either"):
            self._last_gain = epoch
        self.out_of_patience = epoch - self._last_gain >= (settings.patience or math.inf)
        return figures

    def progress_in(self, metrics: dict[str, Any]) -> tuple[float | None, float | None]:
        """The loss and the merit that a schedule may go by."""
        if "valid" not in metrics:
            return None, None
        return metrics["valid_loss"], self._evaluator.metric.merit(metrics["valid"])

    @property
    def note(self) -> str:
        return f", best valid {self._evaluator.metric.text(self.valid)}" if self.epoch else ""

    def state(self) -> State:
        return {key: getattr(self, name) for name, key in STORED.items()}

    def restore(self, state: State) -> None:
        vars(self).update({name: state[key] for name, key in STORED.items()})
