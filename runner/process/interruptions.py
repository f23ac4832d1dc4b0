"""Leaving a run before its end: by a signal, which waits until the run has been saved, or by pruning."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from farhop.runner.process import slots

ENDING = (signal.SIGINT, signal.SIGTERM)
# submitit requeues its job on this one. Windows lacks it.
PRE_EMPTION = getattr(signal, "SIGUSR2", signal.SIGTERM)
# Signals this close came together. Python handles those by number, whichever was sent first.
TOGETHER_SECONDS = 1


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds a run as Ctrl-C does."""


class Preempted(KeyboardInterrupt):
    """The scheduler's warning. The job unwinds as on Ctrl-C, and is then requeued."""


class Pruned(Exception):
    """Pauses a run at a rung of successive halving. It goes on from its saved state if it is asked for again."""

    def __init__(self, message: str, marks: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.marks, self.seconds, self.folder = marks, 0.0, ""


def leave(number: int, frame: Any = None) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else Terminated


@contextmanager
def handled(numbers: Iterable[int], handler: Callable[[int, Any], None] | signal.Handlers) -> Iterator[dict[int, Any]]:
    """Yields the handlers that it replaces. An ignored signal stays ignored."""
    # Python lets only the main thread handle signals.
    wanted = set(numbers) if threading.current_thread() is threading.main_thread() else set()
    before = {number: old for number in wanted if (old := signal.getsignal(number)) not in (signal.SIG_IGN, None)}
    try:
        for number in before:
            signal.signal(number, handler)
        yield before
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def requeued_after_unwinding(close: Callable[[], None]) -> Iterator[None]:
    """submitit requeues from within its handler, and Slurm then kills whatever is still open. `close` comes first."""

    def unwind(number: int, frame: Any) -> None:
        signal.signal(number, signal.SIG_IGN)
        raise Preempted

    requeue = signal.getsignal(PRE_EMPTION) if PRE_EMPTION not in ENDING else None
    with handled([PRE_EMPTION] if callable(requeue) else [], unwind):
        try:
            yield
        except Preempted:
            assert callable(requeue)
            close()
            # Requeuing makes Slurm send SIGTERM to `scontrol requeue` too, which inherits only an ignored signal.
            with handled([signal.SIGTERM], signal.SIG_IGN):
                requeue(PRE_EMPTION, None)
            raise


class HeldSignals:
    """Holds signals back: within the `with` block they wait for `deliver`, unless time has run out."""

    def __init__(self) -> None:
        self._waiting: list[int] = []
        self._before: dict[int, Any] = {}
        self._first_held_at = 0.0
        self._stack = ExitStack()

    def __enter__(self) -> "HeldSignals":
        numbers = [*ENDING, PRE_EMPTION] if callable(signal.getsignal(PRE_EMPTION)) else ENDING
        self._before = self._stack.enter_context(handled(numbers, self._hold))
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        while self._waiting and (error is None or issubclass(error, Exception)):
            self.deliver(self._waiting[0])

    def pending(self) -> int:
        """The signal that is waiting, or 0."""
        if self._waiting:
            return self._waiting[0]
        return signal.SIGINT if slots.asked_to_stop() else 0

    def deliver(self, number: int) -> None:
        """May return: submitit's handler ignores the SIGTERM that comes before a pre-emption."""
        self._waiting = [other for other in self._waiting if other != number]
        handler = self._before.get(number)
        (handler if callable(handler) else leave)(number, None)

    def _hold(self, number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in self._waiting:
            raise KeyboardInterrupt
        # The time limit has come, and the epoch has not ended. Without its last epochs the job can still be requeued.
        is_later = time.monotonic() - self._first_held_at > TOGETHER_SECONDS
        if number == signal.SIGTERM != PRE_EMPTION and PRE_EMPTION in self._waiting and is_later:
            self.deliver(PRE_EMPTION)
        if not self._waiting:
            self._first_held_at = time.monotonic()
        self._waiting.append(number)
