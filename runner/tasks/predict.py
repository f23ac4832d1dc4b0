"""Predict every node with one finished run, or with the mean of several."""

import glob
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import fingerprint, key_of
from farhop.data.eviction import leaving_no_entries
from farhop.data.progress import say, say_once
from farhop.data.targets import UNLABELLED
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.settings import Settings
from farhop.runner.core.problem import Scores
from farhop.runner.inference.applied_run import answers
from farhop.runner.inference.saved_predictor import opened
from farhop.runner.inference.served_run import ServedRun, added_to
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.devices import repeatable, threaded
from farhop.runner.process.files import replacing
from farhop.runner.process.machine import versions
from farhop.runner.storage.prediction_folder import publishing_predictions
from farhop.runner.storage.predictions import write_predictions, write_probabilities
from farhop.runner.storage.result_file import RUN_FORMAT


class Predicted(NamedTuple):
    """`record` is what predict.json holds, with the `folder` that it is in."""

    record: dict[str, Any]
    dataset: Dataset
    scores: Scores


def run(config: dict[str, Any]) -> None:
    print(predict(config).record["folder"] / "predictions.csv")


def predict(config: dict[str, Any]) -> Predicted:
    settings = Settings.parse(config)
    further = settings.predict.further
    with repeatable(settings.deterministic), threaded(settings.threads), leaving_no_entries():
        runs, served = opened(_folders(settings.checkpoint), config)
        if any(further) and settings.predict.embeddings:
            raise FarhopError("Embeddings are of a whole graph. Name it with dataset.nodes and dataset.edges.")
        if settings.predict.probabilities and runs[0].result.get("target_kind") == "number":
            raise FarhopError("The target is a number, which has no probabilities. Set predict.probabilities=false.")
        found = _Answers(runs, settings)
        scores = found.added(list(served)) if any(further) else Scores.mean_of(map(found.whole, served))

    about: dict[str, Any] = {"runs": [str(each.folder.path.resolve()) for each in runs], "data": found.data}
    about |= {"labels": settings.predict.labels, "final": [each.final is not None for each in runs]}
    folder = settings.output / "predictions" / f"{DatasetSource(found.section).name}_{key_of(about)[:12]}"
    record = {"format": RUN_FORMAT, **about, "dataset": found.section, "versions": versions()}
    with publishing_predictions(folder, record) as new:
        write_predictions(new / "predictions.csv", scores, found.named)
        if settings.predict.probabilities:
            write_probabilities(new / "probabilities.csv", scores, found.named)
        if found.embeddings:
            with replacing(new / "embeddings.npy") as path, path.open("wb") as file:
                np.save(file, np.concatenate(found.embeddings, axis=1))
    return Predicted(record | {"folder": folder}, found.named, scores)


class _Answers:
    """Asks the runs, and keeps what describes their answers."""

    named: Dataset
    section: dict[str, Any]
    data: str

    def __init__(self, runs: list[TrainedRun], settings: Settings) -> None:
        self._runs, self._settings, self.embeddings = runs, settings, list[np.ndarray]()

    def whole(self, served: ServedRun) -> Scores:
        self._meet(served)
        if not self._settings.predict.embeddings:
            return served.answers
        applied, scores = answers(served.run, served.applied)
        self.embeddings.append(applied.embeddings().numpy())
        return scores

    def added(self, served: list[ServedRun]) -> Scores:
        for each in served:
            self._meet(each)
        scores, ids, _ = added_to(served, self._settings.predict.further)
        self.named = self.named.unchecked(node_ids=ids)
        self.data = key_of(self.data, ids, fingerprint(scores.logits.numpy()))
        return scores

    def _meet(self, served: ServedRun) -> None:
        trained, dataset = served.run, served.graph.dataset
        if trained is self._runs[0]:
            self.named, self.section = _with_classes_of(trained, dataset), served.section
        elif _nodes_and_classes(self.named) != _nodes_and_classes(_with_classes_of(trained, dataset)):
            raise FarhopError(f"{trained.folder.path} has other nodes or classes than {self._runs[0].folder.path}.")
        self.data = dataset.key
        if trained.final:
            say_once("The final model, which learnt from all the labels, predicts each node whose label it never saw.")
        elif dataset.is_own and self._settings.refit is None:
            say(f"{trained.folder.path} has no final model, so only its training labels were learnt from.")


def _folders(given: list[Path]) -> list[Path]:
    if not given:
        raise FarhopError("task=predict needs checkpoint=<a finished run's folder>, or several as a list or with *.")
    folders = []
    for path in given:
        pattern = "*".join(map(glob.escape, str(path).split("*")))
        folders += [Path(each) for each in sorted(glob.glob(pattern)) if Path(each).is_dir()] or [path]  # noqa: PTH207
    return list(dict.fromkeys(folders))


def _with_classes_of(trained: TrainedRun, dataset: Dataset) -> Dataset:
    """Only to be written out. A graph without labels does not know the classes."""
    inputs = trained.inputs
    if inputs is None or (inputs.num_classes, inputs.class_names) == (dataset.num_classes, dataset.class_names):
        return dataset
    bare = Dataset(
        graph=dataset.graph, features=None, labels=np.full(dataset.graph.num_nodes, UNLABELLED), num_classes=1
    )
    return replace(bare, num_classes=inputs.num_classes, class_names=inputs.class_names, node_ids=dataset.node_ids)


def _nodes_and_classes(dataset: Dataset) -> tuple[Any, ...]:
    return dataset.graph.key, dataset.node_ids, dataset.num_classes, dataset.class_names
