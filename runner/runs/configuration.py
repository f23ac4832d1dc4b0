"""Settings on data: all of a run but its seed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from farhop.data.arrays import fingerprint
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.sparse_features import dense
from farhop.runner.config.candidates import Values, with_values
from farhop.runner.config.components import Component
from farhop.runner.config.keys import key_for
from farhop.runner.config.presets import Preset
from farhop.runner.core.problem import Problem
from farhop.runner.process.devices import choose_device
from farhop.runner.process.distributed import World
from farhop.runner.runs.checks import check_model, check_tricks
from farhop.runner.runs.defaults import may_compress, with_defaults
from farhop.runner.runs.members import Members, blaming_member
from farhop.runner.runs.options import Options, options_for, values_of
from farhop.runner.runs.rare_classes import ClassHandling
from farhop.runner.runs.setup import Setup
from farhop.runner.runs.spec import UNDECIDED, Spec
from farhop.runner.runs.teachers import SavedTeacher, has_saved_teacher, teacher_of
from farhop.runner.training.estimates import Estimate
from farhop.runner.training.learner import is_boosted
from farhop.runner.views import check_inputs, keeps_types_apart, new_view, say_if_merged, times_for
from farhop.runner.views.base import View, Workload
from farhop.runner.views.topology import needs_dgl

SMALL_STEP_BYTES = 48 * 2**20


@dataclass(frozen=True, eq=False)
class Configuration:
    """A spec on a setup, checked and keyed. Building one is cheap: nothing is propagated until it is prepared.

    Args:
        meta_model: For its inputs only. It has the width of the features as they were given.
        all_nodes: Every node is scored, and not only those of the split.
        chosen_from: The configuration whose open settings this one has filled in.
    """

    spec: Spec
    setup: Setup
    meta_model: Any
    problem: Problem
    handling: ClassHandling
    all_nodes: bool
    chosen_from: "Configuration | None" = None

    @staticmethod
    def of(spec: Spec, data: Dataset | Setup, all_nodes: bool = False) -> "Configuration":
        setup = data if isinstance(data, Setup) else Setup.of(spec, data)
        settings, name, dataset, edge_use = spec.settings, spec.model.name, setup.dataset, spec.edge_use
        edge_use.check(dataset.graph)
        if spec.needs_features and dataset.features is None:
            raise FarhopError(f"model={name} needs node features, but {dataset.why_no_features}.")
        model = spec.meta_model(dataset, dataset.num_classes)
        check_inputs(model, name, settings.train.fanouts)
        # Their work on one fold's labels cannot be repeated on the others'.
        is_tied = (spec.is_ensemble and spec.stack.tricks) or (spec.encoder and setup.protocol.hide_valid)
        if setup.folds and (is_tied or has_saved_teacher(spec)):
            setup = setup.folds[0]
        settings = (spec := with_defaults(spec, setup, model.inputs)).settings
        workspace = settings.workspace(choose_device(settings.device, needs_dgl(model)))
        handling = ClassHandling.of(dataset, settings.train, setup.evaluator)
        problem = replace(
            Problem.of(dataset, workspace, setup.sights, handling.targets),
            times=times_for(name, model.inputs, dataset),
            visible_features=setup.visible_features,
            **edge_use.model_dump(),
        )
        # An encoder knows its graph as it was loaded.
        check_model(spec, model, dataset.unchecked(graph=setup.loaded.graph), problem)
        check_tricks(spec, model, problem)
        say_if_merged(name, model.inputs, dataset.graph)
        all_nodes |= settings.predictions or settings.train.pool == "all"
        all_nodes |= any(trick.needs_all_nodes for trick in spec.stack.tricks)
        return Configuration(spec, setup, model, problem, handling, all_nodes)

    def for_seed(self, seed: int) -> "Configuration":
        """Seeds with the same split and noise share everything."""
        if self.setup.serves(seed):
            return self
        # They refer back to it, so their prepared data would otherwise wait for the garbage collector.
        vars(self).pop("_open_candidates", None)
        return Configuration.of(self.spec, Setup.of(self.spec, self.setup.loaded, seed))

    @cached_property
    def key(self) -> str:
        if any(len(options) > 1 for options in self.options):
            return key_for([each.key for each in self.candidates.values()], self.options[1:], self.halves)
        if self.options:
            return self.first_candidate.key
        spec = self.spec
        sections = [each.model_dump() for each in (spec.settings.train, spec.settings.features, spec.edge_use)]
        data = [self.setup.key, self.setup.role, self.setup.evaluator.metric.name, fingerprint(self.problem.times)]
        if getattr(self.meta_model.inputs, "attributes", False):
            data.append(fingerprint(self.problem.graph.attributes))
        inner = [each and each.key for each in (spec.encoder, self.teacher, *self.member_configurations.values())]
        machine = [self.device.partition(":")[0], World.current().size]
        return key_for([each.identity for each in self._own_components], sections, data, inner, machine)

    @property
    def name(self) -> str:
        spec = self.spec
        return "_".join([spec.source.name, spec.model.name, "+".join(spec.stack.names) or "none", self.key])

    @property
    def components(self) -> list[Component]:
        """Those whose code a result records."""
        members, evaluator = self.member_configurations.values(), self.setup.evaluator
        metrics = [metric.function for metric in (evaluator.metric, *evaluator.further) if metric.function]
        return [
            *self._own_components,
            *self.setup.transforms.components,
            *metrics,
            *(component for each in members for component in each.components),
        ]

    @property
    def _own_components(self) -> list[Component]:
        spec = self.spec
        return [spec.model, *spec.stack.components, *spec.optimisation.components, *self.members.follow_up_tricks]

    @cached_property
    def options(self) -> list[Options]:
        """For each of its open settings, what it chooses among on validation."""
        return [] if self.chosen_from else options_for(self.spec, self.meta_model, self.setup)

    @property
    def halves(self) -> bool:
        """Whether its poor options stop early."""
        is_wanted = self.spec.config.get("auto", {}).get("halving")
        return bool(is_wanted) and self.setup.shows_early and World.current().size == 1

    @property
    def candidates(self) -> dict[tuple[str, ...], "Configuration"]:
        """Its first choice's, with the first option of any later one. They stay prepared from seed to seed."""
        return self._open_candidates if self.options else {(): self}

    @cached_property
    def _open_candidates(self) -> dict[tuple[str, ...], "Configuration"]:
        later = [next(iter(options)) for options in self.options[1:]]
        return {(name, *later): self._filled_in((name, *later)) for name in self.options[0]}

    @property
    def first_candidate(self) -> "Configuration":
        return next(iter(self.candidates.values()))

    def candidate(self, names: Sequence[str]) -> "Configuration":
        """With one option of each choice. Any beyond `candidates` is built anew, so that its prepared data can go."""
        return self.candidates.get(tuple(names)) or self._filled_in(names)

    def _filled_in(self, names: Sequence[str]) -> "Configuration":
        return self._with_values(values_of(self.options, names))

    def _with_values(self, values: Values) -> "Configuration":
        spec = self.spec.with_config(with_values(self.spec.config, values))
        return replace(Configuration.of(spec, self.setup, self.all_nodes), chosen_from=self)

    @property
    def folds(self) -> list["Configuration"]:
        """Of a settled configuration: itself on each fold, or alone. The outer run calibrates over all of them."""
        return self._on_folds or [self]

    @cached_property
    def _on_folds(self) -> list["Configuration"]:
        spec, parts = self.spec.with_train(UNDECIDED), enumerate(self.setup.folds)
        folds = [Configuration.of(spec, setup, self.all_nodes and not index) for index, setup in parts]
        return [replace(fold, chosen_from=self) for fold in folds]

    @property
    def refits(self) -> bool:
        return self.setup.loaded.is_own if self.spec.settings.refit is None else self.spec.settings.refit

    def on_all_labels(self, chosen: Values, setup: Setup | None = None) -> "Configuration":
        """With the values that a run chose. It keeps that run's teacher. A member gets its ensemble's `setup`."""
        # A pre-trained encoder knows the features as the scored run had them.
        has_encoder = any(each.spec.encoder for each in (self, *self.member_configurations.values()))
        setup = setup or self.setup.with_all_labels(keeps_encoding=has_encoder)
        scored = self._with_values(chosen) if self.options else self
        final = replace(Configuration.of(scored.spec, setup), chosen_from=self)
        vars(final)["teacher"] = scored.folds[0].teacher if scored.teacher else None
        return final

    def first_stage(self, with_tricks: bool = True) -> "Configuration | None":
        """Without all that acts only later, so that other runs can share it. None if it cannot train apart."""
        if (spec := self.spec.first_stage(with_tricks)) is None:
            return None
        stage = replace(self, spec=spec, chosen_from=self)
        vars(stage).update(view=self.view, basis=self.basis)  # The data is prepared once for both.
        return stage

    @cached_property
    def teacher(self) -> "Configuration | SavedTeacher | None":
        if not (request := next((trick.teacher for trick in self.spec.stack.tricks if trick.teacher), None)):
            return None
        if self.chosen_from and self.chosen_from.setup is self.setup:
            return self.chosen_from.teacher
        # It teaches the final model too.
        labelled = (
            torch.from_numpy(np.flatnonzero(self.setup.loaded.is_labelled())) if self.refits else self.problem.train
        )
        if isinstance(teacher := teacher_of(request, self.spec, self.problem, labelled), SavedTeacher):
            return teacher
        return Configuration.of(teacher, self.setup, self.spec.settings.train.pool == "all" or self.refits)

    @cached_property
    def members(self) -> Members:
        return Members(self.spec, self.meta_model.inputs, self.problem)

    def member(self, preset: Preset) -> "Configuration":
        """Built anew, so that its prepared data goes before the next member's comes."""
        return Configuration.of(self.members.spec_of(preset), self.setup, self.all_nodes)

    @cached_property
    def member_configurations(self) -> dict[str, "Configuration"]:
        """By their texts. `model=auto` has only those that suit the data."""
        configurations = {}
        for preset in self.members.listed:
            with suppress(FarhopError) if self.members.portfolio else blaming_member(preset):
                configurations[preset.text] = self.member(preset)
        return configurations

    @property
    def device(self) -> str:
        return self.problem.workspace.device

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self._sized_model.parameters())

    def new_model(self) -> nn.Module:
        model = self.spec.new_model(self.setup.dataset, self.problem.num_classes, self.basis).to(self.device)
        if self.spec.encoder:
            self.spec.encoder.load_into(model)
        if self.spec.settings.train.compile and not is_boosted(model):
            model.compile(dynamic=True)
        return model

    @property
    def problem_as_read(self) -> Problem:
        """A typed graph's features are merged only for a model that needs them so."""
        is_apart = keeps_types_apart(self.meta_model.inputs, self.problem.features)
        return self.problem.merged() if self.spec.model.reads_features and not is_apart else self.problem

    @cached_property
    def scaled_problem(self) -> Problem:
        problem = self.problem_as_read
        return problem.scaled(self.spec.settings.features.scaling) if self.spec.model.reads_features else problem

    @cached_property
    def basis(self) -> np.ndarray | None:
        """What the features are multiplied by, if the model gets them compressed."""
        if not may_compress(self.spec, self.meta_model.inputs, self.problem):
            return None
        width = self.spec.settings.features.components
        return self.scaled_problem.basis(None if width == "auto" else width)

    @cached_property
    def _sized_model(self) -> Any:
        if self.basis is None:
            return self.meta_model
        return self.spec.meta_model(self.setup.dataset, self.problem.num_classes, self.basis)

    @cached_property
    def view(self) -> View:
        problem, settings, stack = self.scaled_problem.compressed(self.basis), self.spec.settings, self.spec.stack
        if not all(each.built_in for each in stack.components):
            problem = replace(problem, features=dense(problem.features))
        in_splits = torch.cat([problem.train, problem.held_out]).sort().values
        workload = Workload(
            nodes=torch.arange(problem.graph.num_classified) if self.all_nodes else in_splits,
            label_rounds=1 + settings.runs * (stack.stages - 1),
            perturbed=any(trick.perturbs for trick in stack.tricks),
            precision=settings.train.precision,
            fanouts=settings.train.fanouts,
        )
        return new_view(self.meta_model, problem, workload)

    @property
    def estimate(self) -> Estimate:
        return Estimate.of(self.view, self._sized_model, self.spec.settings.train, self.spec.stack)

    @property
    def is_small(self) -> bool:
        """Too small to gain from several threads. A number of `threads` that the user sets is kept to."""
        is_open = self.spec.settings.threads is None and self.device == "cpu" and not self.spec.is_ensemble
        return is_open and World.current().size == 1 and self.estimate.step < SMALL_STEP_BYTES

    def require_memory(self) -> None:
        self.estimate.require_memory(self.problem.workspace)

    def prepare(self) -> None:
        if not self.view.is_prepared:
            self.require_memory()
            self.view.prepare_once()
