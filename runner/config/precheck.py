"""Checking values before torch is imported, so that a mistyped one answers at once.

A built-in model's or trick's annotations are read from its source. What cannot be told so is left to `Component`.
"""

import ast
import builtins
from contextlib import suppress
from importlib import import_module
from typing import Any

from farhop.runner.config import catalog
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.components import checked_value
from farhop.runner.config.settings import Settings

LIGHT_MODULES = ("typing", "pydantic", "annotated_types", "farhop.runner.config.validation")


def precheck(config: dict[str, Any], typed: set[str]) -> None:
    """Of the model and the tricks, only the `typed` keys are checked."""
    Settings.parse(config)
    sections = {"model": with_first_candidate(config)["model"]}
    sections |= {f"trick.{name}": section for name, section in (config.get("trick") or {}).items()}
    for path, _, name in (key.rpartition(".") for key in sorted(typed)):
        section = sections.get(path)
        if isinstance(section, dict) and name in section and not str(section[name]).startswith("num_"):
            checked_value(section[name], annotation_of(str(section.get("_target_")), name), f"{path}.{name}")


def annotation_of(target: str, argument: str) -> Any:
    """Of a built-in class's constructor or field. `Any` if that is not known."""
    module, _, name = target.rpartition(".")
    with suppress(OSError, NameError, StopIteration):
        names = _Names(module)
        body = next(each for each in names.body if isinstance(each, ast.ClassDef) and each.name == name).body
        found = {ast.unparse(each.target): each.annotation for each in body if isinstance(each, ast.AnnAssign)}
        for each in (each.args for each in body if isinstance(each, ast.FunctionDef) and each.name == "__init__"):
            found = {arg.arg: arg.annotation for arg in (*each.args, *each.kwonlyargs) if arg.annotation}
        if argument in found:
            return names.value_of(found[argument])
    return Any


class _Names(dict[str, Any]):
    """The names in one of farhop's modules, as far as they need no heavy import."""

    def __init__(self, module: str) -> None:
        package, *path = module.split(".")
        source = catalog.BUILT_IN.parent.joinpath(*path).with_suffix(".py") if package == "farhop" else None
        self.body = ast.parse(source.read_bytes()).body if source else []

    def value_of(self, expression: ast.expr) -> Any:
        return eval(compile(ast.Expression(expression), "<annotation>", "eval"), {}, self)

    def __missing__(self, name: str) -> Any:
        for node in self.body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
                return self.value_of(node.value)
            if isinstance(node, ast.ImportFrom) and node.module and name in (each.name for each in node.names):
                is_light = node.module in LIGHT_MODULES
                return getattr(import_module(node.module), name) if is_light else _Names(node.module)[name]
        return vars(builtins)[name]
