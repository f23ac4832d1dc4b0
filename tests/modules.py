"""Modules as researchers write them, which know nothing of farhop, and the YAML that names them."""

import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
import yaml
from torch import nn

from farhop.data import import_dgl
from farhop.models import log

dglnn = import_dgl().nn.pytorch


class Tutorial(nn.Module):
    def __init__(self, num_node_features, num_classes, cached=True):
        super().__init__()
        self.first = pyg.GCNConv(num_node_features, 16, cached=cached)
        self.second = pyg.GCNConv(16, num_classes, cached=cached)

    def forward(self, data):
        x = F.dropout(self.first(data.x, data.edge_index).relu(), 0.2, self.training)
        return self.second(x, data.edge_index).log_softmax(dim=1)


class Typed(nn.Module):
    def __init__(self, out_channels, metadata):
        super().__init__()
        self.convs = nn.ModuleList(
            pyg.HeteroConv({relation: pyg.SAGEConv((-1, -1), 16) for relation in metadata[1]}) for _ in range(2)
        )
        self.head, self.classified = nn.Linear(16, out_channels), metadata[0][0]

    def forward(self, x_dict, edge_index_dict):
        for conv in self.convs:
            x_dict = {name: x.relu() for name, x in conv(x_dict, edge_index_dict).items()}
        return self.head(x_dict[self.classified])


def converted(out_channels, metadata):
    return pyg.to_hetero(pyg.GraphSAGE(-1, 16, 2, out_channels), metadata)


class Relational(nn.Module):
    def __init__(self, in_channels, out_channels, num_relations):
        super().__init__()
        self.first = pyg.RGCNConv(in_channels, 16, num_relations)
        self.second = pyg.RGCNConv(16, out_channels, num_relations)

    def forward(self, x, edge_index, edge_type):
        return self.second(self.first(x, edge_index, edge_type).relu(), edge_index, edge_type)


class Attributed(nn.Module):
    def __init__(self, in_channels, out_channels, edge_dim):
        super().__init__()
        self.conv = pyg.GINEConv(nn.Linear(in_channels, 16), edge_dim=edge_dim)
        self.head = nn.Linear(16, out_channels)

    def forward(self, x, edge_index, edge_attr):
        return self.head(self.conv(x, edge_index, edge_attr).relu())


class OnGraph(nn.Module):
    def __init__(self, in_feats, n_classes, n_hidden=16):
        super().__init__()
        self.layers = nn.ModuleList([dglnn.GraphConv(in_feats, n_hidden), dglnn.GraphConv(n_hidden, n_classes)])

    def forward(self, g, in_feat):
        return self.layers[1](g, self.layers[0](g, in_feat).relu())


class OnBlocks(nn.Module):
    def __init__(self, in_size, out_size):
        super().__init__()
        self.layers = nn.ModuleList([dglnn.SAGEConv(in_size, 16, "mean"), dglnn.SAGEConv(16, out_size, "mean")])

    def forward(self, blocks, x):
        first, second = blocks
        return self.layers[1](second, self.layers[0](first, x).relu())


class Kipf(nn.Module):
    def __init__(self, d, k):
        super().__init__()
        self.first, self.second = nn.Linear(d, 16), nn.Linear(16, k)

    def forward(self, x, adj):
        return adj @ self.second((adj @ self.first(x)).relu())


class Penalised(nn.Module):
    def __init__(self, in_features, out_features, weight=1.0, ending="none"):
        super().__init__()
        self.linear, self.weight, self.ending = nn.Linear(in_features, out_features), weight, ending

    def forward(self, x):
        log("largest", self.linear.weight.abs().max())
        logits = self.linear(x)
        output = logits if self.ending == "none" else getattr(torch, self.ending)(logits, dim=1)
        return output, self.weight * self.linear.weight.square().sum()


STOCK = {"hidden_channels": 16, "num_layers": 2, "dropout": 0.2}
MODULES = {
    **{
        f"pyg_{name.lower()}": (f"torch_geometric.nn.{name}", STOCK)
        for name in ["GCN", "GraphSAGE", "GAT", "GIN", "MLP"]
    },
    **{
        name.lower(): (f"modules.{name}", {})
        for name in ["Tutorial", "Typed", "converted", "Relational", "Attributed", "OnGraph", "OnBlocks", "Penalised"]
    },
    "kipf": ("modules.Kipf", {"d": "num_features", "k": "num_classes", "forward": ["x", "adjacency"]}),
}


def write_configs(folder):
    """Returns the command's first word."""
    (folder / "model").mkdir(parents=True, exist_ok=True)
    for name, (target, settings) in MODULES.items():
        (folder / "model" / f"{name}.yaml").write_text(yaml.safe_dump({"_target_": target, **settings}))
    return f"--config-dir={folder}"
