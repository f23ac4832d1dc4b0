"""What a small MLP scores on the nodes' own columns. A run's lead over it is what the graph and its model add."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from farhop.data.arrays import key_of, row_spans
from farhop.data.cache import EntryWriter
from farhop.data.typed_features import TypedFeatures
from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import targets_for
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.setup import Setup

HIDDEN, BATCH_SIZE, MOST_ROWS, MOST_VALUES = 64, 256, 50_000, 2**25
STEPS_IN_A_ROUND, MOST_ROUNDS, PATIENCE = 10, 100, 5
ADAM: dict[str, Any] = {"lr": 0.01, "weight_decay": 5e-4, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "fused": True}


def scores_without_edges(configuration: Configuration) -> dict[str, float]:
    """Calibrated and scored as the run is. All runs on one split share them through the cache."""
    setup, evaluator = configuration.setup, configuration.setup.evaluator
    wanted = configuration.handling.temperature, configuration.handling.threshold

    def build(entry: EntryWriter) -> None:
        folds = [(_fitted(fold), fold.evaluator.valid_nodes) for fold in setup.folds or [setup]]
        valid, test = Scores.joined([scores.only(nodes) for scores, nodes in folds]), folds[0][0]
        if wanted != (None, None):
            valid, test = map(evaluator.decision(valid, *wanted).applied, (valid, test))
        entry.save("scores", np.array([evaluator.valid(valid), evaluator.test(test)]))

    key = key_of(setup.key, setup.dataset.key, setup.role, evaluator.metric.name, wanted, RESULTS_VERSION)
    stored = configuration.problem.workspace.cache.fetch(f"without-edges-{key}", "the scores without edges", build)
    return dict(zip(("valid", "test"), stored["scores"].tolist(), strict=True))


def _own_columns(setup: Setup) -> np.ndarray:
    """With farhop's noise. A user's transform may have read the edges."""
    dataset, features = setup.encoded, setup.encoded.features
    if isinstance(features, TypedFeatures):
        assert dataset.graph.schema
        features = features.by_type.get(next(iter(dataset.graph.schema.nodes)))
    elif features is not None and all(each.built_in for each in setup.transforms.components):
        features = setup.dataset.features
    if features is None or (dataset.features_see_edges and not dataset.own_width):
        return np.empty((dataset.graph.num_classified, 0), np.float32)
    width = len(dataset.column_names) if dataset.own_width is None else dataset.own_width
    return features if width == features.shape[1] else features[:, :width]


@torch.enable_grad()
def _fitted(setup: Setup) -> Scores:
    """Of the validation and test nodes. The validation loss stops it, and it draws from no shared generator."""
    dataset, features, generator = setup.dataset, _own_columns(setup), torch.Generator().manual_seed(0)
    labels: np.ndarray = np.array(dataset.labels[dataset.train], dataset.target_type.dtype)
    width = features.shape[1]
    targets, most = targets_for(dataset.target_type, labels, dataset.num_classes), MOST_VALUES // (width + 1)

    def rows(nodes: np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(features[nodes], np.float32))

    def sample(nodes: np.ndarray, count: int) -> tuple[Tensor, Tensor]:
        nodes = np.sort(np.random.default_rng(0).permutation(nodes)[: min(count, most)])
        return rows(nodes), torch.from_numpy(np.array(dataset.labels[nodes], labels.dtype))

    (x, y), (valid_x, valid_y) = sample(dataset.train, MOST_ROWS), sample(dataset.valid, MOST_ROWS // 10)
    mean = x.mean(dim=0)
    scale = (x - mean).square().mean(dim=0).sqrt().clamp_min(1)
    first = torch.randn(width + 1, HIDDEN, generator=generator) / (width + 1) ** 0.5
    weights = [first, torch.zeros(HIDDEN, dataset.num_classes), targets.constant(labels, dataset.num_classes).float()]

    def logits(weights: list[Tensor], x: Tensor) -> Tensor:
        return torch.addmm(weights[0][0], (x - mean) / scale, weights[0][1:]).relu() @ weights[1] + weights[2]

    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    steps, best = [torch.zeros(()) for _ in weights], (np.inf, 0, weights)
    for turn in range(MOST_ROUNDS):
        if (loss := float(targets.loss(logits(weights, valid_x), valid_y))) < best[0]:
            best = loss, turn, [each.clone() for each in weights]
        if turn - best[1] >= PATIENCE or not width:
            break
        for batch in torch.randint(len(x), (STEPS_IN_A_ROUND, BATCH_SIZE), generator=generator):
            live = [each.detach().requires_grad_() for each in weights]
            gradients = list(torch.autograd.grad(targets.loss(logits(live, x[batch]), y[batch]), live))
            adam(weights, gradients, means, squares, [], steps, amsgrad=False, maximize=False, **ADAM)
    nodes = np.union1d(dataset.valid, dataset.test)
    pieces = [logits(best[2], rows(nodes[span])) for span in row_spans(len(nodes), width + HIDDEN)]
    return Scores(torch.from_numpy(nodes), torch.cat(pieces), targets)
