r"""Models that classify one fixed mixture of hops, :math:`Z = \sum_k w_k T^k X`.

Each takes `hops` of shape (1, B, F), which holds Z, or a list with Z as sparse rows. It returns logits of shape (B, C).
"""

from pydantic import PositiveFloat
from torch import Tensor, nn

from farhop.models import ops
from farhop.models.blocks import Perceptron
from farhop.models.inputs import HopInputs
from farhop.models.settings import DropRate, Hops, OneOrMore, Share, Size


class _Affine(nn.Linear):
    """One affine map, whose input counts as the embedding."""

    @property
    def readout(self) -> nn.Module:
        return self

    def forward(self, hops: Tensor) -> Tensor:
        return ops.linear(hops[0], self.weight, self.bias)


class SGC(_Affine):
    r"""`"Simplifying Graph Convolutional Networks" <https://arxiv.org/abs/1902.07153>`_: an affine map of
    :math:`Z = T^K X`."""

    def __init__(self, num_features: int, num_classes: int, *, hops: Hops, operator: str) -> None:
        super().__init__(num_features, num_classes)
        self.inputs = HopInputs(hops, operator, weights=(*[0.0] * hops, 1.0), sparse_features=True)


class S2GC(_Affine):
    r"""Simple Spectral Graph Convolution (Zhu and Koniusz, ICLR 2021): an affine map of
    :math:`Z = \alpha X + \frac{1 - \alpha}{K} \sum_{k=1}^K T^k X`."""

    def __init__(self, num_features: int, num_classes: int, *, hops: OneOrMore, operator: str, alpha: Share) -> None:
        super().__init__(num_features, num_classes)
        self.inputs = HopInputs(hops, operator, weights=(alpha, *[(1 - alpha) / hops] * hops), sparse_features=True)


class MLP(nn.Module):
    """A perceptron on each node's own features. It never reads the graph.

    `batch_norm` normalises before each ReLU, and `late_norm` after it.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hidden: Size,
        layers: OneOrMore,
        batch_norm: bool,
        dropout: DropRate,
        input_dropout: DropRate,
        late_norm: bool = False,
    ) -> None:
        super().__init__()
        self.inputs = HopInputs(hops=0, sparse_features=True)
        self.input_dropout = input_dropout
        self.perceptron = Perceptron(
            num_features,
            hidden,
            num_classes,
            layers,
            dropout,
            batch_norm=batch_norm,
            xavier_init=False,
            late_norm=late_norm,
        )

    @property
    def readout(self) -> nn.Module:
        return self.perceptron.last

    def forward(self, hops: Tensor) -> Tensor:
        return self.perceptron(ops.dropout(hops[0], self.input_dropout, self.training))


class GBP(MLP):
    r"""`"Scalable Graph Neural Networks via Bidirectional Propagation" <https://arxiv.org/abs/2010.15421>`_: a
    perceptron on :math:`Z = \sum_{k=0}^K \alpha (1 - \alpha)^k T^k X`, with :math:`T = D^{r-1} A D^{-r}`.

    The authors approximate the infinite series. This sum is exact, and leaves out a weight of
    :math:`(1 - \alpha)^{K+1}`. `exponent` is :math:`r`.

    Args:
        hop_weight: Gives every hop this one weight instead, which makes GRAND's network.
        input_dropout: Replaces `dropout` on :math:`Z`.
        input_norm: Batch normalisation on :math:`Z`.
        late_norm: Batch normalisation after the hidden ReLU, as in GRAND. That of `batch_norm` comes before it.
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        *,
        hops: Hops,
        operator: str,
        alpha: Share,
        exponent: Share,
        hidden: Size,
        batch_norm: bool,
        dropout: DropRate,
        hop_weight: PositiveFloat | None = None,
        input_dropout: DropRate | None = None,
        input_norm: bool = False,
        late_norm: bool = False,
    ) -> None:
        super().__init__(
            num_features,
            num_classes,
            hidden=hidden,
            layers=2,
            batch_norm=batch_norm,
            dropout=dropout,
            late_norm=late_norm,
            input_dropout=dropout if input_dropout is None else input_dropout,
        )
        weights = tuple(hop_weight or alpha * (1 - alpha) ** hop for hop in range(hops + 1))
        self.inputs = HopInputs(hops, operator, exponent, weights)
        self.input_norm = nn.BatchNorm1d(num_features) if input_norm else None
        if self.input_norm and batch_norm and not self.input_dropout:
            self.input_norm.bias.requires_grad_(False)  # The next normalisation subtracts it again.

    def forward(self, hops: Tensor) -> Tensor:
        z = hops[0] if self.input_norm is None else self.input_norm(hops[0])
        return self.perceptron(ops.dropout(z, self.input_dropout, self.training))

    @property
    def begins_with_narrow_map(self) -> bool:
        """Nothing comes between :math:`Z` and a map that at least halves its width."""
        hidden, features = self.perceptron.linears[0].get_parameter("weight").shape
        return self.input_norm is None and not self.input_dropout and 2 * hidden <= features
