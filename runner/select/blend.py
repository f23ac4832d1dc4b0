"""An ensemble's answer from its members'. No validation node meets weights that its own label helped to choose."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from farhop.data.arrays import row_spans
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets

# Weights are drawn towards equal ones as by so many more nodes, on which the members' errors are unrelated.
NEUTRAL_NODES = 3


def as_member(scores: Scores, nodes: Tensor, targets: Targets) -> Scores:
    """Of the ensemble's nodes. The logits take in the member's offsets, so that they make its own choices."""
    logits = scores.logits if len(scores.nodes) == len(nodes) else scores.of(nodes)
    return Scores(nodes, scores.targets.with_offsets(logits), targets)


def error_products(members: Iterable[Scores], evaluator: Evaluator, folds: int) -> Tensor:
    """Shape (folds, M, M), as `Ensemble.fit` takes them."""
    errors = [evaluator.valid_errors(scores) for scores in members]
    pieces = (torch.stack([each[places].flatten() for each in errors]) for places in _folds(len(errors[0]), folds))
    products = torch.stack([each @ each.T for each in map(Tensor.double, pieces)])
    for_each_node = products.sum(dim=0).diagonal().min() / len(errors[0])
    return products + NEUTRAL_NODES * for_each_node / (folds - 1) * torch.eye(len(errors))


def mixed(members: Iterable[tuple[Scores, Tensor]], valid_nodes: Tensor | None) -> Scores:
    """Takes in one member at a time, and overwrites the first one's logits. They score the same nodes.

    Each comes with a weight for each fold of the `valid_nodes`, which are sorted. Other nodes get their mean.
    """
    total, so_far = None, torch.zeros(())
    for scores, by_fold in members:
        weights = by_fold.cpu().mean().repeat(len(scores.nodes))
        if valid_nodes is not None:
            for weight, places in zip(by_fold.cpu(), _folds(len(valid_nodes), len(by_fold)), strict=True):
                weights[torch.searchsorted(scores.nodes, valid_nodes[places])] = weight
        total, so_far = total or scores, so_far + weights
        shares = (weights / so_far).nan_to_num(1)
        for rows in row_spans(len(weights), 2 * scores.logits.shape[1]):
            both = torch.stack([total.logits[rows], scores.logits[rows]])
            total.logits[rows] = scores.targets.mixture(both, torch.stack([1 - shares[rows], shares[rows]]))
    assert total
    return total


def _folds(count: int, folds: int) -> Sequence[Tensor]:
    return torch.from_numpy(np.random.default_rng(0).permutation(count)).tensor_split(folds)
