"""The data as one seed splits it. A run shares it with all the runs inside it."""

from dataclasses import dataclass
from functools import cached_property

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
    """

    loaded: Dataset
    encoded: Dataset
    dataset: Dataset
    protocol: SplitProtocol
    number: int | None
    sights: tuple[Sight, ...]
    visible_features: tuple[np.ndarray, ...]
    evaluator: Evaluator

    @staticmethod
    def of(settings: Settings, loaded: Dataset, seed: int | None = None) -> "Setup":
        """On the split of `seed`, or of the settings' first seed."""
        protocol = settings.split.on(loaded)
        number = protocol.number(settings.seed if seed is None else seed, loaded)
        dataset = protocol.apply(loaded, number)
        encoded, visible_features = loaded.seen_in(sights := protocol.sights(dataset))
        if encoded is not loaded:
            dataset = protocol.apply(encoded, number)
        evaluator = Evaluator(dataset, settings.metric)
        return Setup(loaded, encoded, dataset, protocol, number, sights, visible_features, evaluator)

    def serves(self, seed: int) -> bool:
        return self.protocol.number(seed, self.loaded) == self.number

    @cached_property
    def key(self) -> str:
        """Names the data and the way it is split, for every seed. Only runs that share it can be compared."""
        return key_of(self.loaded.key, self.protocol.model_dump(), self.protocol.content(self.loaded))
