"""Which checkpoint a stage keeps, and when it stops."""

import math
from typing import Any

from torch import Tensor, nn

from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores


class Selection:
    """Of equally good epochs, the first is kept.

    Attributes:
        epoch, valid, state: The kept epoch, its validation score and its weights.
    """

    def __init__(self, settings: TrainSettings, evaluator: Evaluator) -> None:
        self._settings, self._evaluator = settings, evaluator
        self._records = {"score": -math.inf, "loss": -math.inf}
        self._last_gain = 0
        self.epoch, self.valid, self.out_of_patience = 0, math.nan, False
        self.state: dict[str, Tensor] = {}

    def consider(self, epoch: int, model: nn.Module, scores: Scores) -> dict[str, float]:
        """Returns the validation figures, to be logged."""
        settings = self._settings
        figures = {"valid": self._evaluator.valid(scores)}
        merits = {"score": figures["valid"]}
        if settings.select == "loss" or settings.patience_on == "either":
            figures["valid_loss"] = self._evaluator.valid_loss(scores)
            merits["loss"] = -figures["valid_loss"]
        gains = {name: merit for name, merit in merits.items() if merit > self._records[name]}
        self._records |= gains

        if settings.select in gains:
            self.epoch, self.valid = epoch, figures["valid"]
            self.state = {name: value.clone() for name, value in model.state_dict().items()}
        if settings.select in gains or (gains and settings.patience_on == "either"):
            self._last_gain = epoch
        self.out_of_patience = epoch - self._last_gain >= (settings.patience or math.inf)
        return figures

    def snapshot(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_settings", "_evaluator")}

    def restore(self, snapshot: dict[str, Any]) -> None:
        vars(self).update({name: snapshot[name] for name in self.snapshot()})
