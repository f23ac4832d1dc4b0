"""What GPT-GNN generates with: a matcher for vectors and edges, and an LSTM for text."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Matcher(nn.Linear):
    r"""The query :math:`q` for which :math:`q \cdot v = \cos(\mathrm{Drop}(W h + b), v) / T`, if :math:`|v| = 1`."""

    def __init__(self, in_width: int, out_width: int, dropout: float, temperature: float) -> None:
        super().__init__(in_width, out_width)
        self.dropout, self.temperature = dropout, temperature

    def query(self, h: Tensor) -> Tensor:
        return F.normalize(F.dropout(self(h), self.dropout, self.training), dim=1) / self.temperature


class TextDecoder(nn.Module):
    r"""A language model of a node's text, given its representation :math:`h`. The word table is also the output's.

    .. math::
        p(w_{t+1}) = \mathrm{softmax}(E \, \mathrm{Drop}(\mathrm{LSTM}(\mathrm{GELU}(W [E_{w_t}; h] + b))) + c)

    Args:
        table: :math:`E`, of shape (words, width).
        counts: How often each word occurs. :math:`c` starts at their log-frequencies.
        frozen: :math:`E` is not trained.
    """

    def __init__(self, in_width: int, table: Tensor, counts: Tensor, frozen: bool, dropout: float) -> None:
        super().__init__()
        width = table.shape[1]
        self.table, self.dropout = nn.Parameter(table, requires_grad=not frozen), dropout
        self.bias = nn.Parameter((counts + 1.0).log().log_softmax(dim=0))
        self.adapter = nn.Linear(width + in_width, width)
        self.lstm = nn.LSTM(width, width, num_layers=2, batch_first=True)

    def forward(self, h: Tensor, words: Tensor, present: Tensor) -> Tensor:
        """Logits for every word but each text's first: (B, in_width), (B, T) and its mask -> (n, words)."""
        inputs = torch.cat([F.embedding(words[:, :-1], self.table), h[:, None].expand(-1, words.shape[1] - 1, -1)], 2)
        states = self.lstm(F.gelu(self.adapter(inputs)))[0][present[:, 1:]]
        return F.linear(F.dropout(states, self.dropout, self.training), self.table, self.bias)
