"""An unfinished run's state, saved between epochs so that the run can go on as if unbroken."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from farhop.data.progress import say, working_seconds
from farhop.runner.config.code_record import farhop_digest
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import HeldSignals
from farhop.runner.storage.run_folder import PROGRESS_FILE
from farhop.runner.storage.tensor_files import State, read_state, write_state

# With save_every=auto. The second keeps a large state from taking more than a twentieth of the time.
FEWEST_SECONDS, TIMES_THE_COST = 5, 20
# A stage ends with a save if it would otherwise lose this much to a signal.
WORTH_SAVING_SECONDS = 1


class Clock:
    """A run's own seconds, with those of its earlier attempts."""

    def __init__(self) -> None:
        self.set(0)

    def set(self, seconds: float) -> None:
        self._start = working_seconds() - seconds

    def read(self) -> float:
        return working_seconds() - self._start


class Autosave:
    """Writes and reads progress.safetensors, and lets a signal through only after a save.

    Args:
        folder: The run's. Without one, nothing is saved.
        every: Seconds between saves, or None to choose them.
    """

    def __init__(self, folder: Path | None = None, every: float | None = None, device: str = "cpu") -> None:
        self._path, self._every, self._device = folder and folder / PROGRESS_FILE, every, device
        self._world, self.clock, self._signals = World.current(), Clock(), HeldSignals()
        self._plan_next_save(cost=0)

    def load(self) -> State | None:
        """The caller restores what it saved, and calls `restore_generators`."""
        if (path := self._path) is None:
            return None
        if (saved := self._world.from_main(lambda: read_state(path))) is None:
            return None
        if saved.get("code") != farhop_digest():
            say(f"farhop's code has changed since {path} was saved, so its epochs are trained again.")
            return None
        self.clock.set(saved["seconds"])
        return saved

    def holding_signals(self) -> HeldSignals:
        """For as long as epochs are unsaved. At any other time a signal takes effect at once."""
        return self._signals

    def offer(self, state: Callable[[], State] | None, is_last: bool = False, now: bool = False) -> None:
        """Called after each epoch. Saves when it is time, and before a signal takes effect."""
        number, start = self._world.max(self._signals.pending()), working_seconds()
        is_due = now or start >= self._due or (is_last and start - self._saved_at >= WORTH_SAVING_SECONDS)
        if self._path and state and self._world.is_main and (number or is_due):
            own = {"generators": self._generators(), "seconds": self.clock.read(), "code": farhop_digest()}
            write_state(self._path, state() | own)
            self._plan_next_save(cost=working_seconds() - start)
        if number:
            if state is None:
                say("A trick of this run is not resumable, so its epochs are not saved.")
            # torchrun kills the main process once another process has left.
            self._world.barrier()
            self._signals.deliver(number)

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
        self._saved_at = working_seconds()
        self._due = self._saved_at + wait
