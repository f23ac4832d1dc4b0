"""The front end that lets a model of hops read a typed graph."""

import math
import random
from itertools import combinations
from typing import Annotated, Literal

import torch
from annotated_types import Interval, Len
from torch import Tensor, nn

from farhop.data import FarhopError, Schema
from farhop.data.errors import suggest

MAX_SUBSETS = 256
# How many to draw, or the names of each one's relations.
Subsets = Annotated[int, Interval(ge=1, le=MAX_SUBSETS)] | Annotated[list[list[str]], Len(1, MAX_SUBSETS)] | None
SubsetInit = Literal["mean", "published"]


class SubsetMixer(nn.Module):
    r"""From `"Scalable Graph Neural Networks for Heterogeneous Graphs" <https://arxiv.org/abs/2011.09679>`_.

    .. math::
        X_k = \sum_s \omega_{k, s} \odot T_s^k X

    Args:
        init: Start from the `mean` of the subsets, or as `published` from Xavier-uniform weights with `gain`.

    Shapes:
        input (K + 1, S, B, F), output (K + 1, B, F)
    """

    def __init__(self, hops: int, subsets: int, width: int, init: SubsetInit, gain: float) -> None:
        super().__init__()
        weights, bound = torch.full((hops + 1, subsets, width), 1 / subsets), gain * math.sqrt(6 / (subsets + width))
        self.weights = nn.Parameter(weights if init == "mean" else weights.uniform_(-bound, bound))

    def forward(self, hops: Tensor) -> Tensor:
        weights = self.weights.unsqueeze(2)
        mixed = hops[:, 0] * weights[:, 0]
        for subset in range(1, hops.shape[1]):
            mixed = mixed.addcmul_(hops[:, subset], weights[:, subset])
        return mixed


def choose_subsets(schema: Schema | None, wanted: Subsets, seed: int) -> tuple[tuple[str, ...], ...] | None:
    """Drawn subsets are distinct, hold each relation with probability 1/2, and touch the classified type."""
    if schema is None and isinstance(wanted, list):
        raise FarhopError("model.subsets names relations, and this graph is not typed. Remove the setting.")
    if schema is None or wanted is None:
        return None
    names = list(dict.fromkeys(name for _, name, _ in schema.relations))
    if isinstance(wanted, list):
        if unknown := [name for subset in wanted for name in subset if name not in names]:
            raise FarhopError(f"model.subsets names the unknown relation {unknown[0]}. {suggest(unknown[0], names)}")
        return tuple(map(tuple, wanted))
    touching = {name for _, name, _ in schema.within_reach(names, 1)}
    if not touching:
        raise FarhopError("No relation touches the classified nodes. Set model.subsets=null.")
    if 2 ** len(names) - 2 ** (len(names) - len(touching)) <= wanted:
        every = (subset for size in range(len(names)) for subset in combinations(names, size + 1))
        return tuple(subset for subset in every if touching & set(subset))
    draws, chosen = random.Random(seed), set[tuple[str, ...]]()
    while len(chosen) < wanted:
        if touching & set(subset := tuple(name for name in names if draws.random() < 0.5)):
            chosen.add(subset)
    return tuple(sorted(chosen))
