"""One pre-training configuration: checked, named by a hash, and ready to run."""

from typing import Any

import torch
from torch import nn

from farhop.data.arrays import fingerprint, key_of
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.models.layered import LayeredModel
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import Source
from farhop.runner.config.settings import Settings
from farhop.runner.pretraining.batches import Batches
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.loop import Pretrainer
from farhop.runner.pretraining.objective import Objective
from farhop.runner.process.devices import choose_device, seed_everything
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.saved_encoder import describe_encoder, require_encoder, with_classifier
from farhop.runner.training.estimates import BYTES_PER_PARAMETER, BYTES_PER_UNIT, LIBRARY_BYTES, units_of
from farhop.runner.training.loop import Log
from farhop.runner.views import say_if_merged


class Plan:
    """Labels take no part, in the result or in the name, unless an inductive split is drawn by them.

    Args:
        dataset: Already loaded, for the next seed.
    """

    def __init__(self, config: dict[str, Any], dataset: Dataset | None = None) -> None:
        settings = self.settings = Settings.parse(config)
        if settings.pretrain is None:
            raise FarhopError("task=pretrain needs the pretrain.* settings of farhop's config.yaml.")
        if config.get("trick") or settings.pretrained:
            raise FarhopError("task=pretrain takes no trick and no pretrained. Give them to the training that follows.")
        self.config, self._pretrain = with_classifier(with_first_candidate(config)), settings.pretrain
        self.config = {**self.config, "model": _with_less_dropout(self.config["model"], settings.pretrain.max_dropout)}
        self.source = Source(config["dataset"])
        self.model = Component(self.config["model"], "model")
        self.objective = Component(config["objective"], "objective", supplied=("corpus", "width"))
        self.device = choose_device(settings.device, needs_dgl=True)

        self.dataset = dataset = dataset or self.source.load(settings.workspace())
        if dataset.features is None:
            raise FarhopError(f"Pre-training needs node features, but {dataset.why_no_features}.")
        with torch.device("meta" if self.model.built_in else "cpu"):
            self._outline = require_encoder(self._construct(), self.model.name)
        inputs = self._outline.inputs
        say_if_merged(self.model.name, inputs, dataset.graph)
        self.parameters = sum(value.numel() for value in self._outline.encoder_state().values())
        self.encoder = describe_encoder(self.model, dataset, settings.features.scaling)

        self.protocol = settings.split.on(dataset)
        seen = self.protocol.pretraining_nodes(dataset, settings.seed)
        times = dataset.times(f"{self.model.name}'s relative time") if inputs.timed else None
        workspace = settings.workspace(self.device)
        self.corpus = Corpus.of(dataset, seen, times, settings.features.scaling, self._pretrain, workspace)
        self.batches = Batches(self.corpus, inputs, self._pretrain)
        self._require_memory()
        key = key_of(
            self.encoder,
            [fingerprint(each) for each in (seen, times)],
            self.model.identity(),
            [self.objective.identity(), self._new_objective().identity],
            self._pretrain.model_dump(),
            torch.device(self.device).type,
        )
        self.name = "_".join([self.source.name, self.model.name, self.objective.name, key[:12]])

    def train(
        self, seed: int, log: Log, title: str, progress: Progress | None = None
    ) -> tuple[LayeredModel, dict[str, Any]]:
        seed_everything(seed, 0)
        model: Any = self._construct().to(self.device)
        objective = self._new_objective().to(self.device)
        trainer = Pretrainer(model, objective, self.corpus, self.batches, self._pretrain, log, title)
        return model, trainer.train(seed, progress or Progress())

    def _construct(self) -> nn.Module:
        assert self.dataset.features is not None
        width, schema = self.dataset.features.shape[1], self.dataset.graph.schema
        return self.model(num_features=width, num_classes=1, graph_schema=schema)

    def _new_objective(self) -> Objective:
        assert self._outline.classifier
        return self.objective(corpus=self.corpus, width=self._outline.classifier.in_features)

    def _require_memory(self) -> None:
        """For two passes, as DGI makes. A sampled subgraph is taken to have the whole graph's mean degree."""
        inputs, graph, features = self._outline.inputs, self.corpus.graph, self.corpus.features.shape[1]
        assert self._outline.classifier
        width, degree = self._outline.classifier.in_features, 1 + 2 * graph.num_edges / graph.num_nodes
        row = BYTES_PER_UNIT * (units_of(self._outline) + features)
        row += 4 * inputs.depth * (inputs.node_floats + degree * inputs.arc_floats)
        decoders = width * (features * self.corpus.num_types + width * (graph.schema.arc_kinds if graph.schema else 1))
        size = LIBRARY_BYTES + 2 * self.batches.most_nodes * row + BYTES_PER_PARAMETER * (self.parameters + decoders)
        remedy = "set pretrain.sampler=budget" if self.batches.is_whole else "lower pretrain.sampler_width"
        self.corpus.workspace.require_memory(size, "Pre-training", f"lower model.hidden, or {remedy}")


def _with_less_dropout(model: dict[str, Any], most: float) -> dict[str, Any]:
    rates = {key: rate for key, rate in model.items() if key.endswith("dropout") and isinstance(rate, float)}
    return model | {key: min(rate, most) for key, rate in rates.items()}
