"""Tricks. The names below are public, for tricks of your own; configs name the built-in classes."""

from farhop.models.ledger import log
from farhop.runner.core.problem import Scores
from farhop.runner.tricks.base import Trick
from farhop.runner.tricks.stage import SUPERVISED, Group, Stage, Step

__all__ = ["SUPERVISED", "Group", "Scores", "Stage", "Step", "Trick", "log"]
