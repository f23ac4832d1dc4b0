"""farhop from Python. The command line imports this too, so everything slow is imported within a call."""

from farhop.runner.api.calls import compare, fit, grid, load_dataset, predict, run

__all__ = ["compare", "fit", "grid", "load_dataset", "predict", "run"]
