"""What logits mean: one choice among the classes, one yes-or-no choice for each label, or a number."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from farhop.data.propagation.label_hops import Labels
from farhop.data.targets import MULTI_LABEL, NUMBER, TargetType, class_counts
from farhop.data.tensors import to_device

TINY = torch.finfo(torch.float32).tiny
# exp stays finite in double precision.
LARGEST_LOGARITHM = 700


@dataclass(frozen=True, eq=False)
class SingleLabel:
    """A softmax over the classes. Logits have shape (n, C), and `classes` are class numbers of shape (n,).

    Args:
        class_weights: In the loss.
        kept_counts: The training nodes of each class, if self-training must keep to their shares.
        offsets: Added to the logits for choosing a class, and not for its probability.
    """

    class_weights: Tensor | None = None
    kept_counts: Tensor | None = None
    offsets: Tensor | None = None

    multilabel = is_number = False
    vote_range: ClassVar[tuple[float, float] | None] = 0, 1

    def loss(self, logits: Tensor, classes: Tensor, smoothing: float = 0.0) -> Tensor:
        return F.cross_entropy(logits, classes, self._weights_for(logits), label_smoothing=smoothing)

    def derivatives(self, logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The first and second derivative of each node's loss by each of its logits."""
        probabilities = self.probabilities(logits)
        weights = 1 if self.class_weights is None else self.class_weights[classes].unsqueeze(1)
        errors = probabilities - F.one_hot(classes, logits.shape[1])
        return weights * errors, weights * probabilities * (1 - probabilities)

    def _weights_for(self, logits: Tensor) -> Tensor | None:
        return None if self.class_weights is None else to_device(self.class_weights, logits.device)

    def with_offsets(self, logits: Tensor) -> Tensor:
        return logits if self.offsets is None else logits + self.offsets

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(dim=1)

    def logits_of(self, log_probabilities: Tensor) -> Tensor:
        return log_probabilities

    def classes(self, logits: Tensor) -> Tensor:
        return self.with_offsets(logits).argmax(dim=1)

    def ranking(self, logits: Tensor) -> Tensor:
        """Each column orders the nodes. Double precision, or confident nodes would all tie at a probability of 1."""
        return logits.double().log_softmax(dim=1)

    def confidence(self, probabilities: Tensor) -> Tensor:
        """Shape (n,): the top probability."""
        return probabilities.amax(dim=1)

    def confidence_in_answer(self, logits: Tensor) -> Tensor:
        """Of what `classes` gives, which after a threshold need not be the likeliest."""
        return self.probabilities(logits).gather(1, self.classes(logits).unsqueeze(1)).squeeze(1)

    def summed(self, total: Tensor | None, logits: Tensor) -> Tensor:
        """Adds one run's predictions to other runs'. `mean_of` turns the sum into logits."""
        own = self.log_probabilities(logits)
        return own if total is None else torch.logaddexp(total, own)

    def mean_of(self, total: Tensor, runs: int) -> Tensor:
        return self.logits_of(total - np.log(runs))

    def mixture(self, logits: Tensor, weights: Tensor) -> Tensor:
        """The logits of a weighted mean of M runs' predictions, from shapes (M, n, C) and (M, n)."""
        return _log_mean(logits.log_softmax(dim=2), weights)

    def constant(self, classes: np.ndarray, num_classes: int) -> Tensor:
        """The logits, of shape (C,), that fit these labels best without looking at a node."""
        return self.logits_of(torch.from_numpy(class_counts(classes, num_classes) / len(classes)).clamp_min(TINY).log())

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

    def loss(self, logits: Tensor, classes: Tensor, smoothing: float = 0.0) -> Tensor:
        truth = classes.to(logits.dtype) * (1 - smoothing) + smoothing / 2
        return F.binary_cross_entropy_with_logits(logits, truth, pos_weight=self._weights_for(logits))

    def derivatives(self, logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.probabilities(logits)
        weights = 1 if self.class_weights is None else torch.where(classes > 0, self.class_weights, 1)
        return weights * (probabilities - classes.to(logits.dtype)), weights * probabilities * (1 - probabilities)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return F.logsigmoid(logits)

    def logits_of(self, log_probabilities: Tensor) -> Tensor:
        return log_probabilities - (-log_probabilities.expm1()).clamp_min(TINY).log()

    def classes(self, logits: Tensor) -> Tensor:
        return (self.with_offsets(logits) > 0).to(torch.int8)

    def ranking(self, logits: Tensor) -> Tensor:
        return logits

    def mixture(self, logits: Tensor, weights: Tensor) -> Tensor:
        return _log_mean(F.logsigmoid(logits), weights) - _log_mean(F.logsigmoid(-logits), weights)

    def confidence(self, probabilities: Tensor) -> Tensor:
        """The F1 that the predicted labels score against their own probabilities.

        On a softmax this is the top probability. A mean over labels would call every node confident when labels
        are rare. With no label predicted, it is the probability that none applies.
        """
        return self._expected_f1(probabilities, probabilities > 0.5)

    def confidence_in_answer(self, logits: Tensor) -> Tensor:
        return self._expected_f1(self.probabilities(logits), self.classes(logits) > 0)

    def _expected_f1(self, probabilities: Tensor, predicted: Tensor) -> Tensor:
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


@dataclass(frozen=True, eq=False)
class Number(SingleLabel):
    """The one logit is the target, standardised on the training nodes. `classes` are in the user's units."""

    mean: float = 0.0
    deviation: float = 1.0

    is_number = True
    vote_range = None

    def standardised(self, numbers: Tensor) -> Tensor:
        return ((numbers - self.mean) / self.deviation).float().unsqueeze(1)

    def loss(self, logits: Tensor, classes: Tensor, smoothing: float = 0.0) -> Tensor:
        return F.mse_loss(logits, self.standardised(classes))

    def derivatives(self, logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        return 2 * (logits - self.standardised(classes)), torch.full_like(logits, 2)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.clone()

    def classes(self, logits: Tensor) -> Tensor:
        return logits[:, 0].double() * self.deviation + self.mean

    def confidence(self, probabilities: Tensor) -> Tensor:
        """A number comes with none, so it passes every threshold."""
        return torch.full((len(probabilities),), torch.inf)

    def summed(self, total: Tensor | None, logits: Tensor) -> Tensor:
        return self.classes(logits) + (0 if total is None else total)

    def mean_of(self, total: Tensor, runs: int) -> Tensor:
        return self.standardised(total / runs)

    def mixture(self, logits: Tensor, weights: Tensor) -> Tensor:
        return (logits * weights.unsqueeze(2)).sum(dim=0)

    def constant(self, classes: np.ndarray, num_classes: int) -> Tensor:
        return torch.zeros(1)

    def labels(self, nodes: Tensor, classes: Tensor, num_classes: int) -> Labels:
        return Labels(nodes, self.standardised(classes))

    def votes(self, probabilities: Tensor) -> Tensor:
        """The values and their weights."""
        return torch.cat([probabilities, torch.ones_like(probabilities)], dim=1)

    def odds(self, votes: Tensor) -> Tensor:
        values, weights = votes.double().chunk(2, dim=1)
        return (values / weights.clamp_min(TINY)).clamp(-LARGEST_LOGARITHM, LARGEST_LOGARITHM).exp()


Targets = SingleLabel


def _log_mean(logarithms: Tensor, weights: Tensor) -> Tensor:
    return (logarithms + weights.log().unsqueeze(2)).logsumexp(dim=0)


def targets_for(
    kind: TargetType, train_labels: np.ndarray, num_classes: int, balanced: bool = False, keeps_shares: bool = False
) -> Targets:
    """`balanced` makes every class weigh the same in the loss, or each label's ones as much as its zeros."""
    if kind is NUMBER:
        return Number(mean=float(train_labels.mean()), deviation=float(train_labels.std()) or 1.0)
    if not (balanced or keeps_shares):
        return MultiLabel() if kind is MULTI_LABEL else SingleLabel()
    counts = torch.from_numpy(class_counts(train_labels, num_classes))
    if kind is MULTI_LABEL:
        weights = torch.where((counts > 0) & (counts < len(train_labels)), (len(train_labels) - counts) / counts, 1)
        return MultiLabel(weights if balanced else None)
    weights = torch.where(counts > 0, counts.sum() / (counts * counts.count_nonzero()), 1)
    return SingleLabel(weights if balanced else None, counts)
