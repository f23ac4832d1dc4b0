"""Derived arrays on disk, named by the content they came from.

An entry is a folder of .npy files and an entry.json. It is written under another name and renamed when
whole, so readers never see half of one. No name or file holds a path, so the cache can be moved.
"""

import errno
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
import xxhash
from filelock import FileLock, Timeout
from numpy.typing import DTypeLike

from farhop.data.arrays import (
    PIECE_BYTES,
    ContentHash,
    StoredArray,
    content_hash,
    fingerprint,
    key_of,
    row_pieces,
)
from farhop.data.errors import MachineFailure, size_text
from farhop.data.eviction import AUTO_BYTES, Lease, evict, note_written
from farhop.data.progress import say

FORMAT = 1
PARTIAL = ".partial"
VERIFIED = "verified"
REHASH_BELOW_BYTES = 64 * 2**20

# Whether an entry was whole, by its folder and its stamps.
_verdicts: dict[tuple[Path, str], bool] = {}


class EntryWriter:
    """Collects the arrays of a cache entry that is being built."""

    def __init__(self, folder: Path, durable: bool) -> None:
        self.folder, self._durable = folder, durable
        self.arrays: dict[str, dict[str, Any]] = {}

    def save(self, name: str, array: np.ndarray) -> None:
        self.stream(name, array.shape, array.dtype, row_pieces(array))

    def stream(self, name: str, shape: tuple[int, ...], dtype: DTypeLike, pieces: Iterable[np.ndarray]) -> None:
        """Write an array piece by piece. A length of -1 stands for however many values arrive.

        Plain writes report a full disk, where a memory map would crash.
        """
        dtype = np.dtype(dtype)
        content = ContentHash(shape, dtype)
        with (self.folder / f"{name}.npy").open("wb") as file:
            _write_header(file, shape, dtype)
            start = file.tell()
            for piece in pieces:
                piece = np.ascontiguousarray(piece, dtype)
                content.add(piece)
                file.write(piece.reshape(-1).view(np.uint8).data)
            size = file.tell()
            if shape == (-1,):
                # NumPy pads its header so that the first length can be rewritten in place.
                file.seek(0)
                _write_header(file, ((size - start) // dtype.itemsize,), dtype)
            if self._durable:
                file.flush()
                os.fsync(file.fileno())
        self.arrays[name] = {"bytes": size, "hash": content.digest()}


def _write_header(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(int(size) for size in shape)}
    np.lib.format.write_array_header_1_0(file, header)


@dataclass(frozen=True)
class Listing:
    """An entry as `task=cache` shows it."""

    name: str
    description: str
    size: int


class Cache:
    """The folder of derived arrays and downloads.

    Entries are named `<family>` or `<family>.<part>`. A family shares one lock, and is kept or evicted as one.
    Any that this object has asked for stays for as long as it lives, or an array that it gave out does.

    Args:
        limit: The bytes that entries may take. None lets `eviction` decide.
    """

    def __init__(self, root: Path, limit: float | None = None) -> None:
        self.root, self._limit = root, limit
        self.downloads = root / "downloads"
        self._entries = root / f"derived-v{FORMAT}"
        self._lease, self._unchecked_bytes = Lease(root), math.inf

    def has(self, name: str) -> bool:
        """Whether the entry is there and undamaged. Any other counts as absent, and is rebuilt.

        Its arrays are hashed again whenever a file has been touched or copied since they were last found whole.
        """
        self._lease.add(name)
        folder = self._entries / name
        try:
            stamps = _stamps(folder)
        except FileNotFoundError:
            return False
        if (folder, stamps) not in _verdicts:
            _verdicts[folder, stamps] = _was_verified(folder, stamps) or self._verify(name, stamps)
        return _verdicts[folder, stamps]

    def read(self, name: str) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        with suppress(OSError):  # The folder's time says when it was last used.
            os.utime(self._entries / name)
        for key, about in self._record(name)["arrays"].items():
            stored = np.load(self._entries / name / f"{key}.npy", mmap_mode="r").view(StoredArray)
            vars(stored).update(content_hash=about["hash"], lease=self._lease)
            arrays[key] = stored
        return arrays

    def fetch(self, name: str, description: str, build: Callable[[EntryWriter], None]) -> dict[str, np.ndarray]:
        """Read an entry, building it first unless this job or another has done so."""
        if not self.has(name):
            with self.lock(name):
                if not self.has(name):
                    with self.write(name, description) as entry:
                        build(entry)
        return self.read(name)

    def fetch_rows(self, name: str, description: str, shape: tuple[int, ...], rows: Iterator[np.ndarray]) -> np.ndarray:
        """As `fetch`, for one float32 matrix. `rows` generates its pieces, and runs only if the entry is missing."""

        def build(entry: EntryWriter) -> None:
            self.require_space(4 * math.prod(shape), f"Storing {description}")
            entry.stream("rows", shape, np.float32, rows)

        return self.fetch(name, description, build)["rows"]

    @contextmanager
    def lock(self, name: str, work: str | None = None) -> Iterator[None]:
        lock = self._lock(name)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            say(f"Waiting for another job that is {work or f'preparing {name}'}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def write(self, name: str, description: str, durable: bool = True) -> Iterator[EntryWriter]:
        """The caller holds the family's lock.

        An entry that is not `durable` does not wait for the disk. After a power cut it may hold anything, so `has`
        hashes it.
        """
        self._lease.add(name)
        note_written(self._entries / name)
        entry = EntryWriter(self._entries / f"{name}{PARTIAL}", durable)
        self.remove(entry.folder.name)
        try:
            entry.folder.mkdir(parents=True)
            yield entry
            record = {"format": FORMAT, "description": description, "arrays": entry.arrays}
            (entry.folder / "entry.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
            if durable:
                _mark_verified(entry.folder, _stamps(entry.folder))
            self.remove(name)
            entry.folder.rename(self._entries / name)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise MachineFailure(
                f"No room for {description} in {self.root} ({error.strerror}). "
                "Free some space or set cache=<folder>, then repeat the command: finished steps are kept."
            ) from error
        finally:
            self.remove(entry.folder.name)
        self._unchecked_bytes += sum(each["bytes"] for each in entry.arrays.values())
        if self._unchecked_bytes > (self._limit or AUTO_BYTES) / 100:
            self._unchecked_bytes = 0
            evict(self._entries, self._limit)

    def remove(self, name: str) -> None:
        shutil.rmtree(self._entries / name, ignore_errors=True)

    def names(self, prefix: str = "") -> list[str]:
        return sorted(folder.name for folder in self._entries.glob(f"{prefix}*"))

    def listing(self) -> list[Listing]:
        return [
            Listing(
                name,
                self._record(name)["description"] if self.has(name) else "unfinished",
                sum(file.stat().st_size for file in (self._entries / name).glob("*")),
            )
            for name in self.names()
        ]

    def clear(self) -> list[Listing]:
        """Remove every derived entry that no job is writing, and return those. Downloads stay."""
        removed = []
        for entry in self.listing():
            with suppress(Timeout), self._lock(entry.name).acquire(timeout=0):
                self.remove(entry.name)
                removed.append(entry)
        return removed

    def free_space(self) -> int:
        self.root.mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(self.root).free

    def require_space(self, size: int, purpose: str) -> None:
        if size > (free := self.free_space()):
            raise MachineFailure(
                f"{purpose} needs {size_text(size)} of disk, and {self.root} has {size_text(free)} free. "
                "Free some space or set cache=<folder>."
            )

    def file_hash(self, path: Path) -> str:
        """A file's content hash. A large file's is remembered until the file is touched."""
        stat = path.stat()
        if stat.st_size < REHASH_BELOW_BYTES:
            return hash_file(path)
        identity = key_of(str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

        def build(entry: EntryWriter) -> None:
            entry.save("hash", np.frombuffer(bytes.fromhex(hash_file(path)), np.uint8))

        return self.fetch(f"hash-{identity}", f"the hash of {path.name}", build)["hash"].tobytes().hex()

    def _verify(self, name: str, stamps: str) -> bool:
        try:
            is_whole = all(map(_has_its_hash, self.read(name).values()))
        except (FileNotFoundError, EOFError, ValueError, KeyError, TypeError, AttributeError, TokenError):
            is_whole = False
        if is_whole:
            _mark_verified(self._entries / name, stamps)
        elif (self._entries / name).exists():
            say(f"The cache entry {name} is damaged, so it is computed again.")
        return is_whole

    def _record(self, name: str) -> dict[str, Any]:
        return json.loads((self._entries / name / "entry.json").read_text(encoding="utf-8"))

    def _lock(self, name: str) -> FileLock:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / name.split(".")[0])


def _stamps(folder: Path) -> str:
    """Changes with any write to the entry's files. No program can set a file's ctime back."""
    stats = {path.name: path.stat() for path in [folder / "entry.json", *folder.glob("*.npy")]}
    return key_of({name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()})


def _was_verified(folder: Path, stamps: str) -> bool:
    with suppress(OSError):
        return (folder / VERIFIED).read_bytes() == stamps.encode()
    return False


def _mark_verified(folder: Path, stamps: str) -> None:
    with suppress(OSError):  # A read-only cache is hashed once by each process.
        (folder / VERIFIED).write_bytes(stamps.encode())


def _has_its_hash(array: np.ndarray) -> bool:
    # A vector may have been hashed before its length was known.
    shapes = [array.shape, (-1,)] if array.ndim == 1 else [array.shape]
    return any(content_hash(array, shape) == fingerprint(array) for shape in shapes)


def hash_file(path: Path, new_hash: Callable[[], Any] = xxhash.xxh3_128) -> str:
    content = new_hash()
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            content.update(piece)
    return content.hexdigest()
