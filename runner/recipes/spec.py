"""A config whose settings have all been checked. No data is read for it."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from farhop.data.dataset import Dataset
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import DatasetSource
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
        config = with_classifier(config) if encoder else config
        parts = DatasetSource(config["dataset"]), _model_of(config), Stack(config.get("trick") or {})
        choose_device(settings.device)
        return Spec(config, invocation or Invocation(), settings, encoder, *parts)

    def with_config(self, config: dict[str, Any]) -> "Spec":
        """For a config with the same dataset, tricks and encoder."""
        return replace(self, config=config, settings=Settings.parse(config), model=_model_of(config))

    def new_model(self, dataset: Dataset, num_classes: int) -> Any:
        width = None if dataset.features is None else dataset.features.shape[1]
        return self.model(num_features=width, num_classes=num_classes, graph_schema=dataset.graph.schema)

    def meta_model(self, dataset: Dataset, num_classes: int) -> Any:
        """On torch's meta device a model takes no memory, so an absurd size is refused and not attempted."""
        with torch.device("meta" if self.model.built_in else "cpu"):
            return self.new_model(dataset, num_classes)


def _model_of(config: dict[str, Any]) -> Component:
    return Component(with_first_candidate(config)["model"], "model")
