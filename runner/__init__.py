"""The command line, its tasks, the training loop and the tricks. Importing this must not import torch."""

from farhop.runner.api import compare, grid, load_dataset, predict, run

__all__ = ["compare", "grid", "load_dataset", "predict", "run"]
