"""A config whose settings have all been checked. No data is read for it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from farhop.data.dataset import Dataset
from farhop.data.graph import Graph
from farhop.models.directions import for_both_directions
from farhop.runner.config.candidates import with_first_candidate, with_unrivalled_values
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.edge_use import EDGE_SETTINGS, EdgeUse
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import choose_device
from farhop.runner.storage.saved_encoder import SavedEncoder, with_classifier
from farhop.runner.tricks.stack import Stack


@dataclass(frozen=True)
class Spec:
    """What to load and build. Where settings are `auto`, `settings` and `model` have the first candidate's values."""

    config: dict[str, Any]
    invocation: Invocation
    settings: Settings
    encoder: SavedEncoder | None
    source: DatasetSource
    model: Component
    stack: Stack

    @staticmethod
    def parse(config: dict[str, Any], invocation: Invocation | None = None) -> "Spec":
        settings = Settings.parse(config)
        encoder = SavedEncoder.of(settings)
        config = with_unrivalled_values(config)
        config = with_classifier(config) if encoder else config
        parts = DatasetSource(config["dataset"]), _model_of(config), Stack(config.get("trick") or {})
        choose_device(settings.device)
        return Spec(config, invocation or Invocation(), settings, encoder, *parts)

    def with_config(self, config: dict[str, Any]) -> "Spec":
        """For a config with the same dataset, tricks and encoder."""
        return replace(self, config=config, settings=Settings.parse(config), model=_model_of(config))

    def new_model(self, dataset: Dataset, num_classes: int) -> Any:
        width = None if dataset.features is None else dataset.features.shape[1]
        return self.model_for(width, num_classes, dataset.graph)

    def model_for(self, width: int | None, num_classes: int, graph: Graph) -> Any:
        of_graph = {"graph_schema": graph.schema, "graph_num_nodes": graph.num_nodes}
        build = partial(self.model, num_features=width, num_classes=num_classes, **of_graph)
        return for_both_directions(build, width, self.model.name) if self.edge_use.direction == "both" else build()

    @property
    def needs_features(self) -> bool:
        return self.model.takes("num_features") and not getattr(self.model.target, "features_optional", False)

    @property
    def has_node_weights(self) -> bool:
        """Such a model means nothing on another graph, or for nodes that training did not see."""
        return self.model.takes("graph_num_nodes")

    @property
    def edge_use(self) -> EdgeUse:
        return EdgeUse.of(with_first_candidate(self.config)["model"], self.model)

    def meta_model(self, dataset: Dataset, num_classes: int) -> Any:
        """On torch's meta device a model takes no memory, so an absurd size is refused and not attempted."""
        with torch.device("meta" if self.model.built_in else "cpu"):
            return self.new_model(dataset, num_classes)


def _model_of(config: dict[str, Any]) -> Component:
    model = Component(section := with_first_candidate(config)["model"], "model", handled=EDGE_SETTINGS)
    EdgeUse.of(section, model)
    return model
