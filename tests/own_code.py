"""A user's folder with a model of their own, which imports a helper."""

import os
from pathlib import Path

MODEL = """
import os

import helper
from torch import nn

from farhop.models import HopInputs


class Own(nn.Module):
    def __init__(self, num_features: int, num_classes: int) -> None:
        super().__init__()
        self.inputs = HopInputs(2)
        self.classify = nn.Linear(num_features, num_classes)
        # Stands for a change that no run's name can show, such as one in farhop itself.
        self.classify.weight.data *= float(os.environ.get("FIRST_SCALE", 1))

    def forward(self, hops):
        return self.classify(helper.mix(hops))
"""
CONFIG = "# @package _global_\nmodel: {_target_: own.Own, name: own}\ntrain: {lr: 0.1, epochs: 6}\n"
# Of one length, since Python takes a file of the same size and second for unchanged.
MIXES = ("hops[0] * 0.0", "hops[0] * 1.0", "hops[2] * 3.0")
OWN = ("--config-dir=mine", "model=own")


def write_own_code(folder):
    write(folder / "mine/own.py", MODEL)
    write(folder / "mine/model/own.yaml", CONFIG)
    edit_helper(folder, 1)


def edit_helper(folder, version):
    write(folder / "mine/helper.py", f"def mix(hops):\n    return {MIXES[version]}\n")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def use_version_of_farhop(version, folder):
    """Makes farhop's code look different, and the user's model train differently. Version 0 is the real one."""
    from farhop.runner.config import catalog, code_record

    write(Path(folder, "runner/loop.py"), f"version = {version}")
    code_record.ROOT = Path(folder) if version else catalog.BUILT_IN.parent
    code_record.farhop_digest.cache_clear()
    os.environ["FIRST_SCALE"] = str(1 + version)
