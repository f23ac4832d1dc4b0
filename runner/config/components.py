"""A dataset, model or trick as its config describes it: a `_target_` and arguments checked against it."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import hydra
from pydantic import ConfigDict, TypeAdapter, ValidationError

from farhop.data import FarhopError, import_dgl
from farhop.data.errors import suggest
from farhop.data.held import HELD, held
from farhop.runner.config.own_code import SourceFile, digest_of, import_own
from farhop.runner.config.validation import RULES, invalid_setting

# Arguments that the runner passes to any target that has them.
SUPPLIED = ("name", "workspace", "num_features", "num_classes", "graph_schema", "graph_num_nodes")


class Component:
    """Checks a config's section against its `_target_`, and calls that.

    Args:
        supplied: Further arguments that the caller will pass.
        handled: Settings that the caller acts on itself, unless the target takes them.

    Attributes:
        own_modules: The user's modules behind it, and behind any `_target_` among its arguments.
    """

    def __init__(self, section: Any, path: str, supplied: tuple[str, ...] = (), handled: tuple[str, ...] = ()) -> None:
        self._supplied = (*SUPPLIED, *supplied)
        if not isinstance(section, dict) or "_target_" not in section:
            raise FarhopError(f"The config for {path} needs a _target_: the class or function to call.")
        self.path, self.target_name = path, str(section["_target_"])
        self.built_in = self.target_name.startswith("farhop.")
        self.own_modules: dict[str, SourceFile] = {}
        self.target, *_ = [self._locate(target) for target in _targets_in(section)]
        # A run's name does not depend on torch's version.
        is_versioned = self.target_name.startswith(("farhop.", "torch.", HELD))
        file = None if is_versioned else getattr(inspect.getmodule(self.target), "__file__", None)
        self._digest = file and digest_of(Path(file))
        name = str(section.get("name", self.target_name.rpartition(".")[2].lower()))
        if not re.fullmatch(r"\w[\w.+-]{0,59}", name):
            raise FarhopError(f"{path}.name={name} goes into folder names: use up to 60 letters, digits and -_.+")
        self.name = name
        self._parameters = inspect.signature(self.target).parameters
        left_out = ("_target_", "name", *(key for key in handled if not self.takes(key)))
        self.written = {key: value for key, value in section.items() if key not in left_out}
        self.arguments = self._checked(self.written)
        self.handled = {key: section[key] for key in left_out[2:] if key in section}

    def takes(self, argument: str) -> bool:
        return argument in self._parameters

    def settings(self) -> dict[str, Any]:
        """As written, with the defaults of those that are not."""
        defaults = {key: each.default for key, each in self._parameters.items() if each.default is not each.empty}
        made = fields(self.target) if is_dataclass(self.target) else ()
        defaults |= {each.name: each.default_factory() for each in made if callable(each.default_factory)}
        return {key: value for key, value in (defaults | self.written).items() if key not in self._supplied}

    @property
    def identity(self) -> Any:
        """Its part of a run's key. The user's code is in it, so an edit is a new run."""
        # Checked numbers, so that 1 and 1.0 are one setting.
        numbers = {key: value for key, value in self.arguments.items() if isinstance(value, int | float)}
        code = {name: file.digest for name, file in self.own_modules.items()}
        settings = self.settings() if self.built_in else self.written
        # What is `auto` is in the key as it is resolved.
        handled = {key: value for key, value in self.handled.items() if value != "auto" and not self.built_in}
        return self.target_name, settings | numbers | handled, self._digest, code

    def __call__(self, *positional: Any, **supplied: Any) -> Any:
        supplied = self._passed({"name": self.name, **supplied})
        arguments = {
            key: hydra.utils.instantiate(value) if _is_nested(value) else value for key, value in self.arguments.items()
        }
        return self.target(*positional, **{**supplied, **arguments})

    def _passed(self, supplied: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in supplied.items() if self.takes(key)}

    def _advice_for(self, key: str) -> str:
        return f"Add it with +{self.path}.{key}=<value>."

    def _locate(self, target: str) -> Callable[..., Any]:
        if target == HELD and self.path in held():
            return held()[self.path]
        try:
            if target.startswith(("farhop.", "torch.")):
                return hydra.utils.get_object(target)
            # A user's module may import DGL, which has to go through farhop's import first.
            import_dgl()
            found, modules = import_own(target)
        except (ImportError, ValueError) as error:
            if isinstance(cause := error.__cause__ or error, FarhopError):
                raise cause from None
            message = f"Cannot import {self.path}._target_={target} ({type(cause).__name__}: {cause})."
            if isinstance(cause, ModuleNotFoundError):
                message += f" Install {cause.name}, or put it in the folder given with --config-dir."
            raise FarhopError(message) from error
        self.own_modules |= modules
        return found

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        named = {key: about for key, about in self._parameters.items() if about.kind not in variadic}
        takes_any = any(about.kind == variadic[1] for about in self._parameters.values())
        for key in arguments:
            if key not in named and not takes_any:
                choices = suggest(key, named.keys() - set(self._supplied))
                raise FarhopError(f"{self.name} has no setting {self.path}.{key}. {choices}")
        for key, about in named.items():
            if about.default is about.empty and key not in (*arguments, *self._supplied):
                raise FarhopError(f"{self.name} needs {self.path}.{key}. {self._advice_for(key)}")

        function = self.target.__init__ if inspect.isclass(self.target) else self.target
        try:
            hints = get_type_hints(function, include_extras=True)
        except (NameError, TypeError):  # Types imported only for a type checker, or a partial function.
            hints = {}
        return {
            key: checked_value(value, hints.get(key, Any), f"{self.path}.{key}") for key, value in arguments.items()
        }


def checked_value(value: Any, annotation: Any, key: str) -> Any:
    if _is_nested(value):
        return value
    try:
        # A one-element tuple, because pydantic takes no rules for a type that has its own.
        adapter: Any = TypeAdapter(tuple[annotation], config=ConfigDict(**RULES, arbitrary_types_allowed=True))
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        raise invalid_setting(error, key) from error


def _targets_in(section: Any) -> Iterator[str]:
    """Its own comes first."""
    if _is_nested(section):
        yield str(section["_target_"])
    for value in section.values() if isinstance(section, dict) else section if isinstance(section, list) else ():
        yield from _targets_in(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value
