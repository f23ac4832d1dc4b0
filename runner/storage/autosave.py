"""An unfinished run's state, saved between epochs so that the run can go on as if unbroken."""

import copy
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from farhop.data.progress import say
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import HeldSignals
from farhop.runner.storage.tensor_files import State, read_state, write_state

NAME = "progress.safetensors"
# With save_every=auto. The second keeps a large state from taking more than a twentieth of the time.
FEWEST_SECONDS, TIMES_THE_COST = 5, 20


class Clock:
    """A run's seconds, with those of its earlier attempts and of a first stage that another run trained."""

    def __init__(self) -> None:
        self.set(0)

    def set(self, seconds: float) -> None:
        self._start = time.perf_counter() - seconds

    def read(self) -> float:
        return time.perf_counter() - self._start


class Autosave:
    """Writes and reads progress.safetensors, and lets a signal through only after a save.

    Args:
        folder: The run's. Without one, nothing is saved.
        every: Seconds between saves, or None to choose them.
        rerun: Go on only from an attempt that was a rerun too, as a requeued job is.
    """

    def __init__(
        self,
        folder: Path | None = None,
        every: float | None = None,
        rerun: bool = False,
        signals: HeldSignals | None = None,
        device: str = "cpu",
    ) -> None:
        self._path = folder and folder / NAME
        self._every, self._rerun, self._signals, self._device = every, rerun, signals or HeldSignals(), device
        self._world, self.clock = World.current(), Clock()
        self._plan_next_save(cost=0)

    def of(self, part: str) -> "Autosave":
        """For a teacher or a candidate, which saves in a file of its own."""
        other = copy.copy(self)
        other._path = self._path and self._path.with_name(f"{part}_{self._path.name}")
        return other

    def load(self) -> State | None:
        """The caller restores what it saved, and then calls `restore_generators`."""
        if (path := self._path) is None:
            return None
        saved = self._world.from_main(lambda: read_state(path))
        if saved is None or (self._rerun and not saved["rerun"]):
            return None
        self.clock.set(saved["seconds"])
        return saved

    def offer(self, state: Callable[[], State] | None) -> None:
        """Called after each epoch. Saves when it is time, and before a signal takes effect."""
        number = self._world.max(self._signals.pending())
        if self._path and state and self._world.is_main and (number or time.perf_counter() >= self._due):
            start = time.perf_counter()
            own = {"seconds": self.clock.read(), "rerun": self._rerun, "generators": self._generators()}
            write_state(self._path, state() | own)
            self._plan_next_save(cost=time.perf_counter() - start)
        if number:
            if state is None:
                say("A trick of this run is not resumable, so its epochs are not saved.")
            # torchrun kills the main process once another process has left.
            self._world.barrier()
            self._signals.deliver(number)

    def discard(self) -> None:
        for path in self._path.parent.glob(f"*{NAME}*") if self._path else ():
            path.unlink()

    def restore_generators(self, saved: State) -> None:
        generators = saved["generators"]
        torch.set_rng_state(generators["torch"])
        np.random.set_state(tuple(generators["numpy"]))
        if self._device != "cpu":
            torch.cuda.set_rng_state(generators["cuda"], self._device)

    def _generators(self) -> State:
        name, key, *rest = np.random.get_state()
        cuda = None if self._device == "cpu" else torch.cuda.get_rng_state(self._device)
        return {"torch": torch.get_rng_state(), "numpy": [name, np.asarray(key).tolist(), *rest], "cuda": cuda}

    def _plan_next_save(self, cost: float) -> None:
        wait = max(FEWEST_SECONDS, TIMES_THE_COST * cost) if self._every is None else self._every
        self._due = time.perf_counter() + wait


def optimizer_state(optimizer: torch.optim.Optimizer) -> list[tuple[int, State]]:
    """As pairs, since JSON has no numbers for keys. The settings of the groups come from the config again."""
    return list(optimizer.state_dict()["state"].items())


def restore_optimizer(optimizer: torch.optim.Optimizer, state: list[tuple[int, State]]) -> None:
    optimizer.load_state_dict({**optimizer.state_dict(), "state": dict(state)})
