"""Split conformal prediction: sets of classes, or intervals, that hold the truth for a stated share of the nodes."""

import math

import torch
from torch import Tensor

from farhop.data.errors import FarhopError
from farhop.runner.core.problem import Scores


def surprises(scores: Scores, labels: Tensor) -> Tensor:
    """Shape (n,): a number's error, or the negative log-probability of the true class, or of the least likely one."""
    if scores.targets.is_number:
        return (scores.targets.classes(scores.logits) - labels).abs()
    every = _of_each_class(scores)
    if scores.targets.multilabel:
        return torch.where(labels > 0, every, -math.inf).amax(dim=1)
    return every.gather(1, labels.long().unsqueeze(1)).squeeze(1)


def bound_for(coverage: float, held_out: Tensor) -> float:
    """Of the `surprises` of nodes that the model has not learnt from. Another such node stays within it."""
    if not 0 < coverage < 1:
        raise FarhopError(f"coverage is a share between 0 and 1, such as 0.9, and not {coverage}.")
    if (rank := math.ceil(round((len(held_out) + 1) * coverage, 9))) > len(held_out):
        raise FarhopError(
            f"coverage={coverage} needs {math.ceil(round(coverage / (1 - coverage), 9)):,} test nodes, and the run "
            f"has {len(held_out):,}. Ask for less, or label more nodes."
        )
    return float(held_out.kthvalue(max(rank, 1)).values)


def sets_within(bound: float, scores: Scores) -> Tensor:
    """A mask of shape (n, C), or for a number the intervals' ends, of shape (n, 2)."""
    if scores.targets.is_number:
        return scores.targets.classes(scores.logits).unsqueeze(1) + torch.tensor([-bound, bound], dtype=torch.float64)
    return _of_each_class(scores) <= bound


def _of_each_class(scores: Scores) -> Tensor:
    """In double precision, or confident nodes would tie."""
    return -scores.targets.log_probabilities(scores.logits.double())
