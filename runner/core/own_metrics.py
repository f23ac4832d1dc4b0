"""A user's function as a metric. It is called as scikit-learn's are: on the true labels, and then the predictions."""

import math
import re
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farhop.data.errors import FarhopError
from farhop.runner.config.functions import Function
from farhop.runner.config.settings import MetricChoice, OwnMetric
from farhop.runner.core.metrics import METRICS, Metric, own_metric

# In the name of the second argument, as in scikit-learn's y_score and y_proba.
ASKS_FOR_PROBABILITIES = re.compile("prob|score")


def metric_of(choice: MetricChoice, path: str) -> Metric:
    if not isinstance(choice, OwnMetric):
        return METRICS[choice]
    function = Function(choice.model_extra, path, 2)
    ranks = choice.probabilities
    ranks = bool(ASKS_FOR_PROBABILITIES.search(function.inputs[1])) if ranks is None else ranks
    metric = own_metric(f"own_{function.name}" if function.name in METRICS else function.name, choice.higher_is_better)
    identity = function.identity, choice.higher_is_better, ranks
    return replace(metric, compute=partial(_score, function, ranks), ranks=ranks, function=function, identity=identity)


def _score(function: Function, ranks: bool, truth: np.ndarray, answers: np.ndarray) -> float:
    """Where it ranks, `answers` are log probabilities, or each label's logit."""
    if ranks and answers.ndim == 2:
        answers = np.exp(answers if truth.ndim == 1 else -np.logaddexp(0, -answers, dtype=np.float64))
        answers = answers[:, 1] if truth.ndim == 1 and answers.shape[1] == 2 else answers
    about = f"{function.target_name}, called on labels of shape {truth.shape} and predictions of shape {answers.shape},"
    try:
        # An early epoch often predicts one class only, of which scikit-learn would warn each time.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            score: Any = float(function.on(truth.copy(), answers.copy()))
    except (ValueError, TypeError, IndexError) as error:
        raise FarhopError(f"{about} gave no number: {error}") from error
    if not math.isfinite(score):
        raise FarhopError(f"{about} gave {score}. It must be finite, also where all nodes get the same prediction.")
    return score
