"""Training a torch module by gradient descent on the tricks' batches and losses, in one process or under torchrun."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

import torch
from torch import Tensor

from farhop.data.errors import FarhopError
from farhop.data.tensors import to_device
from farhop.models.adapted import Adapted
from farhop.models.inputs import HasParameterGroups, HasPhases
from farhop.models.ledger import Ledger, log, recording, take_losses
from farhop.runner.config.optimisation import Optimisation
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.problem import Scores
from farhop.runner.process.distributed import World
from farhop.runner.storage.run_folder import Weights
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.descent import Descent
from farhop.runner.training.learner import MOST_SCORED_NODES, Learner
from farhop.runner.tricks.base import Trick
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step


class GradientLearner(Learner):
    """The `Learner` for a torch module. It trains `stage.model`, and predicts with `stage.validated`."""

    def __init__(
        self, stage: Stage, tricks: Sequence[Trick], settings: TrainSettings, optimisation: Optimisation
    ) -> None:
        self._optimisation, self.plans_ahead, self._ledger = optimisation, optimisation.plans_ahead, Ledger()
        self._answers: list[tuple[Tensor, Tensor]] = []
        self.stage, self._tricks, self._settings, self._world = stage, tricks, settings, World.current()
        self.is_trainable = any(parameter.requires_grad for parameter in stage.model.parameters())
        self._loss_of = self._world.averaging(stage.model, partial(step_loss, tricks))

    @cached_property
    def descent(self) -> Descent:
        model = self.stage.model.module if isinstance(self.stage.model, Adapted) else self.stage.model
        groups = model.parameter_groups() if isinstance(model, HasParameterGroups) else [{"params": model.parameters()}]
        return Descent(groups, self._optimisation, self._settings, self.stage.epochs)

    def train_epoch(self, epoch: int) -> Tensor:
        """The mean loss, still on the device: reading it at every step would make the host wait."""
        self._ledger, self._answers = Ledger(), []
        with recording(self._ledger):
            return self._steps(epoch)

    def figures(self) -> dict[str, float]:
        return {"lr": self.descent.lr} | self._ledger.means()

    def last_answers(self) -> tuple[Tensor, Tensor] | None:
        if not self._answers:
            return None
        logits, classes = (torch.cat(parts).cpu() for parts in zip(*self._answers, strict=True))
        return logits, classes

    def end_epoch(self, loss: float | None, merit: float | None) -> None:
        self.descent.end_epoch(loss, merit)

    def _steps(self, epoch: int) -> Tensor:
        stage, view, world, losses, room = self.stage, self.stage.view, self._world, [], MOST_SCORED_NODES
        if isinstance(stage.model, HasPhases):
            stage.model.enter_phase_of(epoch)
        for trick in self._tricks:
            trick.begin_epoch(stage, epoch)
        # GPUs may disagree on which nodes are confident, and would then make different numbers of steps.
        stage.groups = world.from_main(lambda: stage.groups)
        batches = mixed_batches(stage.groups, stage.batch_size, view.batches_by)
        for number, (batch, upcoming) in enumerate(pairwise([*batches, {}])):
            positions = {name: world.shard(piece) for name, piece in batch.items()}
            # Batch normalisation is undefined for one node.
            if sum(len(piece) for name, piece in positions.items() if stage.groups[name].in_main_pass) < 2:
                continue
            step = Step(stage, epoch, {name: stage.groups[name].nodes[piece] for name, piece in positions.items()})
            step.classes = to_device(stage.classes[positions[SUPERVISED]], view.device)
            with world.own_noise(epoch, number, view.device):
                take_losses()  # Those of passes outside the step do not count.
                loss = self._loss_of(step)
                view.backward(loss, self._main_pass(upcoming))
                self.descent.step()
                for trick in self._tricks:
                    trick.after_step(step)
            losses.append(loss.detach())
            if room > 0:
                rows = slice(None, None, 1 + len(step.classes) // MOST_SCORED_NODES)
                self._answers.append((step.logits[SUPERVISED].detach()[rows], step.classes[rows]))
                room -= len(step.classes)
        if not losses:
            raise FarhopError("No batch has two nodes to train on. Label more nodes, or raise train.batch_size.")
        world.broadcast_buffers(stage.model, stage.validated)
        return world.mean(torch.stack(losses).mean())

    def _main_pass(self, batch: dict[str, Tensor]) -> Tensor | None:
        """The batch's nodes, if a view can prepare for them. Under torchrun, each step has a seed of its own."""
        groups = self.stage.groups
        nodes = [groups[name].nodes[piece] for name, piece in batch.items() if groups[name].in_main_pass]
        return torch.cat(nodes) if nodes and self._world.size == 1 else None

    def predict(self, nodes: Tensor) -> Scores:
        view, model = self.stage.view, self.stage.validated
        logits = self._world.gathered(lambda shard: view.predict(model, shard).logits, nodes)
        return Scores(nodes, logits, view.problem.targets)

    def weights(self) -> Weights:
        return self.stage.validated.state_dict()

    def load_weights(self, weights: Weights) -> None:
        self.stage.validated.load_state_dict(weights)

    def state(self) -> State:
        model = self.stage.model
        validated = None if self.stage.validated is model else self.weights()
        return {"model": model.state_dict(), "validated": validated, "optimizer": self.descent.state()}

    def restore(self, state: State) -> None:
        self.stage.model.load_state_dict(state["model"])
        if state["validated"] is not None:
            self.load_weights(state["validated"])
        self.descent.restore(state["optimizer"])


def step_loss(tricks: Sequence[Trick], step: Step) -> Tensor:
    stage = step.stage
    main_pass = {name: nodes for name, nodes in step.nodes.items() if stage.groups[name].in_main_pass}
    logits = stage.view.logits(stage.model, torch.cat(list(main_pass.values())), stage.perturbation)
    step.logits = dict(zip(main_pass, logits.split([len(nodes) for nodes in main_pass.values()]), strict=True))
    terms = [(trick.name, term) for trick in tricks if (term := trick.loss(step)) is not None]
    terms += take_losses().items()
    supervised = step.supervised_weight * stage.supervised_loss(step.logits[SUPERVISED], step.classes)
    for name, term in [(SUPERVISED, supervised), *terms] if terms else ():
        log(f"loss/{name}", term)
    return sum((term for _, term in terms), supervised)


def mixed_batches(
    groups: dict[str, Group], batch_size: int | None, graph_ids: Tensor | None = None
) -> Iterator[dict[str, Tensor]]:
    """Positions within each group, for each step of an epoch.

    Each group is shuffled and cut into pieces in proportion to its size. The epoch ends when any runs out.
    With `graph_ids` it is the graphs that are shuffled, so that a piece touches few of them.
    """
    total = sum(len(group.nodes) for group in groups.values() if group.in_budget)
    sizes = {name: len(group.nodes) * (batch_size or total) // total for name, group in groups.items()}
    sizes[SUPERVISED] = max(sizes[SUPERVISED], 1)

    def order(nodes: Tensor, size: int) -> Tensor:
        if size >= len(nodes):
            return torch.arange(len(nodes))
        if graph_ids is None:
            return torch.randperm(len(nodes))
        return torch.randperm(int(graph_ids.max()) + 1)[graph_ids[nodes]].argsort(stable=True)

    pieces = {name: order(groups[name].nodes, size).split(size) for name, size in sizes.items() if size}
    for positions in zip(*pieces.values(), strict=False):
        yield dict(zip(pieces, positions, strict=True))
