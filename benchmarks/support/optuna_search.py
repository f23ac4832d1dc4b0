"""A search as a researcher would write it: Optuna's TPE and median pruner around a PyG loop, on farhop's GCN space."""

import time
from itertools import pairwise
from typing import Any

import optuna
import torch
import torch.nn.functional as F
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_undirected

from farhop.data import Dataset
from farhop.data.sparse_features import dense
from farhop.runner.config.catalog import BUILT_IN
from farhop.runner.sweep.search.space import Dimension
from support.harness import compose

EPOCHS = 200
NORMS: dict[str, Any] = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}


class GCN(nn.Module):
    def __init__(self, features: int, classes: int, model: dict[str, Any]) -> None:
        super().__init__()
        self.model, hidden = model, model["hidden"]
        widths = [features, *[hidden] * (model["layers"] - 1), hidden if model["output_layer"] else classes]
        shapes = list(pairwise(widths))
        self.layers = nn.ModuleList(GCNConv(*shape, cached=True) for shape in shapes)
        self.residuals = nn.ModuleList(nn.Linear(*shape) for shape in shapes if model["residual"])
        self.norms = nn.ModuleList(
            NORMS[model["norm"]](hidden) for _ in shapes[: None if model["output_layer"] else -1]
        )
        self.output = nn.Linear(hidden, classes) if model["output_layer"] else nn.Identity()

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        x = F.dropout(x, self.model["input_dropout"], self.training)
        for index, layer in enumerate(self.layers):
            x = layer(x, edges) + self.residuals[index](x) if self.residuals else layer(x, edges)
            if index < len(self.norms):
                x = F.dropout(self.norms[index](x).relu(), self.model["dropout"], self.training)
        return self.output(x)


def search_with_optuna(dataset: Dataset, trials: int, target: float, seconds: float) -> list[tuple[float, float]]:
    """When each trial ended, and its best validation accuracy. After its `trials`, it stops at the target or time."""
    space = yaml.safe_load((BUILT_IN / "space/model/gcn.yaml").read_bytes())
    parse, defaults = OverridesParser.create().parse_override, compose("model=gcn", "auto.tries=1")
    dimensions = [Dimension(key, parse(f"{key}={sweep}")) for key, sweep in space.items()]
    features, classes = torch.tensor(dense(dataset.features)), torch.tensor(dataset.labels, dtype=torch.int64)
    edges = to_undirected(torch.tensor(dataset.graph.edges.T.copy(), dtype=torch.int64))
    curve, start = [], time.perf_counter()

    def objective(trial: optuna.Trial) -> float:
        config = {section: dict(defaults[section]) for section in ("model", "train", "features")}
        for override in (parse(dimension.draw(trial)) for dimension in dimensions if trial.number):
            section, key = override.key_or_group.split(".")
            config[section][key] = override.value()
        torch.manual_seed(trial.number)
        x = F.normalize(features, p=1) if config["features"]["scaling"] == "l1" else features
        model, best = GCN(x.shape[1], dataset.num_classes, config["model"]), 0.0
        optimizer = torch.optim.Adam(
            model.parameters(), config["train"]["lr"], weight_decay=config["train"]["weight_decay"]
        )
        for epoch in range(EPOCHS):
            optimizer.zero_grad()
            F.cross_entropy(model.train()(x, edges)[dataset.train], classes[dataset.train]).backward()
            optimizer.step()
            with torch.no_grad():
                correct = model.eval()(x, edges).argmax(dim=1) == classes
            trial.report(best := max(best, correct[dataset.valid].float().mean().item()), epoch)
            if is_pruned := trial.should_prune():
                break
        curve.append((time.perf_counter() - start, best))
        if len(curve) >= trials and (max(score for _, score in curve) >= target - 1e-6 or curve[-1][0] > seconds):
            trial.study.stop()
        if is_pruned:
            raise optuna.TrialPruned
        return best

    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner()
    optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner).optimize(objective)
    return curve
