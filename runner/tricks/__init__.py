"""Tricks. The names below are public, for tricks of your own; configs name the built-in classes."""

from farhop.runner.problem import Scores
from farhop.runner.stage import SUPERVISED, Group, Stage, Step
from farhop.runner.tricks.base import Trick

__all__ = ["SUPERVISED", "Group", "Scores", "Stage", "Step", "Trick"]
