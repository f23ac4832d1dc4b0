"""Scoring. The evaluator alone holds the validation and test labels."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data import Dataset, FarhopError
from farhop.data.imports import import_ogb_nodes
from farhop.data.targets import MetricName
from farhop.runner.core.metrics import METRICS
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import targets_for


class Evaluator:
    """Scores logits on the validation and the test nodes."""

    def __init__(self, dataset: Dataset, metric: MetricName | None = None) -> None:
        kind = dataset.target_type
        self.metric = METRICS[name := metric or dataset.metric or kind.metric]
        self.valid_nodes, self._test_nodes = torch.from_numpy(dataset.valid), torch.from_numpy(dataset.test)
        self._valid_labels = np.array(dataset.labels[dataset.valid])
        self._test_labels = np.array(dataset.labels[dataset.test])
        self._targets = targets_for(kind)
        self._ogb_name = dataset.ogb_name if name == "accuracy" and kind.has_one_class else None
        if self.metric.needs_one_class and not kind.has_one_class:
            raise FarhopError(f"metric={name} needs one class for each node. Use macro_f1 or roc_auc.")
        for part, labels in [("validation", self._valid_labels), ("test", self._test_labels)]:
            if self.metric.ranks and (labels == labels[0]).all():
                raise FarhopError(
                    f"metric={name} is undefined, because all {part} nodes have the same label. "
                    "Choose another split or metric."
                )

    def valid(self, scores: Scores) -> float:
        return self._score(self._valid_labels, scores, self.valid_nodes)

    def test(self, scores: Scores) -> float:
        return self._score(self._test_labels, scores, self._test_nodes)

    def valid_loss(self, scores: Scores) -> float:
        return float(self._targets.loss(scores.of(self.valid_nodes), torch.from_numpy(self._valid_labels).long()))

    def _score(self, truth: np.ndarray, scores: Scores, nodes: Tensor) -> float:
        if self.metric.ranks:
            return float(self.metric.compute(truth, self._targets.ranking(scores.of(nodes)).numpy()))
        predicted = scores.classes_of(nodes).numpy()
        if self._ogb_name:
            return float(self._ogb.eval({"y_true": truth[:, None], "y_pred": predicted[:, None]})["acc"])
        return float(self.metric.compute(truth, predicted))

    @cached_property
    def _ogb(self) -> Any:
        return import_ogb_nodes().Evaluator(self._ogb_name)
