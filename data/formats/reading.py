"""Opening a user's file within the limits of size."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError, size_text
from farhop.data.workspace import Workspace

MAX_BYTES = 16 * 2**30
# The text, its copy for the parser, and the parsed cells.
MEMORY_PER_BYTE = 5
PIECE = 2**24


def existing_file(name: str | None, setting: str) -> Path:
    if name is None:
        raise FarhopError(f"This dataset needs {setting}=<file>.")
    if not (path := Path(name).expanduser()).is_file():
        raise FarhopError(f"{path} is no file. Check {setting}.")
    return path


def extension(path: Path) -> str:
    """The one before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_room(path: Path, size: int, workspace: Workspace, memory_per_byte: int = MEMORY_PER_BYTE) -> None:
    if size > MAX_BYTES:
        raise FarhopError(
            f"{path} holds more than {size_text(MAX_BYTES)}, the limit for a table. "
            "Write the graph in OGB's layout, which is streamed, and use dataset=ogb_folder."
        )
    workspace.require_memory(memory_per_byte * size, f"Reading {path}")


def unzipped_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def read_bytes(path: Path, workspace: Workspace, memory_per_byte: int = MEMORY_PER_BYTE) -> bytes:
    return b"".join(_pieces(path, "rb", None, workspace, memory_per_byte))


def read_text(path: Path, encoding: str, setting: str, workspace: Workspace) -> str:
    """With every kind of line end as a newline. `setting` is the one that names this file's encoding."""
    try:
        return "".join(_pieces(path, "rt", encoding, workspace, MEMORY_PER_BYTE)).removeprefix("\ufeff")
    except UnicodeError as error:
        others = {"cp1252": "for Excel's CSV on Windows", "utf-16": "for Excel's Unicode text"}
        others = others if encoding == "utf-8" else {"utf-8": "for most files", **others}
        choices = ", or ".join(f"{setting}={name} {use}" for name, use in others.items() if name != encoding)
        raise FarhopError(f"{path} is not {encoding} text. Name its encoding: {choices}.") from error
    except LookupError as error:
        raise FarhopError(f"{encoding} is not the name of a text encoding. Check {setting}.") from error


@contextmanager
def parsing(path: Path, kind: str, remedy: str = "Export it again") -> Iterator[None]:
    """Around a library's reader. Each has many ways to fail on a damaged file."""
    try:
        yield
    except (FarhopError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise FarhopError(f"{path} is not a whole {kind} file ({cause}). {remedy}.") from error


def _pieces(path: Path, mode: str, encoding: str | None, workspace: Workspace, memory_per_byte: int) -> Iterator[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    require_room(path, path.stat().st_size, workspace, memory_per_byte)
    size = 0
    try:
        with opener(path, mode, encoding=encoding) as file:
            while piece := file.read(PIECE):
                require_room(path, size := size + len(piece), workspace, memory_per_byte)
                yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FarhopError(f"{path} is damaged ({error}). Compress it again.") from error
