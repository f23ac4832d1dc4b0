"""Torch and DGL modules. Configs name the classes; the names below are for models of your own."""

from farhop.models.inputs import GraphInputs, HopInputs, LabelInputs
from farhop.models.ledger import log

__all__ = ["GraphInputs", "HopInputs", "LabelInputs", "log"]
