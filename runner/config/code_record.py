"""What a result records about the code that made it."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from farhop.data.arrays import key_of
from farhop.runner.config import catalog
from farhop.runner.config.components import Component

# These only start runs or read them, so they cannot change one.
NOT_TRAINING = ("explain", "inference", "plugins", "report", "reproduction", "sweep")
ROOT = catalog.BUILT_IN.parent


@cache
def farhop_digest() -> str:
    """Of farhop's own training code. Work is shared or resumed only under an equal one."""
    files = (path.relative_to(ROOT) for top in ("data", "models", "runner") for path in (ROOT / top).rglob("*.py"))
    training = (file for file in files if file.parts[1] not in NOT_TRAINING)
    return key_of({file.as_posix(): (ROOT / file).read_bytes().hex() for file in training})


def describe_code(components: Iterable[Component]) -> dict[str, Any]:
    modules = {name: file for component in components for name, file in sorted(component.own_modules.items())}
    return {
        "farhop": farhop_digest(),
        "farhop_commit": _farhop_commit(),
        "own": {name: file.digest for name, file in modules.items()},
        "own_commit": next(filter(None, (_commit_of(file.path) for file in modules.values())), None),
    }


def digest_in(result: dict[str, Any]) -> str | None:
    """None where it is not known."""
    return (result["code"] or {}).get("farhop")


def skipped_line(title: str, results: Sequence[dict[str, Any]]) -> str:
    is_other = any(digest_in(result) != farhop_digest() for result in results)
    how = ", by another version of farhop's code" if is_other else ""
    return f"{title}: already finished{how}, so skipped (rerun=true runs it again)"


@cache
def _farhop_commit() -> str | None:
    """Of a clone, or the one that pip installed from."""
    origin = json.loads(metadata.distribution("farhop").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id") or _commit_of(Path(__file__))


def _commit_of(file: Path) -> str | None:
    """The checked-out commit of the repository that tracks the file."""
    git = partial(subprocess.run, cwd=file.resolve().parent, capture_output=True, check=True, text=True)
    try:
        git(["git", "ls-files", "--error-unmatch", "--", file.resolve().name])
        return git(["git", "rev-parse", "HEAD"]).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
