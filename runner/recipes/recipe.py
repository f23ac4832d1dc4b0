"""One configuration on one split of a dataset: checked, named by a hash, and ready to train."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import nn

from farhop.data.arrays import fingerprint, key_of, placeholder
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.features.scaling import scaled
from farhop.models.inputs import GraphInputs
from farhop.runner.config.candidates import candidates_of, with_first_candidate, with_values
from farhop.runner.config.components import Component
from farhop.runner.config.dataset_source import Source
from farhop.runner.config.settings import Settings, TrainSettings
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Problem
from farhop.runner.process.devices import choose_device
from farhop.runner.process.distributed import Team
from farhop.runner.recipes.execute import train_best
from farhop.runner.recipes.teachers import Teacher, find_teacher
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.saved_encoder import SavedEncoder, with_classifier
from farhop.runner.training.estimates import Estimate
from farhop.runner.training.first_stage import FirstStage
from farhop.runner.training.loop import Log, Outcome, Trainer, Trial
from farhop.runner.tricks.stack import Stack
from farhop.runner.views import View, check_inputs, new_view, say_if_merged
from farhop.runner.views.base import Demand


class Recipe:
    """Every setting is checked before the data is read, and the estimates before anything is propagated.

    Args:
        dataset: Already loaded, for a teacher or for the next split.
        all_nodes: Score every node, whatever the settings ask for.
        will_train: False when only the data is prepared, so that training need not fit the budget.
        stack: Already built, for the next split.
    """

    def __init__(
        self,
        config: dict[str, Any],
        dataset: Dataset | None = None,
        all_nodes: bool = False,
        will_train: bool = True,
        stack: Stack | None = None,
    ) -> None:
        self.settings = Settings.parse(config)
        self.encoder = SavedEncoder.of(self.settings)
        self.config = with_classifier(config) if self.encoder else config
        self.source = Source(config["dataset"])
        self.model = Component(with_first_candidate(self.config)["model"], "model")
        self.stack = stack or Stack(config.get("trick") or {})
        choose_device(self.settings.device)

        self._will_train = will_train
        self.loaded = dataset or self.source.load(replace(self.settings.workspace(), review=self._review))
        self.protocol = self.settings.split.on(self.loaded)
        self.split_number = self.protocol.number(self.settings.seed, self.loaded)
        self.dataset = self.protocol.apply(self.loaded, self.split_number)
        if self.model.takes("num_features") and self.dataset.features is None:
            raise FarhopError(f"model={self.model.name} needs node features, but {self.dataset.why_no_features}.")

        # On the meta device a model takes no memory, so an absurd size is refused and not attempted.
        with torch.device("meta" if self.model.built_in else "cpu"):
            self._outline = self._construct()
        check_inputs(self._outline, self.model.name, self.settings.train.fanouts)
        self.parameters = sum(parameter.numel() for parameter in self._outline.parameters())
        for name, trick in zip(self.stack.names, self.stack.tricks, strict=True):
            if trick.needs_training and not self.parameters:
                raise FarhopError(f"{name} changes training, and {self.model.name} has nothing to train. Drop one.")

        self.device = choose_device(self.settings.device, needs_dgl=isinstance(self._outline.inputs, GraphInputs))
        self.problem = Problem.of(
            self.dataset, self.settings.workspace(self.device), self.protocol.visible(self.dataset)
        )
        self._read_graph()
        self._require_pool()
        if self.encoder:
            self.encoder.check(self.model, self._outline, self.dataset, self.problem.visible)
        self._prepared = False
        self.evaluator = Evaluator(self.dataset, self.settings.metric)
        self.all_nodes = (
            all_nodes
            or self.settings.predictions
            or self.settings.train.pool == "all"
            or any(trick.needs_all_nodes for trick in self.stack.tricks)
        )

    def for_seed(self, seed: int) -> "Recipe":
        """The recipe on that seed's split. Seeds with the same split share everything."""
        if self.protocol.number(seed, self.loaded) == self.split_number:
            return self
        return Recipe({**self.config, "seed": seed}, self.loaded, self.all_nodes, self._will_train, self.stack)

    @cached_property
    def candidates(self) -> dict[str, "Recipe"]:
        """Empty unless `auto` settings leave a choice. Otherwise this recipe itself only describes the first."""
        values = candidates_of(self.config)
        return {
            name: Recipe(with_values(self.config, each), self.loaded, self.all_nodes, self._will_train, self.stack)
            for name, each in (values.items() if len(values) > 1 else ())
        }

    @cached_property
    def teacher(self) -> Teacher | None:
        return next((find_teacher(trick.teacher, self) for trick in self.stack.tricks if trick.teacher), None)

    @cached_property
    def key(self) -> str:
        """A hash of all that affects the result, apart from the seed."""
        if self.candidates:
            return key_of([each.key for each in self.candidates.values()])[:12]
        return self._key_of(self.stack.identity(), self.settings.train)

    @property
    def setup(self) -> str:
        """Names the data and how it is split. Only runs with the same setup can be compared."""
        protocol = self.protocol.identity(self.loaded)
        return self.loaded.key if protocol is None else key_of(self.loaded.key, protocol)

    def _first_stage(self, seed: int, folder: Path | None, tricks: list[Any] | None) -> FirstStage | None:
        train = self.settings.train
        if folder is None or tricks is None or Team.current().size > 1:
            return None
        alone = {"epochs": train.epochs_of(0), "stage_epochs": [], "pool": train.pool if tricks else "held_out"}
        # Another thread count rounds differently, and a run must not depend on which others were there first.
        key = key_of(self._key_of(tricks, train.model_copy(update=alone)), seed, torch.get_num_threads())[:12]
        prefix = f"{self.source.name}_{self.model.name}_"
        return FirstStage(key, folder, prefix, self.problem.workspace.cache, self.settings.rerun)

    def _key_of(self, tricks: Any, train: TrainSettings) -> str:
        # Only where they differ from the public split and accuracy, so that older runs keep their names.
        protocol, processes = [self.protocol.identity(self.loaded), self.evaluator.metric], Team.current().size
        return key_of(
            self.loaded.key,
            self.model.identity(),
            tricks,
            train.model_dump(exclude_defaults=True),
            self.settings.features.model_dump(),
            torch.device(self.device).type,
            self.teacher and self.teacher.key,
            *protocol * (protocol != [None, "accuracy"]),
            *[fingerprint(self.problem.times)] * (self.problem.times is not None),
            *([self.encoder.key] if self.encoder else []),
            *[{"processes": processes}] * (processes > 1),
        )[:12]

    @property
    def name(self) -> str:
        return "_".join([self.source.name, self.model.name, "+".join(self.stack.names) or "none", self.key])

    def new_model(self) -> nn.Module:
        model = self._construct().to(self.device)
        if self.encoder:
            self.encoder.load_into(model)
        if self.settings.train.compile:
            model.compile(dynamic=True)
        return model

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate.of(self.view, self._outline, self.settings.train, self.stack)

    def prepare_data(self) -> None:
        for each in self.candidates.values() or [self]:
            each._prepare_view()

    def _prepare_view(self) -> None:
        if not self._prepared:
            self._require_room(0)
            self.view.prepare()
            self._prepared = True

    def trainer(self, log: Log, title: str) -> Trainer:
        self._prepare_view()
        tricks = self.stack.new_tricks()
        return Trainer(self.view, self.new_model, tricks, self.settings.train, self.evaluator, log, title)

    def train(
        self, seed: int, log: Log, title: str, progress: Progress | None = None, folder: Path | None = None
    ) -> Outcome:
        """With the run's `folder`, first stages are shared with the runs beside it."""
        progress = progress or Progress()
        if self.candidates:
            return train_best(self, seed, log, title, progress, folder)
        return self.train_as_set(seed, log, title, progress, folder)

    def train_as_set(
        self, seed: int, log: Log, title: str, progress: Progress, folder: Path | None, just_tried: bool = False
    ) -> Outcome:
        first_stage = self._first_stage(seed, folder, self.stack.first_stage_identity())
        if first_stage and just_tried:
            first_stage = replace(first_stage, rerun=False)
        trainer = replace(self.trainer(log, title), progress=progress, first_stage=first_stage)
        return trainer.train(seed, self.teacher.scores(seed, progress) if self.teacher else None)

    def try_out(self, seed: int, title: str, progress: Progress, folder: Path | None) -> Trial:
        """The first stage, without tricks."""
        progress.clock.set(0)
        first_stage = self._first_stage(seed, folder, [])
        return replace(
            self.trainer(lambda _: None, title), tricks=[], progress=progress, first_stage=first_stage
        ).try_out(seed)

    def reuses_trial(self, seed: int, folder: Path | None) -> bool:
        """Whether training takes its first stage from `try_out`."""
        return self.stack.first_stage_identity() == [] and self._first_stage(seed, folder, []) is not None

    def _read_graph(self) -> None:
        inputs: Any = self._outline.inputs
        if isinstance(inputs, GraphInputs) and inputs.timed:
            self.problem = replace(self.problem, times=self.dataset.times(f"{self.model.name}'s relative time"))
        say_if_merged(self.model.name, inputs, self.dataset.graph)

    def _require_pool(self) -> None:
        for name, trick in zip(self.stack.names, self.stack.tricks, strict=True):
            if trick.needs_pool and self.problem.visible and not len(self.problem.pool(self.settings.train.pool)):
                raise FarhopError(
                    f"{name} learns from unlabelled nodes, and this split hides them all. Set split.hide_valid=false."
                )

    def _require_room(self, other_disk: int) -> None:
        if self._will_train:
            self.estimate.require_memory(self.problem.workspace)
        self.problem.workspace.cache.require_space(self.estimate.disk + other_disk, "Preparing the data")

    def _review(self, outline: Dataset, loading_disk: int) -> None:
        """Placeholders cannot be scaled or split, so this counts the scaled copy and takes the public split."""
        if outline.features is not None and self.settings.features.scaling != "none":
            loading_disk += outline.features.nbytes
        plain = {
            "features": {**self.config["features"], "scaling": "none"},
            "split": {"kind": "public"},
            "metric": None,
            "pretrained": None,
            "finetune": {},
        }
        outline = replace(outline, read_times=lambda: placeholder((outline.graph.num_nodes,), float))
        Recipe(self.config | plain, outline, will_train=self._will_train, stack=self.stack)._require_room(loading_disk)

    def _construct(self) -> nn.Module:
        features, classes = self.dataset.features, self.dataset.num_classes
        width = None if features is None else features.shape[1]
        return self.model(num_features=width, num_classes=classes, graph_schema=self.dataset.graph.schema)

    @cached_property
    def view(self) -> View:
        problem, settings = self.problem, self.settings
        if problem.features is not None and self.model.takes("num_features"):
            seen = problem.visible[0].numpy() if problem.visible else None
            features = scaled(problem.features, settings.features.scaling, problem.workspace, fitted_on=seen)
            problem = replace(problem, features=features)
        in_splits = torch.cat([problem.train, problem.held_out]).sort().values
        demand = Demand(
            nodes=torch.arange(problem.graph.num_classified) if self.all_nodes else in_splits,
            label_rounds=1 + settings.runs * (self.stack.stages - 1),
            perturbed=any(trick.perturbs for trick in self.stack.tricks),
            bfloat16=settings.train.precision == "bfloat16",
            fanouts=settings.train.fanouts,
        )
        return new_view(self._outline, problem, demand)
