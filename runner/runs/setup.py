"""The data as one seed splits it. A run shares it with all the runs inside it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from farhop.data.arrays import key_of
from farhop.data.dataset import SPLITS, Dataset
from farhop.data.graph import Sight
from farhop.runner.config.splitting import SplitProtocol
from farhop.runner.config.transforms import Transforms
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.runs.spec import Spec


@dataclass(frozen=True, eq=False)
class Setup:
    """A split dataset, and the evaluator that holds its validation and test labels.

    Args:
        loaded, encoded, dataset: As the loader gave it, with encoders fitted on what training sees, and then with the
            split and the transforms.
        number: Which fixed split or random draw it is.
        sights, visible_features: As `Problem` takes them, for an inductive task.
        seed, transformed: The seed that it was made for, and its transforms as a function.
        folds: If it is cross-validated. The first has its own split, and its evaluator has all their validation nodes.
        role: What sets a fold, or the setup of all labels, apart from the one that it was made from.
    """

    loaded: Dataset
    encoded: Dataset
    dataset: Dataset
    protocol: SplitProtocol
    number: int | None
    sights: tuple[Sight, ...]
    visible_features: tuple[np.ndarray, ...]
    evaluator: Evaluator
    transforms: Transforms
    seed: int
    transformed: Callable[[Dataset], Dataset]
    folds: tuple["Setup", ...] = ()
    role: str = ""

    @staticmethod
    def of(spec: Spec, loaded: Dataset, seed: int | None = None) -> "Setup":
        """On the split of `seed`, or of the settings' first seed."""
        settings, transforms = spec.settings, spec.transforms
        protocol, workspace, seed = (
            settings.split.on(loaded),
            settings.workspace(),
            settings.seed if seed is None else seed,
        )
        drawn = protocol.apply(loaded, number := protocol.number(seed, loaded))
        transforms.check(bool(protocol.inductive))

        # All folds are transformed under the first one's split, so that they have the same noise.
        @cache
        def transformed(encoded: Dataset) -> Dataset:
            return transforms.applied(_split_like(encoded, drawn), seed, workspace)

        def split_like(fold: Dataset, evaluator: Evaluator, role: str = "") -> Setup:
            encoded, features = loaded.seen_in(sights := protocol.sights(fold))
            features = transforms.visible_features(_split_like(encoded, drawn), seed, workspace, sights, features)
            datasets = loaded, encoded, _split_like(transformed(encoded), fold)
            return Setup(
                *datasets, protocol, number, sights, features, evaluator, transforms, seed, transformed, role=role
            )

        evaluator = Evaluator(drawn, spec.metric, spec.further_metrics)
        if transforms.steps:
            evaluator = evaluator.with_labels_of(transformed(loaded))
        if not (splits := protocol.folds(drawn)):
            return split_like(drawn, evaluator)
        folds = tuple(
            split_like(loaded.with_split(split), evaluator.validating_on(split.valid), f"fold {index}")
            for index, split in enumerate(splits, 1)
        )
        pooled = evaluator.validating_on(np.union1d(drawn.train, drawn.valid))
        return replace(folds[0], evaluator=pooled, folds=folds, role="cross-validated")

    def with_all_labels(self, keeps_encoding: bool) -> "Setup":
        """Nothing is hidden, and nothing is left to score."""
        whole = self.transformed(encoded := self.encoded if keeps_encoding else self.loaded)
        labelled = np.flatnonzero(whole.is_labelled())
        dataset = whole.with_parts(labelled, labelled[:0], labelled[:0])
        return replace(
            self, encoded=encoded, dataset=dataset, sights=(), visible_features=(), folds=(), role="all labels"
        )

    @property
    def shows_early(self) -> bool:
        """Whether a run can be judged before its end. One fold's few nodes would show nothing."""
        return self.evaluator.shows_early and not self.folds

    def serves(self, seed: int) -> bool:
        has_same_noise = seed == self.seed or not self.transforms.follow_seed
        return has_same_noise and self.protocol.number(seed, self.loaded) == self.number

    @cached_property
    def key(self) -> str:
        """Names the data, split, transforms and a user's metric, for every seed. Runs that share it can be compared."""
        own = self.transforms.identities + ([metric.identity] if (metric := self.evaluator.metric).function else [])
        return key_of(self.loaded.key, self.protocol.model_dump(), self.protocol.content(self.loaded), *own)


def _split_like(dataset: Dataset, other: Dataset) -> Dataset:
    is_so = all(getattr(dataset, part) is getattr(other, part) for part in SPLITS)
    return dataset if is_so else dataset.with_parts(other.train, other.valid, other.test)
