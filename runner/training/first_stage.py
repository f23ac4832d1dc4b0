"""Runs that differ only in later stages or in post-processing train their first stage once."""

import glob
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from farhop.data.cache import Cache
from farhop.data.progress import say
from farhop.runner.storage.tensor_files import State, read_state, write_state


@dataclass(frozen=True)
class FirstStage:
    """It lies in the folder of the run that trained it, so deleting runs leaves nothing behind.

    Args:
        key: A hash of all that decides the stage, the seed included.
        prefix: How the folders of the runs that may have it begin.
        rerun: Train it although another run has.
    """

    key: str
    folder: Path
    prefix: str
    cache: Cache
    rerun: bool

    def fetch(self, model: nn.Module, train: Callable[[], State], title: str) -> State:
        """What `train` returns, here or in another run. Either way `model` ends with the stage's weights."""
        name = f"first_stage_{self.key}.safetensors"
        with self.cache.lock(f"first-stage-{self.key}"):
            for path in () if self.rerun else self.folder.parent.glob(f"{glob.escape(self.prefix)}*/{name}"):
                if stored := read_state(path):
                    say(f"{title}: taken from {path.parent.name}, which trained the same")
                    model.load_state_dict(stored.pop("weights"))
                    return stored
            trained = train()
            write_state(self.folder / name, trained | {"weights": model.state_dict()})
            return trained
