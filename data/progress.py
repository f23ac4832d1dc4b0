"""Progress on standard error: bars on a terminal, an occasional plain line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 10.0

# Markup is off because messages quote users' paths and names.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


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

    def advance(self, amount: float = 1, note: str = "") -> None:
        self.done += amount
        if self._display and self._task is not None:
            self._display.update(self._task, completed=self.done, total=self.total, note=note)
        elif time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            share = f"{self.done / self.total:.0%}" if self.total else f"{self.done:,.0f}"
            say(f"{self.description}: {share} {note}".rstrip())


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Bar]:
    if not console.is_terminal:
        yield Bar(description, total, None)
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
