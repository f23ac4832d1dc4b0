"""Reading the results of finished and failed runs."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from farhop.data.errors import FarhopError
from farhop.runner.config.keys import run_name
from farhop.runner.core.jackknife import GROUPS
from farhop.runner.core.metrics import METRICS, Metric, stored_metric
from farhop.runner.storage.result_file import RESULT_FILE, read_result


def _metric_named(name: Any) -> Metric:
    if str(name) not in METRICS:
        raise ValueError(f"this farhop has no metric named {name}")
    return METRICS[name]


class RareScores(BaseModel):
    """result.json's `rare`."""

    classes: list[str]
    metric: Annotated[Metric, BeforeValidator(_metric_named)]
    valid: float
    test: float
    constant: float


class BaselineScores(BaseModel):
    """result.json's `constant` and `without_edges`."""

    valid: float
    test: float


class FurtherScores(BaselineScores):
    """An entry of result.json's `metrics`."""

    higher_is_better: bool


class Run(BaseModel):
    """The fields of result.json that a report uses."""

    model_config = ConfigDict(allow_inf_nan=False)

    folder: Path
    dataset: str
    model: str
    tricks: list[str]
    seed: int
    configuration: str
    higher_is_better: bool | None = None
    metric: Metric
    valid: float
    test: float
    parameters: int
    seconds: Annotated[float, Field(ge=0)]
    generated: bool
    results_version: int
    split: dict[str, int]
    protocol: dict[str, Any]
    data: str
    setup: str
    started: str
    device: str
    processes: int
    command: list[str] | None
    settings: dict[str, Any]
    code: dict[str, Any] | None
    tried: int
    tuned_over: int | None
    test_jackknife: Annotated[list[float], Field(min_length=GROUPS, max_length=GROUPS)] | None
    constant: BaselineScores | None
    without_edges: BaselineScores | None = None
    rare: RareScores | None
    metrics: dict[str, FurtherScores] = {}
    costs: dict[str, float] = {}
    hardware: dict[str, Any] = {}
    # Set by a benchmark, whose row may have other settings on each split: the values that it swept.
    cell: dict[str, str] | None = None

    @field_validator("metric", mode="before")
    @classmethod
    def _named(cls, name: Any, fields: ValidationInfo) -> Metric:
        direction = fields.data.get("higher_is_better")
        return _metric_named(name) if direction is None else stored_metric(str(name), direction)

    @field_validator("valid", "test")
    @classmethod
    def _is_possible(cls, score: float, fields: ValidationInfo) -> float:
        if (metric := fields.data.get("metric")) and not metric.bounds[0] <= score <= metric.bounds[1]:
            raise ValueError(f"{metric.name} cannot be {score}")
        return score

    @property
    def machine(self) -> str:
        if not self.hardware:
            return "an unrecorded machine"
        return str(self.hardware.get("gpu") or f"{self.hardware.get('cpu')} (threads: {self.hardware.get('threads')})")

    @staticmethod
    def of(result: dict[str, Any], output: Path) -> "Run":
        return Run.model_validate(result | {"folder": output / run_name(result)})


class Failure(NamedTuple):
    """A run or job without scores, and why."""

    name: str
    cause: str


def read_runs(output: Path) -> tuple[list[Run], list[Failure]]:
    """The training runs at any depth, oldest first. A file that cannot be read is one more failure."""
    runs, failures = [], []
    for folder in _run_folders(output):
        if isinstance(outcome := _read(folder), Run):
            runs.append(outcome)
        elif outcome:
            failures.append(Failure(os.path.relpath(folder, output), outcome))
    return sorted(runs, key=lambda run: (run.started, run.configuration, run.seed)), sorted(failures)


def _run_folders(output: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(output):
        if RESULT_FILE in files or "metrics.jsonl" in files:
            subfolders.clear()
            yield Path(folder)
        subfolders[:] = [name for name in subfolders if name not in ("multirun", "wandb")]


def _read(folder: Path) -> Run | str | None:
    """The run, or why it has no scores, or None for a folder that no report is about."""
    try:
        if (result := read_result(folder)) is None:
            return "Unfinished: it is running, or was killed."
        if result["task"] != "train" or result.get("stopped") == "pruned":
            return None
        if result["status"] != "finished":
            return str(result.get("error") or "It failed.")
        return Run.model_validate({**result, "folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        return f"result.json is damaged ({first['loc'][0]}: {first['msg']})."
    except (FarhopError, OSError) as error:
        return str(error).replace(str(folder / RESULT_FILE), RESULT_FILE)
