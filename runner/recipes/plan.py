"""All that one run trains: its candidates, and their teachers or members, under the name that they give it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from farhop.data.arrays import fingerprint
from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.runner.config.candidates import Values, candidates_of, with_values
from farhop.runner.config.components import Component
from farhop.runner.config.identity import RunIdentity, configuration_key, split_identity
from farhop.runner.process.distributed import World
from farhop.runner.recipes.choices import Options, choices_for
from farhop.runner.recipes.members import MemberSpecs, blaming_member
from farhop.runner.recipes.preflight import estimate_of
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.recipes.spec import Spec
from farhop.runner.recipes.teachers import SavedTeacher, teacher_spec
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.tricks.base import TeacherRequest


def name_of(options: Sequence[str]) -> str:
    return "+".join(filter(None, options))


@dataclass(frozen=True, eq=False)
class Plan:
    """What a run may train. A candidate takes one option of each choice, and is named by their names.

    Args:
        choices: The spec's own candidates, and then what its data adds.
        recipes: For each of the spec's own candidates, with the first option of every other choice. Or just one.
    """

    spec: Spec
    choices: list[Options]
    recipes: dict[str, Recipe]
    seed: int
    all_nodes: bool = False
    _teachers: dict[Any, "Plan | SavedTeacher"] = field(default_factory=dict)

    @staticmethod
    def build(spec: Spec, loaded: Dataset, seed: int | None = None, all_nodes: bool = False) -> "Plan":
        seed, own, further = (
            spec.settings.seed if seed is None else seed,
            candidates_of(spec.config),
            choices_for(spec, loaded),
        )
        plan = Plan(spec, [own or {"": {}}, *further], {}, seed, all_nodes)
        for name in plan.choices[0]:
            options = (name, *(next(iter(each)) for each in further))
            plan.recipes[name_of(options)] = plan._build(options, loaded)
        return plan

    def values(self, options: Sequence[str]) -> Values:
        values: Values = {}
        for choice, option in zip(self.choices, options, strict=True):
            values |= {section: values.get(section, {}) | each for section, each in choice[option].items()}
        return values

    def recipe(self, options: Sequence[str]) -> Recipe:
        """Any beyond `recipes` is built anew, so that its prepared data goes when the caller is done with it."""
        return self.recipes.get(name_of(options)) or self._build(options, self.first.loaded)

    def _build(self, options: Sequence[str], loaded: Dataset) -> Recipe:
        spec = self.spec.with_config(with_values(self.spec.config, self.values(options))) if any(options) else self.spec
        return Recipe.build(spec, loaded, self.seed, self.all_nodes)

    def for_seed(self, seed: int) -> "Plan":
        """The plan on that seed's split. Seeds with the same split share everything."""
        first = self.first
        is_same = first.protocol.number(seed, first.loaded) == first.split_number
        return self if is_same else Plan.build(self.spec, first.loaded, seed)

    @property
    def first(self) -> Recipe:
        """All the recipes have its data, split and device."""
        return next(iter(self.recipes.values()))

    @cached_property
    def too_large(self) -> dict[str, str]:
        """The spec's own candidates that the memory cannot take, and why. Without the first there is no run."""
        reasons = {}
        for name, recipe in list(zip(self.choices[0], self.recipes.values(), strict=True))[1:]:
            try:
                estimate_of(recipe).require_memory(recipe.problem.workspace)
            except FarhopError as error:
                reasons[name] = str(error)
        return World.current().from_main(lambda: reasons)

    @property
    def affordable(self) -> list[Recipe]:
        named = zip(self.choices[0], self.recipes.values(), strict=True)
        return [recipe for name, recipe in named if name not in self.too_large]

    def chosen(self, choice: dict[str, Any] | None) -> Recipe:
        if choice is None:
            return self.first
        return self.recipe(next(each for each in product(*self.choices) if name_of(each) == choice["name"]))

    def teacher_of(self, recipe: Recipe) -> "Plan | SavedTeacher | None":
        """A teacher that is a plan is trained first, with the student's seed."""
        if not (request := next((trick.teacher for trick in self.spec.stack.tricks if trick.teacher), None)):
            return None
        # Of its student, a teacher depends on these settings alone.
        if (key := recipe.spec.settings.train.model_dump_json()) not in self._teachers:
            self._teachers[key] = self._teacher(request, recipe)
        return self._teachers[key]

    @cached_property
    def member_specs(self) -> MemberSpecs:
        return MemberSpecs(self.first)

    def member(self, text: str) -> "Plan":
        """Built anew, so that its prepared data goes before the next member's comes."""
        return Plan.build(self.member_specs.of(text), self.first.loaded, self.seed, self.first.all_nodes)

    @cached_property
    def members(self) -> dict[str, "Plan"]:
        """Of an ensemble, by their entries in `model.members`. A portfolio has only those that suit the data."""
        plans, specs = {}, self.member_specs
        for text in specs.texts:
            with suppress(FarhopError) if specs.portfolio else blaming_member(text):
                plans[text] = self.member(text)
        return plans

    @property
    def most_epochs(self) -> int:
        """Of all its stages and of the candidates that lose. A teacher's are left out."""
        train, losers = self.first.spec.settings.train, sum(len(choice) - 1 for choice in self.choices)
        return losers * train.epochs_of(0) + sum(map(train.epochs_of, range(self.spec.stack.stages)))

    @property
    def components(self) -> list[Component]:
        """Those whose code a result records."""
        of_members = (each for member in self.members.values() for each in member.components)
        return [self.spec.model, *self.spec.stack.components, *of_members, *self.member_specs.follow_up_tricks]

    @cached_property
    def key(self) -> str:
        return configuration_key([self.identity(recipe) for recipe in self.recipes.values()], self.choices[1:])

    @property
    def name(self) -> str:
        spec = self.spec
        return "_".join([spec.source.name, spec.model.name, "+".join(spec.stack.names) or "none", self.key])

    def identity(self, recipe: Recipe) -> RunIdentity:
        spec, teacher = recipe.spec, self.teacher_of(recipe)
        return RunIdentity(
            data=recipe.loaded.key,
            split=split_identity(recipe.protocol, recipe.loaded),
            metric=recipe.evaluator.metric.name,
            times=fingerprint(recipe.problem.times),
            model=spec.model,
            tricks=[*spec.stack.components, *self.member_specs.follow_up_tricks],
            train=spec.settings.train,
            features=spec.settings.features,
            teacher=teacher.key if teacher else None,
            encoder=spec.encoder.key if spec.encoder else None,
            device=recipe.device,
            processes=World.current().size,
            edge_use=spec.edge_use.identity(recipe.loaded.graph),
            members=[member.key for member in self.members.values()],
        )

    def _teacher(self, request: TeacherRequest, student: Recipe) -> "Plan | SavedTeacher":
        if (spec := teacher_spec(request, student.spec)) is None:
            return SavedTeacher(RunFolder(Path(request.source).expanduser()), student)
        return Plan.build(spec, student.loaded, self.seed, all_nodes=student.spec.settings.train.pool == "all")
