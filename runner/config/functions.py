"""A function that a config names, and that farhop calls on values of its own."""

import inspect
from typing import Any

from farhop.data.errors import FarhopError
from farhop.runner.config.components import Component


class Function(Component):
    """Its first `count` arguments are farhop's, whatever they are called. A class is built, and then called on them."""

    def __init__(self, section: Any, path: str, count: int, supplied: tuple[str, ...] = ()) -> None:
        self._count = count
        super().__init__(section, path, supplied)

    def on(self, *values: Any, **supplied: Any) -> Any:
        if inspect.isclass(self.target):
            return self(**supplied)(*values)
        return self(**supplied | dict(zip(self.inputs, values, strict=True)))

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        is_class = inspect.isclass(self.target)
        names = list(inspect.signature(self.target.__call__).parameters)[1:] if is_class else list(self._parameters)  # type: ignore[operator]
        self.inputs = names[: self._count]
        if len(self.inputs) < self._count:
            raise FarhopError(f"{self.target_name} must take {self._count} argument(s) to serve as {self.path}.")
        self._supplied += () if is_class else tuple(self.inputs)
        return super()._checked(arguments)
