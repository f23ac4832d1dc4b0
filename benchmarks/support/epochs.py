"""A training epoch of a 3-layer model of width 64, by farhop and from DGL's or PyG's stock layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.spec import Spec
from support.harness import compose, configured, require, trainer_of
from support.stock_layers import StockHGT, StockStack, dgl

ARXIV_FEATURES = 128
# Attention dropout is off, since drawing its masks would be much of the baselines' time.
GAT = "model=gat model.attention_dropout=0"
MODELS = {
    "gat": f"{GAT} model.heads=8 model.hidden=8",
    "gat_one_head": f"{GAT} model.heads=1 model.hidden=64",
    **{name: f"model={name} model.hidden=64" for name in ("gcn", "sage", "hgt")},
}


class Epochs:
    """One model's epoch in each library: forward, loss, backward and Adam."""

    def __init__(self, dataset_name: str, model: str, device: str = "cpu") -> None:
        settings = f"dataset={dataset_name} {MODELS[model]} model.layers=3 auto.tries=1 device={device}"
        config = compose(*settings.split())
        dataset = load_dataset(Spec.parse(compose(*f"dataset={dataset_name} model=label_propagation".split())))
        if dataset.features is None:
            shape = dataset.graph.num_nodes, ARXIV_FEATURES
            dataset = replace(dataset, features=np.random.default_rng(0).standard_normal(shape, np.float32))
        run, self._settings, self.device = configured(config, dataset), config["model"], device
        self._learner = trainer_of(run).begin_stage(0, None, None)
        self._stage = self._learner.stage
        self._stock: dict[str, Any] = {}
        view: Any = self._stage.view
        self._graph, self._features = view._graph, torch.tensor(view.problem.features, device=device)
        self._view, self._reaches = view, view._reaches

    def farhop(self, only_needed_nodes: bool = False) -> None:
        """On every node, as the stock layers compute, unless asked."""
        self._view._reaches = self._reaches if only_needed_nodes else None
        float(self._learner.train_epoch(0))

    def stock(self, library: str) -> Callable[[], None]:
        problem, graph = self._stage.problem, self._graph
        sizes = self._features.shape[1], problem.num_classes
        model: Any
        if self._settings["name"] == "hgt":
            model = StockHGT(self._settings, *sizes)
            graph = dgl.edge_subgraph(graph, graph.edata[dgl.ETYPE].argsort(stable=True), relabel_nodes=False)
        else:
            model = StockStack(library, self._settings, *sizes).to(self.device)
            graph = torch.stack(graph.edges()).to(self.device) if library == "pyg" else graph
            self._stock[library] = model, graph
        optimizer, classes = torch.optim.Adam(model.parameters(), 0.005), self._stage.classes.to(self.device)

        def epoch() -> None:
            loss = F.cross_entropy(model(graph, self._features)[problem.train], classes)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()

        return epoch

    def check_agreement(self) -> None:
        """With farhop's trained weights and no dropout, the stock models give its logits and gradients."""
        ours: Any = self._stage.model.eval()
        nodes = self._stage.problem.train
        for library, (model, graph) in self._stock.items():
            model.eval().copy(ours.state_dict())
            logits = self._stage.view.logits(ours, nodes), model(graph, self._features)[nodes]
            # The first layer's gradient has passed through every layer. Sorted, it is the same in any layout.
            firsts = (list(each.layers[0].parameters()) for each in (ours, model))
            parts = [torch.autograd.grad(out.sin().sum(), at) for out, at in zip(logits, firsts, strict=True)]
            gradients = [torch.cat([part.flatten() for part in each]).sort().values for each in parts]
            for found, expected in (logits, gradients):
                require(bool((found - expected).norm() < 1e-3 * expected.norm()), f"{self._settings} and {library}")
