"""All that one run trains: its candidates and their teachers, under the name that they give it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from farhop.data.arrays import fingerprint
from farhop.data.dataset import Dataset
from farhop.runner.config.candidates import candidates_of, with_values
from farhop.runner.config.identity import RunIdentity, configuration_key, split_identity
from farhop.runner.process.distributed import World
from farhop.runner.recipes.recipe import Recipe
from farhop.runner.recipes.spec import Spec
from farhop.runner.recipes.teachers import SavedTeacher, teacher_spec
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.tricks.base import TeacherRequest


@dataclass(frozen=True, eq=False)
class Plan:
    """A recipe for each candidate of the spec's `auto` settings, by name, or just one where there is no choice."""

    spec: Spec
    recipes: dict[str, Recipe]
    seed: int

    @staticmethod
    def build(spec: Spec, loaded: Dataset, seed: int | None = None, all_nodes: bool = False) -> "Plan":
        seed, values = spec.settings.seed if seed is None else seed, candidates_of(spec.config)
        specs = {name: spec.with_config(with_values(spec.config, each)) for name, each in values.items()} or {"": spec}
        return Plan(spec, {name: Recipe.build(each, loaded, seed, all_nodes) for name, each in specs.items()}, seed)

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
    def teachers(self) -> dict[Recipe, "Plan | SavedTeacher"]:
        """A teacher that is a plan is trained first, with the student's seed."""
        request = next((trick.teacher for trick in self.spec.stack.tricks if trick.teacher), None)
        return {recipe: self._teacher(request, recipe) for recipe in self.recipes.values()} if request else {}

    @cached_property
    def key(self) -> str:
        return configuration_key([self.identity(recipe) for recipe in self.recipes.values()])

    @property
    def name(self) -> str:
        spec = self.spec
        return "_".join([spec.source.name, spec.model.name, "+".join(spec.stack.names) or "none", self.key])

    def identity(self, recipe: Recipe) -> RunIdentity:
        spec, teacher = recipe.spec, self.teachers.get(recipe)
        return RunIdentity(
            data=recipe.loaded.key,
            split=split_identity(recipe.protocol, recipe.loaded),
            metric=recipe.evaluator.metric.name,
            times=fingerprint(recipe.problem.times),
            model=spec.model,
            tricks=spec.stack.components,
            train=spec.settings.train,
            features=spec.settings.features,
            teacher=teacher.key if teacher else None,
            encoder=spec.encoder.key if spec.encoder else None,
            device=recipe.device,
            processes=World.current().size,
        )

    def _teacher(self, request: TeacherRequest, student: Recipe) -> "Plan | SavedTeacher":
        if (spec := teacher_spec(request, student.spec)) is None:
            return SavedTeacher(RunFolder(Path(request.source).expanduser()), student)
        return Plan.build(spec, student.loaded, self.seed, all_nodes=student.spec.settings.train.pool == "all")
