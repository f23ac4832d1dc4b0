"""scikit-learn's bundled handwritten digits (Alpaydin and Kaynak, UCI), joined to their nearest neighbours."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from farhop.data.dataset import Dataset
from farhop.data.errors import FarhopError
from farhop.data.graph import Graph

CLASSES = 10
DARKEST_PIXEL = 16


def load(
    neighbours: PositiveInt, train_per_class: PositiveInt, valid_per_class: PositiveInt, seed: NonNegativeInt
) -> Dataset:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    if neighbours >= len(pixels):
        raise FarhopError(f"dataset.neighbours must be below the number of digits, {len(pixels)}.")
    held = train_per_class + valid_per_class
    if held >= (smallest := np.bincount(labels).min()):
        raise FarhopError(
            f"dataset.train_per_class and dataset.valid_per_class must sum to less than {smallest}, "
            "the size of the smallest class."
        )

    # Distances are whole numbers and often tie. A stable sort gives the same graph on every machine.
    lengths = (pixels**2).sum(axis=1)
    distances = lengths[:, None] + lengths[None, :] - 2 * pixels @ pixels.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :neighbours]
    edges = np.stack([nearest.ravel(), np.arange(len(pixels)).repeat(neighbours)], axis=1)

    random = np.random.default_rng(seed)
    members = [random.permutation(np.flatnonzero(labels == digit)) for digit in range(CLASSES)]
    return Dataset(
        graph=Graph(edges, len(pixels)),
        features=pixels / DARKEST_PIXEL,
        labels=labels,
        num_classes=CLASSES,
        train=np.concatenate([nodes[:train_per_class] for nodes in members]),
        valid=np.concatenate([nodes[train_per_class:held] for nodes in members]),
        test=np.concatenate([nodes[held:] for nodes in members]),
    )
