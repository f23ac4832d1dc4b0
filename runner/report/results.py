"""Reading finished and failed runs."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from farhop.runner.config.provenance import flat_settings
from farhop.runner.process.files import RUN_FORMAT, run_name

Score = Annotated[float, Field(ge=0, le=1)]


class Run(BaseModel):
    """The fields of result.json that a report uses. A default is what holds for the results that lack the field."""

    model_config = ConfigDict(allow_inf_nan=False)

    folder: Path
    dataset: str
    model: str
    tricks: list[str]
    seed: int
    configuration: str
    metric: str
    valid: Score
    test: Score
    parameters: int
    seconds: Annotated[float, Field(ge=0)]
    generated: bool = False
    split: dict[str, int] = {}
    protocol: dict[str, Any] = {"split": "public"}
    data: str = ""
    setup: str | None = None
    started: str = ""
    device: str = "cpu"
    processes: int = 1
    command: list[str] | None = None
    settings: dict[str, Any] | None = None

    @staticmethod
    def of(result: dict[str, Any], output: Path) -> "Run":
        return Run(**result, folder=output / run_name(result))

    def all_settings(self) -> dict[str, Any]:
        if self.settings is not None:
            return self.settings
        try:
            return flat_settings(yaml.safe_load((self.folder / "config.yaml").read_bytes()))
        except (OSError, yaml.YAMLError, TypeError, AttributeError):
            return {}


class Failure(NamedTuple):
    name: str
    cause: str


def read_runs(output: Path) -> tuple[list[Run], list[Failure]]:
    """The training runs at any depth, oldest first. A file that cannot be read is one more failure."""
    runs, failures = [], []
    for folder, has_result in _run_folders(output):
        outcome = _read(folder) if has_result else "Unfinished: it is running, or was killed."
        if isinstance(outcome, Run):
            runs.append(outcome)
        elif outcome:
            failures.append(Failure(os.path.relpath(folder, output), outcome))
    return sorted(runs, key=lambda run: (run.started, run.configuration, run.seed)), sorted(failures)


def _run_folders(output: Path) -> Iterator[tuple[Path, bool]]:
    for folder, subfolders, files in os.walk(output):
        if "result.json" in files or "metrics.jsonl" in files:
            subfolders.clear()
            yield Path(folder), "result.json" in files
        subfolders[:] = [name for name in subfolders if name not in ("multirun", "wandb")]


def _read(folder: Path) -> Run | str | None:
    """The run, or why it has no scores, or None for a folder that no report is about."""
    try:
        result = json.loads((folder / "result.json").read_bytes())
        if result["format"] > RUN_FORMAT:
            return f"It has format {result['format']}. Upgrade farhop to read it."
        if result.get("task", "train") != "train" or result.get("stopped") == "pruned":
            return None
        if result["status"] != "finished":
            return str(result.get("error") or "It failed.")
        return Run.model_validate({**result, "folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        return f"result.json is damaged ({first['loc'][0]}: {first['msg']})."
    except (OSError, ValueError, KeyError, TypeError) as error:
        return f"result.json is damaged ({error!r})."
