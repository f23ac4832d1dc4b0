"""torch's fused Adam without its Optimizer class, which imports the compiler. That takes longer than a small run."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

MOMENTS = ("exp_avg", "exp_avg_sq")


class PlainAdam:
    """As much of torch.optim.Adam as `Descent` uses without a scheduler, with the same stored state."""

    def __init__(self, groups: list[dict[str, Any]], **settings: Any) -> None:
        usual: dict[str, Any] = {"betas": (0.9, 0.999), "eps": 1e-8}
        self.param_groups = [usual | settings | group for group in groups]
        self._parameters = [each for group in self.param_groups for each in group["params"]]
        self._state = dict[Tensor, dict[str, Tensor]]()

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            weights = [each for each in group["params"] if each.grad is not None]
            states = [self._state.get(each) or self._begin(each) for each in weights]
            means, squares, steps = ([state[name] for state in states] for name in (*MOMENTS, "step"))
            numbers = {key: group[key] for key in ("lr", "weight_decay", "eps")}
            numbers |= {"beta1": group["betas"][0], "beta2": group["betas"][1], "amsgrad": False, "maximize": False}
            grads = [each.grad for each in weights]
            adam(weights, grads, means, squares, [], steps, fused=True, **numbers)

    def zero_grad(self) -> None:
        for each in self._parameters:
            each.grad = None

    def state_dict(self) -> dict[str, Any]:
        states = {place: self._state[each] for place, each in enumerate(self._parameters) if each in self._state}
        return {"state": states, "param_groups": self.param_groups}

    def load_state_dict(self, whole: dict[str, Any]) -> None:
        for place, saved in whole["state"].items():
            for name, value in self._begin(self._parameters[place]).items():
                value.copy_(saved[name])

    def _begin(self, weight: Tensor) -> dict[str, Tensor]:
        self._state[weight] = {name: torch.zeros_like(weight) for name in MOMENTS} | {"step": weight.new_zeros(())}
        return self._state[weight]
