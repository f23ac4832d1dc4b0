"""From gradients to new weights: clipping, the optimiser and its schedule, for training and pre-training alike."""

import inspect
import warnings
from typing import Any

import torch
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from farhop.data.errors import FarhopError
from farhop.runner.config.optimisation import Optimisation
from farhop.runner.config.settings import PretrainSettings, TrainSettings
from farhop.runner.storage.tensor_files import State
from farhop.runner.training.adam import PlainAdam


class Descent:
    """A scheduler that takes `steps_per_epoch` advances with each step, if their number is known. Others do by epochs.

    Args:
        groups: As torch's optimisers take them. What a group leaves unsaid comes from the settings.
    """

    def __init__(
        self,
        groups: list[dict[str, Any]],
        chosen: Optimisation,
        settings: TrainSettings | PretrainSettings,
        epochs: int,
        steps_per_epoch: int | None = None,
    ) -> None:
        groups = [group | {"params": list(group["params"])} for group in groups]
        self._parameters, self._max_norm = (
            [each for group in groups for each in group["params"]],
            settings.max_gradient_norm,
        )
        groups = _sparing_vectors(groups) if chosen.spares_norms_and_biases else groups
        self.optimizer: Any
        numbers, arguments = {"lr": settings.lr, "weight_decay": settings.weight_decay}, chosen.optimizer.arguments
        if chosen.is_plain_adam and all(group.keys() <= {"params", *numbers} for group in groups):
            self.optimizer = PlainAdam(groups, **numbers | arguments)
        else:
            self.optimizer = chosen.optimizer(groups, **numbers, fused=not arguments.get("foreach"))
        if getattr(inspect.signature(self.optimizer.step).parameters.get("closure"), "default", None) is not None:
            raise FarhopError(f"optimizer={chosen.optimizer.name} repeats a step's pass, which tricks do not allow.")
        self._by_step = bool(steps_per_epoch) and chosen.scheduler.takes("steps_per_epoch")
        ticks = steps_per_epoch if self._by_step and steps_per_epoch else 1
        lengths = {"epochs": epochs, "T_max": epochs * ticks, "total_steps": epochs * ticks, "steps_per_epoch": ticks}
        self._scheduler = chosen.scheduler(optimizer=self.optimizer, **lengths)
        self._signals: list[list[float]] = []

    @property
    def lr(self) -> float:
        return float(self.optimizer.param_groups[0]["lr"])

    def step(self) -> None:
        if self._max_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._max_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()

    def end_step(self) -> None:
        if self._by_step:
            self._advance([])

    def end_epoch(self, loss: float | None, merit: float | None = None) -> None:
        """A plateau is one of the `loss`, or with `mode: max` of the score. Without these figures it waits."""
        if isinstance(self._scheduler, ReduceLROnPlateau):
            if loss is not None:
                self._advance([loss if self._scheduler.mode == "min" else -loss if merit is None else merit])
        elif self._scheduler and not self._by_step:
            self._advance([])

    def state(self) -> State:
        """JSON has no numbers for keys, and cannot hold a scheduler. So its calls are kept, and repeated."""
        whole = self.optimizer.state_dict()
        numbers = [{key: each for key, each in group.items() if _is_number(each)} for group in whole["param_groups"]]
        return {"weights": list(whole["state"].items()), "groups": numbers, "signals": self._signals}

    def restore(self, state: State) -> None:
        for signal in state["signals"]:
            self._advance(signal)
        groups = zip(self.optimizer.state_dict()["param_groups"], state["groups"], strict=True)
        self.optimizer.load_state_dict({"state": dict(state["weights"]), "param_groups": [a | b for a, b in groups]})

    def _advance(self, signal: list[float]) -> None:
        self._signals.append(signal)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Detected call of `lr_scheduler.step")
            self._scheduler.step(*signal)


def _sparing_vectors(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Biases and the scales of norms are the weights with one dimension."""
    matrices = [group | {"params": [each for each in group["params"] if each.ndim > 1]} for group in groups]
    vectors = [group | {"params": [each for each in group["params"] if each.ndim <= 1]} for group in groups]
    return [group for group in [*matrices, *(each | {"weight_decay": 0.0} for each in vectors)] if group["params"]]


def _is_number(value: Any) -> bool:
    """Some optimisers count steps or adapt their rate in a group."""
    return isinstance(value, int | float | torch.Tensor)
