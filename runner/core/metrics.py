"""The metrics, each with its direction and its format. docs/protocols.md defines them. Reports need no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Metric:
    """A way to score predictions. Every comparison of scores goes through `merit`, and every display through `shown`.

    Args:
        compute: From the true labels and the predicted ones.
        ranks: `compute` takes a score for each class, in place of the predicted labels.
        bounds: Of a score as files hold it.
        scale, unit, difference_unit: How people read it.
    """

    name: str
    compute: Callable[[np.ndarray, np.ndarray], Any]
    ranks: bool = False
    needs_one_class: bool = False
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    scale: float = 100
    unit: str = "%"
    difference_unit: str = "points"

    def merit(self, score: float) -> float:
        """Higher for a better score, and positive for a difference that is a gain."""
        return score if self.higher_is_better else -score

    def shown(self, score: float) -> float:
        return self.scale * score

    def text(self, score: float) -> str:
        return f"{self.shown(score):.2f}{self.unit}"


def _accuracy(truth: np.ndarray, predicted: np.ndarray) -> Any:
    return np.mean((truth == predicted).reshape(len(truth), -1).all(axis=1))


def _balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> Any:
    # Imported late: it takes a second, and most runs score accuracy.
    from sklearn.metrics import recall_score

    return recall_score(truth, predicted, labels=np.unique(truth), average="macro")


def _f1(average: str, truth: np.ndarray, predicted: np.ndarray) -> Any:
    from sklearn.metrics import f1_score

    # scikit-learn reads one column as two classes, and would count the zeros as hits.
    return f1_score(truth, predicted, average="binary" if truth.shape[1:] == (1,) else average, zero_division=0)


def _roc_auc(truth: np.ndarray, scores: np.ndarray) -> Any:
    """Each class against the rest, averaged over the classes that some nodes have and some lack."""
    from sklearn.metrics import roc_auc_score

    truth = truth[:, None] == np.arange(scores.shape[1]) if truth.ndim == 1 else truth
    columns = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    return np.mean([roc_auc_score(truth[:, column], scores[:, column]) for column in columns])


METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", _accuracy),
        Metric("balanced_accuracy", _balanced_accuracy, needs_one_class=True),
        Metric("micro_f1", partial(_f1, "micro")),
        Metric("macro_f1", partial(_f1, "macro")),
        Metric("roc_auc", _roc_auc, ranks=True),
    ]
}
