"""GPR-GNN: APPNP with a learnt weight for each hop."""

from typing import Any

import torch
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.graphs import symmetric_matrix
from farhop.models.inputs import LayeredInputs
from farhop.models.ops.sparse import Features
from farhop.models.restarts import PropagatedLogits
from farhop.models.settings import DropRate, OneOrMore, Share, Size


class GPRGNN(PropagatedLogits):
    r"""`"Adaptive Universal Generalized PageRank Graph Neural Network" <https://arxiv.org/abs/2006.07988>`_.

    .. math::
        \mathrm{logits} = \sum_{k=0}^{K} \gamma_k \hat{A}^k \, \mathrm{Drop}(\mathrm{MLP}(X))

    Args:
        hops: :math:`K`.
        alpha: The :math:`\gamma_k` start as personalised PageRank's, :math:`\alpha (1 - \alpha)^k`. The last takes
            the rest. They may turn negative, and have no weight decay.
        logit_dropout: On the MLP's output.
    """

    jumps = True

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        hops: OneOrMore,
        alpha: Share,
        dropout: DropRate,
        input_dropout: DropRate,
        logit_dropout: DropRate,
    ) -> None:
        super().__init__(num_features, hidden, num_classes, dropout, input_dropout)
        self.inputs = LayeredInputs(
            sparse_features=True, depth=hops, width=num_classes, node_floats=2 * num_classes, kept_layers=hops
        )
        self.logit_dropout = logit_dropout
        shares = [alpha * (1 - alpha) ** hop for hop in range(hops)]
        self.hop_weights = nn.Parameter(torch.tensor([*shares, (1.0 - alpha) ** hops]))

    def parameter_groups(self) -> list[dict[str, Any]]:
        mlp = [*self.input_layer.parameters(), *self.output_layer.parameters()]
        return [{"params": mlp}, {"params": [self.hop_weights], "weight_decay": 0.0}]

    def embed(self, features: Features) -> Tensor:
        return ops.dropout(super().embed(features), self.logit_dropout, self.training)

    def convolve(self, index: int, graph: Any, h: Tensor, initial: None) -> Tensor:
        return symmetric_matrix(graph, h.device) @ h

    def combine(self, layers: list[Tensor]) -> Tensor:
        return (self.hop_weights.view(-1, 1, 1) * torch.stack(layers)).sum(dim=0)
