"""A config whose settings have all been checked. No data is read for it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph
from farhop.data.typed_features import with_widths
from farhop.models.directions import for_both_directions
from farhop.models.ensemble import Ensemble
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.edge_use import EdgeUse
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.model_component import ModelComponent
from farhop.runner.config.optimisation import Optimisation
from farhop.runner.config.settings import Settings
from farhop.runner.config.transforms import Transforms
from farhop.runner.core.metrics import Metric
from farhop.runner.core.own_metrics import metric_of
from farhop.runner.process.devices import choose_device
from farhop.runner.storage.saved_encoder import SavedEncoder, with_classifier
from farhop.runner.tricks.stack import Stack

# The logits stay as the model gives them.
UNDECIDED = {"threshold": "none", "temperature": "none"}


@dataclass(frozen=True)
class Spec:
    """What to load and build. Where settings are `auto`, `settings` and `model` have the first candidate's values."""

    config: dict[str, Any]
    invocation: Invocation
    settings: Settings
    encoder: SavedEncoder | None
    source: DatasetSource
    model: ModelComponent
    stack: Stack
    optimisation: Optimisation
    transforms: Transforms
    metric: Metric | None
    further_metrics: list[Metric]
    # The cap on `train.epochs` of the runs inside it.
    most_epochs: int | None = None

    @staticmethod
    def parse(config: dict[str, Any], invocation: Invocation | None = None) -> "Spec":
        settings = Settings.parse(config)
        encoder = SavedEncoder.of(settings)
        config = with_classifier(with_first_candidate(config)) if encoder else config
        parts = DatasetSource(config["dataset"]), _model_of(config), Stack(config.get("trick") or {})
        choose_device(settings.device)
        more = Optimisation.of(config), Transforms(config.get("transform"))
        return Spec(config, invocation or Invocation(), settings, encoder, *parts, *more, *_metrics_of(settings))

    def with_config(self, config: dict[str, Any]) -> "Spec":
        """For a config with the same dataset, transforms, metrics, tricks and encoder."""
        return replace(self, config=config, settings=Settings.parse(config), model=_model_of(config))

    def for_sizes_alone(self) -> "Spec":
        """Without all that reads the data's values."""
        return replace(self, encoder=None, transforms=Transforms({}), metric=None, further_metrics=[])

    def first_stage(self, with_tricks: bool) -> "Spec | None":
        """With one value for each setting that only later stages or post-processing read."""
        if (stack := self.stack.in_first_stage() if with_tricks else Stack({})) is None:
            return None
        train = self.settings.train
        changes = {"epochs": train.epochs_of(0), "stage_epochs": [], **UNDECIDED}
        changes["pool"] = train.pool if stack.tricks else "held_out"
        acting = [component.path for component in stack.components]
        tricks = {name: section for name, section in self.config["trick"].items() if f"trick.{name}" in acting}
        return replace(self, config=self.config | {"trick": tricks}, stack=stack).with_train(changes)

    def with_train(self, changes: dict[str, Any]) -> "Spec":
        """The values are not checked."""
        settings = self.settings.model_copy(update={"train": self.settings.train.model_copy(update=changes)})
        return replace(self, config=self.config | {"train": self.config["train"] | changes}, settings=settings)

    def new_model(self, dataset: Dataset, num_classes: int, basis: np.ndarray | None = None) -> Any:
        width = None if dataset.features is None else (dataset.features if basis is None else basis).shape[1]
        return self.model_for(width, num_classes, dataset.graph, dataset.features)

    def model_for(self, width: int | None, num_classes: int, graph: Graph, features: Any = None) -> Any:
        schema = with_widths(graph.schema, features, width)
        of_graph = {"graph_schema": schema, "graph_num_nodes": graph.num_nodes, "edge_dim": graph.attribute_width}
        build = partial(self.model, num_features=width, num_classes=num_classes, **of_graph)
        return for_both_directions(build, width, self.model.name) if self.edge_use.direction == "both" else build()

    @property
    def is_ensemble(self) -> bool:
        return isinstance(self.model.target, type) and issubclass(self.model.target, Ensemble)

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

    def meta_model(self, dataset: Dataset, num_classes: int, basis: np.ndarray | None = None) -> Any:
        """On torch's meta device a model takes no memory, so an absurd size is refused and not attempted."""
        with torch.device("meta" if self.model.built_in else "cpu"):
            return self.new_model(dataset, num_classes, basis)


def _metrics_of(settings: Settings) -> tuple[Metric | None, list[Metric]]:
    further = [metric_of(choice, "metrics") for choice in settings.metrics]
    if len({metric.name for metric in further}) < len({metric.key for metric in further}):
        raise FarhopError("Two entries of metrics have the same name. Give one as a mapping, with a name of its own.")
    return metric_of(settings.metric, "metric") if settings.metric else None, further


def _model_of(config: dict[str, Any]) -> ModelComponent:
    return ModelComponent(with_first_candidate(config)["model"])
