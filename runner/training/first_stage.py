"""Runs that differ only in later stages or in post-processing train their first stage once."""

import glob
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from farhop.data.cache import Cache
from farhop.data.progress import say
from farhop.runner.storage.tensor_files import State, read_state, write_state
from farhop.runner.training.history import History
from farhop.runner.training.learner import Learner


@dataclass(frozen=True)
class FirstStage:
    """A first stage that runs share. It lies in the folder of the one that trained it, and goes when that does.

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

    def fit_once(self, learner: Learner, fit: Callable[[Learner], State], history: History, title: str) -> State:
        """What `fit` returns, here or in another run. Either way `learner` and `history` end as if it ran here."""
        name, seconds = f"first_stage_{self.key}.safetensors", history.clock.read()
        with self.cache.lock(f"first-stage-{self.key}"):
            for path in () if self.rerun else self.folder.parent.glob(f"{glob.escape(self.prefix)}*/{name}"):
                if stage := read_state(path):
                    say(f"{title}: taken from {path.parent.name}, which trained the same")
                    learner.load_weights(stage["weights"])
                    break
            else:
                history.clock.set(seconds)  # Waiting for another job is no training.
                stage = {"summary": fit(learner), "metrics": history.metrics, "seconds": history.clock.read()}
                write_state(self.folder / name, stage | {"weights": learner.weights()})
        history.clock.set(stage["seconds"])
        # The epochs that only another run has logged.
        for metrics in stage["metrics"][len(history.metrics) :]:
            history.record(metrics)
        return stage["summary"]
