"""Progress on standard error: bars on a terminal, one changing line in a notebook, an occasional line in a log."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_REWRITES = 10.0, 0.5
NO_TIME = "the time ran out"

# Markup is off because messages quote users' paths and names. In Jupyter, Rich would give each line a box of its own.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, force_jupyter=False)

_rewritten_width, _compiling_seconds = 0, 0.0
_deadline = ContextVar("deadline", default=math.inf)
_relay: ContextVar[Callable[[str], None] | None] = ContextVar("relay", default=None)


class OutOfTime(Exception):
    """Raised by the work under a `time_limit`, where it reports progress."""


def working_seconds() -> float:
    """A clock that stands still while kernels compile, so that the first run on a machine gets its whole time."""
    return time.perf_counter() - _compiling_seconds


def count_compiling(seconds: float) -> None:
    global _compiling_seconds
    _compiling_seconds = seconds


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    token = _deadline.set(working_seconds() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def set_time_limit(seconds: float) -> None:
    """Changes the one that is in force."""
    _deadline.set(working_seconds() + seconds)


def require_time(seconds: float = 0) -> None:
    if working_seconds() + seconds > _deadline.get():
        raise OutOfTime(NO_TIME)


def say(message: str) -> None:
    _rewrite("")
    (_relay.get() or console.print)(message)


@contextmanager
def relayed(to: Callable[[str], None]) -> Iterator[None]:
    """Another display takes the messages, and the bars as occasional lines."""
    token = _relay.set(to)
    try:
        yield
    finally:
        _relay.reset(token)


def _in_notebook() -> bool:
    """Its kernel claims to be a terminal, but only a carriage return moves the cursor there."""
    return type(sys.stderr).__module__.startswith("ipykernel")


def _rewrite(line: str) -> None:
    global _rewritten_width
    if (line or _rewritten_width) and not console.quiet:
        sys.stderr.write(f"\r{line.ljust(_rewritten_width)}\r")
        sys.stderr.flush()
        _rewritten_width = len(line)


@cache
def say_once(message: str) -> None:
    say(message)


class Bar:
    """The progress of one piece of work."""

    def __init__(self, description: str, total: float | None, display: Progress | None) -> None:
        self.description = description
        self.total = total
        self.done = 0.0
        self._display = display
        self._task = display.add_task(description, total=total, note="") if display else None
        self._last_line = time.monotonic()
        self._show: Callable[[str], None] = _rewrite if _in_notebook() else say
        self._pause = SECONDS_BETWEEN_REWRITES if _in_notebook() else SECONDS_BETWEEN_LINES

    def advance(self, amount: float = 1, note: str = "") -> None:
        self.done += amount
        if self.done != self.total:
            require_time()
        if self._display and self._task is not None:
            self._display.update(self._task, completed=self.done, total=self.total, note=note)
        elif time.monotonic() - self._last_line >= self._pause:
            self._last_line = time.monotonic()
            share = f"{self.done / self.total:.0%}" if self.total else f"{self.done:,.0f}"
            self._show(f"{self.description}: {share} {note}".rstrip())


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Bar]:
    if _in_notebook() or _relay.get() or not console.is_terminal:
        try:
            yield Bar(description, total, None)
        finally:
            _rewrite("")
        return
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
    ) as display:
        yield Bar(description, total, display)
