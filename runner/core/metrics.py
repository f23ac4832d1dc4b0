"""The metrics, each with its direction and its format. docs/targets.md defines them. Reports need no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from farhop.data.arrays import key_of

UNITS = "units"


@dataclass(frozen=True)
class Metric:
    """A way to score predictions. Every comparison of scores goes through `merit`, and every display through `shown`.

    Args:
        compute: From the true labels and the predicted ones.
        ranks: `compute` takes a score for each class, in place of the predicted labels.
        of_positive: Of two classes, only the positive one is scored.
        of_numbers: It scores a numeric target, and not classes.
        misses_rare: A model can do well on it and never find a rare class.
        bounds: Of a score as files hold it.
        scale, unit, difference_unit: How people read it.
        function, identity: Of a user's metric: its `Component`, and all that decides its scores.
    """

    name: str
    compute: Callable[[np.ndarray, np.ndarray], Any]
    ranks: bool = False
    needs_one_class: bool = False
    of_positive: bool = False
    of_numbers: bool = False
    misses_rare: bool = False
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    scale: float = 100
    unit: str = "%"
    difference_unit: str = "points"
    function: Any = field(default=None, compare=False)
    identity: Any = field(default=None, compare=False)

    @property
    def key(self) -> str:
        return key_of(self.name, self.identity)

    def merit(self, score: float) -> float:
        """Higher for a better score, and positive for a difference that is a gain."""
        return score if self.higher_is_better else -score

    def shown(self, score: float) -> float:
        return self.scale * score

    def text(self, score: float) -> str:
        return f"{self.shown(score):.{self.decimals(score)}f}{self.unit}"

    def decimals(self, score: float) -> int:
        """For figures of about this size. A score in the target's own units gets four digits."""
        if self.scale != 1:
            return 2
        return max(0, 3 - math.floor(math.log10(abs(score)))) if self.difference_unit == UNITS and score else 3


def _accuracy(truth: np.ndarray, predicted: np.ndarray) -> Any:
    return np.mean((truth == predicted).reshape(len(truth), -1).all(axis=1))


def _balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> Any:
    counts = np.bincount(truth)
    return np.mean(np.bincount(truth, truth == predicted)[counts > 0] / counts[counts > 0])


def _f1(average: str, truth: np.ndarray, predicted: np.ndarray) -> Any:
    """As scikit-learn's, which would take a second to import and milliseconds in every epoch."""
    if truth.ndim == 1:
        sizes = np.bincount(np.concatenate([truth, predicted]))
        hits, sizes = np.bincount(truth, truth == predicted, len(sizes))[sizes > 0], sizes[sizes > 0]
    else:
        hits, sizes = np.count_nonzero(truth * predicted, axis=0), (truth + predicted).sum(axis=0)
    return 2 * hits.sum() / max(sizes.sum(), 1) if average == "micro" else np.mean(2 * hits / np.maximum(sizes, 1))


def _over_classes(score: Callable[[np.ndarray, np.ndarray], Any], truth: np.ndarray, scores: np.ndarray) -> Any:
    """Each class against the rest, averaged over the classes that some nodes have and some lack."""
    truth = truth[:, None] == np.arange(scores.shape[1]) if truth.ndim == 1 else truth
    columns = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    return np.mean([score(truth[:, column], scores[:, column]) for column in columns])


def _roc_auc(truth: np.ndarray, scores: np.ndarray) -> Any:
    from sklearn.metrics import roc_auc_score

    return roc_auc_score(truth, scores)


def counts_above(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores from the highest down, and how many nodes and how many positives reach each."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    return scores[order][ends], ends + 1, truth[order].cumsum(dtype=np.int64)[ends]


def _average_precision(truth: np.ndarray, scores: np.ndarray) -> Any:
    _, taken, hits = counts_above(truth, scores)
    return (np.diff(hits, prepend=0) * (hits / taken)).sum() / hits[-1]


def _recall_at_k(truth: np.ndarray, scores: np.ndarray) -> Any:
    """k is the number of positives. Nodes that tie for the last places share them."""
    _, taken, hits = counts_above(truth, scores)
    return np.interp(hits[-1], np.append(0, taken), np.append(0, hits)) / hits[-1]


def _log_loss(truth: np.ndarray, scores: np.ndarray) -> Any:
    """From log probabilities, or from each label's logit."""
    if truth.ndim == 1:
        return -scores[np.arange(len(truth)), truth].mean()
    return np.logaddexp(0, np.where(truth, -scores, scores), dtype=np.float64).mean()


def _squared_error(truth: np.ndarray, predicted: np.ndarray) -> Any:
    return np.square(truth - predicted).mean()


_Plain = partial(Metric, scale=1, unit="")
_Error = partial(_Plain, of_numbers=True, higher_is_better=False, bounds=(0, math.inf), difference_unit=UNITS)

METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", _accuracy, misses_rare=True),
        Metric("balanced_accuracy", _balanced_accuracy, needs_one_class=True),
        Metric("micro_f1", partial(_f1, "micro"), misses_rare=True),
        Metric("macro_f1", partial(_f1, "macro")),
        Metric("roc_auc", partial(_over_classes, _roc_auc), ranks=True),
        Metric("average_precision", partial(_over_classes, _average_precision), ranks=True, of_positive=True),
        Metric("recall_at_k", partial(_over_classes, _recall_at_k), ranks=True, of_positive=True),
        _Plain("log_loss", _log_loss, ranks=True, higher_is_better=False, bounds=(0, math.inf), difference_unit="nats"),
        _Plain(
            "r2",
            lambda truth, predicted: 1 - _squared_error(truth, predicted) / truth.var(),
            of_numbers=True,
            bounds=(-math.inf, 1),
            difference_unit="R²",
        ),
        _Error("rmse", lambda truth, predicted: np.sqrt(_squared_error(truth, predicted))),
        _Error("mae", lambda truth, predicted: np.abs(truth - predicted).mean()),
    ]
}
# A run that is scored by one of these calibrates itself, and keeps the classes' shares in self-training.
FOR_RARE_CLASSES = ("average_precision", "recall_at_k", "log_loss")


@cache
def own_metric(name: str, higher_is_better: bool) -> Metric:
    """A user's, as a report knows it: it can show and compare scores, and not compute them."""
    any_number = -math.inf, math.inf
    return _Plain(name, _not_loaded, higher_is_better=higher_is_better, bounds=any_number, difference_unit=UNITS)


def stored_metric(name: str, higher_is_better: bool) -> Metric:
    """The one that result.json names. Nothing is imported for it."""
    return METRICS.get(name) or own_metric(name, higher_is_better)


def _not_loaded(truth: np.ndarray, predicted: np.ndarray) -> Any:
    raise NotImplementedError("A stored result does not hold its metric's function.")
