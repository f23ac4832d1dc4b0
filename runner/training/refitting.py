"""Training on all the labels. Nothing is left to validate on, so a finished run says how long each stage takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from farhop.runner.core.problem import Scores
from farhop.runner.storage.run_folder import Checkpoint
from farhop.runner.training.early_stopping import EarlyStopping
from farhop.runner.training.learner import Learner
from farhop.runner.training.loop import Trainer
from farhop.runner.tricks.stage import Stage


class PlannedStop(EarlyStopping):
    """Keeps the planned epoch. The stage keeps its length, by which tricks plan ahead."""

    planned: int
    note = ""

    def consider(self, epoch: int, learner: Learner, predict: Callable[[], Scores]) -> dict[str, float]:
        if epoch >= self.planned:
            self.epoch, self.weights, self.out_of_patience = epoch, learner.weights(), True
        return {}

    def progress_in(self, metrics: dict[str, Any]) -> tuple[float | None, float | None]:
        return metrics["loss"], None


@dataclass
class Refitter(Trainer):
    """`epochs` has a number for each stage up to the one that is kept."""

    epochs: Sequence[int] = ()

    def refit(self, teacher: Scores | None) -> Checkpoint:
        history = self.history
        for index in range(len(history.stages), len(self.epochs)):
            history.add_stage(self.fit(learner := self.begin_stage(index, history.scores, teacher)))
            if index + 1 < len(self.epochs):
                history.scores = self._predict(learner, self.view.workload.nodes)
        return self._checkpoint(learner)

    def _stopping(self, stage: Stage) -> EarlyStopping:
        stopping = PlannedStop(self.settings, self.evaluator)
        stopping.planned = self.epochs[stage.index]
        return stopping
