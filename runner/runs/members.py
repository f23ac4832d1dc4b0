"""An ensemble's members: each is a model with its own settings and tricks, on the ensemble's data and split."""

import math
from contextlib import AbstractContextManager
from typing import Any

from farhop.data.errors import FarhopError, MissingLibrary
from farhop.models.inputs import MemberInputs, PortfolioInputs
from farhop.runner.config.presets import Preset
from farhop.runner.core.problem import Problem
from farhop.runner.process.distributed import World
from farhop.runner.runs.inheritance import blaming, inner_spec
from farhop.runner.runs.spec import Spec


class Members:
    """The presets of an ensemble's members, checked. Any other model has none."""

    def __init__(self, ensemble: Spec, inputs: Any, problem: Problem) -> None:
        self._ensemble, self._specs, graph, targets = ensemble, dict[str, Spec](), problem.graph, problem.targets
        # An accurate member that is too modest, as after early stopping, would otherwise get no weight.
        self._role = {"train.temperature": "none" if targets.is_number else "fit"}
        self._role["train.threshold"] = "auto" if targets.multilabel else "none"
        # Members that lean towards rare classes each in their own way do not add up to a probability.
        self._role["train.class_weight"] = ensemble.settings.train.class_weight
        self.portfolio = inputs if isinstance(inputs, PortfolioInputs) else None
        self.seconds = self.portfolio.seconds(graph.num_nodes, graph.num_edges) if self.portfolio else math.inf
        with blaming("model.members"):
            self.listed = list(map(Preset.of, inputs.members)) if isinstance(inputs, MemberInputs) else []
            self.follow_ups = [Preset.of(each).settings for each in inputs.follow_ups] if self.portfolio else []
        if len({preset.text for preset in self.listed}) < len(self.listed):
            raise FarhopError("model.members names a member twice. Both would train alike, so remove one.")
        if self.portfolio and World.current().size > 1:
            raise FarhopError("model=auto goes by one process's clock. Under torchrun, use model=ensemble.")
        for preset in self.listed:
            try:
                self.spec_of(preset)
            except FarhopError as error:  # model=auto will leave it out, and say why.
                if not (self.portfolio and isinstance(error.__cause__, MissingLibrary)):
                    raise
        # They are the same on any model.
        on_any = [self.spec_of(Preset.of("mlp").with_settings(settings)) for settings in self.follow_ups]
        self.follow_up_tricks = [trick for spec in on_any for trick in spec.stack.components]

    def spec_of(self, preset: Preset) -> Spec:
        if preset.text not in self._specs:
            with blaming_member(preset):
                if (spec := inner_spec(self._ensemble, preset, self._role)).is_ensemble:
                    raise FarhopError("A member cannot be an ensemble. List its members here.")
            self._specs[preset.text] = spec
        return self._specs[preset.text]


def blaming_member(preset: Preset) -> AbstractContextManager[None]:
    return blaming(f"'{preset.text}' of model.members")
