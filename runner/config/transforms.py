"""The `transform` group: what is done to a dataset once its split is drawn, in the order listed."""

import copy
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from farhop.data.arrays import derived_seed
from farhop.data.dataset import SPLITS, Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Sight
from farhop.data.progress import say_once
from farhop.data.transforms.encodings import laplacian
from farhop.data.workspace import Workspace
from farhop.runner.config.functions import Function
from farhop.runner.config.validation import Seed, StrictSettings, checked
from farhop.runner.process.devices import seed_everything

# No stage of training has this number, so a transform draws other numbers than a model does.
STREAM = 2**20


class _Handled(StrictSettings):
    """What any transform's config may hold. `inductive` vouches that it reveals no hidden node."""

    seed: Seed | None = None
    inductive: bool = False


class Transform:
    """One of farhop's, a user's function or class, or one of PyG's."""

    def __init__(self, name: str, section: Any) -> None:
        section, path = {"name": name, **section} if isinstance(section, dict) else {}, f"transform.{name}"
        handled = checked(_Handled, {key: section.pop(key) for key in _Handled.model_fields if key in section}, path)
        self.function, self.seed = Function(section, path, 1, ("seed", "sight")), handled.seed
        self.is_tied_to_graph = self.function.target is laplacian
        self.can_hide_nodes = not self.is_tied_to_graph and (self.function.built_in or handled.inductive)
        self.follows_seed = self.seed is None and (self.function.takes("seed") or not self.function.built_in)

    def __call__(self, dataset: Dataset, run_seed: int, workspace: Workspace, sight: Sight | None) -> Dataset:
        function, seed = self.function, run_seed if self.seed is None else self.seed
        supplied = {"seed": seed, "workspace": workspace, "sight": sight}
        if function.built_in:
            return function.on(dataset, **supplied)
        seed_everything(seed, STREAM)
        random.seed(derived_seed(seed, STREAM))
        if any(kind.__module__.startswith("torch_geometric.") for kind in getattr(function.target, "__mro__", ())):
            from farhop.data.transforms.pyg import through_pyg

            return through_pyg(dataset, function(**supplied))
        # Every seed starts from the same arrays, which the user's function may write to.
        arrays = {
            name: getattr(dataset, name) for name in ("features", "labels", *(SPLITS if dataset.has_split else ()))
        }
        arrays = {name: np.array(array) for name, array in arrays.items() if array is not None}
        graph = replace(copy.deepcopy(dataset.graph), edges=np.array(dataset.graph.edges))
        return self._checked(function.on(dataset.unchecked(graph=graph, **arrays), **supplied), dataset)

    def _checked(self, new: Any, old: Dataset) -> Dataset:
        if not isinstance(new, Dataset):
            raise FarhopError(f"{self.function.path}._target_ must return a farhop.data.Dataset.")
        is_alike = (new.labels.shape, new.num_classes) == (old.labels.shape, old.num_classes)
        is_alike = is_alike and all(np.array_equal(getattr(new, part), getattr(old, part)) for part in SPLITS)
        if not (is_alike and np.array_equal(new.labels[old.test], old.labels[old.test])):
            raise FarhopError(
                f"{self.function.path} changes the nodes, the classes, the split or a test label, which a transform "
                "may not. For another task, write a dataset whose loader starts from farhop.runner.load_dataset."
            )
        return replace(new, graph=replace(new.graph), is_own=old.is_own)


class Transforms:
    """The chosen transforms."""

    def __init__(self, section: dict[str, Any] | None) -> None:
        self.steps = []
        for name, settings in (section or {}).items():
            if isinstance(settings, dict) and "_target_" not in settings:
                say_once(f"The transform {name} is not chosen, so transform.{name}.* has no effect.")
            else:
                self.steps.append(Transform(name, settings))
        self.components = [step.function for step in self.steps]
        self.identities = [(step.function.identity, step.seed) for step in self.steps]
        self.follow_seed = any(step.follows_seed for step in self.steps)

    def check(self, is_inductive: bool) -> None:
        if is_inductive and (step := next((step for step in self.steps if not step.can_hide_nodes), None)):
            path = step.function.path
            or_else = f", or add +{path}.inductive=true if it reads each node and edge on its own"
            raise FarhopError(
                f"{path} reads the whole graph, so it could reveal hidden nodes. Set split.inductive=false"
                f"{', or use transform=random_walk' if step.is_tied_to_graph else or_else}."
            )

    def applied(self, dataset: Dataset, seed: int, workspace: Workspace, sight: Sight | None = None) -> Dataset:
        for step in self.steps:
            # `hiding` would encode the features of before.
            dataset = step(dataset, seed, workspace, sight).unchecked(hiding=None)
        return dataset

    def visible_features(
        self, dataset: Dataset, seed: int, workspace: Workspace, sights: Sequence[Sight], own: Sequence[np.ndarray]
    ) -> tuple[Any, ...]:
        """As `Problem` takes them. `own` are those of the dataset before it is transformed."""
        if not (own or any(function.takes("sight") for function in self.components)):
            return ()
        parts = [dataset.unchecked(features=each) for each in own] or [dataset] * len(sights)
        return tuple(
            self.applied(part, seed, workspace, sight).features for part, sight in zip(parts, sights, strict=True)
        )
