"""A finished run's model on a graph: the one that it was trained on, a grown one, or another."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import is_computed
from farhop.data.features.scaling import scaled
from farhop.data.progress import say_once
from farhop.data.propagation.label_hops import Labels
from farhop.data.typed_features import merged
from farhop.models.ensemble import Ensemble
from farhop.models.inputs import SpreadInputs
from farhop.runner.config.code_record import digest_in, farhop_digest
from farhop.runner.core.decision import Decision
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.inference.guessed_labels import guess_labels, in_order_of_ids
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.devices import choose_device
from farhop.runner.runs.setup import Setup
from farhop.runner.runs.spec import Spec
from farhop.runner.select.blend import as_member, mixed
from farhop.runner.storage.fitted_inputs import FittedInputs
from farhop.runner.storage.upgrade import names_data
from farhop.runner.tricks.base import Trick, postprocess
from farhop.runner.tricks.stack import Stack
from farhop.runner.views import View, keeps_types_apart, new_view, times_for
from farhop.runner.views.base import Workload
from farhop.runner.views.topology import needs_dgl

# Of the run's edges. Two graphs that number their nodes alike share a few by chance.
UNRELATED_BELOW = 0.1


class NoLabels(FarhopError):
    """A model has nothing but labels to go by."""


class AppliedRun:
    """Predicts every node. On the run's own data it `repeats` the run's last step, so it hides what that hid.

    Attributes:
        tested: There, the run's dataset with its split.
        stored_labels: Otherwise, the nodes that it knows by the run's labels.
        transformed, problem_as_read, pseudo_labels: Otherwise, what the model's inputs are made of.
    """

    def __init__(self, run: TrainedRun, spec: Spec, dataset: Dataset, repeats: bool = True) -> None:
        stack = Stack(run.tricks())
        acting = [type(trick).postprocess is not Trick.postprocess for trick in stack.tricks]
        components = [spec.model, *spec.transforms.components, *compress(stack.components, acting)]
        run.require_same_code(components, spec.settings)
        self._run, self.dataset, self.tricks = run, dataset, list(compress(stack.tricks, acting))
        self.spec, self._is_doubted = spec, False
        self._valid_nodes: Tensor | None = None
        self._nodes = torch.arange(dataset.graph.num_classified)
        self._is_uncorrected, self._repeats = False, repeats
        self.stored_labels = torch.empty(0, dtype=torch.int64)
        keeps_split = repeats and not run.result.get("final") and spec.settings.predict.labels != "new"
        if run.inputs and not (keeps_split and names_data(run.inputs.data, dataset)):
            self.model, self.view = self._on_other_graph(spec, run.inputs)
        else:
            configuration, self.model, self.view = run.restore(spec, dataset)
            setup, is_pooled = configuration.setup, run.folder.out_of_fold.exists()
            self.tested = setup.dataset
            self._valid_nodes = setup.evaluator.valid_nodes if is_pooled else torch.from_numpy(setup.dataset.valid)
            # No record vouches for unknown code, or for features that another machine computed.
            is_vouched_for = digest_in(run.result) == farhop_digest() and not is_computed(setup.dataset.features)
            self._is_doubted = not (is_vouched_for or spec.settings.allow_changed_code)

    def scores(self) -> Scores:
        if isinstance(self.model, Ensemble):
            nodes, targets = self._nodes, self.view.problem.targets
            members = ((as_member(each.scores(), nodes, targets), weights) for each, weights in self.members())
            scores = mixed(members, self._valid_nodes)
        else:
            scores = self.view.predict(self.model, self._nodes)
        scores = self.finished(scores, self.view.problem)
        if self._is_doubted and not self._run.repeats(scores):
            raise FarhopError(
                f"The run in {self._run.folder.path} no longer predicts what it stored, so its code or its computed "
                "features have changed. Train it again with rerun=true, or add allow_changed_code=true."
            )
        return scores

    def finished(self, scores: Scores, problem: Problem | None = None) -> Scores:
        """The model's logits after the run's post-processing on this `problem`, and its decision."""
        if problem and len(problem.train):
            for trick in self.tricks:
                scores = postprocess(trick, problem, scores)
        # It was fitted to what the tricks made of the logits.
        if not self._is_uncorrected and (decision := self._run.result["decision"]):
            scores = Decision(**decision).applied(scores)
        if not scores.logits.isfinite().all():
            raise FarhopError("A prediction is not finite. The features are far beyond those that the model has seen.")
        return scores

    def prepared(self, problem: Problem) -> Problem:
        """With its features as the model takes them."""
        inputs, features = self._run.inputs, problem.features
        if not (inputs and features is not None and self.spec.model.reads_features):
            return problem
        features = features if keeps_types_apart(self.model.inputs, features) else merged(features)
        features = scaled(features, self.spec.settings.features.scaling, problem.workspace, stored=inputs.moments)
        return replace(problem, features=features).compressed(inputs.basis)

    def embeddings(self) -> Tensor:
        if isinstance(self.model, Ensemble):
            return torch.cat([member.embeddings() for member, _ in self.members()], dim=1)
        view = self.view.whole
        if view.workload.fanouts:
            view = new_view(self.model, replace(view.problem, visible=()), replace(view.workload, fanouts=None))
            view.prepare_once()
        return view.embeddings(self.model, self._nodes)

    def members(self) -> Iterator[tuple["AppliedRun", Tensor]]:
        """Those that have a weight and can predict here, one at a time, with their weights."""
        if not isinstance(model := self.model, Ensemble):
            return
        shared, found = {key: self.spec.config[key] for key in ("dataset", "predict", "allow_changed_code")}, 0
        for index in (places := np.flatnonzero(model.mean_weights)):
            run = self._run.member(int(index))
            with suppress(NoLabels) if found or index != places[-1] else nullcontext():
                yield (
                    AppliedRun(run, Spec.parse(run.config | shared), self.dataset, self._repeats),
                    model.weights[:, index],
                )
                found += 1

    def _on_other_graph(self, spec: Spec, inputs: FittedInputs) -> tuple[nn.Module, View]:
        dataset, settings, reads_features = self.dataset, spec.settings, spec.model.reads_features
        if not (is_same := names_data(inputs.data, dataset)) and spec.has_node_weights:
            raise FarhopError(f"{spec.model.name} has weights for each node of its own graph. Train it on this one.")
        has_grown = (kept_edges := 1 if is_same else inputs.share_of_edges_in(dataset)) > 0.5
        # Eigenvectors turn and swap when a graph grows.
        features_last = has_grown and "spectral" not in spec.source.appended
        if not is_same and reads_features and any(step.is_tied_to_graph for step in spec.transforms.steps):
            raise FarhopError("transform=laplacian means nothing on a changed graph. Train on it, or with random_walk.")
        if spec.transforms.steps and is_same:
            dataset = Setup.of(spec, dataset).dataset
        elif spec.transforms.steps:  # No label is in a split here, so none gets noise.
            dataset = spec.transforms.applied(dataset.without_split(), settings.seed, settings.workspace())
        if not is_same:
            self._require_fit(dataset, inputs, reads_features, features_last, spec.config["dataset"].get("fill") or {})
        spec.edge_use.check(dataset.graph)
        width = inputs.num_features if inputs.basis is None else inputs.basis.shape[1]
        model = spec.model_for(width, inputs.num_classes, dataset.graph, dataset.features)
        pseudo_labels, wanted = self._run.folder.load_into(model), model.inputs
        workspace = settings.workspace(choose_device(settings.device, needs_dgl(model)))

        choice = settings.predict.labels
        if choice == "stored" and kept_edges < UNRELATED_BELOW:
            raise FarhopError(
                f"This graph has {kept_edges:.0%} of the run's edges, so equal ids do not mean the same nodes. "
                "Leave out predict.labels=stored, and put any labels that you know into the new graph."
            )
        if uses_stored := choice == "stored" or (choice == "auto" and has_grown):
            self.stored_labels, kept = self._find(inputs.train)
            train, classes = self.stored_labels, torch.from_numpy(inputs.train_classes)[kept]
            if pseudo_labels:
                nodes, kept = self._find(inputs.pseudo_labelled)
                pseudo_labels = Labels(nodes, pseudo_labels.rows[kept])
        else:
            train, pseudo_labels = in_order_of_ids(dataset, np.flatnonzero(dataset.is_labelled())), None
            classes = torch.from_numpy(np.array(dataset.labels[train.numpy()], inputs.train_classes.dtype))
            classes = classes.reshape(len(train), *inputs.train_classes.shape[1:])
        if isinstance(wanted, SpreadInputs) and not len(train):
            raise NoLabels(f"{spec.model.name} only spreads known labels, and this graph has none. Label some nodes.")
        self._is_uncorrected = bool(self.tricks) and not len(train)
        if not (is_same or has_grown):
            say_once(
                "This graph has few of the run's edges, so it is taken as whole. To add nodes to the run's own graph, "
                "use predict.new_nodes and predict.new_edges, or a predictor's `predict`."
            )
        if not is_same and (self.tricks or isinstance(wanted, SpreadInputs) or getattr(wanted, "labels", None)):
            whose = "the run's labels" if uses_stored else "the labels of the new graph"
            say_once(f"The graph has changed. {len(train):,} of its nodes are known from {whose}.")

        self.transformed, self.model = dataset, model.to(workspace.device).eval()
        self.problem_as_read = replace(
            Problem.of(dataset, workspace, targets=self._run.targets),
            features=merged(dataset.features) if getattr(dataset.features, "is_learnt", False) else dataset.features,
            num_classes=inputs.num_classes,
            train=train,
            train_classes=classes,
            held_out=self._nodes[~torch.isin(self._nodes, train)],
            times=times_for(spec.model.name, wanted, dataset),
            **spec.edge_use.model_dump(),
        )
        workload = Workload(self._nodes, 2, False, settings.train.precision, settings.train.fanouts)
        view = new_view(model, self.prepared(self.problem_as_read), workload)
        view.prepare_once()
        view.use_pseudo_labels(pseudo_labels)
        if view.uses_labels and not uses_stored:
            pseudo_labels = guess_labels(model, view, dataset, inputs)
        self.pseudo_labels = pseudo_labels
        return model, view

    def _require_fit(
        self,
        transformed: Dataset,
        inputs: FittedInputs,
        reads_features: bool,
        features_last: bool,
        fill: dict[str, Any],
    ) -> None:
        dataset, schema = self.dataset, self.dataset.graph.schema
        width = None if transformed.features is None else transformed.features.shape[1]
        for what, trained, found in [
            ("number of features", inputs.num_features, width if reads_features else inputs.num_features),
            ("node and edge types", inputs.types, schema and schema.names),
        ]:
            if trained != found:
                raise FarhopError(f"The run and this graph differ in the {what}: {trained} and {found}.")
        if dataset.is_labelled().any() and dataset.target_kind != inputs.target_kind:
            raise FarhopError(f"The run's target is of another kind. Set dataset.target_kind={inputs.target_kind}.")
        if dataset.is_labelled().any() and (
            dataset.num_classes > inputs.num_classes
            or dataset.class_names not in (None, inputs.class_names)
            or dataset.target_type != inputs.target_type
        ):
            raise FarhopError(f"The run has other classes than this graph's {dataset.num_classes}. Remove its labels.")
        is_learnt = dataset.derived_types and fill.get("method", "neighbours") != "neighbours"
        if reads_features and (is_learnt or (dataset.features_see_edges and not features_last)):
            raise FarhopError(
                "The run's features were computed from its own edges, and mean nothing on this graph. Train on it."
            )

    def _find(self, keys: np.ndarray) -> tuple[Tensor, Tensor]:
        """The nodes that have these keys, and where in `keys` each one is. That order decides their folds."""
        _, nodes, places = np.intersect1d(self.dataset.node_keys(self._nodes.numpy()), keys, return_indices=True)
        order = places.argsort()
        return torch.from_numpy(nodes[order]), torch.from_numpy(places[order])


def answers(
    run: TrainedRun, applied_of: Callable[[TrainedRun], AppliedRun], scored: Scores | None = None
) -> tuple[AppliedRun, Scores]:
    """The final model's, if there is one. A node whose label it has learnt keeps the answer that was scored."""
    scores = (applied := applied_of(run.final or run)).scores()
    if run.final and len(known := applied.stored_labels):
        scores.logits[known] = (scored or applied_of(run).scores()).only(known).read_as(scores.targets)
    return applied, scores
