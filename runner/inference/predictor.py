"""A finished run's model on a graph: the one that it was trained on, a grown one, or another."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.features.scaling import scaled
from farhop.data.progress import say
from farhop.data.propagation.label_hops import Labels
from farhop.models.inputs import GraphInputs, SpreadInputs
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import Source
from farhop.runner.config.settings import Settings
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.core.targets import targets_for
from farhop.runner.inference.stored_config import StoredRun
from farhop.runner.inference.trained_run import restore, same_recipe
from farhop.runner.process.devices import choose_device
from farhop.runner.storage.fitted_inputs import RunInputs
from farhop.runner.tricks.base import Trick
from farhop.runner.tricks.stack import Stack
from farhop.runner.views import View, new_view
from farhop.runner.views.base import Demand


class Predictor:
    """On the run's own data it repeats the run's last step exactly, so an inductive run hides what it hid."""

    def __init__(self, stored: StoredRun, config: dict[str, Any], dataset: Dataset) -> None:
        self._stored, self._settings, self._dataset = stored, Settings.parse(config), dataset
        self._tricks = Stack(stored.tricks()).tricks
        self._nodes = torch.arange(dataset.graph.num_classified)
        inputs = stored.inputs
        if inputs and (inputs.data != dataset.key or self._settings.predict.labels == "new"):
            self._model, self._view = self._on_other_graph(Component(config["model"], "model"), inputs, config)
        else:
            recipe = same_recipe(stored, config, dataset, all_nodes=True)
            self._model, self._view = recipe.new_model().eval(), recipe.view
            restore(stored, self._model, self._view)

    def scores(self) -> Scores:
        scores = self._view.predict(self._model, self._nodes)
        for trick in self._tricks:
            scores = replace(trick.postprocess(self._view.problem, scores), targets=scores.targets)
        if not scores.logits.isfinite().all():
            raise FarhopError("A prediction is not finite. The features are far beyond those that the model has seen.")
        return scores

    def embeddings(self) -> Tensor:
        view = self._view.whole
        if view.demand.fanouts:
            view = new_view(self._model, replace(view.problem, visible=()), replace(view.demand, fanouts=None))
            view.prepare_within_disk()
        return view.embeddings(self._model, self._nodes)

    def _on_other_graph(self, kind: Component, inputs: RunInputs, config: dict[str, Any]) -> tuple[nn.Module, View]:
        dataset, settings, reads_features = self._dataset, self._settings, kind.takes("num_features")
        has_grown = inputs.has_grown_into(dataset)
        # Eigenvectors turn and swap when a graph grows.
        features_last = has_grown and "spectral" not in Source(config["dataset"]).appended
        self._require_fit(inputs, reads_features, features_last, config["dataset"].get("fill") or {})
        model = kind(
            num_features=inputs.num_features, num_classes=inputs.num_classes, graph_schema=dataset.graph.schema
        )
        pseudo_labels, wanted = self._stored.folder.read_checkpoint(model), model.inputs
        workspace = settings.workspace(choose_device(settings.device, needs_dgl=isinstance(wanted, GraphInputs)))

        choice = settings.predict.labels
        if uses_stored := choice == "stored" or (choice == "auto" and has_grown):
            train, kept = self._find(inputs.train)
            classes = torch.from_numpy(inputs.train_classes)[kept]
            if pseudo_labels:
                nodes, kept = self._find(inputs.pseudo_labelled)
                pseudo_labels = Labels(nodes, pseudo_labels.rows[kept])
        else:
            train, pseudo_labels = torch.from_numpy(np.flatnonzero(dataset.is_labelled())), None
            classes = torch.from_numpy(np.array(dataset.labels[train.numpy()], inputs.train_classes.dtype))
        post_processes = any(type(trick).postprocess is not Trick.postprocess for trick in self._tricks)
        if post_processes or isinstance(wanted, SpreadInputs) or getattr(wanted, "labels", None):
            whose = "the run's training labels" if uses_stored else "the labels of the new graph"
            if not len(train):
                raise FarhopError(
                    f"The run in {self._stored.folder.path} spreads known labels, and there are none among {whose} "
                    "for these nodes. Label some of them, or check predict.labels."
                )
            say(f"The graph has changed. {len(train):,} of its nodes are known from {whose}.")

        features = dataset.features
        if features is not None and reads_features:
            features = scaled(features, settings.features.scaling, workspace, stored=inputs.moments)
        problem = replace(
            Problem.of(dataset, workspace),
            features=features,
            num_classes=inputs.num_classes,
            train=train,
            train_classes=classes,
            held_out=self._nodes[~torch.isin(self._nodes, train)],
            targets=targets_for(inputs.multilabel),
            times=dataset.times(f"{kind.name}'s relative time") if getattr(wanted, "timed", False) else None,
        )
        demand = Demand(self._nodes, 2, False, settings.train.precision == "bfloat16", settings.train.fanouts)
        view = new_view(model, problem, demand)
        view.prepare_within_disk()
        view.use_pseudo_labels(pseudo_labels)
        return model.to(workspace.device).eval(), view

    def _require_fit(self, inputs: RunInputs, reads_features: bool, features_last: bool, fill: dict[str, Any]) -> None:
        dataset, schema = self._dataset, self._dataset.graph.schema
        width = None if dataset.features is None else dataset.features.shape[1]
        for what, trained, found in [
            ("number of features", inputs.num_features, width if reads_features else inputs.num_features),
            ("node and edge types", inputs.types, schema and schema.names),
        ]:
            if trained != found:
                raise FarhopError(f"The run and this graph differ in the {what}: {trained} and {found}.")
        if dataset.is_labelled().any() and (
            dataset.num_classes > inputs.num_classes
            or dataset.class_names not in (None, inputs.class_names)
            or dataset.multilabel != inputs.multilabel
        ):
            raise FarhopError(f"The run has other classes than this graph's {dataset.num_classes}. Remove its labels.")
        is_learnt = dataset.derived_types and fill.get("method", "neighbours") != "neighbours"
        if reads_features and (is_learnt or (dataset.features_see_edges and not features_last)):
            raise FarhopError(
                "The run's features were computed from its own edges, and mean nothing on this graph. Train on it."
            )

    def _find(self, keys: np.ndarray) -> tuple[Tensor, Tensor]:
        """The sorted nodes that have these keys, and where in `keys` each one is."""
        _, nodes, places = np.intersect1d(self._dataset.node_keys(self._nodes.numpy()), keys, return_indices=True)
        order = nodes.argsort()
        return torch.from_numpy(nodes[order]), torch.from_numpy(places[order])
