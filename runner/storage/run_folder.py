"""The files of one run. docs/runs.md describes them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock
from omegaconf import OmegaConf
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from farhop.data.arrays import row_spans
from farhop.data.errors import FarhopError
from farhop.data.propagation.label_hops import Labels
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets
from farhop.runner.process.files import RUN_FORMAT, replacing, write_json
from farhop.runner.storage.tensor_files import save_tensors


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.predictions = path / "predictions.csv"
        self._result = path / "result.json"

    def lock(self) -> FileLock:
        """Two jobs with the same configuration and seed take turns."""
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".lock")

    def finished_result(self) -> dict[str, Any] | None:
        if not self._result.exists():
            return None
        try:
            result = json.loads(self._result.read_text(encoding="utf-8"))
            is_newer, finished = result["format"] > RUN_FORMAT, result["status"] == "finished"
        except (ValueError, KeyError, TypeError) as error:
            raise FarhopError(f"{self._result} is damaged ({error!r}). Move it away to run again.") from error
        if is_newer:
            raise FarhopError(f"{self._result} has format {result['format']}. Upgrade farhop to read it.")
        return result if finished else None

    def result_of(self, task: str) -> dict[str, Any]:
        """The result of a finished run of that task."""
        if not self.path.is_dir() or (result := self.finished_result()) is None:
            raise FarhopError(f"{self.path} holds no finished run. Give the folder that has its result.json.")
        if (found := result.get("task", "train")) != task:
            raise FarhopError(f"{self.path} holds a run of task={found}. Give the folder of a task={task} run.")
        return result

    def write_result(self, result: dict[str, Any]) -> dict[str, Any]:
        result = {"format": RUN_FORMAT, **result}
        write_json(self._result, result)
        return result

    def write_config(self, config: dict[str, Any]) -> None:
        with replacing(self.path / "config.yaml") as partial:
            partial.write_text(f"# farhop run, format {RUN_FORMAT}\n{OmegaConf.to_yaml(config)}", encoding="utf-8")

    def read_config(self) -> dict[str, Any]:
        """As plain data: nothing in it is resolved or imported."""
        path = self.path / "config.yaml"
        try:
            config = yaml.safe_load(path.read_bytes())
            return {**config, **{section: {**config[section]} for section in ("dataset", "model", "train")}}
        except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError) as error:
            raise _unreadable(path) from error

    @contextmanager
    def metrics(self, keep_old: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
        """Appends a line for each epoch. With `keep_old`, the old file stays until the new one is whole."""
        final = self.path / "metrics.jsonl"
        path = final.with_suffix(".jsonl.partial") if keep_old else final
        with path.open("w", encoding="utf-8", buffering=1) as file:
            yield lambda metrics: print(json.dumps(metrics), file=file)
        path.replace(final)

    def write_checkpoint(self, model: nn.Module, pseudo_labels: Labels | None) -> None:
        # Cloned, because safetensors refuses tensors that share memory, as tied weights do.
        tensors = {f"model.{name}": value.detach().cpu().clone() for name, value in model.state_dict().items()}
        if pseudo_labels is not None:
            tensors |= {"pseudo_labels.nodes": pseudo_labels.nodes, "pseudo_labels.rows": pseudo_labels.rows}
        save_tensors(self.path / "checkpoint.safetensors", tensors)

    def read_checkpoint(self, model: nn.Module) -> Labels | None:
        """Fills in all of the model's weights, and returns the pseudo-labels that were in its label input."""
        path = self.path / "checkpoint.safetensors"
        try:
            tensors = load_file(path)
            nodes = tensors.pop("pseudo_labels.nodes", None)
            pseudo_labels = None if nodes is None else Labels(nodes, tensors.pop("pseudo_labels.rows"))
        except (FileNotFoundError, SafetensorError, KeyError) as error:
            raise _unreadable(path) from error
        try:
            model.load_state_dict({name.removeprefix("model."): value for name, value in tensors.items()})
        except RuntimeError as error:
            raise FarhopError(
                f"{path} does not fit the model in config.yaml ({str(error).splitlines()[-1].strip()}). "
                "Restore both files, and the model's code if it is your own."
            ) from error
        return pseudo_labels

    def write_encoder(self, state: dict[str, Tensor], seen: Tensor) -> None:
        """`seen` holds the nodes that it learnt from."""
        tensors = {f"encoder.{name}": value.detach().cpu().clone() for name, value in state.items()}
        save_tensors(self.path / "encoder.safetensors", tensors | {"seen_nodes": seen})

    def read_encoder(self) -> tuple[dict[str, Tensor], Tensor]:
        try:
            tensors = load_file(path := self.path / "encoder.safetensors")
            seen = tensors.pop("seen_nodes")
        except (FileNotFoundError, SafetensorError, KeyError) as error:
            raise _unreadable(path) from error
        return {name.removeprefix("encoder."): value for name, value in tensors.items()}, seen

    def write_scores(self, scores: Scores) -> None:
        # Half precision halves what is, on a large graph, the folder's largest file.
        halves = torch.empty(scores.logits.shape, dtype=torch.float16)
        for rows in row_spans(*halves.shape):
            halves[rows] = scores.targets.log_probabilities(scores.logits[rows]).clamp_min(
                torch.finfo(torch.float16).min
            )
        save_tensors(self.path / "scores.safetensors", {"nodes": scores.nodes, "log_probabilities": halves})

    def read_scores(self, targets: Targets) -> Scores:
        path = self.path / "scores.safetensors"
        try:
            tensors = load_file(path)
            return Scores(tensors["nodes"], targets.logits_of(tensors["log_probabilities"].float()), targets)
        except (FileNotFoundError, SafetensorError, KeyError) as error:
            raise _unreadable(path) from error


def _unreadable(path: Path) -> FarhopError:
    return FarhopError(f"{path} is missing or damaged. Repeat that run with rerun=true.")
