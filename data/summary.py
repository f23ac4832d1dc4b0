"""A dataset in a few lines, for its owner to check before any training."""

import numpy as np

from farhop.data.dataset import Dataset
from farhop.data.targets import NUMBER, class_counts

EDGES_AT_ONCE = 2**22
LISTED_CLASSES = 6


def summary(dataset: Dataset) -> list[str]:
    """It counts held-out labels too, so it is only ever shown."""
    graph, labelled, kind = dataset.graph, dataset.is_labelled(), dataset.target_type
    connected, alike, compared = np.zeros(graph.num_nodes, bool), 0, 0
    for edges in graph.edge_pieces(EDGES_AT_ONCE):
        edges = edges[edges[:, 0] != edges[:, 1]]
        connected[edges.ravel()] = True
        if kind.has_one_class:
            ends = np.asarray(dataset.labels)[edges[labelled[edges].all(axis=1)]]
            alike, compared = alike + int((ends[:, 0] == ends[:, 1]).sum()), compared + len(ends)

    known = np.asarray(dataset.labels[labelled])
    width = "no" if dataset.features is None else f"{dataset.features.shape[1]:,}"
    direction = "undirected" if graph.undirected else "directed"
    edge_kind = direction if graph.weights is None else f"{direction} weighted"
    lines = [
        f"{graph.num_nodes:,} nodes with {width} features, {graph.num_edges:,} {edge_kind} edges, "
        f"{np.count_nonzero(~connected):,} isolated nodes",
        _numbers_line(known) if kind is NUMBER else _classes_line(dataset, known),
        f"{len(dataset.train):,} training, {len(dataset.valid):,} validation and {len(dataset.test):,} test nodes; "
        f"{graph.num_classified - len(known):,} without a label",
    ]
    if compared:
        shares = _shares(dataset, known)
        lines.insert(2, f"homophily {alike / compared:.2f}, where chance would give {shares @ shares:.2f}")
    if kind.has_one_class and len(unseen := _unseen_classes(dataset)):
        names = dataset.class_names or range(dataset.num_classes)
        listed = ", ".join(str(names[index]) for index in unseen[:LISTED_CLASSES])
        more = f" and {len(unseen) - LISTED_CLASSES:,} more" if len(unseen) > LISTED_CLASSES else ""
        lines.append(f"no training node has the class {listed}{more}, so the scores count its nodes as mistakes")
    return lines


def _numbers_line(known: np.ndarray) -> str:
    return f"a number from {known.min():g} to {known.max():g}, with mean {known.mean():g} and deviation {known.std():g}"


def _classes_line(dataset: Dataset, known: np.ndarray) -> str:
    names, shares = dataset.class_names or range(dataset.num_classes), _shares(dataset, known)
    classes = [f"{names[index]} {shares[index]:.1%}" for index in np.argsort(-shares, kind="stable")]
    if len(classes) > LISTED_CLASSES:
        classes[LISTED_CLASSES - 2 : -1] = ["..."]
    return f"{dataset.num_classes:,} {dataset.target_type.columns}: {', '.join(classes)}"


def _shares(dataset: Dataset, known: np.ndarray) -> np.ndarray:
    return class_counts(known, dataset.num_classes) / max(len(known), 1)


def _unseen_classes(dataset: Dataset) -> np.ndarray:
    held_out = np.concatenate([dataset.labels[dataset.valid], dataset.labels[dataset.test]])
    return np.setdiff1d(held_out, dataset.labels[dataset.train])


def marked(name: str, is_generated: bool) -> str:
    """A dataset's name as every output gives it."""
    return f"{name} (generated)" if is_generated else name
