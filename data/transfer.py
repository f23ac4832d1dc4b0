"""Fetching one address into a file, over a connection that may break."""

import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from farhop.data.errors import FarhopError, MachineFailure, size_text
from farhop.data.progress import progress, say
from farhop.data.workspace import Workspace

SECONDS_OF_SILENCE = 60
# The pauses after attempts in a row that brought nothing.
RETRY_SECONDS = (1, 2, 4, 8)
LONGEST_PAUSE_SECONDS = 300
CHUNK_BYTES = 2**16


def transfer(url: str, path: Path, workspace: Workspace) -> None:
    """Adds what `path` still lacks. On an OSError, what has arrived stays there for the next call."""
    path.parent.mkdir(parents=True, exist_ok=True)
    version, failures, furthest = path.with_name(f"{path.name}.version"), 0, _size(path)
    while True:
        try:
            _append(url, path, version, workspace)
            break
        except requests.RequestException as error:
            failures, furthest = 0 if _size(path) > furthest else failures + 1, max(furthest, _size(path))
            if failures > len(RETRY_SECONDS) or _is_final(error):
                raise
            if (pause := max(RETRY_SECONDS[max(failures - 1, 0)], _asked_pause(error))) > LONGEST_PAUSE_SECONDS:
                raise MachineFailure(f"The server of {url} is busy. Try again in {pause / 60:,.0f} minutes.") from error
            say(f"The download of {url} broke off after {size_text(_size(path))} ({type(error).__name__}). Retrying.")
            time.sleep(pause)
    version.unlink(missing_ok=True)


def _append(url: str, path: Path, version: Path, workspace: Workspace) -> None:
    # Byte ranges count in the file as it is stored, so it must not be compressed on its way.
    headers = {"Accept-Encoding": "identity"}
    if (start := _size(path)) and _size(version):
        # With If-Range, a server whose file has changed sends all of the new one. The last byte is asked for again,
        # since an empty range is an error.
        headers |= {"Range": f"bytes={start - 1}-", "If-Range": version.read_text(encoding="latin-1")}
    with requests.get(url, headers=headers, stream=True, timeout=SECONDS_OF_SILENCE) as response:
        if "Range" in headers and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            path.unlink()  # It is no part of the file that the server has now.
            return _append(url, path, version, workspace)
        response.raise_for_status()
        start = start - 1 if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        size = start + int(response.headers.get("Content-Length", 0))
        if size > workspace.max_download:
            raise FarhopError(f"{url} is {size_text(size)}. Allow it with max_download_gb={size // 2**30 + 1}.")
        workspace.cache.require_space(size - start, f"Downloading {url}")
        say(f"Downloading {url} ({size_text(size)})")
        with path.open("ab") as file, progress(f"Downloading {path.stem}", size or None) as bar:
            file.truncate(start)
            version.write_text(_version_of(response), encoding="latin-1")
            bar.advance(start)
            for chunk in response.iter_content(CHUNK_BYTES):
                bar.advance(file.write(chunk))


def _version_of(response: requests.Response) -> str:
    """If-Range takes no weak ETag."""
    tag = response.headers.get("ETag", "W/")
    return response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag


def _asked_pause(error: requests.RequestException) -> float:
    with suppress(InvalidHeader, AttributeError, KeyError):
        return Retry().parse_retry_after(error.response.headers["Retry-After"])  # type: ignore[union-attr]
    return 0


def _is_final(error: requests.RequestException) -> bool:
    """Whether another attempt would meet the same answer."""
    if error.response is None:
        return isinstance(error, ValueError | requests.exceptions.SSLError) and "EOF" not in str(error)
    return error.response.status_code < 500 and error.response.status_code not in (408, 429)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
