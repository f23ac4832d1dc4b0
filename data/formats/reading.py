"""Opening a user's file within the limits of size."""

import bz2
import glob
import gzip
import io
import lzma
import re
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
UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
OTHER_ARCHIVES = (".tar", ".tgz", ".7z", ".rar", ".zst", ".lz4", ".snappy")


def existing_file(name: str | None, setting: str) -> Path:
    if name is None:
        raise FarhopError(f"This dataset needs {setting}=<file>.")
    if not parts_of(path := Path(name).expanduser()):
        raise FarhopError(f"{path} is no file. Check {setting}.")
    if extension(path) in OTHER_ARCHIVES:
        raise FarhopError(f"{path} is a {extension(path)} archive. Unpack it, and name the file in it with {setting}.")
    return path


def parts_of(path: Path) -> list[Path]:
    """The file itself, or the files in a folder, or those that match a pattern. Spark's own notes are left out."""
    if path.is_file():
        return [path]
    if (path / "_delta_log").is_dir():
        raise FarhopError(f"{path} is a Delta table, which keeps its deleted rows. Export it as Parquet.")
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    found = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207 (it may be absolute)
    return [each for each in found if each.is_file() and each.name[0] != "_" and "_temporary" not in each.parts]


def extension(path: Path) -> str:
    """That of the content, whatever it is packed or split into."""
    path = next(iter(parts_of(path)), path)
    if path.suffix.lower() == ".zip":
        return Path(_only_member(path).name).suffix.lower()
    return Path(path.stem if path.suffix.lower() in UNPACKERS else path.name).suffix.lower()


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
    if len(parts := parts_of(path)) > 1:
        raise FarhopError(f"{path} stands for {len(parts):,} files, and only tables can be in parts. Name one.")
    return b"".join(_pieces(parts[0], None, workspace, memory_per_byte))


def read_text(path: Path, encoding: str, setting: str, workspace: Workspace) -> str:
    """With every kind of line end as a newline. `setting` is the one that names this file's encoding."""
    try:
        texts = ["".join(_pieces(part, encoding, workspace)).removeprefix("\ufeff") for part in parts_of(path)]
    except UnicodeError as error:
        others = {"cp1252": "for Excel's CSV on Windows", "utf-16": "for Excel's Unicode text"}
        others = others if encoding == "utf-8" else {"utf-8": "for most files", **others}
        choices = ", or ".join(f"{setting}={name} {use}" for name, use in others.items() if name != encoding)
        raise FarhopError(
            f"{path} is not {encoding} text. Name its encoding: {choices}. "
            "If it is no text at all, give it its format's extension, or save it as CSV or Parquet."
        ) from error
    except LookupError as error:
        raise FarhopError(f"{encoding} is not the name of a text encoding. Check {setting}.") from error
    if len(texts) == 1:
        return texts[0]
    require_room(path, sum(map(len, texts)), workspace)
    headers, _, bodies = zip(*(text.partition("\n") for text in texts if text), ("", "", ""), strict=True)
    if len(set(headers) - {""}) != 1:
        raise FarhopError(f"The files in {path} do not start with the same header. Name one of them, or join them.")
    return "\n".join([headers[0], *(body.rstrip("\n") for body in bodies if body)])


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


def _only_member(path: Path) -> zipfile.Path:
    with parsing(path, "zip", "Compress it again, without a password"), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        for name in names[:1]:
            archive.open(name).close()  # It may need a password.
    if len(names) != 1:
        raise FarhopError(f"{path} is a zip archive of {len(names):,} files. Unpack it, and name one of them.")
    return zipfile.Path(path, names[0])


def _pieces(path: Path, encoding: str | None, workspace: Workspace, per_byte: int = MEMORY_PER_BYTE) -> Iterator[Any]:
    """Bytes, or text with an `encoding`."""
    require_room(path, path.stat().st_size, workspace, per_byte)
    size, ending = 0, path.suffix.lower()
    with _only_member(path).open("rb") if ending == ".zip" else UNPACKERS.get(ending, open)(path, "rb") as raw:
        file = io.TextIOWrapper(raw, encoding) if encoding else raw
        try:
            while piece := file.read(PIECE):
                require_room(path, size := size + len(piece), workspace, per_byte)
                yield piece
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise FarhopError(f"{path} is damaged ({error}). Compress it again.") from error
