"""Label propagation."""

import torch
from torch import Tensor, nn

from farhop.models.inputs import SpreadInputs
from farhop.models.settings import Share, Size


class LabelPropagation(nn.Module):
    r"""The baseline of `"Combining Label Propagation and Simple Models Out-performs Graph Neural Networks"
    <https://arxiv.org/abs/2010.13993>`_. It has no parameters and reads no features.

    .. math::
        Z \leftarrow \mathrm{clip}_{[0, 1]}(\alpha T Z + (1 - \alpha) Y), \qquad \text{from } Z = Y

    Shapes:
        spread (B, C), the rows of Z after `rounds` rounds; output (B, C)
    """

    def __init__(self, *, operator: str, alpha: Share, rounds: Size) -> None:
        super().__init__()
        self.inputs = SpreadInputs(operator, alpha, rounds)

    def forward(self, spread: Tensor) -> Tensor:
        return spread.clamp_min(torch.finfo(spread.dtype).tiny).log()
