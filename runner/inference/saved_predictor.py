"""A predictor's folder: its runs, the graph that they keep, and what they answer there."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.loaders.kept_graph import KeptGraph
from farhop.runner.config.invocation import Invocation
from farhop.runner.core.problem import Scores
from farhop.runner.inference.served_run import ServedRun, graphs_of, kept_graph, serve
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.files import locked, publishing, write_json
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.dataset_file import read_dataset, write_dataset
from farhop.runner.storage.run_folder import INNER, TRIALS
from farhop.runner.storage.tensor_files import read_state, write_state

FORMAT, RECORD_FILE, RUNS, GRAPHS = 1, "predictor.json", "runs", "graphs"
ANSWERS = "answers.safetensors"
NOT_NEEDED = shutil.ignore_patterns(".*", INNER, TRIALS, "wandb", "explain", "progress.safetensors", "predictions.*")


def is_saved(folder: Path) -> bool:
    return (folder / RECORD_FILE).exists()


def save(folder: Path, served: Sequence[ServedRun], about: dict[str, Any]) -> None:
    """It replaces an earlier predictor there, which may be the one that is being saved."""
    if not is_saved(folder) and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise FarhopError(f"{folder} holds something other than a predictor. Choose a new folder.")
    graphs = graphs_of(served)
    with locked(folder), publishing(folder, RECORD_FILE, [RUNS, GRAPHS]) as new:
        (new / GRAPHS).mkdir()
        for number, graph in enumerate(graphs):
            write_dataset(new / GRAPHS / f"{number}.safetensors", graph.dataset)
        for each in served:
            shutil.copytree(each.run.folder.path, copy := new / RUNS / each.run.folder.path.name, ignore=NOT_NEEDED)
            found = {"scored": each.scored, "answers": each.answers}
            state = {name: [s.nodes, s.read_as(each.run.targets), s.targets.offsets] for name, s in found.items()}
            write_state(copy / ANSWERS, state)
        runs = {each.run.folder.path.name: list(map(graphs.index, each.graphs)) for each in served}
        write_json(new / RECORD_FILE, {"format": FORMAT, "runs": runs, **about})


def load(folder: Path, command: dict[str, Any]) -> tuple[list[ServedRun], dict[str, Any]]:
    """The runs, and what `save` was told about them."""
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        version = int(record["format"])
        runs = {Path(name).name: list(map(int, graphs)) for name, graphs in record["runs"].items() if version <= FORMAT}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FarhopError(f"{folder} holds no saved predictor, or its {RECORD_FILE} is damaged.") from error
    if version > FORMAT:
        raise FarhopError(f"{folder} has format {version}. Upgrade farhop to read it.")
    graphs: dict[int, KeptGraph] = {}

    def served(run: TrainedRun, numbers: list[int]) -> ServedRun:
        if (number := numbers[0]) not in graphs:
            spec = Spec.parse(run.config)
            dataset = read_dataset(folder / GRAPHS / f"{number}.safetensors", spec.settings.workspace())
            graphs[number] = kept_graph(spec, dataset)
        final = served(run.final, numbers[-1:]) if run.final else None
        found = ServedRun(run, run.config["dataset"], graphs[number], final)
        # Without them, it computes them again.
        is_as_saved = command["refit"] is not False and command["predict"]["labels"] == "auto"
        stored = (is_as_saved and read_state(run.folder.path / ANSWERS, say_if_damaged=False)) or {}
        for key, (nodes, logits, offsets) in stored.items():
            vars(found)[key] = Scores(nodes, logits, replace(run.targets, offsets=offsets))
        return found

    trained = (TrainedRun(folder.absolute() / RUNS / name, command, Invocation.current()) for name in runs)
    return list(map(served, trained, runs.values())), record


def opened(folders: Sequence[Path], command: dict[str, Any]) -> tuple[list[TrainedRun], Iterable[ServedRun]]:
    """Runs' folders, or one predictor's, on the graph that the command names or else on their own."""
    invocation = Invocation.current()
    if len(folders) == 1 and is_saved(folders[0]):
        served = load(folders[0], command)[0]
        runs = [each.run for each in served]
        if not any(key.split(".")[0] == "dataset" for key in invocation.typed):
            return runs, served
    else:
        runs = [TrainedRun(path, command, invocation) for path in folders]
    return runs, serve(runs, [run.dataset_section(command["dataset"]) for run in runs])
