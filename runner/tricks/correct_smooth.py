"""Correct & Smooth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.spreading import spread
from farhop.models.settings import OneOrMore, Share
from farhop.runner.config.validation import AutoIsNone
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.tricks.base import Keep, Trick

LARGEST_AUTO_SCALE = 1000


@dataclass(eq=False)
class CorrectAndSmooth(Trick):
    """From `"Combining Label Propagation and Simple Models Out-performs Graph Neural Networks"
    <https://arxiv.org/abs/2010.13993>`_. It spreads the training nodes' errors over the graph and adds them to
    the probabilities. Then it spreads those, with the training labels put in.

    For a numeric target only the errors are spread, with the training nodes' held fixed. That is the residual
    propagation of `Jia and Benson <https://arxiv.org/abs/2002.08274>`_, and `scale=auto` is 1.

    Args:
        scale: The factor on the spread errors; 0 skips that step. `auto` scales each node's error to the mean
            size of the training errors.
    """

    order = 90
    needs_training = False
    needs_all_nodes = True
    resumable = works_on_numbers = True
    changes_first_stage = plans_ahead = False

    scale: Annotated[NonNegativeFloat | None, AutoIsNone]
    correct_alpha: Share
    correct_operator: str
    smooth_alpha: Share
    smooth_operator: str
    rounds: OneOrMore
    keep: Keep = "best"

    def __post_init__(self) -> None:
        self.keeps_best = self.keep == "best"

    def check(self, stack: Sequence[Trick]) -> None:
        operator_named(self.correct_operator)
        operator_named(self.smooth_operator)

    def postprocess(self, problem: Problem, scores: Scores) -> Scores:
        targets = problem.targets
        one_hot, probabilities = problem.train_labels.rows, targets.probabilities(scores.logits)
        work = self.rounds * problem.num_classes
        if self.scale != 0:
            probabilities += self._correction(problem, one_hot - probabilities[problem.train], work)
        if targets.is_number:
            return Scores(scores.nodes, probabilities, targets)
        probabilities[problem.train] = one_hot
        propagator = problem.propagator(self.smooth_operator, planned_work=work)
        # A typed graph's other nodes have no prediction, and start from zero.
        votes, nodes = targets.votes(probabilities), scores.nodes
        smoothed = spread(propagator, votes, self.smooth_alpha, self.rounds, clip=(0, 1), nodes=nodes, wanted=nodes)
        return Scores(scores.nodes, targets.odds(smoothed).log_(), targets)

    def _correction(self, problem: Problem, train_errors: Tensor, work: int) -> Tensor:
        propagator, train = problem.propagator(self.correct_operator, planned_work=work), problem.train
        wanted = torch.arange(problem.graph.num_classified)
        spread_errors = partial(spread, propagator, train_errors, self.correct_alpha, self.rounds, nodes=train)
        if self.scale is not None or problem.targets.is_number:
            return spread_errors(fixed=train, wanted=wanted).mul_(self.scale or 1)
        errors = spread_errors(clip=(-1, 1), wanted=wanted)
        scales = train_errors.abs().sum(dim=1).mean() / torch.linalg.vector_norm(errors, 1, dim=1, keepdim=True)
        # Also false for 0/0, where the error is zero anyway.
        return errors.mul_(torch.where(scales <= LARGEST_AUTO_SCALE, scales, 1.0))
