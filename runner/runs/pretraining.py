"""One pre-training configuration: checked, named by a hash, and ready to run."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import fingerprint
from farhop.data.progress import say_once
from farhop.models.encoder import Encoder
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.components import Component
from farhop.runner.config.keys import key_for
from farhop.runner.config.settings import Settings
from farhop.runner.pretraining.batches import Batches
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.loop import Pretrainer
from farhop.runner.pretraining.objective import Objective
from farhop.runner.pretraining.small_features import input_weights
from farhop.runner.process.devices import choose_device, seed_everything
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.run_folder import Log
from farhop.runner.storage.saved_encoder import describe_encoder, require_encoder, with_classifier
from farhop.runner.training.estimates import BYTES_PER_PARAMETER, BYTES_PER_UNIT, LIBRARY_BYTES, units_of
from farhop.runner.views import say_if_merged, times_for
from farhop.runner.views.topology import needs_dgl

# The outputs of an adapted module's last layer, which is thrown away afterwards.
HEAD_WIDTH = 128


class Pretraining:
    """An encoder, an objective and a corpus. Labels take no part, unless an inductive split is drawn by them.

    Args:
        dataset: Already loaded, for the next seed.
    """

    def __init__(self, config: dict[str, Any], dataset: Dataset | None = None) -> None:
        settings = Settings.parse(config)
        if settings.pretrain is None:
            raise FarhopError("task=pretrain needs the pretrain.* settings of farhop's config.yaml.")
        if config.get("trick") or settings.pretrained:
            raise FarhopError("task=pretrain takes no trick and no pretrained. Give them to the training that follows.")
        config, self._pretrain = with_classifier(with_first_candidate(config)), settings.pretrain
        model = _with_less_dropout(config["model"], self._pretrain.max_dropout)
        self.spec = spec = Spec.parse(config | {"model": model})
        self.objective = Component(config["objective"], "objective", supplied=("corpus", "width"))

        self.dataset = dataset = dataset or spec.source.load(settings.workspace())
        if self._pretrain.target_types == "auto":
            self._pretrain = self._pretrain.model_copy(update={"target_types": self._usual_target_types()})
        if spec.edge_use.direction != "undirected":
            raise FarhopError("Pre-training reads every edge both ways. Set model.direction=auto.")
        if dataset.graph.weights is not None:
            say_once("Pre-training does not use the edges' weights. The training that follows does.")
        protocol = settings.split.on(dataset)
        sight = protocol.pretraining_sight(dataset, settings.seed)
        features: tuple[np.ndarray, ...] = ()
        if sight and dataset.hiding and protocol.inductive:
            # The features are encoded as the training that follows will encode them.
            training = protocol.sights(protocol.apply(dataset, protocol.number(settings.seed, dataset)))[0]
            dataset, features = dataset.seen_in([training, sight])
        spec.transforms.check(bool(protocol.inductive))
        dataset, context = dataset.without_split(), (settings.seed, settings.workspace())
        if sight and protocol.inductive:
            features = spec.transforms.visible_features(dataset, *context, [sight], features[1:])
        dataset = spec.transforms.applied(dataset, *context)
        if dataset.features is None:
            raise FarhopError(f"Pre-training needs node features, but {dataset.why_no_features}.")
        self._outputs = 1 if spec.model.built_in else HEAD_WIDTH
        self._meta_model = require_encoder(spec.meta_model(dataset, self._outputs), spec.model.name)
        inputs, self.device = self._meta_model.inputs, choose_device(settings.device, needs_dgl(self._meta_model))
        say_if_merged(spec.model.name, inputs, dataset.graph)
        self.parameters = sum(value.numel() for value in self._meta_model.encoder_state().values())
        self.encoder = describe_encoder(spec.model, dataset, settings.features.scaling)
        self.encoder["graph"] = self.dataset.graph.key  # Noise in the edges does not make its nodes others.

        self._encoded, seen = dataset, sight and sight.nodes
        dataset = replace(dataset, features=features[0]) if features else dataset
        times, workspace = times_for(spec.model.name, inputs, dataset), settings.workspace(self.device)
        self.corpus = Corpus.of(dataset, sight, times, settings.features.scaling, self._pretrain, workspace)
        self.batches = Batches(self.corpus, inputs, self._pretrain)
        self._require_memory()
        # Where edges have dates, the same nodes may have fewer of them.
        cut_off = str(sight.before) if sight and dataset.graph.times is not None else None
        data = [self.encoder, fingerprint(seen), cut_off, fingerprint(times), self._new_objective().identity]
        settings_used = [spec.model.identity, self.objective.identity, self._pretrain.model_dump()]
        settings_used += [*(each.identity for each in spec.optimisation.components), *spec.transforms.identities]
        key = key_for(data, settings_used, self.device.partition(":")[0])
        self.name = "_".join([spec.source.name, spec.model.name, self.objective.name, key])

    def train(self, seed: int, log: Log, title: str, autosave: Autosave) -> tuple[Encoder, Result]:
        seed_everything(seed, 0)
        model = self.spec.new_model(self._encoded, self._outputs).to(self.device)
        objective = self._new_objective().to(self.device)
        with torch.random.fork_rng([]):
            wider = self.spec.model_for(self.corpus.features.shape[1] + 1, self._outputs, self._encoded.graph)
        weights = input_weights(model, wider)
        trainer = Pretrainer(
            model, objective, self.corpus, self.batches, self._pretrain, self.spec.optimisation, log, title, weights
        )
        return model, trainer.train(seed, autosave)

    def _usual_target_types(self) -> list[str] | None:
        types = list(self.dataset.graph.schema.nodes) if self.dataset.graph.schema else []
        return None if len(types) < 2 or getattr(self.objective.target, "suits_every_type", True) else types[:1]

    def _new_objective(self) -> Objective:
        return self.objective(corpus=self.corpus, width=self._meta_model.encoded_width)

    def _require_memory(self) -> None:
        """For two passes, as DGI makes. A sampled subgraph is taken to have the whole graph's mean degree."""
        inputs, graph, features = self._meta_model.inputs, self.corpus.graph, self.corpus.features.shape[1]
        width, degree = self._meta_model.encoded_width, 1 + 2 * graph.num_edges / graph.num_nodes
        row = BYTES_PER_UNIT * (units_of(self._meta_model) + features)
        row += 4 * inputs.depth * (inputs.node_floats + degree * inputs.arc_floats)
        decoders = width * (features * self.corpus.num_types + width * (graph.schema.arc_kinds if graph.schema else 1))
        size = LIBRARY_BYTES + 2 * self.batches.most_nodes * row + BYTES_PER_PARAMETER * (self.parameters + decoders)
        remedy = "set pretrain.sampler=budget" if self.batches.is_whole else "lower pretrain.sampler_width"
        self.corpus.workspace.require_memory(size, "Pre-training", f"lower model.hidden, or {remedy}")


def _with_less_dropout(model: dict[str, Any], most: float) -> dict[str, Any]:
    rates = {key: rate for key, rate in model.items() if key.endswith("dropout") and isinstance(rate, float)}
    return model | {key: min(rate, most) for key, rate in rates.items()}
