"""GCN on Cora against PyTorch Geometric, with the settings of its usual example. Needs the bench extra and Cora.

`overhead` is farhop's time over that of a bare loop with the same sparse, pruned passes. `overhead_of_a_run` is that of
a whole call of farhop.runner.run, which also composes the config and writes the run's folder.
"""

from pathlib import Path
from statistics import fmean

import torch
import torch.nn.functional as F
from support.bare_loop import train_bare
from support.harness import cold_cache, compose, configured, interleave, report, require, trainer_of
from torch_geometric.nn import GCNConv

from farhop.data import Dataset
from farhop.runner import run

HIDDEN, EPOCHS, ROUNDS = 16, 200, 5
LARGEST_GAP = 0.015


def train_with_pyg(dataset: Dataset, seed: int) -> float:
    """Validates after every epoch, as the example does. The normalised edges are cached, which it does not do."""
    torch.manual_seed(seed)
    x, classes = F.normalize(torch.tensor(dataset.features), p=1), torch.tensor(dataset.labels, dtype=torch.int64)
    edges = torch.tensor(dataset.graph.edges.T.copy(), dtype=torch.int64)
    first, second = GCNConv(x.shape[1], HIDDEN, cached=True), GCNConv(HIDDEN, dataset.num_classes, cached=True)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01, weight_decay=5e-4)

    def logits(training: bool) -> torch.Tensor:
        hidden = first(F.dropout(x, 0.5, training), edges).relu()
        return second(F.dropout(hidden, 0.5, training), edges)

    best_valid = best_test = 0.0
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        F.cross_entropy(logits(training=True)[dataset.train], classes[dataset.train]).backward()
        optimizer.step()
        with torch.no_grad():
            correct = (logits(training=False).argmax(dim=1) == classes).float()
        if (valid := correct[dataset.valid].mean().item()) > best_valid:
            best_valid, best_test = valid, correct[dataset.test].mean().item()
    return best_test


def main(folder: Path) -> None:
    model = f"model.hidden={HIDDEN}", "model.layers=2", "model.dropout=0.5", "model.input_dropout=0.5"
    training = f"train.epochs={EPOCHS}", "train.lr=0.01", "train.weight_decay=5e-4", "features.scaling=l1"
    words = "model=gcn", "auto.tries=1", "device=cpu", *model, *training
    config = compose("dataset=cora", *words)
    dataset = configured(config).setup.dataset
    ours: list[float] = []
    theirs: list[float] = []
    bare: list[float] = []
    contenders = {
        "pyg": lambda: theirs.append(train_with_pyg(dataset, seed=len(theirs))),
        "farhop": lambda: ours.append(trainer_of(configured(config, dataset), len(ours)).train().test),
        "bare": lambda: bare.append(train_bare(dataset, HIDDEN, EPOCHS, seed=len(bare))),
        "run": lambda: run(
            dataset, *words, "dataset.scale_features=false", "wandb.mode=disabled", "rerun=true", f"output={folder}"
        ),
    }
    seconds = interleave(contenders, ROUNDS)
    accuracies = {"farhop": fmean(ours), "pyg": fmean(theirs), "bare": fmean(bare)}
    require(max(accuracies.values()) - min(accuracies.values()) < LARGEST_GAP, f"test accuracies {accuracies}")
    overheads = {"overhead": seconds["farhop"] / seconds["bare"], "overhead_of_a_run": seconds["run"] / seconds["bare"]}
    report(seconds["pyg"] / seconds["farhop"], "cpu", **overheads, seconds=seconds, test_accuracy=accuracies)


if __name__ == "__main__":
    with cold_cache() as scratch:
        main(scratch / "outputs")
