"""LINKX, which reads a node's row of the adjacency matrix as features."""

from typing import Any

import torch
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import affine
from farhop.models.graphs import sum_matrix
from farhop.models.inputs import GraphInputs
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Size


class LINKX(nn.Module):
    r"""`"Large Scale Learning on Non-Homophilous Graphs" <https://arxiv.org/abs/2110.14446>`_.

    .. math::
        h_A = \mathrm{MLP}_A(A), \qquad h_X = \mathrm{MLP}_X(X), \qquad
        \mathrm{logits} = \mathrm{MLP}_f(\mathrm{ReLU}(W [h_A \| h_X] + h_A + h_X))

    The first layer on :math:`A` has a row of weights for each node, so the model knows only the graph that it was
    trained on.

    Args:
        adjacency_layers, feature_layers, layers: Of the three MLPs. Between layers come ReLU and batch normalisation.
        dropout: In the last MLP.

    Shapes:
        a graph of N nodes; features (N, F), dense or sparse; output (N, C)
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        graph_num_nodes: int,
        *,
        hidden: Size,
        adjacency_layers: OneOrMore,
        feature_layers: OneOrMore,
        layers: OneOrMore,
        dropout: DropRate,
        input_dropout: DropRate,
    ) -> None:
        super().__init__()
        self.inputs, self.input_dropout = GraphInputs(self_loops=False, sparse_features=True), input_dropout
        # As nn.Linear would start them, but stored by node, so that a sum over the arcs reads whole rows.
        bound = graph_num_nodes**-0.5
        self.node_weights = nn.Parameter(torch.empty(graph_num_nodes, hidden).uniform_(-bound, bound))
        self.node_bias = nn.Parameter(torch.empty(hidden).uniform_(-bound, bound))
        self.input_layer = nn.Linear(num_features, hidden)
        self.on_adjacency = _later_layers(hidden, adjacency_layers - 1)
        self.on_features = _later_layers(hidden, feature_layers - 1)
        self.mixing = nn.Linear(2 * hidden, hidden)
        self.final = nn.Sequential(
            *(nn.Sequential(nn.Linear(hidden, hidden), *_between(hidden, dropout)) for _ in range(layers - 1))
        )
        self.readout = nn.Linear(hidden, num_classes)

    def forward(self, graph: Any, features: Features) -> Tensor:
        links = self.on_adjacency(sum_matrix(graph, self.node_bias.device) @ self.node_weights + self.node_bias)
        own = self.on_features(affine(self.input_layer, ops.dropout(features, self.input_dropout, self.training)))
        links, own = ops.full_precision(links), ops.full_precision(own)
        return self.readout(self.final((self.mixing(torch.cat([links, own], dim=1)) + links + own).relu()))


def _between(width: int, dropout: float = 0.0) -> list[nn.Module]:
    return [nn.ReLU(), nn.BatchNorm1d(width), nn.Dropout(dropout)]


def _later_layers(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(nn.Sequential(*_between(width), nn.Linear(width, width)) for _ in range(count)))
