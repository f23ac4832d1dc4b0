"""H2GCN, which keeps a node, its neighbours and its neighbours' neighbours apart."""

from typing import Annotated, Any, Literal

import numpy as np
import scipy.sparse
import torch
from annotated_types import Interval
from torch import Tensor, nn

from farhop.data.tensors import to_device
from farhop.models import ops
from farhop.models.convolutions import affine
from farhop.models.graphs import arc_weights, derived
from farhop.models.inputs import TwoHopInputs
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, Size


class H2GCN(nn.Module):
    r"""`"Beyond Homophily in Graph Neural Networks" <https://arxiv.org/abs/2006.11468>`_.

    .. math::
        R_0 = \sigma(X W_e), \qquad R_k = \hat{A}_1 R_{k-1} \,\|\, \hat{A}_2 R_{k-1}, \qquad
        \mathrm{logits} = \mathrm{Drop}(R_0 \| \dots \| R_K) \, W_c

    :math:`A_i` joins the nodes at a distance of exactly :math:`i`, and is normalised symmetrically. Only :math:`A_1`
    has the edges' weights.

    Args:
        layers: :math:`K`. Each doubles the width.
        activation: :math:`\sigma`.

    Shapes:
        a graph of N nodes; features (N, F), dense or sparse; output (N, C)
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: Annotated[int, Interval(ge=1, le=8)],
        activation: Literal["relu", "none"],
        dropout: DropRate,
        input_dropout: DropRate,
    ) -> None:
        super().__init__()
        width = hidden * (2 ** (layers + 1) - 1)
        self.inputs = TwoHopInputs(self_loops=False, sparse_features=True, width=width)
        self.layers, self.activation, self.dropout, self.input_dropout = layers, activation, dropout, input_dropout
        self.input_layer = nn.Linear(num_features, hidden, bias=False)
        self.readout = nn.Linear(width, num_classes, bias=False)
        for linear in (self.input_layer, self.readout):
            nn.init.xavier_uniform_(linear.weight)

    def forward(self, graph: Any, features: Features) -> Tensor:
        h = affine(self.input_layer, ops.dropout(features, self.input_dropout, self.training))
        rounds = [ops.full_precision(h.relu() if self.activation == "relu" else h)]
        for _ in range(self.layers):
            rounds.append(torch.cat([ring @ rounds[-1] for ring in _rings(graph, h.device)], dim=1))
        return self.readout(ops.dropout(torch.cat(rounds, dim=1), self.dropout, self.training))


@derived
def _rings(graph: Any, device: torch.device) -> list[ops.ArcMatrix]:
    senders, receivers = (ids.cpu().numpy() for ids in graph.edges())
    shape, is_edge, weights = (graph.num_nodes(),) * 2, senders != receivers, arc_weights(graph, torch.device("cpu"))
    within_one = scipy.sparse.csr_array((np.ones(len(senders), bool), (receivers, senders)), shape)
    within_one += scipy.sparse.eye_array(shape[0], dtype=bool)
    at_two = ((within_one @ within_one) > within_one).tocoo()
    kept_weights = None if weights is None else to_device(weights[is_edge], device)
    near = ops.Arcs((senders[is_edge], receivers[is_edge]), shape, device, kept_weights)
    return [ops.ArcMatrix.symmetric(arcs) for arcs in (near, ops.Arcs((at_two.col, at_two.row), shape, device))]
