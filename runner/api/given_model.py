"""A class or factory that Python passes as the model. It may have no file, so its code is described from memory."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from farhop.data.arrays import fingerprint, key_of
from farhop.data.errors import FarhopError
from farhop.data.held import HELD
from farhop.runner.config.arguments import key_of_override, quoted
from farhop.runner.config.own_code import is_own

Model = Callable[..., Any] | None


def overrides_for(model: Model, overrides: Sequence[str]) -> list[str]:
    """The caller's, after those that choose this model. Its settings need no plus sign."""
    if model is None:
        return list(overrides)
    if not callable(model) or (hasattr(model, "forward") and not inspect.isclass(model)):
        raise FarhopError(
            "model= takes a class, or a function that builds one, since each seed needs new weights. "
            "Name one of farhop's models among the overrides, as in 'model=gcn'."
        )
    if "model" in map(key_of_override, overrides):
        raise FarhopError("There is a model= keyword and a 'model=' override. Leave out one of them.")
    name = re.sub(r"\W", "", getattr(getattr(model, "func", model), "__name__", "own"))[:60].lower()
    chosen = [f"model._target_={quoted(HELD)}", f"model.name={quoted(name)}", f"model.code='{code_of(model)}'"]
    return [
        "model=torch_module",
        *(f"++{word}" if word.startswith("model.") else word for word in [*chosen, *overrides]),
    ]


def code_of(model: Any) -> str:
    """It changes with the user's code that the model reaches, and with the variables that this code reads."""
    return key_of(_described(model, set()))[:8]


def _described(value: Any, seen: set[int]) -> Any:
    inner = partial(_described, seen=seen)
    if isinstance(value, CodeType):
        return value.co_code.hex(), value.co_names, inner(value.co_consts)
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, Mapping):
        return inner(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return [inner(each) for each in (value if isinstance(value, Sequence) else sorted(value, key=repr))]
    if hasattr(value, "__array__") and not inspect.isclass(value):
        from farhop.data.formats.objects import as_array

        array = as_array(value)
        return repr(array.tolist()) if array.dtype == object else fingerprint(array)
    is_code = inspect.isclass(value) or inspect.isfunction(value) or inspect.ismodule(value)
    if is_code and not _is_users(value):
        return getattr(value, "__module__", ""), value.__name__
    if id(value) in seen:
        return "again"
    if not (is_code or hasattr(value, "__dict__") or isinstance(value, property)):
        return repr(value)
    seen = seen | {id(value)}
    if inspect.isfunction(value):
        read = {name: value.__globals__[name] for name in _names_in(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return _described([value.__code__, value.__defaults__, value.__kwdefaults__, cells, read], seen)
    if isinstance(value, property | staticmethod | classmethod):
        return _described(value.fget if isinstance(value, property) else value.__func__, seen)
    parts = {key: each for key, each in vars(value).items() if not key.startswith("__") or inspect.isfunction(each)}
    return _described([getattr(value, "__bases__", type(value)), parts], seen)


def _names_in(code: CodeType) -> list[str]:
    nested = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return [*code.co_names, *nested]


def _is_users(code: Any) -> bool:
    name = code.__name__ if inspect.ismodule(code) else code.__module__ or ""
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or bool(file and not name.startswith("farhop.") and is_own(Path(file)))
