"""From a trained model's logits to calibrated probabilities and a choice of class. Both are fitted on validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from farhop.runner.core.metrics import counts_above
from farhop.runner.core.problem import Scores

# A number, or `fit`, or None to leave it out.
Wanted = float | Literal["fit"] | None
# Where validation is classified without a mistake, the loss would fall for ever with the temperature.
TEMPERATURES = (0.05, 20.0)
# As in Laplace's rule, so many more nodes of unknown class keep a few right answers from meaning certainty. With the
# same weight, the temperature is drawn towards 1.
NEUTRAL_NODES = 2
# A user's metric is called once for each.
MOST_CUTS = 100


@dataclass(frozen=True)
class Decision:
    """result.json's `decision`. The logits become z / `temperature` + `shifts`.

    Args:
        shifts: They remove the bias towards rare classes that class weights cause, and centre each of several labels.
        threshold: The probability above which the positive class, or a label, is predicted.
        offsets: As in `SingleLabel`. They carry out the threshold, or else keep the model's own choice.
    """

    temperature: float
    shifts: list[float]
    threshold: float | None
    offsets: list[float]

    def applied(self, scores: Scores) -> Scores:
        logits = scores.logits / self.temperature + torch.tensor(self.shifts)
        return Scores(scores.nodes, logits, replace(scores.targets, offsets=torch.tensor(self.offsets)))

    @staticmethod
    def fitted(
        valid: Scores,
        labels: Tensor,
        positive: int | None,
        temperature: Wanted,
        threshold: Wanted,
        metric: str | Callable[[np.ndarray], float],
    ) -> "Decision":
        """`positive` is the class that a threshold is for, on a task with two.

        `metric` is a name, or gives the merit of predicting the positive class, or the labels, where a mask says so.
        """
        weights = valid.targets.class_weights
        bias = torch.zeros(valid.logits.shape[1]) if weights is None else weights.log()
        if temperature == "fit":
            heat, offsets = _calibration(valid, labels, bias)
        else:
            heat, offsets = (temperature, bias / temperature) if temperature else (1, 0 * bias)
        decision = Decision(heat, (0 - offsets).tolist(), None, offsets.tolist())
        if threshold is None:
            return decision
        margins, truth = decision.applied(valid).logits.double(), labels > 0
        if positive is not None:
            margins, truth = margins[:, positive] - margins[:, 1 - positive], labels == positive
        if threshold == "fit":
            cut = _best_cut(truth.numpy(), margins.numpy(), metric)
        else:
            cut = float(np.log(threshold / (1 - threshold)))
        cuts = [-cut if positive in (None, index) else 0.0 for index in range(len(bias))]
        return replace(decision, threshold=float(torch.tensor(cut, dtype=torch.float64).sigmoid()), offsets=cuts)


def _calibration(valid: Scores, labels: Tensor, bias: Tensor) -> tuple[float, Tensor]:
    """The temperature, and what to subtract afterwards, with the lowest unweighted loss."""
    from scipy.optimize import minimize

    loss_of, logits = replace(valid.targets, class_weights=None).loss, valid.logits.double()
    # A modest model keeps each label near its usual share. Sharpening about a half would make it rarer still.
    usual = ((labels.sum(dim=0) + 1) / (len(labels) + 2)).logit() if valid.targets.multilabel else 0 * bias

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, unbiasing, centring = numbers = torch.tensor(point, requires_grad=True)
        calibrated = logits * sharpness - bias * unbiasing - usual * centring
        unknown = -valid.targets.choices(calibrated).log_softmax(dim=1).mean()
        from_neutral = sharpness.log().square() + (unbiasing - sharpness).square() + centring.square()
        loss = loss_of(calibrated, labels) + NEUTRAL_NODES * (unknown + from_neutral) / len(labels)
        return loss.item(), torch.autograd.grad(loss, numbers)[0].numpy()

    bounds = [(1 / TEMPERATURES[1], 1 / TEMPERATURES[0]), (0, 1 / TEMPERATURES[0]), (-1, 1 / TEMPERATURES[0])]
    best = minimize(loss_and_gradient, [1.0, 1.0, 0.0], jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
    return 1 / best[0], (bias * best[1] + usual * best[2]).float()


def _best_cut(truth: np.ndarray, margins: np.ndarray, metric: str | Callable[[np.ndarray], float]) -> float:
    """By a user's metric, by balanced accuracy, or else by the positives' F1. It lies halfway between two nodes."""
    levels, taken, hits = counts_above(truth.ravel(), margins.ravel())
    if len(levels) < 2 or hits[-1] in (0, taken[-1]):
        return 0.0
    if callable(metric):
        # Spaced by the positives that they find, so that a rare class has its share of them.
        tried = np.unique(hits.searchsorted(np.linspace(1, hits[-1], MOST_CUTS)).clip(max=len(levels) - 2))
        quality = np.full(len(levels), -np.inf)
        quality[tried] = [metric(margins >= levels[index]) for index in tried]
    elif metric == "balanced_accuracy":
        quality = hits / hits[-1] - (taken - hits) / (taken[-1] - hits[-1])
    else:
        quality = hits / (taken + hits[-1])
    best = int(quality[:-1].argmax())
    return float(levels[best : best + 2].mean())
