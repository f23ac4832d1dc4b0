"""The line that a stage's scores get. A search keeps its trials' test scores out of sight, so that none steers it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from farhop.data.progress import say
from farhop.runner.core.metrics import Metric

_shown = ContextVar[tuple[str, ...]]("shown", default=("valid", "test"))


@contextmanager
def showing(*parts: str) -> Iterator[None]:
    """Of those that are shown now."""
    token = _shown.set(tuple(part for part in _shown.get() if part in parts))
    try:
        yield
    finally:
        _shown.reset(token)


def as_trial(is_trial: bool) -> AbstractContextManager[None]:
    return showing("valid") if is_trial else nullcontext()


def say_scores(title: str, metric: Metric, valid: float, test: float) -> None:
    scores = {"valid": valid, "test": test}
    if parts := [f"{part} {metric.text(scores[part])}" for part in _shown.get()]:
        say(f"{title}: {', '.join(parts)}")
