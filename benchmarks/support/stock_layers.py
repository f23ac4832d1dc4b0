"""The message-passing models of the benchmarks as a researcher would write them, from DGL's or PyG's own layers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.models.convolutions import dgl

PYG_NAMES = {
    "gat": {"fc.": "lin.", "attn_l": "att_src", "attn_r": "att_dst"},
    "gcn": {"weight": "lin.weight"},
    "sage": {"fc_neigh": "lin_l", "fc_self.bias": "lin_l.bias", "fc_self": "lin_r"},
}


class StockStack(nn.Module):
    """Dropout, a convolution and an activation, repeated. The parameters have the names of farhop's."""

    def __init__(self, library: str, model: dict[str, Any], features: int, classes: int) -> None:
        super().__init__()
        self.library, self.model = library, model
        heads = model.get("heads", 1)
        widths = [features, *[model["hidden"] * heads] * (model["layers"] - 1)]
        shapes = [(width, model["hidden"], heads) for width in widths[:-1]] + [(widths[-1], classes, 1)]
        self.layers = nn.ModuleList(getattr(self, f"_{library}_layer")(*shape) for shape in shapes)

    def _dgl_layer(self, in_width: int, width: int, heads: int) -> nn.Module:
        if self.model["name"] == "gat":
            return dgl.nn.GATConv(in_width, width, heads, attn_drop=self.model["attention_dropout"])
        is_gcn = self.model["name"] == "gcn"
        return dgl.nn.GraphConv(in_width, width) if is_gcn else dgl.nn.SAGEConv(in_width, width, "mean")

    def _pyg_layer(self, in_width: int, width: int, heads: int) -> nn.Module:
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        # The graph has its self-loops already.
        if self.model["name"] == "gat":
            return GATConv(in_width, width, heads, dropout=self.model["attention_dropout"], add_self_loops=False)
        is_gcn = self.model["name"] == "gcn"
        return GCNConv(in_width, width, cached=True, add_self_loops=False) if is_gcn else SAGEConv(in_width, width)

    def copy(self, weights: dict[str, Tensor]) -> None:
        for ours, theirs in PYG_NAMES[self.model["name"]].items() if self.library == "pyg" else ():
            weights = {name.replace(ours, theirs): value for name, value in weights.items()}
        if (self.library, self.model["name"]) == ("pyg", "gcn"):
            weights = {name: value.t() for name, value in weights.items()}
        self.load_state_dict(weights)

    def forward(self, graph: Any, x: Tensor) -> Tensor:
        """For PyG, `graph` is the edge index."""
        x = F.dropout(x, self.model["input_dropout"], self.training)
        for layer in self.layers:
            x = (layer(graph, x) if self.library == "dgl" else layer(x, graph)).flatten(1)
            if layer is not self.layers[-1]:
                x = F.dropout(getattr(F, self.model["activation"])(x), self.model["dropout"], self.training)
        return x


class StockHGT(nn.Module):
    """DGL's HGTConv has no GELU, and another form of weights. So only its time is compared."""

    def __init__(self, model: dict[str, Any], features: int, classes: int) -> None:
        super().__init__()
        width, heads, self.dropout = model["hidden"], model["heads"], model["dropout"]
        self.input_layer, self.output_layer = nn.Linear(features, width), nn.Linear(width, classes)
        self.layers = nn.ModuleList(
            dgl.nn.HGTConv(width, width // heads, heads, 1, 2, self.dropout, True) for _ in range(model["layers"])
        )

    def forward(self, graph: Any, x: Tensor) -> Tensor:
        """The arcs must be sorted by type, which lets DGL take its faster path."""
        x = F.dropout(self.input_layer(x).tanh(), self.dropout, self.training)
        for layer in self.layers:
            x = layer(graph, x, graph.ndata[dgl.NTYPE], graph.edata[dgl.ETYPE], presorted=True)
        return self.output_layer(x)


class StockJKNet(nn.Module):
    """JK-Concat over GraphSAGE layers, on DGL's blocks."""

    ROWS_PER_PREDICTION = 16_384

    def __init__(self, model: dict[str, Any], features: int, classes: int) -> None:
        super().__init__()
        width, depth, self.model = model["hidden"], model["layers"], model
        self.input_layer, self.output_layer = nn.Linear(features, width), nn.Linear(width * (depth + 1), classes)
        self.layers = nn.ModuleList(dgl.nn.SAGEConv(width, width, "mean") for _ in range(depth))

    def forward(self, blocks: list[Any], x: Tensor) -> Tensor:
        kept = [self.input_layer(F.dropout(x, self.model["input_dropout"], self.training))]
        for layer, block in zip(self.layers, blocks, strict=True):
            kept.append(layer(block, F.dropout(kept[-1], self.model["dropout"], self.training)).relu())
        joined = torch.cat([h[: len(kept[-1])] for h in kept], dim=1)
        return self.output_layer(F.dropout(joined, self.model["dropout"], self.training))

    @torch.no_grad()
    def layer_by_layer(self, graph: Any, x: Tensor, nodes: Tensor) -> Tensor:
        """As DGL's GraphSAGE example does, but with the last layer for `nodes` alone."""
        sampler, h = dgl.dataloading.MultiLayerFullNeighborSampler(1), self.input_layer(x)
        kept = [h[nodes]]
        for layer in self.layers:
            wanted, out = nodes if layer is self.layers[-1] else graph.nodes(), torch.empty_like(h)
            loader = dgl.dataloading.DataLoader(graph, wanted, sampler, batch_size=self.ROWS_PER_PREDICTION)
            for sources, receivers, (block,) in loader:
                out[receivers] = layer(block, h[sources]).relu()
            h = out
            kept.append(h[nodes])
        return self.output_layer(torch.cat(kept, dim=1))
