"""Without dropout or batch statistics, validation computes what the next training step needs. That is done once."""

from typing import Any

import torch
from torch import Tensor, nn

from farhop.models.layered import LayeredModel
from farhop.models.parts import parts_of
from farhop.runner.views.topology import needs_dgl


def is_plain(model: nn.Module) -> bool:
    """Whether a view may rearrange its pass: the layers are farhop's own, and nothing watches or compiles them."""
    return isinstance(model, LayeredModel) and not (model._frozen or needs_dgl(model) or is_watched(model))


def is_watched(model: nn.Module) -> bool:
    """A hook or the compiler expects `forward` to be called."""
    hooked = any(part._forward_hooks or part._forward_pre_hooks for part in parts_of(model))
    return hooked or model._compiled_call_impl is not None


def can_share(model: nn.Module) -> bool:
    if not isinstance(model, LayeredModel):
        return False
    rates = (rate for part in parts_of(model) for name, rate in vars(part).items() if name.endswith("dropout"))
    return (
        not any(rates)
        and not any(isinstance(part, nn.BatchNorm1d) for part in parts_of(model))
        and all(parameter.requires_grad for parameter in model.parameters())
        and is_plain(model)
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
