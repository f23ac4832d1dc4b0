"""A method as a researcher would write it, in PyG. It knows nothing of farhop."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MLP, LGConv


class GatedHops(nn.Module):
    """Spreads an MLP's logits over the graph. With `gate`, each node weighs the hops for itself."""

    def __init__(self, in_channels: int, out_channels: int, hidden: int, hops: int, dropout: float, gate: bool) -> None:
        super().__init__()
        self.mlp = MLP([in_channels, hidden, out_channels], dropout=dropout, norm=None)
        self.steps = nn.ModuleList(LGConv() for _ in range(hops))
        self.gate = nn.Linear(out_channels, 1) if gate else None

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        hops = [self.mlp(x)]
        for step in self.steps:
            hops.append(step(hops[-1], edge_index))
        stacked = torch.stack(hops)
        return (stacked * self.gate(stacked).sigmoid() if self.gate else stacked).mean(dim=0)
