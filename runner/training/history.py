"""All that training holds between two epochs. A stage is restored by beginning it again and overwriting this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets
from farhop.runner.storage.autosave import optimizer_state, restore_optimizer
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.early_stopping import Selection
from farhop.runner.tricks.base import Trick
from farhop.runner.tricks.stage import Stage


@dataclass
class History:
    """The finished stages' summaries, every epoch's metrics, and an earlier stage that may yet prove the best."""

    summaries: list[dict[str, Any]] = field(default_factory=list)
    metrics: list[dict[str, Any]] = field(default_factory=list)
    best: State | None = None

    @staticmethod
    def of(saved: State | None, targets: Targets) -> tuple["History", Scores | None]:
        """With the last finished stage's logits."""
        if saved is None:
            return History(), None
        previous = saved.pop("previous")
        return History(saved["summaries"], saved["metrics"], saved.get("best")), previous and Scores(
            previous[0], previous[1], targets
        )


@dataclass(frozen=True)
class Snapshots:
    history: History
    stage: Stage
    tricks: Sequence[Trick]
    optimizer: torch.optim.Optimizer
    selection: Selection

    @property
    def are_possible(self) -> bool:
        return all(trick.resumable for trick in self.tricks)

    def take(self, epoch: int) -> State:
        stage = self.stage
        return {
            "summaries": self.history.summaries,
            "metrics": self.history.metrics,
            "best": self.history.best,
            "previous": None if stage.previous is None else [stage.previous.nodes, stage.previous.logits],
            "epoch": epoch,
            "model": stage.model.state_dict(),
            "validated": None if stage.validated is stage.model else stage.validated.state_dict(),
            "optimizer": optimizer_state(self.optimizer),
            "selection": self.selection.snapshot(),
            "tricks": [trick.state(stage) for trick in self.tricks],
        }

    def restore(self, saved: State) -> int:
        """Returns the number of finished epochs."""
        self.stage.model.load_state_dict(saved["model"])
        if saved["validated"] is not None:
            self.stage.validated.load_state_dict(saved["validated"])
        restore_optimizer(self.optimizer, saved["optimizer"])
        self.selection.restore(saved["selection"])
        for trick, state in zip(self.tricks, saved["tricks"], strict=True):
            trick.restore(self.stage, state)
        return saved["epoch"]
