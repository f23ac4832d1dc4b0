"""One epoch of sampled JK-Net and its validation, against DGL's own DataLoader and layers with the same fan-outs.

The graph is generated, with 1M nodes and 20M edges, or the number of nodes given as an argument. Validation takes every
neighbour, one layer at a time. The farhop command first runs the same from a cold cache, for its peak memory under
memory_gb=4. It needs Linux.
"""

import sys
from typing import Any

import torch
import torch.nn.functional as F
from support.harness import cold_cache, compose, configured, report, require, timed, trainer_of
from support.stock_layers import StockJKNet, dgl
from support.watch import watch

MEMORY_GB, CLASSES, FANOUTS, BATCH = 4, 20, [5, 10, 15], 1024
GRAPH = "dataset=synthetic", "dataset.degree=40", "dataset.features=100", f"dataset.classes={CLASSES}"
MODEL = "model=jknet", "model.conv=sage", "model.layers=3", "model.hidden=128", "model.jump=concat"
TRAINING = f"train.fanouts={FANOUTS}", f"train.batch_size={BATCH}", "train.epochs=1", "device=cpu"


class Contenders:
    """Both start from the same weights, and have their index of the graph ready."""

    def __init__(self, settings: list[str]) -> None:
        run = configured(config := compose(*settings))
        trainer = trainer_of(run)
        self.learner, self.valid = trainer.begin_stage(0, None, None), trainer.evaluator.valid_nodes
        view: Any = self.learner.stage.view
        self._train, self._classes = view.problem.train, torch.tensor(run.setup.dataset.labels).long()
        self._features, index = torch.tensor(view.problem.features), view._topology.adjacency
        parts = (torch.tensor(ids).long() for ids in (index.offsets, index.sources, index.sources[:0]))
        self._graph: Any = dgl.graph(("csc", tuple(parts)), num_nodes=index.num_nodes)
        self.stock = StockJKNet(config["model"], self._features.shape[1], CLASSES)
        self.stock.load_state_dict(self.learner.weights())
        self._optimizer = torch.optim.Adam(self.stock.parameters(), config["train"]["lr"])

    def train_stock(self) -> None:
        sampler = dgl.dataloading.NeighborSampler(FANOUTS)
        loader = dgl.dataloading.DataLoader(self._graph, self._train, sampler, batch_size=BATCH, shuffle=True)
        for sources, nodes, blocks in loader:
            F.cross_entropy(self.stock.train()(blocks, self._features[sources]), self._classes[nodes]).backward()
            self._optimizer.step()
            self._optimizer.zero_grad()

    def score_stock(self) -> torch.Tensor:
        return self.stock.eval().layer_by_layer(self._graph, self._features, self.valid)

    def accuracy(self, logits: torch.Tensor) -> float:
        return (logits.argmax(dim=1) == self._classes[self.valid]).float().mean().item()


def compare(settings: list[str]) -> dict[str, Any]:
    warming = Contenders([*settings, "dataset.nodes=5000"])  # Loads the kernels and libraries.
    warming.learner.train_epoch(0)
    warming.train_stock()

    both = Contenders(settings)
    logits: dict[str, torch.Tensor] = {}
    training = {"dgl": timed(both.train_stock), "farhop": timed(lambda: both.learner.train_epoch(0))}
    scoring = {
        "dgl": timed(lambda: logits.update(dgl=both.score_stock())),
        "farhop": timed(lambda: logits.update(farhop=both.learner.predict(both.valid).logits)),
    }
    accuracies = {name: both.accuracy(each) for name, each in logits.items()}
    require(accuracies["farhop"] > accuracies["dgl"] - 0.02, f"validation accuracies {accuracies}")
    warming.stock.load_state_dict(warming.learner.weights())
    agree = torch.allclose(warming.learner.predict(warming.valid).logits, warming.score_stock(), atol=1e-4)
    require(agree, "the same weights give other logits")
    ratio = (training["dgl"] + scoring["dgl"]) / (training["farhop"] + scoring["farhop"])
    return {"ratio": ratio, "training_seconds": training, "scoring_seconds": scoring, "valid_accuracy": accuracies}


if __name__ == "__main__":
    job = [*GRAPH, *MODEL, *TRAINING, f"dataset.nodes={sys.argv[1] if sys.argv[1:] else 1_000_000}"]
    with cold_cache() as folder:
        command = watch(folder, *job, f"memory_gb={MEMORY_GB}")
        report(**compare(job), command=command)
