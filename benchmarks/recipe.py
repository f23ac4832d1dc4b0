"""GAMLP+RLU from loaded graph to final score, against the published procedure. They take turns, epoch by epoch.

The graph is generated, with ogbn-products' proportions at a fiftieth of its size. The batch shrinks alike, so
an epoch has as many steps as on the real graph.
"""

import time
from dataclasses import replace

import numpy as np
from support.harness import cold_cache, compose, configured, report, require, timed, trainer_of
from support.published import PublishedRLU, dgl_graph

GRAPH = (
    "degree=50.5",
    "features=100",
    "classes=47",
    "communities=94",
    "within=0.8",
    "noise=3",
    "train=0.08",
    "valid=0.016",
)
SETTINGS = (
    "experiment=ogbn-products/gamlp_rlu",
    "dataset=synthetic",
    *(f"dataset.{setting}" for setting in GRAPH),
    "device=cpu",
    "train.batch_size=1000",
    "trick.rlu.stages=3",
)
# Some labels are redrawn at random, so that accuracy stays near the real graph's and not at 100%.
LABEL_NOISE = 0.08
LARGEST_GAP = 0.015


def main() -> None:
    trainer_of(configured(compose(*SETTINGS, "dataset.nodes=500", "train.epochs=1"))).train()  # Loads the kernels.
    config = compose(*SETTINGS, "dataset.nodes=49000", "train.stage_epochs=[40,10,10]")
    dataset, random = configured(config).setup.dataset, np.random.default_rng(0)
    redrawn = random.integers(dataset.num_classes, size=len(dataset.labels))
    dataset = replace(dataset, labels=np.where(random.random(len(redrawn)) < LABEL_NOISE, redrawn, dataset.labels))
    published = PublishedRLU(dataset, dgl_graph(dataset), config)
    epochs, turns = published.epochs(), []

    start = time.perf_counter()
    outcome = trainer_of(configured(config, dataset), log=lambda _: turns.append(timed(lambda: next(epochs)))).train()
    farhop_seconds = time.perf_counter() - start - sum(turns)
    baseline_seconds = sum(turns) + timed(lambda: list(epochs))

    accuracies = {"farhop": outcome.test, "baseline": published.test_accuracy}
    require(abs(outcome.test - published.test_accuracy) < LARGEST_GAP, f"test accuracies {accuracies}")
    require(outcome.test > 0.5 and all(published.reliable_nodes[1:]), "RLU found nothing to learn from")
    report(
        baseline_seconds / farhop_seconds,
        seconds={"farhop": farhop_seconds, "baseline": baseline_seconds},
        test_accuracy=accuracies,
        reliable_nodes={
            "farhop": [stage["pseudo_labels"] for stage in outcome.stages],
            "baseline": published.reliable_nodes,
        },
    )


if __name__ == "__main__":
    with cold_cache():
        main()
