"""Writing files so that a reader, or a crash, never meets half of one, or half of a set."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

# The steps that a set of files goes through on its way into a folder.
STAGING, WRITTEN, MOVING = ".staging", ".written", ".moving"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    partial = path.with_name(f"{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def publishing(folder: Path, record: str, outdated: Sequence[str]) -> Iterator[Path]:
    """Yields a folder whose files then replace those in `folder`: all of them, or on an error none.

    `record` is the file that vouches for the others. It is absent while they move. Whatever matches a pattern in
    `outdated` is removed. The caller holds a lock, and calls `finish_publishing` before it trusts the folder.
    """
    finish_publishing(folder, record, outdated)
    (staging := folder / STAGING).mkdir()
    try:
        yield staging
        staging.rename(folder / WRITTEN)
    finally:
        finish_publishing(folder, record, outdated)


def finish_publishing(folder: Path, record: str, outdated: Sequence[str]) -> None:
    """Takes a publication to its end, wherever a crash left it, or drops one whose files were not all written."""
    remove(folder / STAGING)
    if (folder / WRITTEN).exists():
        for path in [folder / record, *(path for pattern in outdated for path in folder.glob(pattern))]:
            remove(path)
        (folder / WRITTEN).rename(folder / MOVING)
    if (folder / MOVING).exists():
        for path in sorted((folder / MOVING).iterdir(), key=lambda path: path.name == record):
            path.replace(folder / path.name)
        (folder / MOVING).rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Processes that write the same files take turns. A signal ends the wait."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        yield


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
