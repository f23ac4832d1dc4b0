"""A cache that stays in memory, for small work that will not come again."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from farhop.data.cache import Cache, EntryWriter


class _Collector(EntryWriter):
    """Holds an entry's arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def stream(self, name: str, shape: tuple[int, ...], dtype: DTypeLike, pieces: Iterable[np.ndarray]) -> None:
        # Copied as they arrive, since a piece's memory may be used again for the next.
        flat = [np.array(piece, dtype).reshape(-1) for piece in pieces] or [np.empty(0, dtype)]
        self.arrays[name] = (flat[0] if len(flat) == 1 else np.concatenate(flat)).reshape(shape)


class MemoryCache(Cache):
    """Its entries end with it."""

    def __init__(self) -> None:
        self._held: dict[str, dict[str, np.ndarray]] = {}

    def has(self, name: str) -> bool:
        return name in self._held

    def read(self, name: str) -> dict[str, np.ndarray]:
        return dict(self._held[name])

    def lock(self, name: str, work: str | None = None) -> AbstractContextManager[Any]:  # type: ignore[override]
        return nullcontext()

    @contextmanager
    def write(self, name: str, description: str, durable: bool = True) -> Iterator[EntryWriter]:
        yield (entry := _Collector())
        self._held[name] = entry.arrays

    def remove(self, name: str) -> None:
        self._held.pop(name, None)

    def names(self, prefix: str = "") -> list[str]:
        return sorted(name for name in self._held if name.startswith(prefix))

    def require_space(self, size: int, purpose: str) -> None:
        pass
