"""The files of one run. docs/runs.md describes them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import yaml
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from farhop.data.arrays import row_spans
from farhop.data.errors import FarhopError
from farhop.data.propagation.label_hops import Labels
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Number, Targets
from farhop.runner.process.files import (
    MOVING,
    STAGING,
    WRITTEN,
    finish_publishing,
    locked,
    publishing,
    remove,
    replacing,
    write_json,
)
from farhop.runner.process.interruptions import Pruned
from farhop.runner.storage.result_file import DIAGNOSTICS_FILE, FINAL, RESULT_FILE, RUN_FORMAT, SCORED_NODES_FILE
from farhop.runner.storage.tensor_files import save_tensors
from farhop.runner.storage.upgrade import upgraded_config, upgraded_weight_name

METRICS_FILE, PROGRESS_FILE = "metrics.jsonl", "progress.safetensors"
# The runs inside a run, and the trials that its selection has made so far.
INNER, TRIALS = "inner", "selection"
# The model that has learnt from all the labels.
# It shows that the work in the folder is a rerun's, from which another rerun may go on.
RERUN_MARK = ".rerun"
# These end with the result that they belong to, also where the next one has no file of the same name.
OF_ONE_RESULT = ["predictions.*", "explain", "members", FINAL, TRIALS, RERUN_MARK]
OF_ONE_RESULT += [PROGRESS_FILE, f"{INNER}/*/{PROGRESS_FILE}"]

Log = Callable[[dict[str, Any]], None]
Weights = dict[str, Tensor]


def ignore(metrics: dict[str, Any]) -> None:
    """A `Log` for figures that nobody follows."""


class Checkpoint(NamedTuple):
    """A trained model: its weights, and the pseudo-labels that were in its label input."""

    weights: Weights
    pseudo_labels: Labels | None


class RunFolder:
    """Reads and writes the files of one run, apart from its result.json."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.predictions, self.scores = path / "predictions.csv", path / "scores.safetensors"
        self.scored_nodes, self.checkpoint = path / SCORED_NODES_FILE, path / "checkpoint.safetensors"
        self.out_of_fold = path / "out_of_fold.safetensors"

    @property
    def final(self) -> "RunFolder":
        return RunFolder(self.path / FINAL)

    def member(self, index: int) -> "RunFolder":
        """Of an ensemble's member, counted from 0."""
        return RunFolder(self.path / "members" / str(index))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Two jobs with the same configuration and seed take turns. Each first clears up after any crash."""
        with locked(self.path):
            finish_publishing(self.path, RESULT_FILE, OF_ONE_RESULT)
            # safetensors writes under the second name.
            for path in [*self.path.glob("*.partial"), *self.path.glob(".tmp*")]:
                path.unlink()
            yield

    @contextmanager
    def publishing(self) -> Iterator["RunFolder"]:
        """Yields a folder for a new result, which then replaces the old one and all that was derived from it."""
        with publishing(self.path, RESULT_FILE, OF_ONE_RESULT) as staging:
            yield RunFolder(staging)

    def begin_rerun(self) -> None:
        """Drops all the work that a run could reuse, unless an interrupted rerun did it. The result stays."""
        if not (self.path / RERUN_MARK).exists():
            self.discard(INNER, PROGRESS_FILE, TRIALS)
            (self.path / RERUN_MARK).touch()

    def discard(self, *names: str) -> None:
        for name in names:
            remove(self.path / name)

    @property
    def has_leftovers(self) -> bool:
        """Of a job that was killed just as it finished."""
        return any(any(self.path.glob(name)) for name in (STAGING, WRITTEN, MOVING))

    def write_config(self, as_yaml: str) -> None:
        with replacing(self.path / "config.yaml") as partial:
            partial.write_text(f"# farhop run, format {RUN_FORMAT}\n{as_yaml}", encoding="utf-8")

    def read_config(self) -> dict[str, Any]:
        """As plain data: nothing in it is resolved or imported."""
        with _reading(path := self.path / "config.yaml"):
            config = yaml.safe_load(path.read_bytes())
            return upgraded_config(config | {section: {**config[section]} for section in ("dataset", "model", "train")})

    def write_metrics(self, lines: list[dict[str, Any]]) -> None:
        with replacing(self.path / METRICS_FILE) as partial:
            partial.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")

    def read_metrics(self) -> list[dict[str, Any]]:
        with _reading(path := self.path / METRICS_FILE):
            return [json.loads(line) for line in path.read_bytes().splitlines()]

    def replay(self, log: Log, seconds: float) -> None:
        """Gives it the epochs of a run that took so long. A pause gets its share of that time."""
        for number, metrics in enumerate(lines := self.read_metrics(), 1):
            try:
                log(metrics)
            except Pruned as pause:
                pause.seconds = seconds * number / len(lines)
                raise

    @contextmanager
    def live_metrics(self) -> Iterator[Log]:
        """Appends a line for each epoch of an unfinished run."""
        with (self.path / METRICS_FILE).open("w", encoding="utf-8", buffering=1) as file:
            yield lambda metrics: print(json.dumps(metrics), file=file)

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        tensors = _prefixed("model", checkpoint.weights)
        if labels := checkpoint.pseudo_labels:
            tensors |= {"pseudo_labels.nodes": labels.nodes, "pseudo_labels.rows": labels.rows}
        save_tensors(self.checkpoint, tensors)

    def read_checkpoint(self) -> Checkpoint:
        with _reading(self.checkpoint):
            tensors = load_file(self.checkpoint)
            nodes = tensors.pop("pseudo_labels.nodes", None)
            pseudo_labels = None if nodes is None else Labels(nodes, tensors.pop("pseudo_labels.rows"))
        return Checkpoint({name.removeprefix("model."): value for name, value in tensors.items()}, pseudo_labels)

    def load_into(self, model: nn.Module) -> Labels | None:
        """Fills in all of the model's weights, and returns the pseudo-labels that were in its label input."""
        (weights, pseudo_labels), wanted = self.read_checkpoint(), set(model.state_dict())
        try:
            model.load_state_dict({upgraded_weight_name(name, wanted): value for name, value in weights.items()})
        except RuntimeError as error:
            raise FarhopError(
                f"{self.checkpoint} does not fit the model in config.yaml ({str(error).splitlines()[-1].strip()}). "
                "Restore both files, and the model's code if it is your own."
            ) from error
        return pseudo_labels

    def write_encoder(self, weights: Weights, seen: Tensor) -> None:
        """`seen` holds the nodes that it learnt from."""
        save_tensors(self.path / "encoder.safetensors", _prefixed("encoder", weights) | {"seen_nodes": seen})

    def read_encoder(self) -> tuple[Weights, Tensor]:
        with _reading(path := self.path / "encoder.safetensors"):
            tensors = load_file(path)
            seen = tensors.pop("seen_nodes")
        return {name.removeprefix("encoder."): value for name, value in tensors.items()}, seen

    def write_diagnostics(self, diagnostics: dict[str, Any]) -> None:
        write_json(self.path / DIAGNOSTICS_FILE, {"format": RUN_FORMAT, **diagnostics})

    def write_scores(self, scores: Scores, dtype: torch.dtype = torch.float16, path: Path | None = None) -> None:
        """Half precision halves what is, on a large graph, the folder's largest file."""
        path = path or self.scores
        if scores.targets.is_number:
            return save_tensors(path, {"nodes": scores.nodes, "values": scores.targets.classes(scores.logits)})
        stored = torch.empty(scores.logits.shape, dtype=dtype)
        for rows in row_spans(*stored.shape):
            stored[rows] = scores.targets.log_probabilities(scores.logits[rows]).clamp_min(torch.finfo(dtype).min)
        return save_tensors(path, {"nodes": scores.nodes, "log_probabilities": stored})

    def read_scores(self, targets: Targets, path: Path | None = None) -> Scores:
        with _reading(path := path or self.scores):
            tensors = load_file(path)
            if isinstance(targets, Number):
                return Scores(tensors["nodes"], targets.standardised(tensors["values"]), targets)
            return Scores(tensors["nodes"], targets.logits_of(tensors["log_probabilities"].float()), targets)


def _prefixed(prefix: str, weights: Weights) -> Weights:
    # Cloned, because safetensors refuses tensors that share memory, as tied weights do.
    return {f"{prefix}.{name}": value.detach().cpu().clone() for name, value in weights.items()}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, SafetensorError, yaml.YAMLError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise FarhopError(f"{path} is missing or damaged. Repeat that run with rerun=true.") from error
