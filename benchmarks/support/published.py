"""The published programs' training procedure around the literal models."""

from collections.abc import Iterator
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader

from farhop.data import Dataset, import_dgl
from support.literal import LiteralGAMLP

dgl = import_dgl()


def dgl_graph(dataset: Dataset) -> Any:
    """With both directions of every edge."""
    sources, targets = torch.tensor(dataset.graph.edges, dtype=torch.int64).T
    return dgl.graph((torch.cat([sources, targets]), torch.cat([targets, sources])), num_nodes=dataset.graph.num_nodes)


def dgl_mean(graph: Any, x: Tensor) -> Tensor:
    with graph.local_scope():
        graph.ndata["x"] = x
        graph.update_all(dgl.function.copy_u("x", "message"), dgl.function.mean("message", "x"))
        return graph.ndata["x"]


class PublishedRLU:
    """GAMLP+RLU as its authors run it: propagation at every stage, DataLoaders over node ids, and the test set
    scored at every validation gain."""

    def __init__(self, dataset: Dataset, graph: Any, config: dict[str, Any]) -> None:
        self.dataset, self.graph = dataset, graph
        self.model_settings, self.settings = SimpleNamespace(**config["model"]), SimpleNamespace(**config["train"])
        self.rlu = SimpleNamespace(**config["trick"]["rlu"])
        self.classes = torch.tensor(dataset.labels, dtype=torch.int64)
        self.train, self.valid, self.test = (torch.tensor(ids) for ids in (dataset.train, dataset.valid, dataset.test))
        self.test_accuracy = 0.0
        self.reliable_nodes: list[int] = []

    def epochs(self) -> Iterator[None]:
        """Pauses after each epoch, so that farhop can take its turn."""
        soft, reliable = torch.zeros(len(self.classes), self.dataset.num_classes), torch.empty(0, dtype=torch.int64)
        for stage, epochs in enumerate(self.settings.stage_epochs):
            self.reliable_nodes.append(len(reliable))
            self._propagate(soft, reliable)
            model = LiteralGAMLP(self.hops.shape[2], self.dataset.num_classes, self.model_settings)
            optimizer = torch.optim.Adam(model.parameters(), self.settings.lr)
            best_accuracy, best_model = -1.0, model
            for epoch in range(1, epochs + 1):
                self._train_epoch(model, optimizer, soft, reliable)
                if epoch % self.settings.validate_every == 0:
                    accuracy = self._accuracy(model, self.valid)
                    if accuracy > best_accuracy:
                        best_accuracy, best_model = accuracy, deepcopy(model)
                        self.test_accuracy = self._accuracy(model, self.test)
                yield
            if stage + 1 < len(self.settings.stage_epochs):
                soft = (self._predict(best_model, torch.arange(len(soft))) / self.rlu.temperature).softmax(dim=1)
                pool = torch.cat([self.valid, self.test])
                reliable = pool[soft[pool].amax(dim=1) > self.rlu.threshold]

    def _propagate(self, soft: Tensor, reliable: Tensor) -> None:
        hops = [torch.tensor(self.dataset.features)]
        for _ in range(self.model_settings.hops):
            hops.append(dgl_mean(self.graph, hops[-1]))
        labels = torch.zeros_like(soft)
        labels[self.train, self.classes[self.train]] = 1
        labels[reliable] = soft[reliable]
        for _ in range(self.model_settings.label_hops):
            labels = dgl_mean(self.graph, labels)
        self.hops, self.labels = torch.stack(hops), labels.unsqueeze(0)

    def _train_epoch(self, model: nn.Module, optimizer: torch.optim.Optimizer, soft: Tensor, reliable: Tensor) -> None:
        model.train()
        total = len(self.train) + len(reliable)
        sizes = [(nodes, self.settings.batch_size * len(nodes) // total) for nodes in (self.train, reliable)]
        for known, *others in zip(*(_loader(nodes, size, shuffle=True) for nodes, size in sizes if size), strict=False):
            logits = self._forward(model, torch.cat([known, *others]))
            share = len(known) / len(logits)
            loss = share * F.cross_entropy(logits[: len(known)], self.classes[known])
            if others:
                target = soft[others[0]]
                divergence = (target * ((target + 1e-8).log() - logits[len(known) :].log_softmax(dim=1))).sum(dim=1)
                loss = loss + self.rlu.weight * (1 - share) * (target.amax(dim=1) * divergence).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    def _forward(self, model: nn.Module, nodes: Tensor) -> Tensor:
        return model(self.hops[:, nodes], self.labels[:, nodes])

    @torch.no_grad()
    def _predict(self, model: nn.Module, nodes: Tensor) -> Tensor:
        model.eval()
        return torch.cat([self._forward(model, batch) for batch in _loader(nodes, self.settings.batch_size, False)])

    def _accuracy(self, model: nn.Module, nodes: Tensor) -> float:
        return (self._predict(model, nodes).argmax(dim=1) == self.classes[nodes]).float().mean().item()


def _loader(nodes: Any, size: int, shuffle: bool) -> DataLoader:
    return DataLoader(nodes, batch_size=size, shuffle=shuffle)
