"""Jobs that run side by side each hold a numbered slot, which picks their GPU and shows that they are at work."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from farhop.data.errors import FarhopError

# In the environment of a job that runs beside others, although the user chose no launcher.
ON_ONE_CORE = "FARHOP_ON_ONE_CORE"
_held: ContextVar[tuple["Slots", int] | None] = ContextVar("slot", default=None)


class NeedsCores(Exception):
    """Hands a job that is `ON_ONE_CORE` back, to run alone."""


@dataclass(frozen=True)
class Slots:
    """A sweep's slots: lock files in its folder, which is all that its processes have in common."""

    sweep: Path

    @property
    def folder(self) -> Path:
        return self.sweep / "slots"

    @contextmanager
    def take(self) -> Iterator[int]:
        """The lowest number that is free on this machine."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            for number in count():
                try:
                    stack.enter_context(FileLock(self.folder / f"{socket.gethostname()}-{number}.lock", timeout=0))
                except Timeout:
                    continue
                stack.callback(_held.reset, _held.set((self, number)))
                yield number
                return

    def allow_work(self) -> None:
        (self.folder / "stop").unlink(missing_ok=True)

    def stop_all(self) -> None:
        """Asks the jobs to save and leave, and waits until they have."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "stop").touch()
        # A job in this very process has saved already, and holds its slot until this returns.
        if _held.get() is None:
            for path in self.folder.glob("*.lock"):
                with FileLock(path):
                    pass


def asked_to_stop() -> bool:
    return (held := _held.get()) is not None and (held[0].folder / "stop").exists()


def leave_if_asked_to_stop() -> None:
    if asked_to_stop():
        raise KeyboardInterrupt


def under_torchrun() -> bool:
    """The test of torch.distributed.is_torchelastic_launched, without importing torch."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def own_card(cards: int) -> int:
    if under_torchrun():
        if (processes := int(os.environ["LOCAL_WORLD_SIZE"])) > cards:
            raise FarhopError(
                f"torchrun started {processes} processes on a machine with {cards} GPUs, and each needs its own. "
                f"Set --nproc-per-node={cards}, or device=cpu."
            )
        return int(os.environ["LOCAL_RANK"])
    return held[1] % cards if (held := _held.get()) else 0
