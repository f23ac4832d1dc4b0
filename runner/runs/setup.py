"""The data as one seed splits it. A run shares it with all the runs inside it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from farhop.data.arrays import key_of
from farhop.data.dataset import Dataset
from farhop.data.graph import Sight
from farhop.runner.config.settings import Settings
from farhop.runner.config.splitting import SplitProtocol
from farhop.runner.core.evaluator import Evaluator


@dataclass(frozen=True, eq=False)
class Setup:
    """A split dataset, and the evaluator that holds its validation and test labels.

    Args:
        loaded, encoded, dataset: As the loader gave it, with encoders fitted on what training sees, and with the split.
        number: Which fixed split or random draw it is.
        sights, visible_features: As `Problem` takes them, for an inductive task.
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
    folds: tuple["Setup", ...] = ()
    role: str = ""

    @staticmethod
    def of(settings: Settings, loaded: Dataset, seed: int | None = None) -> "Setup":
        """On the split of `seed`, or of the settings' first seed."""
        protocol = settings.split.on(loaded)
        number = protocol.number(settings.seed if seed is None else seed, loaded)

        def split_by(apply: Callable[[Dataset], Dataset], evaluator: Evaluator, role: str = "") -> Setup:
            encoded, visible_features = loaded.seen_in(sights := protocol.sights(dataset := apply(loaded)))
            dataset = dataset if encoded is loaded else apply(encoded)
            return Setup(loaded, encoded, dataset, protocol, number, sights, visible_features, evaluator, role=role)

        evaluator = Evaluator(dataset := protocol.apply(loaded, number), settings.metric)
        if not (splits := protocol.folds(dataset)):
            return split_by(partial(protocol.apply, number=number), evaluator)
        folds = tuple(
            split_by(partial(Dataset.with_split, split=split), evaluator.validating_on(split.valid), f"fold {index}")
            for index, split in enumerate(splits, 1)
        )
        pooled = evaluator.validating_on(np.union1d(dataset.train, dataset.valid))
        return replace(folds[0], evaluator=pooled, folds=folds, role="cross-validated")

    def with_all_labels(self, keeps_encoding: bool) -> "Setup":
        """Nothing is hidden, and nothing is left to score."""
        labelled, encoded = np.flatnonzero(self.loaded.is_labelled()), self.encoded if keeps_encoding else self.loaded
        dataset = encoded.with_parts(labelled, labelled[:0], labelled[:0])
        parts = self.protocol, self.number, (), (), self.evaluator
        return Setup(self.loaded, encoded, dataset, *parts, role="all labels")

    def serves(self, seed: int) -> bool:
        return self.protocol.number(seed, self.loaded) == self.number

    @cached_property
    def key(self) -> str:
        """Names the data and the way it is split, for every seed. Only runs that share it can be compared."""
        return key_of(self.loaded.key, self.protocol.model_dump(), self.protocol.content(self.loaded))
