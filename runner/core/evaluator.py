"""Scoring. The evaluator alone holds the validation and test labels."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data import Dataset, FarhopError
from farhop.data.dataset import SPLITS
from farhop.data.imports import import_ogb_nodes
from farhop.data.splits import FEW_POSITIVES
from farhop.data.targets import NUMBER, MetricName, class_counts, rare_classes
from farhop.runner.core.decision import Decision, Wanted
from farhop.runner.core.diagnostics import diagnose
from farhop.runner.core.jackknife import scores_without_each_group
from farhop.runner.core.metrics import METRICS, Metric
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets, targets_for

# Of two classes, the first is the positive one below this share. Near a half, the choice would vary with the split.
POSITIVE_BELOW_SHARE = 0.4
# Of a multi-label task's mean label. It is the share below which one of two classes is rare.
RARE_LABEL_SHARE = 1 / 8
PARTS = {"valid": "validation", "test": "test"}


class Evaluator:
    """Scores logits on the validation and the test nodes.

    Attributes:
        positive: The class to find, on a task with two.
        has_rare_classes: It decides the default metric, and whether class weights are tried.
        further: The metrics that are only reported.
    """

    def __init__(
        self, dataset: Dataset, metric: MetricName | Metric | None = None, further: Sequence[Metric] = ()
    ) -> None:
        kind = self._kind = dataset.target_type
        self._nodes = {part: torch.from_numpy(getattr(dataset, part)) for part in PARTS}
        self._labels = {part: np.array(dataset.labels[getattr(dataset, part)]) for part in (*PARTS, "train")}
        self.valid_nodes, self._num_classes = self._nodes["valid"], int(dataset.num_classes)
        self._class_names, self._dataset = dataset.class_names, dataset
        self.has_rare_classes = kind is not NUMBER and self._finds_rare_classes()
        metric = metric or dataset.metric or self._usual_metric()
        self.metric, self.further = metric if isinstance(metric, Metric) else METRICS[metric], further
        self._ogb_name = dataset.ogb_name if self.metric.name == "accuracy" and kind.has_one_class else None
        self.positive: int | None = None
        if kind.has_one_class and self._num_classes == 2:
            self.positive = int(np.mean(self._known_labels == 0) >= POSITIVE_BELOW_SHARE)
        for each in (self.metric, *further):
            self._check(each)

    def with_labels_of(self, dataset: Dataset) -> "Evaluator":
        """Noise in the labels changes neither the default metric, nor the positive class, nor the test labels."""
        other = copy.copy(self)
        other._dataset = dataset
        other._labels = self._labels | {part: np.array(dataset.labels[getattr(dataset, part)]) for part in SPLITS[:2]}
        for each in (self.metric, *self.further):
            other._check(each)
        return other

    def validating_on(self, nodes: np.ndarray) -> "Evaluator":
        """For cross-validation. A fold on which the metric is undefined is scored by its loss."""
        other = copy.copy(self)
        other.valid_nodes = torch.from_numpy(nodes)
        other._nodes = self._nodes | {"valid": other.valid_nodes}
        other._labels = self._labels | {"valid": np.array(self._dataset.labels[nodes])}
        if other._undefined_on(self.metric):
            other.metric = METRICS["rmse" if self._kind is NUMBER else "log_loss"]
        return other

    def valid(self, scores: Scores) -> float:
        return self._score(self.metric, "valid", scores)

    def test(self, scores: Scores) -> float:
        return self._score(self.metric, "test", scores)

    def on_training_nodes(self, logits: Tensor, classes: Tensor, targets: Targets) -> float | None:
        """None where the metric is undefined."""
        other, nodes = copy.copy(self), torch.arange(len(classes))
        other._nodes, other._labels, other._ogb_name = {"valid": nodes}, {"valid": classes.numpy()}, None
        if (classes == classes[0]).all() or not logits.isfinite().all():
            return None
        return other.valid(Scores(nodes, logits, targets))

    def jackknife(self, part: str, scores: Scores) -> list[float] | None:
        compared = self._compared(self.metric, part, scores)
        return scores_without_each_group(self.metric.compute, self._nodes[part].numpy(), *compared)

    def valid_loss(self, scores: Scores) -> float:
        return float(scores.targets.loss(scores.of(self.valid_nodes), self._valid_targets))

    def valid_errors(self, scores: Scores) -> Tensor:
        """Shape (validation nodes, C). Their squares are the Brier score's terms, with any class weights."""
        weighted, plain = (
            targets.derivatives(scores.of(self.valid_nodes), self._valid_targets)[0]
            for targets in (scores.targets, replace(scores.targets, class_weights=None))
        )
        return (weighted * plain).sqrt().copysign(plain)

    def decision(self, scores: Scores, temperature: Wanted, threshold: Wanted) -> Decision:
        valid, metric = scores.only(self.valid_nodes), self.metric

        def merit_of(is_predicted: np.ndarray) -> float:
            classes = is_predicted if self.positive != 0 else ~is_predicted
            return metric.merit(metric.compute(self._labels["valid"], classes.astype(self._kind.dtype)))

        aim = merit_of if metric.function and not metric.ranks else metric.name
        return Decision.fitted(valid, self._valid_targets, self.positive, temperature, threshold, aim)

    def further_scores(self, valid: Scores, test: Scores, metrics: Sequence[Metric]) -> dict[str, dict[str, Any]]:
        """result.json's `metrics`."""
        return {
            metric.name: {
                "valid": self._score(metric, "valid", valid),
                "test": self._score(metric, "test", test),
                "higher_is_better": metric.higher_is_better,
                "key": metric.key,
            }
            for metric in metrics
        }

    def constant(self, targets: Targets) -> dict[str, float]:
        """The scores of one answer for all nodes: the training labels' shares, or their mean."""
        return {part: self._constant_score(self.metric, part, targets) for part in PARTS}

    def on_rare_classes(self, valid: Scores, test: Scores) -> dict[str, Any] | None:
        """Scores that can see the classes that are rare among the training and validation nodes, if any are."""
        if self._kind is NUMBER or not len(rare := rare_classes(class_counts(self._known_labels, self._num_classes))):
            return None
        is_ranked = self.positive is not None or not self._kind.has_one_class
        if self._undefined_on(metric := METRICS["average_precision" if is_ranked else "balanced_accuracy"]):
            metric = METRICS["balanced_accuracy" if self._kind.has_one_class else "macro_f1"]
        about = {"classes": [self.class_names[index] for index in rare], "metric": metric.name}
        figures = {"valid": self._score(metric, "valid", valid), "test": self._score(metric, "test", test)}
        return about | figures | {"constant": self._constant_score(metric, "test", test.targets)}

    def diagnostics(self, scores: Scores) -> dict[str, Any]:
        """Of the test nodes."""
        found = diagnose(self._labels["test"], scores.of(self._nodes["test"]), scores.targets, self.positive)
        return found if self._kind is NUMBER else {"classes": self.class_names, **found}

    @property
    def shows_early(self) -> bool:
        """Whether early epochs' scores say which run will win. With several labels, runs first learn their shares."""
        return self._kind is NUMBER or self._kind.has_one_class

    @property
    def class_names(self) -> list[str]:
        return list(map(str, self._class_names or range(self._num_classes)))

    @property
    def _known_labels(self) -> np.ndarray:
        return np.asarray(self._dataset.labels[np.concatenate([self._dataset.train, self._dataset.valid])])

    @cached_property
    def _class_sizes(self) -> np.ndarray:
        """In the whole split, so that all seeds agree."""
        return np.sum([class_counts(labels, self._num_classes) for labels in self._labels.values()], axis=0)

    def _finds_rare_classes(self) -> bool:
        """A benchmark of many classes keeps to its leaderboard."""
        sizes = self._class_sizes
        if not self._kind.has_one_class:
            return bool(sizes.mean() < RARE_LABEL_SHARE * sum(map(len, self._labels.values())))
        if len(sizes) == 2:
            return len(rare_classes(sizes)) > 0
        # Among a few labels, some class is small by chance.
        return self._dataset.is_own and len(rare_classes(np.where(sizes, sizes + np.sqrt(sizes) + 1, 0))) > 0

    def _usual_metric(self) -> MetricName:
        if not self.has_rare_classes:
            return self._kind.metric
        if self._kind.has_one_class and self._num_classes > 2:
            return "macro_f1"
        has_few = self._kind.has_one_class and self._class_sizes.min() < FEW_POSITIVES
        return "log_loss" if has_few or self._undefined_on(METRICS["average_precision"]) else "average_precision"

    @property
    def _valid_targets(self) -> Tensor:
        return torch.from_numpy(self._labels["valid"].astype(self._kind.dtype))

    def _check(self, metric: Metric) -> None:
        name, kind = metric.name, self._kind
        if metric.of_numbers and kind is not NUMBER:
            raise FarhopError(
                f"metric={name} scores a number, and the labels are classes. Use metric=auto or, on your own graph, "
                "dataset.target_kind=number."
            )
        if kind is NUMBER and not (metric.of_numbers or metric.function):
            raise FarhopError(f"metric={name} scores classes, and the target is a number. Use r2, rmse or mae.")
        if metric.needs_one_class and not kind.has_one_class:
            raise FarhopError(f"metric={name} needs one class for each node. Use macro_f1 or roc_auc.")
        if part := self._undefined_on(metric):
            raise FarhopError(
                f"metric={name} is undefined, because all {part} nodes have the same label. "
                "Choose another split or metric."
            )
        if metric.function:  # One that cannot score this task fails before any training.
            self._constant_score(metric, "valid", targets_for(kind, self._labels["train"], self._num_classes))

    def _undefined_on(self, metric: Metric) -> str | None:
        if metric.function or metric.name == "r2" or (metric.ranks and metric.name != "log_loss"):
            return next((PARTS[part] for part in PARTS if (self._labels[part] == self._labels[part][0]).all()), None)
        return None

    def _constant_score(self, metric: Metric, part: str, targets: Targets) -> float:
        nodes, logits = self._nodes[part], targets.constant(self._labels["train"], self._num_classes).float()
        return self._score(metric, part, Scores(nodes, logits.expand(len(nodes), -1), replace(targets, offsets=None)))

    def _score(self, metric: Metric, part: str, scores: Scores) -> float:
        truth, answers = self._compared(metric, part, scores)
        if self._ogb_name and metric is self.metric:
            return float(self._ogb.eval({"y_true": truth[:, None], "y_pred": answers[:, None]})["acc"])
        return float(metric.compute(truth, answers))

    def _compared(self, metric: Metric, part: str, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        """What `metric.compute` takes."""
        truth, nodes = self._labels[part], self._nodes[part]
        if not metric.ranks or self._kind is NUMBER:
            return truth, scores.classes_of(nodes).numpy()
        ranking = scores.targets.ranking(scores.of(nodes)).numpy()
        if metric.of_positive and self.positive is not None:
            return truth[:, None] == self.positive, ranking[:, [self.positive]]
        return truth, ranking

    @cached_property
    def _ogb(self) -> Any:
        return import_ogb_nodes().Evaluator(self._ogb_name)
