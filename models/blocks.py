"""The multi-layer perceptrons that the decoupled models are built from."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.ops.fused import IDENTITY, RELU


def new_slope() -> nn.Parameter:
    """PReLU's one parameter."""
    return nn.Parameter(torch.full((1,), 0.25))


def xavier(linear: nn.Linear) -> nn.Linear:
    nn.init.xavier_uniform_(linear.weight, gain=math.sqrt(2))
    if linear.bias is not None:
        nn.init.zeros_(linear.bias)
    return linear


class Perceptron(nn.Module):
    """`layers` affine maps. Each but the last is followed by [BN], ReLU or one shared PReLU, and dropout.
    `late_norm` adds a BN between the activation and the dropout.

    Shapes:
        input (B, in_width), output (B, out_width)
    """

    def __init__(
        self,
        in_width: int,
        hidden: int,
        out_width: int,
        layers: int,
        dropout: float,
        *,
        batch_norm: bool,
        prelu: bool = False,
        xavier_init: bool = True,
        late_norm: bool = False,
    ) -> None:
        super().__init__()
        linears = [nn.Linear(*pair) for pair in pairwise([in_width, *[hidden] * (layers - 1), out_width])]
        if xavier_init:
            linears = [xavier(linear) for linear in linears]
        self.dropout = dropout
        self.linears = nn.ModuleList(linears[:-1])
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in linears[:-1] if batch_norm)
        self.late_norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in linears[:-1] if late_norm)
        self.slope = new_slope() if prelu and layers > 1 else RELU
        self.last = linears[-1]

    def before_last(self, x: Tensor) -> Tensor:
        fused_dropout = 0 if self.late_norms else self.dropout
        for index, (linear, norm) in enumerate(_with_norms(self.linears, self.norms)):
            x = ops.linear_norm_act_drop(x, linear, norm, self.slope, fused_dropout, self.training)
            if self.late_norms:
                x = ops.dropout(self.late_norms[index](x), self.dropout, self.training)
        return x

    def forward(self, x: Tensor) -> Tensor:
        h = self.before_last(x)
        return self.last(h) if isinstance(h, Tensor) else ops.linear(h, self.last.weight, self.last.bias)


class InitialResidualPerceptron(nn.Module):
    r"""GAMLP's output network. With :math:`u = \mathrm{Drop}(\mathrm{PReLU}(z_{l-1}))`:

    .. math::
        z_1 &= \mathrm{BN}(x W_1) + x \\
        z_l &= \mathrm{BN}(((1 - \alpha) u + \alpha z_1) W_l) + u \\
        z_n &= \mathrm{BN}(u W_n) + u

    A skip is left out where the widths differ. `normed_layers` says how many layers, from the first, have BN;
    the others have a bias instead.

    Shapes:
        input (B, in_width), output (B, out_width)
    """

    def __init__(
        self, in_width: int, hidden: int, out_width: int, layers: int, dropout: float, alpha: float, normed_layers: int
    ) -> None:
        super().__init__()
        widths = list(pairwise([in_width, *[hidden] * (layers - 1), out_width]))
        linears = [nn.Linear(*pair, bias=index >= normed_layers) for index, pair in enumerate(widths)]
        for linear in linears:
            nn.init.uniform_(linear.weight, -(linear.out_features**-0.5), linear.out_features**-0.5)
        self.dropout, self.alpha = dropout, alpha
        self.linears = nn.ModuleList(linears)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _, width in widths[:normed_layers])
        self.slope = new_slope()

    def forward(self, x: Tensor) -> Tensor:
        first, *middle, last = _with_norms(self.linears, self.norms)
        z_1 = self._bare_layer(x, *first)
        u = ops.norm_act_drop(z_1, None, self.slope, self.dropout, self.training)
        for linear, norm in middle:
            mixed = torch.lerp(u, z_1.to(u.dtype), self.alpha)
            u = ops.linear_norm_act_drop(mixed, linear, norm, self.slope, self.dropout, self.training, skip=u)
        return self._bare_layer(u, *last)

    def _bare_layer(self, x: Tensor, linear: nn.Linear, norm: nn.BatchNorm1d | None) -> Tensor:
        skip = x if linear.in_features == linear.out_features else None
        return ops.linear_norm_act_drop(x, linear, norm, IDENTITY, 0.0, self.training, skip)


def _with_norms(linears: nn.ModuleList, norms: nn.ModuleList) -> list[tuple[nn.Linear, nn.BatchNorm1d | None]]:
    padded = [*norms, *[None] * (len(linears) - len(norms))]
    return list(zip(linears, padded, strict=True))  # type: ignore[arg-type]
