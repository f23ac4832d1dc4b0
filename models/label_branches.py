"""Networks that turn propagated labels, of shape (label hops, B, C), into logits."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.blocks import Perceptron
from farhop.models.hop_attention import HopScorer, weighted_sum
from farhop.models.inputs import LabelInputs
from farhop.models.ops.fused import RELU

LabelBranch = Literal["none", "published", "attention", "cross_fitted"]


def label_inputs(branch: LabelBranch, hops: int, operator: str, folds: int) -> LabelInputs | None:
    """`published` reads the last hop alone, since earlier ones carry more of a node's own label."""
    if branch == "none":
        return None
    return LabelInputs(hops, operator, branch != "published", folds if branch == "cross_fitted" else 1)


def side_by_side(labels: Tensor) -> Tensor:
    """(hops, B, C) -> (B, hops * C)"""
    return labels.transpose(0, 1).flatten(1)


class LabelAttention(nn.Module):
    r"""The label branch of GAMLP's second version, from `"Graph Attention Multi-Layer Perceptron"
    <https://arxiv.org/abs/2206.04355>`_.

    .. math::
        Y'_l = (1 - \beta_l) Y_l + \beta_l Y_L, \qquad \beta_l = \cos \frac{\pi (l - 1)}{2 L}

    The :math:`Y'_l` are weighed by recursive attention or, given a `reference` network, by JK attention, which
    leaves :math:`Y_1` unmixed.
    """

    pull: Tensor

    def __init__(
        self,
        num_classes: int,
        hops: int,
        scorer: HopScorer,
        reference: Perceptron | None,
        dropout: float,
        attention_dropout: float,
    ) -> None:
        super().__init__()
        self.scorer, self.reference = scorer, reference
        self.dropout, self.attention_dropout = dropout, attention_dropout
        # The authors allocate this matrix and never use it. Published parameter counts include it.
        self.unused = nn.Parameter(torch.zeros(num_classes, num_classes), requires_grad=False)
        pull = torch.cos(math.pi * torch.arange(hops) / (2 * hops))
        if reference is not None:
            pull[0] = 0
        self.register_buffer("pull", pull.view(-1, 1, 1), persistent=False)

    def forward(self, labels: Tensor) -> Tensor:
        """(hops, B, C) -> (B, C)"""
        labels = torch.lerp(labels, labels[-1], self.pull).transpose(0, 1)  # (B, hops, C)
        if self.reference is None:
            products = (labels @ self.scorer.halves.T).permute(2, 0, 1)
            return weighted_sum(self.scorer.recursive(products, rate=0.0), labels)
        reference = ops.norm_act_drop(self.reference(labels.flatten(1)), None, RELU, self.dropout, self.training)
        weights = self.scorer.against(reference, labels)
        return weighted_sum(ops.dropout(weights, self.attention_dropout, self.training), labels)
