"""The tricks of one configuration, in an order that does not depend on how they were listed."""

import copy
from itertools import combinations
from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.components import Component
from farhop.runner.tricks.base import Trick, stage_count


class Stack:
    """The chosen tricks, sorted and checked together."""

    def __init__(self, section: dict[str, Any]) -> None:
        entries = []
        for name, settings in section.items():
            # An experiment's settings for a trick stay behind when the command line deselects it.
            if isinstance(settings, dict) and "_target_" not in settings:
                say(f"The trick {name} is not chosen, so trick.{name}.* has no effect.")
                continue
            component = Component({"name": name, **settings} if isinstance(settings, dict) else None, f"trick.{name}")
            if not isinstance(trick := component(), Trick):
                raise FarhopError(f"trick.{name}._target_ must be a subclass of farhop.runner.tricks.Trick.")
            entries.append((trick, component))
        self._entries = sorted(entries, key=lambda entry: (entry[0].order, entry[1].name))
        for (first, one), (second, other) in combinations(self._entries, 2):
            if first.role and first.role == second.role:
                raise FarhopError(f"{one.name} and {other.name} cannot stack: both {first.role}. Choose one.")
        for trick in self.tricks:
            trick.check(self.tricks)

    @property
    def tricks(self) -> list[Trick]:
        """For looking at: a run trains `new_tricks()`."""
        return [trick for trick, _ in self._entries]

    @property
    def components(self) -> list[Component]:
        return [component for _, component in self._entries]

    @property
    def names(self) -> list[str]:
        return [component.name for component in self.components]

    @property
    def stages(self) -> int:
        return stage_count(self.tricks)

    def new_tricks(self) -> list[Trick]:
        tricks = [component() for component in self.components]
        for trick, name in zip(tricks, self.names, strict=True):
            vars(trick)["name"] = trick.name or name
        return tricks

    def in_first_stage(self) -> "Stack | None":
        """Those that act in it. None if it cannot be shared: a user's trick may carry what it saw into later stages."""
        acting = copy.copy(self)
        acting._entries = [(trick, component) for trick, component in self._entries if trick.changes_first_stage]
        return acting if all(component.built_in for component in acting.components) else None
