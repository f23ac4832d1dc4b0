"""What logits mean: one choice among the classes, or on a multi-label task one yes-or-no choice for each label."""

import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.propagation.label_hops import Labels
from farhop.data.targets import MULTI_LABEL, SINGLE_LABEL, TargetType

TINY = torch.finfo(torch.float32).tiny


class SingleLabel:
    """A softmax over the classes. Logits have shape (n, C), and `classes` are class numbers of shape (n,)."""

    multilabel = False

    def loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        return F.cross_entropy(logits, classes)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(dim=1)

    def logits_of(self, log_probabilities: Tensor) -> Tensor:
        return log_probabilities

    def classes(self, logits: Tensor) -> Tensor:
        return logits.argmax(dim=1)

    def ranking(self, logits: Tensor) -> Tensor:
        """Each column orders the nodes. Double precision, or confident nodes would all tie at a probability of 1."""
        return logits.double().log_softmax(dim=1)

    def confidence(self, probabilities: Tensor) -> Tensor:
        """Shape (n,): the top probability."""
        return probabilities.amax(dim=1)

    def choices(self, logits: Tensor) -> Tensor:
        """A row of logits for each choice that is made, so that one softmax formula serves both kinds of task."""
        return logits

    def labels(self, nodes: Tensor, classes: Tensor, num_classes: int) -> Labels:
        return Labels.one_hot(nodes, classes, num_classes)

    def votes(self, probabilities: Tensor) -> Tensor:
        """Columns to spread over a graph. `odds` reads the result, whatever its scale at each node."""
        return probabilities

    def odds(self, votes: Tensor) -> Tensor:
        """Positive numbers whose logarithms are logits. Overwrites `votes`."""
        return votes.clamp_min_(TINY)


class MultiLabel(SingleLabel):
    """A sigmoid for each label. `classes` are zeros and ones of shape (n, C)."""

    multilabel = True

    def loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, classes.to(logits.dtype))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return F.logsigmoid(logits)

    def logits_of(self, log_probabilities: Tensor) -> Tensor:
        return log_probabilities - (-log_probabilities.expm1()).clamp_min(TINY).log()

    def classes(self, logits: Tensor) -> Tensor:
        return (logits > 0).to(torch.int8)

    def ranking(self, logits: Tensor) -> Tensor:
        return logits

    def confidence(self, probabilities: Tensor) -> Tensor:
        """The F1 that the predicted labels score against their own probabilities.

        On a softmax this is the top probability. A mean over labels would call every node confident when labels
        are rare. With no label predicted, it is the probability that none applies.
        """
        predicted = probabilities > 0.5
        f1 = 2 * (probabilities * predicted).sum(dim=1) / (predicted.sum(dim=1) + probabilities.sum(dim=1))
        return torch.where(predicted.any(dim=1), f1, (1 - probabilities).prod(dim=1))

    def choices(self, logits: Tensor) -> Tensor:
        return torch.stack([torch.zeros_like(logits), logits], dim=2).flatten(0, 1)  # (n * C, 2)

    def labels(self, nodes: Tensor, classes: Tensor, num_classes: int) -> Labels:
        return Labels(nodes, classes.float())

    def votes(self, probabilities: Tensor) -> Tensor:
        return torch.cat([probabilities, 1 - probabilities], dim=1)

    def odds(self, votes: Tensor) -> Tensor:
        in_favour, against = votes.clamp_min_(TINY).chunk(2, dim=1)
        return in_favour / against


Targets = SingleLabel | MultiLabel


def targets_for(target_type: TargetType) -> Targets:
    return {SINGLE_LABEL: SingleLabel, MULTI_LABEL: MultiLabel}[target_type]()
