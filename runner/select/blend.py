"""An ensemble's answer from its members'. No validation node meets weights that its own label helped to choose."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from farhop.data.arrays import row_spans
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets


def as_member(scores: Scores, nodes: Tensor, targets: Targets) -> Scores:
    """Of the ensemble's nodes. The logits take in the member's offsets, so that they make its own choices."""
    logits = scores.logits if len(scores.nodes) == len(nodes) else scores.of(nodes)
    return Scores(nodes, scores.targets.with_offsets(logits), targets)


def error_products(members: Sequence[Scores], evaluator: Evaluator, folds: int) -> Tensor:
    """Shape (folds, M, M), as `Ensemble.fit` takes them."""
    errors = torch.stack([evaluator.valid_errors(scores) for scores in members])
    of_folds = (errors[:, places].flatten(1).double() for places in _folds(errors.shape[1], folds))
    return torch.stack([each @ each.T for each in of_folds])


def mixed(members: Sequence[Scores], weights: Tensor, valid_nodes: Tensor | None) -> Scores:
    """The members score the same nodes. `weights` has a row for each fold of the `valid_nodes`, which are sorted."""
    first, weights = members[0], weights.cpu()
    logits = torch.empty_like(first.logits)

    def mix(rows: Tensor | slice, shares: Tensor) -> None:
        logits[rows] = first.targets.mixture(torch.stack([each.logits[rows] for each in members]), shares)

    for span in row_spans(len(logits), len(members) * logits.shape[1]):
        mix(span, weights.mean(dim=0))
    if valid_nodes is not None:
        for shares, places in zip(weights, _folds(len(valid_nodes), len(weights)), strict=True):
            mix(torch.searchsorted(first.nodes, valid_nodes[places]), shares)
    return Scores(first.nodes, logits, first.targets)


def _folds(count: int, folds: int) -> Sequence[Tensor]:
    return torch.from_numpy(np.random.default_rng(0).permutation(count)).tensor_split(folds)
