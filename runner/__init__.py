"""The command line, its tasks, the training loop and the tricks. Importing this must not import torch."""

from typing import TYPE_CHECKING, Any

from farhop.runner.api import compare, fit, grid, load_dataset, predict, run

if TYPE_CHECKING:
    from farhop.runner.api.predictor import Predictor

__all__ = ["Predictor", "compare", "fit", "grid", "load_dataset", "predict", "run"]


def __getattr__(name: str) -> Any:
    if name != "Predictor":
        raise AttributeError(name)
    from farhop.runner.api.predictor import Predictor

    return Predictor
