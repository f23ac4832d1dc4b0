"""Modules that pass a tensor on unchanged. They mark what `task=explain` can draw."""

from torch import nn


class AttentionProbe(nn.Identity):
    """Each requested node's weights over its hops or layers, from 0: shape (B, steps). `step` names one of them."""

    def __init__(self, step: str) -> None:
        super().__init__()
        self.step = step


class PositionProbe(nn.Identity):
    """One layer's learnt positions: shape (N, heads, D)."""
