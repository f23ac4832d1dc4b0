"""Torch and DGL modules. Configs name the classes; the input declarations below are for models of your own."""

from farhop.models.inputs import GraphInputs, HopInputs, LabelInputs

__all__ = ["GraphInputs", "HopInputs", "LabelInputs"]
