"""Predict every node with one finished run, or with the mean of several."""

import glob
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import fingerprint, key_of
from farhop.data.eviction import leaving_no_entries
from farhop.data.features.structural import STRUCTURAL
from farhop.data.progress import say, say_once
from farhop.data.targets import UNLABELLED
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.core.problem import Scores
from farhop.runner.inference.predictor import Predictor, answers
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.devices import repeatable, threaded
from farhop.runner.process.files import replacing
from farhop.runner.process.machine import versions
from farhop.runner.runs.spec import Spec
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
    settings, invocation = Settings.parse(config), Invocation.current()
    runs = [TrainedRun(path, config, invocation) for path in _folders(settings.checkpoint)]
    sections = [_dataset_section(trained, config["dataset"], invocation) for trained in runs]
    with repeatable(settings.deterministic), threaded(settings.threads), leaving_no_entries():
        dataset, scores, embeddings = _averaged(runs, sections, settings)

    about: dict[str, Any] = {"runs": [str(each.folder.path.resolve()) for each in runs], "data": dataset.key}
    about |= {"labels": settings.predict.labels, "final": [each.final is not None for each in runs]}
    folder = settings.output / "predictions" / f"{DatasetSource(sections[0]).name}_{key_of(about)[:12]}"
    named = _with_classes_of(runs[0], dataset)
    record = {"format": RUN_FORMAT, **about, "dataset": sections[0], "versions": versions()}
    with publishing_predictions(folder, record) as new:
        write_predictions(new / "predictions.csv", scores, named)
        if settings.predict.probabilities:
            write_probabilities(new / "probabilities.csv", scores, named)
        if embeddings:
            with replacing(new / "embeddings.npy") as path, path.open("wb") as file:
                np.save(file, np.concatenate(embeddings, axis=1))
    return Predicted(record | {"folder": folder}, named, scores)


def _averaged(
    runs: list[TrainedRun], sections: list[dict[str, Any]], settings: Settings
) -> tuple[Dataset, Scores, list[np.ndarray]]:
    """The last run's dataset, the mean of the probabilities, and each run's embeddings if they are wanted."""
    first, total, embeddings, offsets = None, None, [], []
    # The seeds of one configuration read their files alike.
    last: dict[str, Dataset] = {}

    def predictor_of(section: dict[str, Any], trained: TrainedRun) -> Predictor:
        encoding = trained.encoding and [trained.encoding.text, *map(fingerprint, trained.encoding.arrays.values())]
        spec = Spec.parse(trained.config | {"dataset": section})
        if (reading := key_of(section, encoding)) not in last:
            last.clear()
            last[reading] = spec.source.load(settings.workspace(), trained.encoding)
        return Predictor(trained, spec, last[reading])

    for trained, section in zip(runs, sections, strict=True):
        predictor, scores = answers(trained, partial(predictor_of, section))
        dataset = predictor.dataset
        if trained.final:
            say_once("The final model, which learnt from all the labels, predicts each node whose label it never saw.")
        elif dataset.is_own and settings.refit is None:
            say(f"{trained.folder.path} has no final model, so only its training labels were learnt from.")
        own = _nodes_and_classes(_with_classes_of(trained, dataset))
        if (first := first or own) != own:
            raise FarhopError(f"{trained.folder.path} has other nodes or classes than {runs[0].folder.path}.")
        if settings.predict.probabilities and scores.targets.is_number:
            raise FarhopError("The target is a number, which has no probabilities. Set predict.probabilities=false.")
        total = scores.targets.summed(total, scores.logits)
        offsets += [] if scores.targets.offsets is None else [scores.targets.offsets / len(runs)]
        if settings.predict.embeddings:
            embeddings.append(predictor.embeddings().numpy())
    if total is not None and len(runs) > 1:
        targets = replace(scores.targets, offsets=torch.stack(offsets).sum(dim=0) if offsets else None)
        scores = Scores(scores.nodes, targets.mean_of(total, len(runs)), targets)
    return dataset, scores, embeddings


def _folders(given: list[Path]) -> list[Path]:
    if not given:
        raise FarhopError("task=predict needs checkpoint=<a finished run's folder>, or several as a list or with *.")
    folders = []
    for path in given:
        pattern = "*".join(map(glob.escape, str(path).split("*")))
        folders += [Path(each) for each in sorted(glob.glob(pattern)) if Path(each).is_dir()] or [path]  # noqa: PTH207
    return list(dict.fromkeys(folders))


def _dataset_section(trained: TrainedRun, commanded: dict[str, Any], invocation: Invocation) -> dict[str, Any]:
    """The run's dataset, with whatever the command changes."""
    typed = invocation.typed
    changed = {key.split(".")[1] for key in typed if key.startswith("dataset.")} & commanded.keys()
    section = trained.config["dataset"]
    is_same_kind = commanded["_target_"] == section["_target_"]
    if "dataset" in typed and not (is_same_kind and "url" not in commanded):
        return commanded
    if not is_same_kind and changed - {"features"}:
        raise FarhopError(f"dataset.{min(changed)} needs the dataset's kind too, such as dataset=table.")
    has_file = isinstance(section.get("features"), str) and section["features"] != STRUCTURAL
    if has_file and changed & {"graph", "nodes", "path"} and "features" not in changed:
        raise FarhopError(f"The run read {section['features']}. Name the new nodes' file with dataset.features.")
    if "graph" in changed:
        section = section | {"nodes": None, "edges": None}
    # One of several tables can be replaced alone.
    by_name = {key for key in changed if isinstance(section.get(key), dict) and isinstance(commanded[key], dict)}
    return section | {key: section[key] | commanded[key] if key in by_name else commanded[key] for key in changed}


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
