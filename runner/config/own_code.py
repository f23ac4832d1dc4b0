"""The user's own code: every module that a component imports, at any depth, that is not an installed library's."""

import ast
import importlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import psutil

from farhop.data.arrays import key_of

LIBRARIES = tuple(Path(folder).resolve() for folder in map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]))
IMPORTING_CALLS = ("import_module", "__import__")


class SourceFile(NamedTuple):
    """A module's file, and the hash of its code."""

    path: Path
    digest: str


# The content that each of the user's modules had when this process imported it.
_imported: dict[str, SourceFile] = {}


def is_own(path: Path) -> bool:
    path = path.resolve()
    is_installed = {"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, LIBRARIES))
    return path.suffix == ".py" and not is_installed


def digest_of(path: Path) -> str:
    """Comments, docstrings and layout are not code. A compiled module has none of them."""
    return _digest_of_source(path.read_bytes()) if path.suffix == ".py" else key_of(path.read_bytes().hex())


@cache
def _digest_of_source(source: bytes) -> str:
    return key_of(_syntax(_parsed(source)))


def _syntax(node: Any) -> Any:
    """The tree as plain values. `ast.dump` would differ between versions of Python, which add empty fields."""
    if isinstance(node, list):
        return [
            _syntax(each) for each in node if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        ]
    if isinstance(node, ast.AST):
        return type(node).__name__, {
            key: _syntax(value) for key, value in ast.iter_fields(node) if value not in (None, [])
        }
    return repr(node)


def import_own(target: str) -> tuple[Any, dict[str, SourceFile]]:
    """What a dotted path names, as its files are now, and the user's modules that it draws on.

    Python would keep running a module as it first read it. A run would then bear the name of code that it did not run.
    """
    if any(not file.path.exists() or digest_of(file.path) != file.digest for file in _imported.values()):
        _forget(dict(_imported))
    before = set(sys.modules)
    found, modules = _locate(target)
    # The calling program may have imported them itself, before an edit.
    unseen = [file for name, file in modules.items() if name in before and name not in _imported]
    if any(file.path.stat().st_mtime > psutil.Process().create_time() for file in unseen):
        _forget(modules)
        found, modules = _locate(target)
    _imported.update(modules)
    return found, modules


def _locate(target: str) -> tuple[Any, dict[str, SourceFile]]:
    found = hydra.utils.get_object(target)
    waiting, seen, modules = [target, getattr(found, "__module__", None) or target], set(), {}
    while waiting:
        if not (name := waiting.pop()) or name in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if name.partition(".")[0] != "farhop" and (path := _file_of(name)) and is_own(path):
            tree = _parsed(path.read_bytes())
            if tree.body or path.name != "__init__.py":
                modules[name] = SourceFile(path, digest_of(path))
            waiting += [*_imports_in(tree, name, path), *_held_by(name)]
    return found, modules


def _file_of(name: str) -> Path | None:
    """Without importing anything, since an import inside a function has not happened yet."""
    file, folders, parts = None, None, name.split(".")
    for depth in range(1, len(parts) + 1):
        if depth > 1 and folders is None:
            return None
        if module := sys.modules.get(".".join(parts[:depth])):
            file, folders = vars(module).get("__file__"), vars(module).get("__path__")
        elif spec := PathFinder.find_spec(parts[depth - 1], folders and list(folders)):
            # It was asked for by its last name alone, so a package without __init__.py cannot list its own folders.
            inside = [str(Path(parent, parts[depth - 1])) for parent in folders or sys.path]
            file, folders = spec.origin, spec.submodule_search_locations if spec.origin else inside
        else:
            return None
    return Path(file) if file and Path(file).is_file() else None


def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # It fails where it is imported, if it ever is.
        return ast.Module([], [])


def _imports_in(tree: ast.Module, name: str, path: Path) -> Iterator[str]:
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(tree):
        with suppress(ImportError):  # A relative import that leads out of the package.
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith(IMPORTING_CALLS):
                first = node.args[0]
                if isinstance(first, ast.Constant) and isinstance(first.value, str):
                    yield resolve_name(first.value, package)


def _held_by(name: str) -> Iterator[str]:
    """The modules behind a module's globals, which shows those that it imported by a computed name."""
    for value in list(vars(sys.modules[name]).values()) if name in sys.modules else ():
        if inspect.isclass(value) or inspect.isfunction(value):
            yield str(value.__module__)
        # A package also holds whichever of its modules another component has imported.
        elif inspect.ismodule(value) and not value.__name__.startswith(f"{name}."):
            yield value.__name__


def _forget(modules: dict[str, SourceFile]) -> None:
    for name, file in modules.items():
        _imported.pop(name, None)
        if name != "__main__" and name in sys.modules:
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            with suppress(KeyError, AttributeError):
                delattr(sys.modules[parent], child)
        # Python trusts its bytecode if the file has the same size and second.
        with suppress(OSError):
            Path(cache_from_source(str(file.path))).unlink()
    importlib.invalidate_caches()
