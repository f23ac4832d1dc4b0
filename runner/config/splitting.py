"""The `split` settings: which nodes a run trains, validates and tests on, and which of them it may see."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from farhop.data import Dataset, FarhopError, Split, splits
from farhop.data.arrays import fingerprint
from farhop.data.cut_offs import USUAL_YEARS, cut_off, distinct_cut_offs, time_text
from farhop.data.graph import Sight
from farhop.data.progress import say_once
from farhop.runner.config.validation import AutoIsNone, Seed, StrictSettings

Fraction = Annotated[float, Field(gt=0, lt=1)]
ROUNDING = 1e-9


class SplitProtocol(StrictSettings):
    """A way to split a dataset for each seed, with the settings that every way has."""

    kind: str
    seed: Seed | None = None
    inductive: Annotated[bool | None, AutoIsNone] = None
    hide_valid: Annotated[bool | None, AutoIsNone] = None
    label_fraction: Annotated[float, Field(gt=0, le=1)] = 1.0

    def on(self, dataset: Dataset) -> "SplitProtocol":
        """These settings with nothing left to `auto`. Refuses a split that the dataset lacks."""
        inductive = self.hide_valid or (dataset.inductive if self.inductive is None else self.inductive)
        if self.hide_valid and self.inductive is False:
            raise FarhopError("split.hide_valid=true makes a task inductive. Set it to false, or split.inductive=true.")
        # Neighbours' means are taken again from the edges that each step sees.
        if inductive and dataset.derived_types and getattr(dataset.features, "is_learnt", True):
            raise FarhopError(
                f"The features of {', '.join(dataset.derived_types)} were computed from the whole graph, so they would "
                "reveal hidden nodes. Give your own with dataset.fill.folder, or set split.inductive=false."
            )
        if inductive and dataset.features_see_edges:
            raise FarhopError(
                "Computing features with dataset.features=structural or dataset.append reads every edge, so it would "
                "reveal hidden nodes. Set split.inductive=false."
            )
        return self._resolved(dataset).model_copy(update={"inductive": inductive, "hide_valid": bool(self.hide_valid)})

    def number(self, run_seed: int, dataset: Dataset) -> int | None:
        """Which fixed split or random draw a run takes."""
        return run_seed if self.seed is None else self.seed

    def content(self, dataset: Dataset) -> Any:
        """Hashes of whatever it reads that the dataset's key leaves out."""
        return None

    def apply(self, dataset: Dataset, number: int | None) -> Dataset:
        if number is None:
            return dataset
        dataset = dataset.with_split(self.draw(dataset, number))
        if self.label_fraction == 1:
            return dataset
        train = splits.fewer_labels(dataset, dataset.train, self.label_fraction, number)
        return dataset.with_split(Split(train, dataset.valid, dataset.test))

    def folds(self, dataset: Dataset) -> list[Split]:
        """The splits that cross-validate the dataset's, which comes first. None if it validates alone."""
        return []

    def pretraining_sight(self, dataset: Dataset, run_seed: int) -> Sight | None:
        """What an encoder may learn from, or None for every node."""
        return self.sights(self.apply(dataset, self.number(run_seed, dataset)))[0] if self.inductive else None

    def sights(self, dataset: Dataset) -> tuple[Sight, ...]:
        """Training's, then any wider one of validation. A graph that holds only hidden nodes is hidden whole."""

        def apart_from(hidden: list[np.ndarray], seen: list[np.ndarray]) -> Sight:
            shown, graph = np.ones(dataset.graph.num_nodes, bool), dataset.graph_ids
            shown[np.concatenate(hidden)] = False
            if graph is not None:
                shown &= ~np.isin(graph, np.setdiff1d(graph[~shown], graph[np.concatenate(seen)]))
            return Sight(np.flatnonzero(shown))

        if not self.inductive:
            return ()
        without_test = apart_from([dataset.test], [dataset.train, dataset.valid])
        if self.hide_valid:
            return apart_from([dataset.valid, dataset.test], [dataset.train]), without_test
        return (without_test,)

    def draw(self, dataset: Dataset, number: Any) -> Split:
        raise NotImplementedError

    def _resolved(self, dataset: Dataset) -> Any:
        return self


class Auto(SplitProtocol):
    """The first of the public split, the fixed ones, one by time and a random one that the dataset allows."""

    kind: Literal["auto"] = "auto"
    by_time: bool = False
    cross_validate: bool = False

    def on(self, dataset: Dataset) -> SplitProtocol:
        given = self.model_dump(include=SplitProtocol.model_fields.keys() - {"kind"})
        if dataset.has_split or dataset.fixed_splits:
            return (Public if dataset.has_split else Fixed)(**given).on(dataset)
        if dataset.time_unit and self.by_time and distinct_cut_offs(dataset):
            hides = self.inductive is not False
            given |= {"inductive": hides, "hide_valid": hides if self.hide_valid is None else self.hide_valid}
            return Time(train_from="auto", valid_from="auto", test_from="auto", **given).on(dataset)
        is_one_graph = dataset.graph_ids is None
        kind = CrossValidated if self.cross_validate and is_one_graph and self.label_fraction == 1 else Random
        return kind(stratified=dataset.stratify and dataset.target_type.has_one_class and is_one_graph, **given).on(
            dataset
        )


class Public(SplitProtocol):
    """The one published split."""

    kind: Literal["public"] = "public"

    def _resolved(self, dataset: Dataset) -> "Public":
        if not dataset.has_split:
            other = "fixed" if dataset.fixed_splits else "random"
            raise FarhopError(f"This dataset has no public split. Use split={other}.")
        if self.seed is not None and self.label_fraction == 1:
            raise FarhopError("There is one public split, so split.seed chooses nothing. Add split=random or fixed.")
        return self

    def number(self, run_seed: int, dataset: Dataset) -> int | None:
        return None if self.label_fraction == 1 else super().number(run_seed, dataset)

    def draw(self, dataset: Dataset, number: int | None) -> Split:
        return Split(dataset.train, dataset.valid, dataset.test)


class Fixed(SplitProtocol):
    """Several published splits, which seeds take in turn."""

    kind: Literal["fixed"] = "fixed"

    def _resolved(self, dataset: Dataset) -> "Fixed":
        if not (count := len(dataset.fixed_splits)):
            other = "public" if dataset.has_split else "random"
            raise FarhopError(f"This dataset has no fixed splits. Use split={other}.")
        if self.seed is not None and self.seed >= count:
            raise FarhopError(f"split.seed={self.seed} names no split: this dataset's run from 0 to {count - 1}.")
        return self

    def number(self, run_seed: int, dataset: Dataset) -> int:
        return (run_seed if self.seed is None else self.seed) % len(dataset.fixed_splits)

    def content(self, dataset: Dataset) -> Any:
        return [[fingerprint(np.asarray(ids)) for ids in split] for split in dataset.fixed_splits]

    def draw(self, dataset: Dataset, number: int) -> Split:
        return dataset.fixed_splits[number]


class Random(SplitProtocol):
    """Shares of the labelled nodes."""

    kind: Literal["random"] = "random"
    train: Fraction = 0.6
    valid: Fraction = 0.2
    test: Fraction | None = None
    stratified: bool = False

    def draw(self, dataset: Dataset, number: int) -> Split:
        if (total := self.train + self.valid + (self.test or 0)) > 1 + ROUNDING:
            raise FarhopError(f"split.train, split.valid and split.test add up to {total:g}. Lower them to fit in 1.")
        return splits.by_fraction(dataset, self.train, self.valid, self.test, number, self.stratified)


class CrossValidated(Random):
    """Where validation is small, each third of the training nodes takes a turn at it. The test nodes stay apart."""

    def folds(self, dataset: Dataset) -> list[Split]:
        return splits.in_turns(dataset, round(self.train / self.valid)) if splits.validates_few(dataset) else []


class PerClass(SplitProtocol):
    """So many nodes of each class."""

    kind: Literal["per_class"] = "per_class"
    train: PositiveInt
    valid: PositiveInt
    test: PositiveInt | None

    def draw(self, dataset: Dataset, number: int) -> Split:
        return splits.per_class(dataset, self.train, self.valid, self.test, number)


class Planetoid(SplitProtocol):
    """So many training nodes of each class, then validation and test nodes from the rest."""

    kind: Literal["planetoid"] = "planetoid"
    train: PositiveInt
    valid: PositiveInt
    test: PositiveInt
    count_unlabelled: bool = False

    def draw(self, dataset: Dataset, number: int) -> Split:
        return splits.as_planetoid(dataset, self.train, self.valid, self.test, number, self.count_unlabelled)


class Time(SplitProtocol):
    """Three spans of dates. Pre-training has the nodes dated before `train_from`."""

    kind: Literal["time"] = "time"
    train_from: float | str
    valid_from: float | str
    test_from: float | str

    def _resolved(self, dataset: Dataset) -> "Time":
        is_open = dataset.time_unit and all(getattr(self, name) == "auto" for name in USUAL_YEARS)
        cuts = {name: cut_off(name, getattr(self, name), dataset) for name in USUAL_YEARS}
        cuts = (is_open and distinct_cut_offs(dataset)) or cuts
        if dataset.time_unit:
            train, valid, test = (time_text(cut, dataset) for cut in cuts.values())
            say_once(
                f"Training nodes are dated from {train}, validation nodes from {valid} and test nodes from {test}."
            )
            if undated := np.count_nonzero(np.isnan(dataset.times("split=time")) & dataset.is_labelled()):
                say_once(f"Warning: {undated:,} labelled nodes have no date, so they are in no split.")
        return self.model_copy(update=cuts)

    def number(self, run_seed: int, dataset: Dataset) -> int | None:
        return 0 if self.label_fraction == 1 else super().number(run_seed, dataset)

    def content(self, dataset: Dataset) -> Any:
        return fingerprint(dataset.times("split=time"))

    def draw(self, dataset: Dataset, number: int) -> Split:
        split = splits.by_time(dataset, *map(float, (self.train_from, self.valid_from, self.test_from)))
        edges, limit = dataset.graph.times, float(self.valid_from if self.hide_valid else self.test_from)
        if self.inductive and edges is not None and len(edges) and edges.min() >= limit:
            raise FarhopError(
                f"Training would see no edge: it ends at {time_text(limit, dataset)}, and the first edge is dated "
                f"{time_text(edges.min(), dataset)}. Check that the nodes' and the edges' dates mean the same."
            )
        return split

    def sights(self, dataset: Dataset) -> tuple[Sight, ...]:
        limits = [(self.valid_from, self.hide_valid), (self.test_from, self.inductive)]
        return tuple(_dated_before(dataset, float(limit)) for limit, is_hidden in limits if is_hidden)

    def pretraining_sight(self, dataset: Dataset, run_seed: int) -> Sight:
        return _dated_before(dataset, float(self.train_from))


def _dated_before(dataset: Dataset, limit: float) -> Sight:
    """Undated nodes, such as authors, are always there."""
    return Sight(np.flatnonzero(~(dataset.times("split=time") >= limit)), limit)


SplitSettings = Annotated[Auto | Public | Fixed | Random | PerClass | Planetoid | Time, Field(discriminator="kind")]
