"""Where a model is right and wrong, as the numbers in diagnostics.json. docs/runs.md describes them."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from farhop.data.targets import class_counts
from farhop.runner.core.metrics import METRICS, counts_above
from farhop.runner.core.targets import Targets

MOST_CONFUSED_CLASSES = 400
CURVE_POINTS, CALIBRATION_BINS, SCATTERED_NODES = 200, 10, 500


def diagnose(truth: np.ndarray, logits: Tensor, targets: Targets, positive: int | None) -> dict[str, Any]:
    predicted, classes = targets.classes(logits).numpy(), logits.shape[1]
    if targets.is_number:
        defined = (each for each in METRICS.values() if each.of_numbers and (each.name != "r2" or truth.var()))
        step = math.ceil(len(truth) / SCATTERED_NODES)
        sample = {"true": truth[::step].tolist(), "predicted": predicted[::step].tolist()}
        return {"scores": {each.name: float(each.compute(truth, predicted)) for each in defined}, "sample": sample}

    hits = class_counts(truth * predicted if targets.multilabel else truth[truth == predicted], classes)
    support, chosen = class_counts(truth, classes), class_counts(predicted, classes)
    precision, recall = _ratios(hits, chosen), _ratios(hits, support)
    found: dict[str, Any] = {"support": support.tolist(), "precision": precision, "recall": recall}
    if not targets.multilabel and classes <= MOST_CONFUSED_CLASSES:
        pairs = np.bincount(truth.astype(np.int64) * classes + predicted, minlength=classes**2)
        found["confusion"] = pairs.reshape(classes, classes).tolist()
    if positive is not None and support[positive]:
        ranking, is_positive = targets.ranking(logits)[:, positive].numpy(), truth == positive
        found["positive"] = positive
        found["precision_recall"] = _precision_recall(is_positive, ranking)
        found["calibration"] = _calibration(is_positive, np.exp(ranking))
    return found


def _ratios(counts: np.ndarray, totals: np.ndarray) -> list[float | None]:
    return [count / total if total else None for count, total in zip(counts.tolist(), totals.tolist(), strict=True)]


def _precision_recall(truth: np.ndarray, ranking: np.ndarray) -> dict[str, list[float]]:
    """At the highest thresholds that reach evenly spaced recalls."""
    levels, taken, hits = counts_above(truth, ranking)
    points = np.unique(hits.searchsorted(np.linspace(1, hits[-1], CURVE_POINTS)))
    curve = {"recall": hits / hits[-1], "precision": hits / taken, "threshold": np.exp(levels)}
    return {name: values[points].tolist() for name, values in curve.items()}


def _calibration(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, list[float]]:
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    nodes = np.bincount(bins)
    predicted, observed = (np.bincount(bins, each)[nodes > 0] / nodes[nodes > 0] for each in (probabilities, truth))
    return {"predicted": predicted.tolist(), "observed": observed.tolist(), "nodes": nodes[nodes > 0].tolist()}
