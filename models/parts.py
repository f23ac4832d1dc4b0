"""Walking a model's modules in every pass. torch's own ways take as long as a small model's layer."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from farhop.models.encoder import Encoder


def parts_of(model: nn.Module) -> list[nn.Module]:
    """As `model.modules()`, but a shared one may come twice."""
    parts = [model]
    for part in parts:
        parts += [child for child in part._modules.values() if child is not None]
    return parts


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    was_training, parts = model.training, parts_of(model)
    # A user's `train` may do more than set the flag, and TorchScript keeps the flag elsewhere.
    is_plain = all(type(part).train in (nn.Module.train, Encoder.train) and "training" in vars(part) for part in parts)

    def train(mode: bool) -> None:
        for part in parts if is_plain else ():
            vars(part)["training"] = mode
        if not is_plain:
            model.train(mode)

    train(False)
    with torch.no_grad():
        yield
    train(was_training)
