"""Scoring. The evaluator alone holds the validation and test labels."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farhop.data.dataset import Dataset, Metric
from farhop.data.errors import FarhopError
from farhop.data.imports import import_ogb_nodes
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import targets_for


class Evaluator:
    """docs/datasets.md defines the metrics."""

    def __init__(self, dataset: Dataset, metric: Metric | None = None) -> None:
        self.metric = metric or dataset.metric or ("micro_f1" if dataset.multilabel else "accuracy")
        self.valid_nodes, self._test_nodes = torch.from_numpy(dataset.valid), torch.from_numpy(dataset.test)
        self._valid_labels = np.array(dataset.labels[dataset.valid])
        self._test_labels = np.array(dataset.labels[dataset.test])
        self._targets, self._ogb_name = targets_for(dataset.multilabel), dataset.ogb_name
        if self.metric == "balanced_accuracy" and dataset.multilabel:
            raise FarhopError("metric=balanced_accuracy needs one class for each node. Use macro_f1 or roc_auc.")
        for name, labels in [("validation", self._valid_labels), ("test", self._test_labels)]:
            if self.metric == "roc_auc" and (labels == labels[0]).all():
                raise FarhopError(
                    f"metric=roc_auc is undefined, because all {name} nodes have the same label. "
                    "Choose another split or metric."
                )

    def valid(self, scores: Scores) -> float:
        return self._score(self._valid_labels, scores, self.valid_nodes)

    def test(self, scores: Scores) -> float:
        return self._score(self._test_labels, scores, self._test_nodes)

    def valid_loss(self, scores: Scores) -> float:
        return float(self._targets.loss(scores.of(self.valid_nodes), torch.from_numpy(self._valid_labels).long()))

    def _score(self, truth: np.ndarray, scores: Scores, nodes: Tensor) -> float:
        if self.metric == "roc_auc":
            return self._roc_auc(truth, scores.of(nodes))
        predicted = scores.classes_of(nodes).numpy()
        if self.metric == "accuracy" and self._ogb_name and truth.ndim == 1:
            return float(self._ogb.eval({"y_true": truth[:, None], "y_pred": predicted[:, None]})["acc"])
        if self.metric == "accuracy":
            return float(np.mean((truth == predicted).reshape(len(truth), -1).all(axis=1)))
        # Imported late: it takes a second, and most runs score accuracy.
        from sklearn.metrics import f1_score, recall_score

        if self.metric == "balanced_accuracy":
            return float(recall_score(truth, predicted, labels=np.unique(truth), average="macro"))
        # scikit-learn reads one column as two classes, and would count the zeros as hits.
        average = "binary" if truth.shape[1:] == (1,) else self.metric.removesuffix("_f1")
        return float(f1_score(truth, predicted, average=average, zero_division=0))

    def _roc_auc(self, truth: np.ndarray, logits: Tensor) -> float:
        """Each class against the rest, averaged over the classes that some nodes have and some lack."""
        from sklearn.metrics import roc_auc_score

        if truth.ndim == 1:
            # Double precision, or confident nodes would all tie at a probability of 1.
            truth, logits = truth[:, None] == np.arange(logits.shape[1]), logits.double().log_softmax(dim=1)
        columns = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
        return float(np.mean([roc_auc_score(truth[:, column], logits[:, column].numpy()) for column in columns]))

    @cached_property
    def _ogb(self) -> Any:
        return import_ogb_nodes().Evaluator(self._ogb_name)
