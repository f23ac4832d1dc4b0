"""Training in stages, each on the confident predictions of the one before: RLU and SLE."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from farhop.data.arrays import row_spans
from farhop.data.propagation.label_hops import Labels
from farhop.data.targets import rare_classes
from farhop.data.tensors import to_device
from farhop.models.settings import OneOrMore, Share
from farhop.runner.config.validation import OneOrList
from farhop.runner.core.problem import Scores
from farhop.runner.tricks.base import Keep, Trick
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step

RELIABLE = "reliable"
LOG_FLOOR = 1e-8

PerStage = Annotated[list[Share], Field(min_length=1), OneOrList]


def confident_nodes(scores: Scores, pool: Tensor, threshold: float, temperature: float = 1.0) -> Tensor:
    """The nodes of the pool whose confidence exceeds the threshold."""
    if not len(pool):
        return pool
    targets = scores.targets
    confidence = [
        targets.confidence(targets.probabilities(scores.of(pool[rows]) / temperature))
        for rows in row_spans(len(pool), scores.logits.shape[1])
    ]
    if targets.kept_counts is None:
        return pool[torch.cat(confidence) > threshold]
    return pool[_in_proportion(torch.cat(confidence), scores.classes_of(pool), targets.kept_counts, threshold)]


def _in_proportion(confidence: Tensor, classes: Tensor, counts: Tensor, threshold: float) -> Tensor:
    """Marks each class's most confident nodes, in the shares of its `counts` among the training nodes.

    A rare class need not pass the threshold. If it is still short, all classes get fewer, so that it keeps at least
    half of its share among the true labels and these together.
    """
    shares, rare = counts / counts.sum(), torch.from_numpy(rare_classes(counts.numpy()))
    is_confident = confidence > threshold
    offered = torch.bincount(classes[is_confident | torch.isin(classes, rare)], minlength=len(counts))
    total = min([int(is_confident.sum()), *(2 * offered[rare] / shares[rare] + counts.sum()).tolist()])
    quotas = torch.minimum(offered, (shares * total).round().long())
    order = confidence.argsort(descending=True, stable=True)
    order = order[classes[order].argsort(stable=True)]
    ranks = torch.arange(len(order)) - torch.searchsorted(classes[order], classes[order])
    return torch.zeros_like(is_confident).index_put_((order,), ranks < quotas[classes[order]])


def training_share(step: Step) -> float:
    """m_1 / (m_1 + m_2) of RLU's loss, which is 1 in a step without reliable nodes."""
    return len(step.nodes[SUPERVISED]) / (len(step.nodes[SUPERVISED]) + len(step.nodes.get(RELIABLE, ())))


class SelfTraining(Trick):
    """Each stage after the first learns from the nodes that the one before was confident about."""

    order = 10
    role = "choose each stage's pseudo-labels"
    needs_pool = True
    resumable = True
    changes_first_stage = plans_ahead = False

    def __init__(self, stages: OneOrMore, threshold: PerStage, keep: Keep = "best") -> None:
        self.stages, self._thresholds, self.keeps_best = stages, threshold, keep == "best"

    def _threshold_of(self, stage: Stage) -> float:
        return self._thresholds[min(stage.index, len(self._thresholds)) - 1]


class RLU(SelfTraining):
    r"""Reliable label utilisation, from `the GAMLP paper <https://arxiv.org/abs/2108.10097>`_.

    With :math:`P = \mathrm{softmax}(z / T)` from the previous stage and :math:`\kappa_i = \max_c P_{ic}`, the
    reliable nodes are those with :math:`\kappa_i > \epsilon`. Their soft rows join the label input, and a step
    with :math:`m_1` training and :math:`m_2` reliable nodes minimises

    .. math::
        \frac{m_1}{m_1 + m_2} \mathrm{CE} + \gamma \frac{m_2}{m_1 + m_2} \mathrm{mean}_i \,
        \kappa_i \, \mathrm{KL}(P_i \| p_i)

    Args:
        stages: How many, the supervised first one included.
        threshold: :math:`\epsilon`, or a list for the second stage onwards whose last value repeats.
        temperature, weight: :math:`T` and :math:`\gamma`.
        label_input: False keeps the soft rows out of the label input.
    """

    def __init__(
        self,
        stages: OneOrMore,
        threshold: PerStage,
        temperature: PositiveFloat,
        weight: NonNegativeFloat,
        keep: Keep = "best",
        label_input: bool = True,
    ) -> None:
        super().__init__(stages, threshold, keep)
        self._temperature, self._weight, self._label_input = temperature, weight, label_input

    def begin_stage(self, stage: Stage) -> None:
        if (previous := stage.previous) is None:
            return
        nodes = confident_nodes(previous, stage.pool, self._threshold_of(stage), self._temperature)
        if self._label_input:
            stage.pseudo_labels = Labels(nodes, previous.targets.probabilities(self._softened(previous, nodes)))
        stage.groups[RELIABLE] = Group(nodes)

    def loss(self, step: Step) -> Tensor | None:
        if RELIABLE not in step.nodes or step.stage.previous is None:
            return None
        logits, targets = step.logits[RELIABLE], step.stage.problem.targets
        previous = to_device(self._softened(step.stage.previous, step.nodes[RELIABLE]), logits.device)
        soft = targets.choices(previous).softmax(dim=1)
        divergence = (soft * ((soft + LOG_FLOOR).log() - targets.choices(logits).log_softmax(dim=1))).sum(dim=1)
        confidence = targets.confidence(targets.probabilities(previous)).unsqueeze(1)
        step.supervised_weight *= training_share(step)
        return self._weight * (1 - training_share(step)) * (confidence * divergence.view(len(logits), -1)).mean()

    def _softened(self, previous: Scores, nodes: Tensor) -> Tensor:
        return previous.of(nodes).div_(self._temperature)


class SLE(SelfTraining):
    """Self-label-enhanced training, from `the SAGN paper <https://arxiv.org/abs/2104.09376>`_.

    Confident nodes take their predicted class as a hard label, and then count as training nodes: in the
    cross-entropy, and in the label input.

    Args:
        stages: How many, the supervised first one included.
        threshold: The probability to exceed, or a list for the second stage onwards whose last value repeats.
    """

    def begin_stage(self, stage: Stage) -> None:
        if stage.previous is None:
            return
        nodes = confident_nodes(stage.previous, stage.pool, self._threshold_of(stage))
        classes = stage.previous.classes_of(nodes)
        stage.pseudo_labels = stage.problem.targets.labels(nodes, classes, stage.problem.num_classes)
        stage.groups[SUPERVISED] = Group(torch.cat([stage.groups[SUPERVISED].nodes, nodes]))
        stage.classes = torch.cat([stage.classes, classes])
