"""The command line, its tasks, the training loop and the tricks. Importing this must not import torch."""

from farhop.runner.api import run

__all__ = ["run"]
