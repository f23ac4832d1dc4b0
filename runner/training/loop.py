"""The one training loop: stages, epochs, steps, validation, selection."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.progress import progress, say
from farhop.data.propagation.label_hops import Labels
from farhop.models.inputs import HasParameterGroups
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.process.devices import seed_everything, to_device
from farhop.runner.process.distributed import Team
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.early_stopping import Selection
from farhop.runner.training.first_stage import FirstStage
from farhop.runner.training.history import History, Snapshots
from farhop.runner.tricks.base import Trick, keeps_best_stage, stage_count
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step, mixed_batches
from farhop.runner.views import View

Log = Callable[[dict[str, Any]], None]


@dataclass
class Outcome:
    """The kept stage's best model, the pseudo-labels in its label input, and its post-processed logits.

    Args:
        not_applied: The positions of the tricks whose post-processing would have lowered the validation score.
        choice: Among the candidates for `auto` settings.
    """

    model: nn.Module
    pseudo_labels: Labels | None
    scores: Scores
    valid: float
    test: float
    stages: list[dict[str, Any]]
    kept_stage: int
    not_applied: list[int] = field(default_factory=list)
    choice: dict[str, Any] | None = None


class Trial(NamedTuple):
    valid: float
    seconds: float


@dataclass
class Trainer:
    view: View
    new_model: Callable[[], nn.Module]
    tricks: Sequence[Trick]
    settings: TrainSettings
    evaluator: Evaluator
    log: Log
    title: str
    progress: Progress = field(default_factory=Progress)
    first_stage: FirstStage | None = None
    team: Team = field(default_factory=Team.current)

    def train(self, seed: int, teacher: Scores | None = None) -> Outcome:
        num_stages, saved = stage_count(self.tricks), self.progress.load()
        self._history, scores = History.of(saved, self.view.problem.targets)
        for metrics in self._history.metrics:
            self.log(metrics)
        summaries = self._history.summaries
        for index in range(len(summaries), num_stages):
            seed_everything(seed, index)
            stage = self.begin_stage(index, scores, teacher)
            title = f"{self.title}, stage {index + 1} of {num_stages}" if num_stages > 1 else self.title
            summary, saved = self._train_or_share(stage, title, saved), None
            model, pseudo_labels = stage.validated, stage.pseudo_labels if self.view.uses_labels else None
            # Their matrices are as large as the ones that come next.
            stage.previous = stage.pseudo_labels = scores = None
            scores = self.team.predict(self.view, model, self.view.demand.nodes)
            _require_finite(scores.logits.sum(), "A prediction", title)
            valid, test = self.evaluator.valid(scores), self.evaluator.test(scores)
            summaries.append({**summary, "valid": valid, "test": test})
            say(f"{title}: valid {valid:.2%}, test {test:.2%}")
            if index + 1 < num_stages:
                if keeps_best_stage(self.tricks) and _best_stage(summaries) == index:
                    self._history.best = {
                        "weights": model.state_dict(),
                        "labels": pseudo_labels and vars(pseudo_labels),
                    }
                pseudo_labels = None

        assert scores is not None
        outcome = Outcome(model, pseudo_labels, scores, valid, test, summaries, num_stages - 1)
        if self._history.best and (best := _best_stage(summaries)) < outcome.kept_stage:
            outcome = self._back_to(best, self._history.best, outcome)
        return self._post_processed(outcome)

    def try_out(self, seed: int) -> Trial:
        """The first stage alone. It never scores the test nodes."""
        saved = self.progress.load()
        self._history, _ = History.of(saved, self.view.problem.targets)
        seed_everything(seed, 0)
        stage = self.begin_stage(0, None, None)
        self._train_or_share(stage, self.title, saved)
        scores = self.team.predict(self.view, stage.validated, self.evaluator.valid_nodes)
        return Trial(self.evaluator.valid(scores), self.progress.clock.read())

    def _back_to(self, index: int, kept: State, last: Outcome) -> Outcome:
        say(f"{self.title}: keeping stage {index + 1}, the best on validation")
        last.model.load_state_dict(kept["weights"])
        pseudo_labels = Labels(**kept["labels"]) if kept["labels"] else None
        self.view.use_pseudo_labels(pseudo_labels)
        scores, summary = self.team.predict(self.view, last.model, self.view.demand.nodes), last.stages[index]
        return Outcome(last.model, pseudo_labels, scores, summary["valid"], summary["test"], last.stages, index)

    def _post_processed(self, outcome: Outcome) -> Outcome:
        scores, valid, not_applied = outcome.scores, outcome.valid, []
        for index, trick in enumerate(self.tricks):
            if (changed := trick.postprocess(self.view.problem, scores)) is scores:
                continue
            changed = replace(changed, targets=scores.targets)
            if (new_valid := self.evaluator.valid(changed)) < valid and trick.keeps_best:
                say(f"{self.title}: not post-processed, which would lower valid to {new_valid:.2%}")
                not_applied.append(index)
            else:
                scores, valid = changed, new_valid
        if scores is not outcome.scores:
            outcome = replace(outcome, scores=scores, valid=valid, test=self.evaluator.test(scores))
            say(f"{self.title}, post-processed: valid {valid:.2%}, test {outcome.test:.2%}")
        return replace(outcome, not_applied=not_applied)

    def begin_stage(self, index: int, previous: Scores | None, teacher: Scores | None) -> Stage:
        problem, model = self.view.problem, self.new_model()
        stage = Stage(
            index=index,
            epochs=self.settings.epochs_of(index),
            problem=problem,
            pool=problem.pool(self.settings.pool),
            previous=previous,
            teacher=teacher,
            view=self.view,
            new_model=self.new_model,
            model=model,
            validated=model,
            batch_size=self.settings.nodes_per_batch,
            groups={SUPERVISED: Group(problem.train)},
            classes=problem.train_classes,
        )
        for trick in self.tricks:
            trick.begin_stage(stage)
        self.view.use_pseudo_labels(stage.pseudo_labels)
        self._loss_of = self.team.averaging(model, partial(_step_loss, self.tricks))
        return stage

    def _train_or_share(self, stage: Stage, title: str, saved: State | None) -> dict[str, int]:
        """Leaves `stage.validated` at its best-validation checkpoint."""
        pseudo_labelled = 0 if stage.pseudo_labels is None else len(stage.pseudo_labels.nodes)
        summary, history = {"epochs": 0, "best_epoch": 0, "pseudo_labels": pseudo_labelled}, self._history
        if not any(parameter.requires_grad for parameter in stage.model.parameters()):
            return summary
        if stage.index or self.first_stage is None:
            return summary | self._train_stage(stage, title, saved)
        clock, before = self.progress.clock, self.progress.clock.read()

        def train() -> State:
            clock.set(before)  # Waiting for another job is no training.
            trained = summary | self._train_stage(stage, title, saved)
            return {"summary": trained, "metrics": history.metrics, "seconds": clock.read()}

        first = self.first_stage.fetch(stage.validated, train, title)
        clock.set(first["seconds"])
        # The epochs that only another run has logged.
        for metrics in first["metrics"][len(history.metrics) :]:
            self._record(metrics)
        return first["summary"]

    def _train_stage(self, stage: Stage, title: str, saved: State | None) -> dict[str, int]:
        settings, team = self.settings, self.team
        optimizer, best = self.new_optimizer(stage.model), Selection(settings, self.evaluator)
        snapshots, epoch = Snapshots(self._history, stage, self.tricks, optimizer, best), 0
        if saved:
            epoch = snapshots.restore(saved)
            self.progress.restore_generators(saved)
            say(f"{title}: going on after epoch {epoch}")

        with progress(title, stage.epochs) as bar:
            bar.advance(epoch)
            while epoch < stage.epochs and not best.out_of_patience:
                epoch += 1
                loss = self.train_epoch(stage, epoch - 1, optimizer)
                _require_finite(loss, f"The loss in epoch {epoch}", title)
                metrics = {"stage": stage.index, "epoch": epoch, "loss": float(loss)}
                if epoch % settings.validate_every == 0 or epoch == stage.epochs:
                    scores = team.predict(self.view, stage.validated, self.evaluator.valid_nodes)
                    _require_finite(scores.logits.sum(), "A prediction", title)
                    metrics |= best.consider(epoch, stage.validated, scores)
                self._record(metrics)
                bar.advance(
                    note=f"loss {metrics['loss']:.3f}" + (f", best valid {best.valid:.2%}" if best.epoch else "")
                )
                self.progress.offer(partial(snapshots.take, epoch) if snapshots.are_possible else None)

        stage.validated.load_state_dict(best.state)
        return {"epochs": epoch, "best_epoch": best.epoch}

    def _record(self, metrics: dict[str, Any]) -> None:
        self._history.metrics.append(metrics)
        self.log(metrics)

    def new_optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        parameters = model.parameter_groups() if isinstance(model, HasParameterGroups) else model.parameters()
        return torch.optim.Adam(parameters, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)

    def train_epoch(self, stage: Stage, epoch: int, optimizer: torch.optim.Optimizer) -> Tensor:
        """The mean loss, still on the device: reading it at every step would make the host wait."""
        for trick in self.tricks:
            trick.begin_epoch(stage, epoch)
        team, losses = self.team, []
        # GPUs may disagree on which nodes are confident, and would then make different numbers of steps.
        stage.groups = team.leaders(lambda: stage.groups)
        for number, batch in enumerate(mixed_batches(stage.groups, stage.batch_size, self.view.batches_by)):
            positions = {name: team.share(piece) for name, piece in batch.items()}
            # Batch normalisation is undefined for one node.
            if sum(len(piece) for name, piece in positions.items() if stage.groups[name].in_main_pass) < 2:
                continue
            step = Step(stage, epoch, {name: stage.groups[name].nodes[piece] for name, piece in positions.items()})
            step.classes = to_device(stage.classes[positions[SUPERVISED]], self.view.device)
            with team.own_noise(epoch, number, self.view.device):
                loss = self._loss_of(step)
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                for trick in self.tricks:
                    trick.after_step(step)
            losses.append(loss.detach())
        if not losses:
            raise FarhopError("No batch has two nodes to train on. Label more nodes, or raise train.batch_size.")
        team.adopt_buffers(stage.model, stage.validated)
        return team.mean(torch.stack(losses).mean())


def _best_stage(summaries: list[dict[str, Any]]) -> int:
    """Of equally good stages, the last."""
    return max(range(len(summaries)), key=lambda index: (summaries[index]["valid"], index))


def _step_loss(tricks: Sequence[Trick], step: Step) -> Tensor:
    stage = step.stage
    main_pass = {name: nodes for name, nodes in step.nodes.items() if stage.groups[name].in_main_pass}
    logits = stage.view.logits(stage.model, torch.cat(list(main_pass.values())), stage.perturbation)
    step.logits = dict(zip(main_pass, logits.split([len(nodes) for nodes in main_pass.values()]), strict=True))
    terms = [term for trick in tricks if (term := trick.loss(step)) is not None]
    supervised = stage.problem.targets.loss(step.logits[SUPERVISED], step.classes)
    return sum(terms, step.supervised_weight * supervised)


def _require_finite(value: Tensor, what: str, title: str) -> None:
    if not math.isfinite(number := float(value)):
        raise FarhopError(
            f"{what} is {'NaN' if math.isnan(number) else 'infinite'} ({title}). "
            "Lower train.lr, or scale the inputs with features.scaling=standard."
        )
