"""A model's section. A module that does not say what it consumes is adapted."""

from typing import Any

from torch import nn

from farhop.data.errors import FarhopError, suggest
from farhop.data.schema import Schema
from farhop.models import inputs
from farhop.models.adapted import Adapted
from farhop.models.graph_tensors import metadata_of
from farhop.models.signatures import SIZE_NAMES, Role
from farhop.runner.config.components import Component
from farhop.runner.config.edge_use import EDGE_SETTINGS, EdgeUse
from farhop.runner.config.validation import StrictSettings, checked


class ModuleSettings(StrictSettings):
    """How to call a module where its signature does not show it. `code` names one that Python passed."""

    forward: list[Role] | None = None
    self_loops: bool | None = None
    code: str | None = None


class ModelComponent(Component):
    """Supplies the data's sizes under the names that the constructor uses.

    Attributes:
        sizes: For each such argument, the size that it gets.
    """

    def __init__(self, section: Any) -> None:
        is_own = isinstance(section, dict) and not str(section.get("_target_")).startswith("farhop.")
        handled = (*EDGE_SETTINGS, *(ModuleSettings.model_fields if is_own else ()))
        super().__init__(section, "model", handled=handled)
        EdgeUse.of(section, self)
        given = {key: value for key, value in self.handled.items() if key not in EDGE_SETTINGS}
        self._calling = checked(ModuleSettings, given, "model")

    def takes(self, argument: str) -> bool:
        return super().takes(argument) or argument in getattr(self, "sizes", {}).values()

    @property
    def reads_features(self) -> bool:
        """A lazy module is told no width."""
        return self.takes("num_features") or not self.built_in

    def __call__(self, *_: Any, **data: Any) -> Any:
        schema: Schema | None = data["graph_schema"]
        data |= {"metadata": metadata_of(schema), "num_relations": schema.arc_kinds - 1 if schema else 1}
        try:
            model = super().__call__(**data | {key: data[size] for key, size in self.sizes.items()})
        except TypeError as error:
            # PyG's models pass what they do not know on to their layers.
            if not (key := next((key for key in self.arguments if f"keyword argument '{key}'" in str(error)), None)):
                raise
            choices = suggest(key, self._parameters.keys() - {*self._supplied, "kwargs"})
            raise FarhopError(f"{self.name} has no setting model.{key}. {choices}") from error
        if not isinstance(model, nn.Module):
            raise FarhopError(f"model._target_={self.target_name} gave a {type(model).__name__}, and no torch module.")
        if type(getattr(model, "inputs", None)).__module__ == inputs.__name__:
            return model
        if data["num_features"] is None:
            raise FarhopError(f"model={self.name} needs node features. dataset.features=structural computes some.")
        told = {size: data[size] for size in SIZE_NAMES if self.takes(size) or self.arguments.get(size)}
        other = data | {"num_classes": 2 * data["num_classes"]}
        return Adapted(model, told, data, lambda: self(**other), self._calling.forward, self._calling.self_loops)

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A value such as `num_features` stands for that size, under any name."""
        spelt = {size: size for size in SIZE_NAMES} | {"num_nodes": "graph_num_nodes"}
        self.sizes = {
            key: spelt[value] for key, value in arguments.items() if isinstance(value, str) and value in spelt
        }
        arguments = {key: value for key, value in arguments.items() if key not in self.sizes}
        for size, names in SIZE_NAMES.items() if not self.built_in else ():
            taken = (name for name in (size, *names.split()) if name in self._parameters and name not in arguments)
            if size not in self.sizes.values() and (name := next(taken, None)):
                self.sizes[name] = size
        self._supplied += tuple(self.sizes)
        return super()._checked(arguments)

    def _passed(self, supplied: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in supplied.items() if key in self._parameters or key in self.sizes}

    def _advice_for(self, key: str) -> str:
        if self.built_in:
            return super()._advice_for(key)
        return (
            f"Add a line to its YAML file, beside _target_:\n  {key}: <value>\nFor a size that the data decides, write "
            f"`{key}: num_features`, num_classes or num_nodes. On the command line, that is +model.{key}=<value>."
        )
