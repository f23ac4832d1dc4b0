"""What models and tricks report while an epoch trains: values for the log, and further terms of the loss."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from farhop.data.errors import FarhopError

# The loop's own figures.
RESERVED = ("stage", "epoch", "loss", "lr", "train", "valid", "valid_loss")


@dataclass
class Ledger:
    """`values` are an epoch's, and `losses` those that the model has returned since they were last taken."""

    values: dict[str, list[Tensor]] = field(default_factory=lambda: defaultdict(list))
    losses: dict[str, list[Tensor]] = field(default_factory=lambda: defaultdict(list))

    def means(self) -> dict[str, float]:
        return {name: sum(map(float, values)) / len(values) for name, values in self.values.items()}


_open: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def recording(ledger: Ledger) -> Iterator[None]:
    token = _open.set(ledger)
    try:
        yield
    finally:
        _open.reset(token)


def log(name: str, value: Tensor | float) -> None:
    """Adds the epoch's mean of these values to metrics.jsonl and W&B. Outside a training epoch it does nothing."""
    if name in RESERVED:
        raise FarhopError(f"farhop logs {name} itself. Give your value another name.")
    if ledger := _open.get():
        ledger.values[name].append(torch.as_tensor(value).detach().float().mean())


def take_losses() -> dict[str, Tensor]:
    """Each one's mean over the passes that returned it, so that a trick's further passes do not multiply it."""
    losses, ledger = {}, _open.get()
    while ledger and ledger.losses:
        name, values = ledger.losses.popitem()
        losses[name] = torch.stack(values).mean()
    return losses


def logits_of(output: Any) -> Any:
    """A model may return a tuple. Single numbers after its logits, or a mapping of them, are added to the loss."""
    if not isinstance(output, tuple | list):
        return output
    if (ledger := _open.get()) and torch.is_grad_enabled():
        for place, part in enumerate(output[1:], 1):
            named = part if isinstance(part, Mapping) else {"auxiliary" if place == 1 else f"auxiliary_{place}": part}
            for name, value in named.items():
                if isinstance(value, Tensor) and value.numel() == 1:
                    ledger.losses[name].append(value.float().reshape(()))
    return output[0]
