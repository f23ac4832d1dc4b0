"""What `train.class_weight`, `train.threshold` and `train.temperature` mean for one task."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from farhop.data import Dataset, FarhopError
from farhop.data.targets import NUMBER
from farhop.runner.config.settings import TrainSettings
from farhop.runner.core.decision import Wanted
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.metrics import FOR_RARE_CLASSES
from farhop.runner.core.targets import Targets, targets_for


@dataclass(frozen=True)
class ClassHandling:
    """The targets with their class weights, and what to fit on validation after training."""

    targets: Targets
    temperature: Wanted
    threshold: Wanted

    @staticmethod
    def of(dataset: Dataset, settings: TrainSettings, evaluator: Evaluator) -> "ClassHandling":
        """`auto` fits a temperature for any classes, and a threshold for rare ones or a user's several labels."""
        kind, balanced = dataset.target_type, settings.class_weight == "balanced"
        for name in ("class_weight", "threshold", "temperature") if kind is NUMBER else ():
            if getattr(settings, name) not in ("auto", "none"):
                raise FarhopError(f"train.{name} is for classes, and the target is a number. Set it to none.")
        has_threshold = dataset.multilabel or evaluator.positive is not None
        if settings.threshold not in ("auto", "none") and not has_threshold:
            raise FarhopError(
                f"train.threshold needs two classes or several labels, and this task has {dataset.num_classes} "
                "classes. Set it to none; train.class_weight=balanced favours the rare ones."
            )
        minds_rare = balanced or evaluator.metric.name in FOR_RARE_CLASSES

        def wanted(value: Any, is_usual: bool) -> Wanted:
            return {"auto": "fit" if is_usual else None, "none": None}.get(value, value)

        targets = targets_for(kind, np.array(dataset.labels[dataset.train]), dataset.num_classes, balanced, minds_rare)
        is_by_f1 = dataset.is_own and dataset.multilabel and evaluator.metric.name.endswith("f1")
        threshold = wanted(settings.threshold, is_by_f1 or (minds_rare and has_threshold))
        return ClassHandling(targets, wanted(settings.temperature, kind is not NUMBER), threshold)
