"""Without dropout or batch statistics, validation computes what the next training step needs. That is done once."""

from typing import Any

import torch
from torch import Tensor, nn

from farhop.models.inputs import LayeredInputs
from farhop.runner.views.topology import needs_dgl


def can_share(model: nn.Module) -> bool:
    """Only of farhop's own layers is it known that nothing else tells training from evaluation."""
    if not isinstance(getattr(model, "inputs", None), LayeredInputs) or needs_dgl(model):
        return False
    parts = list(model.modules())
    rates = (rate for part in parts for name, rate in vars(part).items() if name.endswith("dropout"))
    return (
        not any(rates)
        and not any(isinstance(part, nn.BatchNorm1d) for part in parts)
        and all(parameter.requires_grad for parameter in model.parameters())
        and not (model._compiled_call_impl or model._forward_hooks or model._forward_pre_hooks)
    )


class SharedPass:
    """The layers' outputs on one graph. The first prediction after a step keeps them, with their autograd graph."""

    def __init__(self) -> None:
        self._stepped: Any = None
        self._layers: list[Tensor] = []
        self._weights: list[tuple[Tensor, int, Tensor]] = []

    def layer_outputs(self, model: Any, graph: Any, features: Any) -> list[Tensor]:
        kept = self._layers if torch.is_grad_enabled() and self._is_unchanged(model) else []
        self._layers, self._weights = [], []
        if torch.is_grad_enabled():
            self._stepped = model
        elif model is self._stepped:
            self._stepped, self._weights = None, [(each, each._version, each.clone()) for each in model.parameters()]
            with torch.enable_grad():
                kept = self._layers = model.layer_outputs(graph, features)
        return kept or model.layer_outputs(graph, features)

    def _is_unchanged(self, model: nn.Module) -> bool:
        """Writing through `.data` leaves the version as it is. Writing equal values still spoils the graph."""
        return all(
            now is then and now._version == version and torch.equal(now, values)
            for now, (then, version, values) in zip(model.parameters(), self._weights, strict=False)
        )
