"""The order of `model=auto`'s work. Quick members open, and their scores say which slower ones are worth the time."""

from collections.abc import Mapping, Sequence
from typing import Any

from farhop.runner.config.presets import Preset

# A listed member, or the settings of a follow-up.
Step = Preset | dict[str, Any]


class MemberOrder:
    """The listed members whose scout is not listed, or that have none, are the `opening`."""

    def __init__(
        self, listed: Sequence[Preset], follow_ups: Sequence[Step], scout_of: Mapping[str, str], has_few_labels: bool
    ) -> None:
        self._follow_ups, self._has_few_labels = follow_ups, has_few_labels
        self._behind: dict[str, list[Preset]] = {preset.text: [] for preset in listed if preset.text not in scout_of}
        self.opening: list[Preset] = []
        for preset in listed:
            self._behind.get(scout_of.get(preset.text, ""), self.opening).append(preset)

    def steps(self, merits: Sequence[float]) -> tuple[list[Step], list[Step]]:
        """Those that promise most, and the rest. `merits` are the first steps', and -inf for any without a score."""
        places = sorted(range(len(self.opening)), key=lambda place: -merits[place] if place < len(merits) else 0)
        leaders, *others = (self._behind.get(self.opening[place].text, []) for place in places)
        # Tricks learn from the unlabelled nodes, so they gain most where those are most.
        then = [*self._follow_ups, *leaders] if self._has_few_labels else [*leaders, *self._follow_ups]
        return [*self.opening, *then], [preset for each in others for preset in each]
