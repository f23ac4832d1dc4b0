"""Drawing a split at random or by date. Only labelled nodes are drawn."""

from itertools import pairwise

import numpy as np

from farhop.data.cut_offs import time_text
from farhop.data.dataset import Dataset, Split
from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.targets import class_counts

# Keeps these draws apart from everything else that a run's seed decides.
STREAM = 0x5B117
# Validation is small below so many nodes, or so many of the rarer of two classes.
FEW_NODES, FEW_POSITIVES = 100, 10
# What users call the parts.
WORDS = {"train": ("train", "training"), "valid": ("valid", "val", "validation", "dev"), "test": ("test", "testing")}
VALID_SHARE_OF_TRAIN = 0.2


def by_fraction(dataset: Dataset, train: float, valid: float, test: float | None, seed: int, stratified: bool) -> Split:
    """Without `test`, the rest. A dataset of several graphs is cut between graphs, unless `stratified`."""
    random = np.random.default_rng([seed, STREAM])
    bounds = np.cumsum([train, valid, 1 - train - valid if test is None else test])

    def cut(members: np.ndarray) -> list[np.ndarray]:
        return np.split(random.permutation(members), (bounds * len(members)).round().astype(int))[:3]

    labelled = np.flatnonzero(dataset.is_labelled())
    if stratified:
        split = _join([cut(members) for members in _classes(dataset, "split.stratified=true").values()])
    elif dataset.graph_ids is not None:
        graph = dataset.graph_ids[labelled]
        split = Split(*(labelled[np.isin(graph, chosen)] for chosen in cut(np.unique(graph))))
    else:
        split = Split(*cut(labelled))
    for name, ids in split._asdict().items():
        if not len(ids):
            raise FarhopError(f"These fractions leave the {name} split empty. Give it a larger share.")
    return split


def with_validation(parts: dict[str, np.ndarray], source: str) -> dict[str, np.ndarray]:
    """A user's split. If it has only training and test nodes, some of the former validate."""
    if len(parts.get("valid", ())) or not {"train", "test"} <= parts.keys():
        return parts
    shuffled = np.random.default_rng([0, STREAM]).permutation(np.sort(parts["train"]))
    valid, train = np.split(shuffled, [max(1, round(VALID_SHARE_OF_TRAIN * len(shuffled)))])
    say(f"{source} has no validation nodes, so {len(valid):,} training nodes take their place.")
    return parts | {"train": train, "valid": valid}


def validates_few(dataset: Dataset) -> bool:
    is_binary = dataset.target_type.has_one_class and dataset.num_classes == 2
    has_few_positives = is_binary and class_counts(dataset.labels[dataset.valid], 2).min() < FEW_POSITIVES
    return len(dataset.valid) < FEW_NODES or bool(has_few_positives)


def in_turns(dataset: Dataset, parts: int) -> list[Split]:
    """The dataset's split, and then one for each part of its training nodes, which swaps places with validation."""
    shuffled, valid = np.random.default_rng([STREAM, 2]).permutation(dataset.train), dataset.valid
    if dataset.target_type.has_one_class:
        shuffled = shuffled[np.argsort(dataset.labels[shuffled], kind="stable")]
    turns = [valid, *(np.sort(shuffled[part::parts]) for part in range(min(parts, len(shuffled))))]
    return [Split(np.setdiff1d(np.union1d(shuffled, valid), turn), turn, dataset.test) for turn in turns]


def per_class(dataset: Dataset, train: int, valid: int, test: int | None, seed: int) -> Split:
    """So many nodes of each class. Without `test`, the rest."""
    random, parts = np.random.default_rng([seed, STREAM]), []
    wanted = train + valid + (test or 1)
    for label, members in _classes(dataset, "split=per_class").items():
        if len(members) < wanted:
            raise FarhopError(
                f"Class {label} has {len(members):,} labelled nodes, and this split needs {wanted:,} of each class. "
                "Lower split.train and split.valid, or use split=random."
            )
        parts.append(np.split(random.permutation(members), np.cumsum([train, valid, test or len(members)]))[:3])
    return _join(parts)


def as_planetoid(dataset: Dataset, train: int, valid: int, test: int, seed: int, count_unlabelled: bool) -> Split:
    """`train` nodes of each class, then `valid` and `test` nodes from all that are left.

    The draws are those of Luo et al. (2024), from torch's generator. Their loader puts Citeseer's unlabelled nodes in
    the first class. `count_unlabelled` draws likewise, and then takes those nodes out.
    """
    import torch

    generator = torch.Generator().manual_seed(seed)

    def shuffled(nodes: np.ndarray) -> np.ndarray:
        return nodes[torch.randperm(len(nodes), generator=generator).numpy()]

    classes = _classes(dataset, "split=planetoid")
    smallest = min(classes, key=lambda label: len(classes[label]))
    if (size := len(classes[smallest])) < train:
        raise FarhopError(f"Class {smallest} has {size:,} labelled nodes, fewer than split.train={train}. Lower it.")
    if (left := sum(map(len, classes.values())) - train * len(classes)) < valid + test:
        raise FarhopError(
            f"{left:,} labelled nodes are left for split.valid={valid} and split.test={test}. Lower them."
        )
    first, *others = classes.values()
    if count_unlabelled:
        first = np.union1d(first, np.flatnonzero(~dataset.is_labelled()))
    drawn = [shuffled(members) for members in (first, *others)]
    rest = shuffled(np.concatenate([members[train:] for members in drawn]))
    parts = np.concatenate([members[:train] for members in drawn]), rest[:valid], rest[valid : valid + test]
    return Split(*(ids[dataset.is_labelled(ids)] for ids in parts))


def fewer_labels(dataset: Dataset, train: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """That share of each class's training nodes, and at least one. A smaller share is part of a larger one."""
    shuffled = np.random.default_rng([seed, STREAM, 1]).permutation(np.sort(train))
    classes = dataset.labels[shuffled] if dataset.target_type.has_one_class else np.zeros(len(train))
    groups = (shuffled[classes == label] for label in np.unique(classes))
    return np.concatenate([members[: max(1, round(fraction * len(members)))] for members in groups])


def by_time(dataset: Dataset, train_from: float, valid_from: float, test_from: float) -> Split:
    times, labelled = dataset.times("split=time"), dataset.is_labelled()
    bounds = pairwise([train_from, valid_from, test_from, np.inf])
    split = Split(*(np.flatnonzero(labelled & (times >= start) & (times < stop)) for start, stop in bounds))
    for name, ids in split._asdict().items():
        if not len(ids):
            first, last = (time_text(end(times), dataset) for end in (np.nanmin, np.nanmax))
            raise FarhopError(
                f"These dates leave the {name} split empty. split.train_from, split.valid_from and split.test_from "
                f"must rise, and the dataset runs from {first} to {last}. With split=time they also take shares, "
                "such as 60%. split=random ignores the dates."
            )
    return split


def _classes(dataset: Dataset, setting: str) -> dict[int, np.ndarray]:
    if not (kind := dataset.target_type).has_one_class:
        raise FarhopError(f"{setting} needs one class for each node, and this task is {kind.name}. Use split=random.")
    labelled = np.flatnonzero(dataset.is_labelled())
    by_class = labelled[np.argsort(dataset.labels[labelled], kind="stable")]
    if not len(by_class):
        raise FarhopError("No node has a label.")
    labels, starts = np.unique(dataset.labels[by_class], return_index=True)
    return dict(zip(labels.tolist(), np.split(by_class, starts[1:]), strict=True))


def _join(parts: list[list[np.ndarray]]) -> Split:
    return Split(*map(np.concatenate, zip(*parts, strict=True)))
