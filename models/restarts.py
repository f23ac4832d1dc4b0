"""APPNP and GCNII, whose every layer mixes the initial representation back in."""

import math
from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.convolutions import affine
from farhop.models.graphs import mask_rows, symmetric_matrix
from farhop.models.inputs import LayeredInputs
from farhop.models.layered import LayeredModel
from farhop.models.ops.fused import RELU
from farhop.models.ops.sparse import Features
from farhop.models.settings import DropRate, OneOrMore, Share, Size


class PropagatedLogits(LayeredModel):
    """A perceptron gives the logits, and the layers only propagate them."""

    output_layer: nn.Linear
    classifier = None

    def __init__(self, num_features: int, hidden: int, num_classes: int, dropout: float, input_dropout: float) -> None:
        super().__init__()
        self.dropout, self.input_dropout = dropout, input_dropout
        self.input_layer = nn.Linear(num_features, hidden)
        self.output_layer = nn.Linear(hidden, num_classes)

    def embed(self, features: Features) -> Tensor:
        h = affine(self.input_layer, ops.dropout(features, self.input_dropout, self.training))
        return ops.full_precision(self.output_layer(ops.norm_act_drop(h, None, RELU, self.dropout, self.training)))


class APPNP(PropagatedLogits):
    r"""`"Predict then Propagate" <https://arxiv.org/abs/1810.05997>`_.

    .. math::
        Z_0 = \mathrm{MLP}(X), \qquad Z_{k+1} = (1 - \alpha) \, \mathrm{Drop}(\hat{A}) Z_k + \alpha Z_0

    Args:
        hops, alpha: The number of steps, and :math:`\alpha`.
        edge_dropout: On the entries of :math:`\hat{A}`, drawn again at each step.
    """

    restarts = True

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
        edge_dropout: DropRate,
    ) -> None:
        super().__init__(num_features, hidden, num_classes, dropout, input_dropout)
        self.inputs = LayeredInputs(
            sparse_features=True, depth=hops, width=num_classes, arc_floats=1, node_floats=num_classes
        )
        self.alpha, self.edge_dropout = alpha, edge_dropout

    def convolve(self, index: int, graph: Any, h: Tensor, initial: Tensor) -> Tensor:
        step = symmetric_matrix(graph, h.device).dropout(self.edge_dropout, self.training)
        return torch.lerp(step @ h, initial, self.alpha)


class GCNII(LayeredModel):
    r"""`"Simple and Deep Graph Convolutional Networks" <https://arxiv.org/abs/2007.02133>`_.

    .. math::
        H_0 &= \mathrm{ReLU}(\mathrm{Drop}(X) W + b) \\
        S &= (1 - \alpha) \hat{A} \, \mathrm{Drop}(H_{l-1}) + \alpha H_0 \\
        H_l &= \mathrm{ReLU}(S ((1 - \beta_l) I + \beta_l W_l)), \qquad \beta_l = \ln(1 + \lambda / l) \\
        \mathrm{logits} &= \mathrm{Drop}(H_L) W' + b'

    Args:
        layers, alpha, strength: :math:`L`, :math:`\alpha` and :math:`\lambda`.
        layer_weight_decay: For the :math:`W_l`, in place of train.weight_decay.
        starred: The paper's GCNII*, in which the two terms of :math:`S` have a :math:`W_l` each. As in the authors'
            program, they meet it without their factors :math:`1 - \alpha` and :math:`\alpha`.
    """

    output_layer: nn.Linear
    restarts = True
    supports_reach = True

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        alpha: Share,
        strength: NonNegativeFloat,
        dropout: DropRate,
        layer_weight_decay: NonNegativeFloat | None,
        starred: bool = False,
    ) -> None:
        super().__init__()
        self.inputs = LayeredInputs(sparse_features=True, depth=layers, width=hidden)
        self.alpha, self.strength, self.dropout, self.layer_weight_decay = alpha, strength, dropout, layer_weight_decay
        self.input_layer = nn.Linear(num_features, hidden)
        self.starred, bound, rows = starred, hidden**-0.5, 2 * hidden if starred else hidden
        self.weights = nn.ParameterList(torch.empty(rows, hidden).uniform_(-bound, bound) for _ in range(layers))
        self.output_layer = nn.Linear(hidden, num_classes)

    def parameter_groups(self) -> list[dict[str, Any]]:
        own_decay = {} if self.layer_weight_decay is None else {"weight_decay": self.layer_weight_decay}
        ends = [*self.input_layer.parameters(), *self.output_layer.parameters()]
        return [{"params": ends}, {"params": list(self.weights), **own_decay}]

    def embed(self, features: Features) -> Tensor:
        return affine(self.input_layer, ops.dropout(features, self.dropout, self.training)).relu()

    def convolve(self, index: int, graph: Any, h: Tensor, initial: Tensor) -> Tensor:
        received = symmetric_matrix(graph, h.device) @ ops.dropout(h, self.dropout, self.training, mask_rows(graph))
        weight, beta = self.weights[index], math.log1p(self.strength / (index + 1))
        identity = torch.eye(weight.shape[1], dtype=weight.dtype, device=weight.device)
        if self.starred:
            mapping = torch.lerp(torch.cat([(1 - self.alpha) * identity, self.alpha * identity]), weight, beta)
            of_received, of_initial = mapping.chunk(2)
            out = ops.linear(initial, of_initial.T)
            return ops.add_linear(out, received.to(out.dtype), of_received.T.to(out.dtype)).relu_()
        mapping = torch.lerp(identity, weight, beta)
        mixed = received.lerp_(initial.to(received.dtype), self.alpha)
        return ops.linear(mixed, mapping.T).relu_()

    def classify(self, representation: Tensor) -> Tensor:
        return self.output_layer(ops.dropout(representation, self.dropout, self.training))
