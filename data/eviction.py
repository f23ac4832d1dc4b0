"""Keeping the cache within its bound. The entries that were used longest ago go first, but none that a job holds."""

import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

AUTO_BYTES = 20 * 2**30

# Within `leaving_no_entries`: the leases that were taken, and the entries that were written.
_passing: ContextVar[tuple[set["Lease"], set[Path]] | None] = ContextVar("passing", default=None)


class Lease:
    """A locked folder in `<cache>/leases` with an empty file for each family in use. A killed job loses the lock."""

    def __init__(self, root: Path) -> None:
        self._root, self._families, self._folder = root / "leases", set[str](), Path()

    def add(self, name: str) -> None:
        if (family := _family(name)) in self._families:
            return
        with suppress(OSError), _guard(self._root):  # Nobody evicts from a read-only cache.
            if not self._families:
                self._folder = self._root / f"job-{uuid4()}"
                self._folder.mkdir()
                (lock := FileLock(self._folder / ".lock", thread_local=False)).acquire()
                self._release = weakref.finalize(self, _release, lock, self._folder)
            (self._folder / family).touch()
            self._families.add(family)
            if passing := _passing.get():
                passing[0].add(self)

    def end(self) -> None:
        self._families.clear()
        self._release()


def evict(entries: Path, limit: float | None) -> None:
    """Without a `limit`, there is room for a few graphs as large as the largest, and for many small ones."""
    with suppress(OSError), _families_in_use(entries) as used:
        families: dict[str, tuple[float, int, list[Path]]] = {}
        for folder in entries.iterdir():
            with suppress(FileNotFoundError):  # Its writer has renamed it.
                time, size, folders = families.get(family := _family(folder.name), (0, 0, []))
                size += sum(file.stat().st_size for file in folder.iterdir())
                families[family] = max(time, folder.stat().st_mtime), size, [*folders, folder]
        sizes = [size for _, size, _ in families.values()]
        total, free = sum(sizes), shutil.disk_usage(entries).free
        limit = limit or max(min(AUTO_BYTES, (total + free) / 4), 4 * max(sizes, default=0))
        for _, size, folders in sorted(each for family, each in families.items() if family not in used):
            for folder in folders if total > limit else ():
                shutil.rmtree(folder, ignore_errors=True)
            total -= size


def note_written(entry: Path) -> None:
    if passing := _passing.get():
        passing[1].add(entry)


@contextmanager
def leaving_no_entries() -> Iterator[None]:
    """For work on data that will hardly come again. What it adds to the cache goes, unless another job has taken it."""
    leases, written = passing = set[Lease](), set[Path]()
    token = _passing.set(passing)
    try:
        yield
    finally:
        _passing.reset(token)
        for lease in leases:
            lease.end()
        for entry in written:
            with suppress(OSError), _families_in_use(entry.parent) as used:
                if _family(entry.name) not in used:
                    shutil.rmtree(entry, ignore_errors=True)


@contextmanager
def _families_in_use(entries: Path) -> Iterator[set[str]]:
    """No job can take another meanwhile."""
    used: set[str] = set()
    with _guard(leases := entries.with_name("leases")):
        for folder in leases.glob("job-*"):
            try:
                (lock := FileLock(folder / ".lock")).acquire(timeout=0)
                _release(lock, folder)
            except (Timeout, OSError):
                used |= {path.name for path in folder.glob("*")}
        yield used


def _guard(leases: Path) -> FileLock:
    leases.mkdir(parents=True, exist_ok=True)
    return FileLock(leases / "lock")


def _release(lock: FileLock, folder: Path) -> None:
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)


def _family(name: str) -> str:
    return name.split(".")[0]
