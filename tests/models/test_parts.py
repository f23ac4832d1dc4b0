import pytest
import torch
from torch import nn

from farhop.models.parts import evaluating


class OwnMode(nn.Module):
    rate = 0.5

    def train(self, mode=True):
        self.rate = 0.5 if mode else 0.0
        return super().train(mode)

    def forward(self, x):
        return nn.functional.dropout(x, self.rate)


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
@pytest.mark.parametrize("part", [nn.Dropout, OwnMode, lambda: torch.jit.script(nn.Dropout())])
def test_evaluating_turns_dropout_off_and_on_again(part):
    model, ones = nn.Sequential(part()), torch.ones(200)
    with evaluating(model):
        assert torch.equal(model(ones), ones)
    assert not torch.equal(model(ones), ones)
