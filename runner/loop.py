"""The one training loop: stages, epochs, steps, validation, selection."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.label_hops import Labels
from farhop.data.progress import progress, say
from farhop.models.inputs import HasParameterGroups
from farhop.runner.evaluator import Evaluator
from farhop.runner.hardware import seed_everything, to_device
from farhop.runner.problem import Scores
from farhop.runner.selection import Selection
from farhop.runner.settings import TrainSettings
from farhop.runner.stage import SUPERVISED, Group, Stage, Step, mixed_batches
from farhop.runner.tricks.base import Trick, stage_count
from farhop.runner.views import View

Log = Callable[[dict[str, Any]], None]


@dataclass
class Outcome:
    """The last stage's best model, the pseudo-labels in its label input, and its post-processed logits."""

    model: nn.Module
    pseudo_labels: Labels | None
    scores: Scores
    valid: float
    test: float
    stages: list[dict[str, Any]]


@dataclass
class Trainer:
    view: View
    new_model: Callable[[], nn.Module]
    tricks: Sequence[Trick]
    settings: TrainSettings
    evaluator: Evaluator
    log: Log
    title: str

    def train(self, seed: int, teacher: Scores | None = None) -> Outcome:
        num_stages = stage_count(self.tricks)
        summaries: list[dict[str, Any]] = []
        scores: Scores | None = None
        for index in range(num_stages):
            seed_everything(seed, index)
            stage = self.begin_stage(index, scores, teacher)
            title = f"{self.title}, stage {index + 1} of {num_stages}" if num_stages > 1 else self.title
            summary = self._train_stage(stage, title)
            model, pseudo_labels = stage.validated, stage.pseudo_labels if self.view.uses_labels else None
            # Their matrices are as large as the ones that come next.
            stage.previous = stage.pseudo_labels = scores = None
            scores = self.view.predict(model, self.view.demand.nodes)
            _require_finite(scores.logits.sum(), "A prediction", title)
            valid, test = self.evaluator.valid(scores), self.evaluator.test(scores)
            summaries.append({**summary, "valid": valid, "test": test})
            say(f"{title}: valid {valid:.2%}, test {test:.2%}")
            if index + 1 < num_stages:
                pseudo_labels = None

        assert scores is not None
        final = scores
        for trick in self.tricks:
            final = trick.postprocess(self.view.problem, final)
        if final is not scores:
            final = replace(final, targets=scores.targets)
            valid, test = self.evaluator.valid(final), self.evaluator.test(final)
            say(f"{self.title}, post-processed: valid {valid:.2%}, test {test:.2%}")
        return Outcome(model, pseudo_labels, final, valid, test, summaries)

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
        return stage

    def _train_stage(self, stage: Stage, title: str) -> dict[str, int]:
        """Leaves `stage.validated` at its best-validation checkpoint."""
        settings = self.settings
        pseudo_labelled = 0 if stage.pseudo_labels is None else len(stage.pseudo_labels.nodes)
        if not any(parameter.requires_grad for parameter in stage.model.parameters()):
            return {"epochs": 0, "best_epoch": 0, "pseudo_labels": pseudo_labelled}
        optimizer, best = self.new_optimizer(stage.model), Selection(settings, self.evaluator)

        with progress(title, stage.epochs) as bar:
            for epoch in range(1, stage.epochs + 1):
                loss = self.train_epoch(stage, epoch - 1, optimizer)
                _require_finite(loss, f"The loss in epoch {epoch}", title)
                metrics = {"stage": stage.index, "epoch": epoch, "loss": float(loss)}
                if epoch % settings.validate_every == 0 or epoch == stage.epochs:
                    scores = self.view.predict(stage.validated, self.evaluator.valid_nodes)
                    _require_finite(scores.logits.sum(), "A prediction", title)
                    metrics |= best.consider(epoch, stage.validated, scores)
                self.log(metrics)
                bar.advance(
                    note=f"loss {metrics['loss']:.3f}" + (f", best valid {best.valid:.2%}" if best.epoch else "")
                )
                if best.out_of_patience:
                    break

        stage.validated.load_state_dict(best.state)
        return {"epochs": epoch, "best_epoch": best.epoch, "pseudo_labels": pseudo_labelled}

    def new_optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        parameters = model.parameter_groups() if isinstance(model, HasParameterGroups) else model.parameters()
        return torch.optim.Adam(parameters, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)

    def train_epoch(self, stage: Stage, epoch: int, optimizer: torch.optim.Optimizer) -> Tensor:
        """The mean loss, still on the device: reading it at every step would make the host wait."""
        for trick in self.tricks:
            trick.begin_epoch(stage, epoch)
        losses = []
        for positions in mixed_batches(stage.groups, stage.batch_size, self.view.batches_by):
            step = Step(stage, epoch, {name: stage.groups[name].nodes[piece] for name, piece in positions.items()})
            main_pass = {name: nodes for name, nodes in step.nodes.items() if stage.groups[name].in_main_pass}
            sizes = [len(nodes) for nodes in main_pass.values()]
            # Batch normalisation is undefined for one node.
            if sum(sizes) < 2:
                continue
            logits = self.view.logits(stage.model, torch.cat(list(main_pass.values())), stage.perturbation)
            step.logits = dict(zip(main_pass, logits.split(sizes), strict=True))
            step.classes = to_device(stage.classes[positions[SUPERVISED]], self.view.device)

            terms = [term for trick in self.tricks if (term := trick.loss(step)) is not None]
            supervised = stage.problem.targets.loss(step.logits[SUPERVISED], step.classes)
            loss = sum(terms, step.supervised_weight * supervised)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            for trick in self.tricks:
                trick.after_step(step)
            losses.append(loss.detach())
        if not losses:
            raise FarhopError("No batch has two nodes to train on. Label more nodes, or raise train.batch_size.")
        return torch.stack(losses).mean()


def _require_finite(value: Tensor, what: str, title: str) -> None:
    if not math.isfinite(number := float(value)):
        raise FarhopError(
            f"{what} is {'NaN' if math.isnan(number) else 'infinite'} ({title}). "
            "Lower train.lr, or scale the inputs with features.scaling=standard."
        )
