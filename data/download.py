"""Finding a dataset's files: in the mirror, or else in the cache, downloading what is missing.

Nothing here prompts, and nothing replaces or deletes a file that was already in place.
"""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from farhop.data.cache import hash_file
from farhop.data.errors import FarhopError
from farhop.data.progress import progress
from farhop.data.transfer import transfer
from farhop.data.workspace import Workspace


def dataset_folder(name: str, workspace: Workspace) -> Path:
    if workspace.mirror is None:
        return workspace.cache.downloads / name
    if not (workspace.mirror / name).is_dir():
        raise FarhopError(
            f"The mirror has no folder {workspace.mirror / name}. "
            "Put the dataset's files there, or pass mirror=null to download them."
        )
    return workspace.mirror / name


def fetch_files(name: str, base_url: str, sha256: Mapping[str, str | None], workspace: Workspace) -> Path:
    """The folder that holds the named files. A mirror's files are the user's own, so they are not hashed."""
    folder = dataset_folder(name, workspace)
    for file, expected in sha256.items():
        path, url = folder / file, f"{base_url}/{file}"
        if path.name != file:
            raise FarhopError(f"The dataset's settings name the file {file}. Give a name without a folder.")
        if workspace.mirror is not None:
            if not path.is_file():
                raise FarhopError(f"{path} is missing. Put {url} there.")
        elif not path.exists():
            with workspace.cache.lock(f"download-{name}"):
                if not path.exists():
                    _download(url, path, expected, workspace)
        elif expected and sha256_of(path) != expected:
            raise FarhopError(f"{path} is not the published file. Move it away to download it again.")
    return folder


def fetch_file(name: str, url: str, sha256: str | None, workspace: Workspace) -> Path:
    base_url, _, file = url.rpartition("/")
    return fetch_files(name, base_url, {file: sha256}, workspace) / file


def fetch_archive(name: str, url: str, workspace: Workspace, flat: bool = False) -> Path:
    """The folder unpacked from a zip archive. Unless it is `flat`, the archive holds one folder of its own name."""
    folder = dataset_folder(name, workspace)
    if folder.is_dir():
        return folder
    archive = workspace.cache.downloads / url.rsplit("/", 1)[1]
    with workspace.cache.lock(f"download-{name}"):
        if not folder.is_dir():
            if not archive.exists():
                _download(url, archive, None, workspace)
            _unpack(archive, "" if flat else archive.stem, folder, workspace)
    return folder


def _unpack(archive: Path, root: str, folder: Path, workspace: Workspace) -> None:
    staging = folder.with_name(f"{folder.name}.partial")
    try:
        # Extraction checks each member's CRC, the only checksum that OGB publishes.
        with zipfile.ZipFile(archive) as zipped:
            size = sum(member.file_size for member in zipped.infolist())
            workspace.cache.require_space(size, f"Unpacking {archive.name}")
            with progress(f"Unpacking {archive.name}", size) as bar:
                for member in zipped.infolist():
                    zipped.extract(member, staging)
                    bar.advance(member.file_size)
        if not (staging / root).is_dir():
            raise zipfile.BadZipFile(f"it holds no folder {root}" if root else "it is empty")
        (staging / root).rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FarhopError(f"{archive} is damaged ({error}). Move it away to download it again.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _download(url: str, path: Path, sha256: str | None, workspace: Workspace) -> None:
    partial, by_hand = path.with_name(f"{path.name}.partial"), f"or fetch it elsewhere and save it as {path}"
    try:
        transfer(url, partial, workspace)
    except OSError as error:
        cause = error.strerror or getattr(error, "response", None)
        again = "Try again, which goes on from what has arrived," if partial.exists() else "Try again,"
        raise FarhopError(
            f"Could not download {url} ({type(error).__name__ if cause is None else cause}). {again} {by_hand}"
        ) from error
    is_broken_archive = path.suffix in (".zip", ".npz") and not zipfile.is_zipfile(partial)
    if is_broken_archive or (sha256 and sha256_of(partial) != sha256):
        partial.unlink()
        raise FarhopError(f"{url} did not deliver the published file. Try again, {by_hand}")
    partial.replace(path)


def sha256_of(path: Path) -> str:
    return hash_file(path, hashlib.sha256)
