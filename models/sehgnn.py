"""SeHGNN."""

import math
from typing import Annotated, Any, Literal

import torch
import torch.nn.functional as F
from annotated_types import Interval
from torch import Tensor, nn

from farhop.data import FarhopError, Schema
from farhop.models import ops
from farhop.models.blocks import Perceptron, new_slope, xavier
from farhop.models.metapaths import Metapaths, metapath_inputs
from farhop.models.ops.fused import IDENTITY, Slope
from farhop.models.settings import DropRate, Hops, OneOrMore, Size, TwoOrMore


class SeHGNN(nn.Module):
    r"""`"Simple and Efficient Heterogeneous Graph Neural Network" <https://arxiv.org/abs/2207.02547>`_. For the mean
    :math:`X_p` of the features, or of the labels, along each metapath :math:`p`:

    .. math::
        h_p &= \mathrm{MLP}_p(\mathrm{Drop}(X_p E_p)) \\
        z_p &= h_p + \gamma \sum_q \mathrm{softmax}_q(Q h_p \cdot K h_q / \sqrt{d}) \, V h_q \\
        \mathrm{logits} &= \mathrm{MLP}(\mathrm{Drop}(\mathrm{PReLU}(W \, \|_p z_p)))

    Each layer of the :math:`\mathrm{MLP}_p` is normalised over all metapaths together.

    Args:
        hops, label_hops, label_folds: The longest paths of the features and of the labels, which are cross-fitted.
        metapaths: The most paths of each. The shortest are taken.
        id_width: The columns that tell apart the nodes of a type without features. 0 leaves out its paths.
        without: Node types that no path enters.
        layers, output_layers: The depths of the :math:`\mathrm{MLP}_p` and of the last MLP.
        residual: Add a map of the node's own embedded features before the PReLU.
        batch_norm: In the last MLP. `all`, as published, also standardises the logits, and evaluates with
            the moments of the graph's nodes.
        init: As `torch` starts its layers, or as `published`: Xavier-uniform, and :math:`E_p` within ±0.5.

    Shapes:
        hops, a matrix (B, F_p) for each path; labels (label paths, B, C); output (B, C)
    """

    features_optional = True
    lacks_moments: Tensor

    def __init__(
        self,
        num_features: int | None,
        num_classes: int,
        graph_schema: Schema | None = None,
        *,
        hops: Hops,
        label_hops: Hops,
        label_folds: TwoOrMore,
        metapaths: Metapaths,
        id_width: Annotated[int, Interval(ge=0, le=10**5)],
        without: list[str],
        hidden: Size,
        layers: OneOrMore,
        output_layers: OneOrMore,
        residual: bool,
        batch_norm: Literal["all", "hidden", "none"],
        init: Literal["torch", "published"],
        dropout: DropRate,
        input_dropout: DropRate,
    ) -> None:
        super().__init__()
        schema = graph_schema or Schema.of_one_type(width=num_features)
        self.inputs = metapath_inputs(schema, metapaths, hops, label_hops, label_folds, id_width, without)
        if not (widths := [*self.inputs.widths, *[num_classes] * len(self.inputs.labels)]):
            raise FarhopError("No metapath reaches features or labels. Raise model.hops or model.label_hops.")
        self.dropout, self.input_dropout = dropout, input_dropout
        self.embeddings = nn.ModuleList(nn.Linear(width, hidden, bias=False) for width in widths)
        self.layers = nn.ModuleList(PathLayer(len(widths), hidden, dropout) for _ in range(layers))
        self.query, self.key = (nn.Linear(hidden, math.ceil(hidden / 4)) for _ in range(2))
        self.value, self.gate = nn.Linear(hidden, hidden), nn.Parameter(torch.zeros(1))
        self.fusion, self.slope = nn.Linear(len(widths) * hidden, hidden), new_slope()
        self.shortcut = nn.Linear(hidden, hidden, bias=False) if residual else None
        options = {"batch_norm": batch_norm != "none", "prelu": True, "xavier_init": False}
        self.output = Perceptron(hidden, hidden, num_classes, output_layers, dropout, **options)
        self.last_norm = nn.BatchNorm1d(num_classes, affine=False) if batch_norm == "all" else None
        self.register_buffer("lacks_moments", torch.tensor(0))
        if init == "published":
            for linear in (each for each in self.modules() if isinstance(each, nn.Linear)):
                xavier(linear)
            for weight in self.embeddings.parameters():
                nn.init.uniform_(weight, -0.5, 0.5)

    @property
    def readout(self) -> nn.Module:
        return self.output

    def forward(self, hops: list[Tensor], labels: Tensor | None = None) -> Tensor:
        logits = self.output(self._fused(hops, labels)).float()
        if self.training and self.last_norm:
            self.lacks_moments.fill_(1)
        return self.last_norm(logits) if self.last_norm else logits

    def take_moments(self, hops: list[Tensor], labels: Tensor | None = None) -> None:
        """From typical nodes, without dropout. Training nodes' logits are larger, which would distort others' loss."""
        x = self._fused(hops, labels)
        for linear, norm in zip(self.output.linears, self.output.norms, strict=True):
            x = _activated(_keeping_moments(norm, linear(x)), self.output.slope, 0, False)
        _keeping_moments(self.last_norm, self.output.last(x))
        self.lacks_moments.fill_(0)

    def _fused(self, hops: list[Tensor], labels: Tensor | None) -> Tensor:
        paths = [*hops, *([] if labels is None else labels)]
        embedded = [_mapped(x, linear) for x, linear in zip(paths, self.embeddings, strict=True)]
        h = _activated(torch.cat(embedded, dim=1), IDENTITY, self.input_dropout, self.training)  # (B, paths * hidden)
        own = h[:, : self.fusion.out_features]
        for layer in self.layers:
            h = layer(h)
        rows = h.view(len(h) * len(paths), -1)
        q, k, v = (_mapped(rows, each).unflatten(0, (len(h), -1)) for each in (self.query, self.key, self.value))
        attended = (q @ k.mT / math.sqrt(q.shape[2])).softmax(dim=2) @ v  # (B, paths, hidden)
        z = _mapped(torch.addcmul(h, attended.flatten(1), self.gate), self.fusion)
        z = z + self.shortcut(own) if self.shortcut else z
        return _activated(z, self.slope, self.dropout, self.training)


class PathLayer(nn.Module):
    """An affine map for each metapath, then one layer normalisation, PReLU and dropout.

    Shapes:
        input and output (B, paths * hidden)
    """

    def __init__(self, paths: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(paths))
        self.norm, self.slope, self.dropout = nn.LayerNorm(paths * hidden), new_slope(), dropout

    def forward(self, h: Tensor) -> Tensor:
        pairs = zip(h.chunk(len(self.linears), dim=1), self.linears, strict=True)
        h = self.norm(torch.cat([_mapped(x, linear) for x, linear in pairs], dim=1))
        return _activated(h, self.slope, self.dropout, self.training)


def _activated(x: Tensor, slope: Slope, rate: float, training: bool) -> Tensor:
    """In float32 even under autocast: the CPU's fused kernel is several times as fast as torch's dropout."""
    with torch.autocast("cpu", enabled=False):
        return ops.norm_act_drop(x.float() if x.is_cpu else x, None, slope, rate, training)


def _keeping_moments(norm: Any, x: Tensor) -> Tensor:
    return F.batch_norm(x.float(), norm.running_mean, norm.running_var, norm.weight, norm.bias, True, momentum=1)


def _mapped(x: Tensor, linear: nn.Module) -> Tensor:
    assert isinstance(linear, nn.Linear)
    return ops.linear(x, linear.weight, linear.bias)
