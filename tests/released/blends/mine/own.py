from torch import nn

from farhop.models import HopInputs


class Own(nn.Linear):
    def __init__(self, num_features, num_classes):
        super().__init__(num_features, num_classes)
        self.inputs = HopInputs(1)

    def forward(self, hops):
        return super().forward(hops[1])
