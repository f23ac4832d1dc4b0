"""A training epoch of 3-layer models of width 64, against DGL's stock layers and, for GAT, PyG's.

It needs the bench extra, and tolokers, Pubmed and ogbn-arxiv's edges in FARHOP_MIRROR. With a card, farhop and PyG
are timed there too.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from support.costs import in_a_fresh_process, memory_of, products_of
from support.harness import cold_cache, compose, configured, interleave, report, require, trainer_of
from support.stock_layers import StockHGT, StockStack, dgl

from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.spec import Spec

ROUNDS, CARD_ROUNDS, ARXIV_FEATURES = 7, 100, 128
# Attention dropout is off, since drawing its masks would be much of the baselines' time.
GAT = "model=gat model.attention_dropout=0"
MODELS = {
    "gat": f"{GAT} model.heads=8 model.hidden=8",
    "gat_one_head": f"{GAT} model.heads=1 model.hidden=64",
    **{name: f"model={name} model.hidden=64" for name in ("gcn", "sage", "hgt")},
}
CASES = [("tolokers", "gat"), ("tolokers", "gat_one_head")]
CASES += [(dataset, model) for dataset in ("pubmed", "ogbn-arxiv") for model in ("gcn", "sage", "hgt")]


class Epochs:
    """One model's epoch in each library: forward, loss, backward and Adam."""

    def __init__(self, dataset_name: str, model: str, device: str = "cpu") -> None:
        settings = f"dataset={dataset_name} {MODELS[model]} model.layers=3 auto.tries=1 device={device}"
        config = compose(*settings.split())
        dataset = load_dataset(Spec.parse(compose(f"dataset={dataset_name}", "model=label_propagation")))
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
            # The first layer's weights are the largest, and their gradient has passed through every layer.
            weights = (max(each.layers[0].parameters(), key=torch.numel) for each in (ours, model))
            gradients = [torch.autograd.grad(out.sin().sum(), at)[0] for out, at in zip(logits, weights, strict=True)]
            for found, expected in (logits, gradients):
                require(bool((found - expected).norm() < 1e-3 * expected.norm()), f"{self._settings} and {library}")


def peak_memory(dataset: str, model: str, library: str) -> float:
    """Each library builds its own indexes of the graph in its first step."""
    for name in ("texas", dataset):  # The small graph loads the kernels and libraries.
        epochs = Epochs(name, model)
        memory = memory_of(epochs.farhop if library == "farhop" else epochs.stock(library))
    return memory


def measure_on_card(dataset: str, model: str) -> dict[str, float]:
    epochs = Epochs(dataset, model, "cuda")
    seconds = interleave({"pyg": epochs.stock("pyg"), "farhop": epochs.farhop}, CARD_ROUNDS)
    epochs.check_agreement()
    return {"gpu_seconds": seconds["farhop"], "gpu_ratio_pyg": seconds["pyg"] / seconds["farhop"]}


def measure(dataset: str, model: str) -> dict[str, Any]:
    epochs, is_gat = Epochs(dataset, model), model.startswith("gat")
    stock = {library: epochs.stock(library) for library in (["dgl", "pyg"] if is_gat else ["dgl"])}
    contenders = {**stock, "farhop": epochs.farhop, "products": products_of(epochs.farhop)}
    if model in ("gcn", "sage"):
        contenders["needed_nodes"] = partial(epochs.farhop, only_needed_nodes=True)
    seconds = interleave(contenders, 2 if model == "hgt" else ROUNDS)
    epochs.check_agreement()
    figures: dict[str, Any] = {f"ratio_{library}": seconds[library] / seconds["farhop"] for library in stock}
    figures |= {"seconds": seconds["farhop"], "product_share": seconds["products"] / seconds["farhop"]}
    if "needed_nodes" in seconds:
        figures["ratio_dgl_on_needed_nodes"] = seconds["dgl"] / seconds["needed_nodes"]
    if is_gat:
        ours, theirs = (in_a_fresh_process(peak_memory, dataset, model, library) for library in ("farhop", "dgl"))
        figures |= {"gib": ours, "memory_share": ours / theirs}
    if is_gat and torch.cuda.is_available():
        figures |= measure_on_card(dataset, model)
    print(f"{model} on {dataset}:", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), flush=True)
    return figures


if __name__ == "__main__":
    with cold_cache():
        cases: dict[str, Any] = {f"{dataset}/{model}": measure(dataset, model) for dataset, model in CASES}
    report(cases["tolokers/gat"]["ratio_dgl"], **cases)
