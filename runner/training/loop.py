"""The one training loop: stages, epochs, validation and early stopping."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.progress import progress
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.process.allocator import keeping_large_blocks, return_freed_memory
from farhop.runner.process.devices import seed_everything
from farhop.runner.process.interruptions import Pruned
from farhop.runner.storage.run_folder import Checkpoint, Log, Weights, ignore
from farhop.runner.training.early_stopping import EarlyStopping
from farhop.runner.training.history import History
from farhop.runner.training.learner import Learner
from farhop.runner.training.outcome import Outcome, kept_outcome, post_processed
from farhop.runner.training.score_lines import say_scores
from farhop.runner.tricks.base import Trick, stage_count
from farhop.runner.tricks.stage import Stage, new_stage
from farhop.runner.views.base import View


class Diverged(FarhopError):
    """The loss or a prediction is no longer finite."""


@dataclass
class FewerEpochs(Exception):
    """Raised by a `pace`. The run is saved, and can go on from there under these `train` settings."""

    train: dict[str, Any]
    is_handed_over: bool = False


class FirstStage(NamedTuple):
    """One that has been trained already: its best weights, its summary and its costs.

    `model` is there if this process trained it. A user's model may have learnt something outside its weights.
    """

    model: nn.Module | None
    weights: Weights
    summary: dict[str, int]
    costs: dict[str, float]


@dataclass
class Trainer:
    """Trains one run. `history` resumes it, a learner makes the steps, and `pace` is called after each epoch."""

    view: View
    new_model: Callable[[], nn.Module]
    new_learner: Callable[[Stage, Sequence[Trick], TrainSettings], Learner]
    tricks: Sequence[Trick]
    settings: TrainSettings
    evaluator: Evaluator
    history: History
    seed: int
    title: str
    pace: Log = ignore
    # The first stage then draws what a plain loop draws after torch.manual_seed(seed).
    takes_seed_as_given: bool = False
    step_bytes: int = 0

    def train(self, teacher: Scores | None = None, first_stage: FirstStage | None = None) -> Outcome:
        for index in range(len(self.history.stages), stage_count(self.tricks)):
            if first_stage and index == 0:
                learner = self.begin_stage(0, None, teacher, first_stage.model)
                learner.load_weights(first_stage.weights)
                summary = first_stage.summary
                self.history.costs.add(first_stage.costs)
            else:
                summary = self.fit(learner := self.begin_stage(index, self.history.scores, teacher))
            self._score_stage(learner, summary)
        outcome = kept_outcome(self.history, learner, self.title)
        return post_processed(outcome, self.tricks, self.view.problem, self.evaluator, self.title)

    def begin_stage(
        self, index: int, previous: Scores | None, teacher: Scores | None, model: nn.Module | None = None
    ) -> Learner:
        seed_everything(self.seed, index, self.takes_seed_as_given and not index)
        model = self.new_model() if model is None else model
        stage = new_stage(index, self.view, model, self.new_model, self.settings, previous, teacher)
        for trick in self.tricks:
            trick.begin_stage(stage)
        self.view.use_pseudo_labels(stage.pseudo_labels)
        return self.new_learner(stage, self.tricks, self.settings)

    def fit(self, learner: Learner) -> dict[str, int]:
        """Leaves the learner at its best-validation weights."""
        if not learner.is_trainable:
            return _summary(learner.stage, epochs=0, best_epoch=0)
        stage, title = learner.stage, self._title(learner.stage)
        stopping, predict = self._stopping(stage), partial(self.valid_scores, learner)
        epoch = self.history.resume_stage(learner, self.tricks, stopping, title)
        kept = keeping_large_blocks(0 if self.settings.fanouts else self.step_bytes)
        with progress(title, stage.epochs) as bar, self.history.autosave.holding_signals(), kept:
            bar.advance(epoch)
            while epoch < stage.epochs and not stopping.out_of_patience:
                loss = _finite(self.history.costs.train_epoch(learner, epoch), f"The loss in epoch {epoch + 1}", title)
                epoch += 1
                metrics = {"stage": stage.index, "epoch": epoch, "loss": loss} | learner.figures()
                if epoch % self.settings.validate_every == 0 or epoch == stage.epochs:
                    metrics |= self._training_score(learner) | stopping.consider(epoch, learner, predict)
                learner.end_epoch(*stopping.progress_in(metrics))
                try:
                    self.history.record(metrics)
                    self.pace(metrics)
                except Pruned:
                    self.history.save_if_due(learner, self.tricks, stopping, epoch, now=True)
                    raise
                except FewerEpochs:
                    if stopping.epoch and not (learner.plans_ahead or any(trick.plans_ahead for trick in self.tricks)):
                        self.history.save_if_due(learner, self.tricks, stopping, epoch, now=True)
                    raise
                bar.advance(note=f"loss {loss:.3f}{stopping.note}")
                self.history.save_if_due(learner, self.tricks, stopping, epoch)
        self.history.costs.end_fit()
        learner.load_weights(stopping.weights)
        return _summary(stage, epoch, stopping.epoch)

    def valid_scores(self, learner: Learner) -> Scores:
        return self.history.costs.validate(partial(self._predict, learner, self.evaluator.valid_nodes))

    def _training_score(self, learner: Learner) -> dict[str, float]:
        answers = learner.last_answers()
        score = self.evaluator.on_training_nodes(*answers, self.view.problem.targets) if answers else None
        return {} if score is None else {"train": score}

    def _stopping(self, stage: Stage) -> EarlyStopping:
        return EarlyStopping(self.settings, self.evaluator)

    def _checkpoint(self, learner: Learner) -> Checkpoint:
        return Checkpoint(learner.weights(), learner.stage.pseudo_labels if self.view.uses_labels else None)

    def _score_stage(self, learner: Learner, summary: dict[str, int]) -> None:
        stage, history, metric = learner.stage, self.history, self.evaluator.metric
        checkpoint = self._checkpoint(learner)
        # Their matrices are as large as the one that comes next.
        stage.previous = stage.pseudo_labels = history.scores = None
        return_freed_memory()
        predict = partial(self._predict, learner, self.view.workload.nodes)
        history.scores = history.costs.infer(stage, predict, self.evaluator.valid_nodes)
        valid, test = self.evaluator.valid(history.scores), self.evaluator.test(history.scores)
        say_scores(self._title(stage), metric, valid, test)
        history.end_stage({**summary, "valid": valid, "test": test}, checkpoint, self.tricks, metric)

    def _predict(self, learner: Learner, nodes: Tensor) -> Scores:
        scores = learner.predict(nodes)
        _finite(scores.logits.sum(), "A prediction", self._title(learner.stage))
        return scores

    def _title(self, stage: Stage) -> str:
        return stage_title(self.title, stage.index, stage_count(self.tricks))


def stage_title(title: str, index: int, stages: int) -> str:
    return f"{title}, stage {index + 1} of {stages}" if stages > 1 else title


def _summary(stage: Stage, epochs: int, best_epoch: int) -> dict[str, int]:
    pseudo_labelled = 0 if stage.pseudo_labels is None else len(stage.pseudo_labels.nodes)
    return {"epochs": epochs, "best_epoch": best_epoch, "pseudo_labels": pseudo_labelled}


def _finite(value: Tensor | float, what: str, title: str) -> float:
    if not math.isfinite(number := float(value)):
        raise Diverged(
            f"{what} is {'NaN' if math.isnan(number) else 'infinite'} ({title}). "
            "Lower train.lr, or scale the inputs with features.scaling=standard."
        )
    return number
