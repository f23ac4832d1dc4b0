"""What a run has done so far. It is saved between epochs, so that an interrupted run goes on as if unbroken."""

from collections.abc import Sequence
from typing import Any

from farhop.data.progress import say
from farhop.data.propagation.label_hops import Labels
from farhop.runner.core.metrics import Metric
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import Checkpoint, Log
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.costs import CostMeter
from farhop.runner.training.early_stopping import EarlyStopping
from farhop.runner.training.learner import Learner
from farhop.runner.tricks.base import Trick, keeps_best_stage, stage_count


class History:
    """Starts from what an earlier attempt saved. A stage is resumed by beginning it again and overwriting its state.

    Attributes:
        stages, metrics: The finished stages' summaries, and every epoch's figures.
        scores: The last finished stage's logits.
        kept, kept_stage: The finished stage that the result may yet come from.
    """

    def __init__(self, log: Log, autosave: Autosave, targets: Targets) -> None:
        self._log, self.autosave = log, autosave
        saved = self._saved = autosave.load() or {}
        self.stages: list[dict[str, Any]] = saved.get("summaries", [])
        self.metrics: list[dict[str, Any]] = saved.get("metrics", [])
        previous, kept = saved.pop("previous", None), saved.pop("best", None)
        self.scores: Scores | None = previous and Scores(previous[0], previous[1], targets)
        self.kept: Checkpoint | None = kept and Checkpoint(kept["weights"], kept["labels"] and Labels(**kept["labels"]))
        self.kept_stage, self.costs = 0, CostMeter(*saved.get("costs", ()))
        for metrics in self.metrics:
            log(metrics)

    def record(self, metrics: dict[str, Any]) -> None:
        self.metrics.append(metrics)
        self._log(metrics)

    def add_stage(self, summary: dict[str, Any]) -> None:
        self.stages.append(summary)
        self._saved = {}

    def end_stage(self, summary: dict[str, Any], reached: Checkpoint, tricks: Sequence[Trick], metric: Metric) -> None:
        self.add_stage(summary)
        self.kept_stage = stage_count(tricks) - 1
        if keeps_best_stage(tricks):
            # Of equally good stages, the last.
            self.kept_stage = max((metric.merit(each["valid"]), index) for index, each in enumerate(self.stages))[1]
        if self.kept_stage == len(self.stages) - 1:
            self.kept = reached

    def save_if_due(
        self, learner: Learner, tricks: Sequence[Trick], stopping: EarlyStopping, epoch: int, now: bool = False
    ) -> None:
        def state() -> State:
            previous, kept = learner.stage.previous, self.kept
            labels = kept and kept.pseudo_labels
            rows = labels and {"nodes": labels.nodes, "rows": labels.rows}
            return learner.state() | {
                "summaries": self.stages,
                "metrics": self.metrics,
                "costs": [self.costs.figures, self.costs.epochs],
                "best": kept and {"weights": kept.weights, "labels": rows},
                "previous": previous and [previous.nodes, previous.logits],
                "epoch": epoch,
                "paused": now,
                "selection": stopping.state(),
                "tricks": [trick.state(learner.stage) for trick in tricks],
            }

        is_last = epoch == learner.stage.epochs or stopping.out_of_patience
        self.autosave.offer(state if all(trick.resumable for trick in tricks) else None, is_last, now)

    def resume_stage(self, learner: Learner, tricks: Sequence[Trick], stopping: EarlyStopping, title: str) -> int:
        """Returns the number of epochs that the stage has finished."""
        if not (saved := self._saved):
            return 0
        learner.restore(saved)
        stopping.restore(saved["selection"])
        for trick, state in zip(tricks, saved["tricks"], strict=True):
            trick.restore(learner.stage, state)
        self.autosave.restore_generators(saved)
        if not saved.get("paused"):
            say(f"{title}: going on after epoch {saved['epoch']}")
        return saved["epoch"]
