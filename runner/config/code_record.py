"""What a result records about the code that made it."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from farhop.data.arrays import key_of
from farhop.runner.config import catalog, own_code
from farhop.runner.config.components import Component
from farhop.runner.config.invocation import Invocation

# These only start runs or read them, so they cannot change one.
NOT_TRAINING = ("explain", "export", "inference", "plugins", "report", "reproduction", "sweep")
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


class Source(NamedTuple):
    """A file of the user's as a job read it. `place` is where it has to lie in a --config-dir."""

    place: str
    path: Path
    digest: str


def source_digest(path: Path) -> str:
    """Comments do not count."""
    if path.suffix != ".yaml":
        return own_code.digest_of(path)
    return key_of(re.sub(r"(^|\s+)#(?! @package).*", "", path.read_text(encoding="utf-8")).strip())


def own_modules() -> list[Source]:
    """Those behind all the components that this process has built, with a dataset's loader and a teacher."""
    return [
        Source(name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py"), path.resolve(), digest)
        for name, (path, digest) in own_code._imported.items()
    ]


def own_configs(invocation: Invocation) -> list[Source]:
    """The files in the --config-dir whose names occur in the job's words or choices, or in another such file."""
    choices = invocation.hydra.runtime.choices
    groups = {*(key.partition("/")[0] for key in choices), "preset", "published", *["space"] * invocation.is_trial}
    patterns = ["*.yaml", *(f"{group}/**/*.yaml" for group in groups)]
    left = {path: folder for folder in invocation.config_dirs for each in patterns for path in folder.glob(each)}
    text, found = f"{invocation.overrides} {list(choices.values())}", []
    while named := [path for path in left if re.search(rf"(?<!\w){re.escape(path.stem)}(?!\w)", text)]:
        found += [Source(path.relative_to(left.pop(path)).as_posix(), path, source_digest(path)) for path in named]
        text = " ".join(path.read_text(encoding="utf-8") for path in named)
    return found


def library_versions(config: dict[str, Any], components: Iterable[Component]) -> dict[str, str]:
    """Of the installed libraries that a `_target_` names, or that the user's modules import."""
    code = b"\n".join(source.path.read_bytes() for source in own_modules() if source.path.exists())
    names = {name.decode() for name in re.findall(rb"(?m)^\s*(?:from|import) +(\w+)", code)}
    names |= {*re.findall(r"'_target_': '(\w+)", str(config)), *(each.target_name.split(".")[0] for each in components)}
    names -= {"farhop", "torch", *sys.stdlib_module_names, *own_code._imported}
    return {each: metadata.version(each) for name in sorted(names) for each in _distributions().get(name, ())}


_distributions = cache(metadata.packages_distributions)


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
