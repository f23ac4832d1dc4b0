"""A multirun's jobs fail one by one. They may run in other processes, so each leaves a job.json."""

import json
import math
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.errors import explain
from farhop.runner.config.invocation import Invocation
from farhop.runner.process.files import write_json
from farhop.runner.process.interruptions import Pruned
from farhop.runner.process.slots import Slots, asked_to_stop
from farhop.runner.storage.result_file import Result

FORMAT = 1

Job = dict[str, Any]


def run_job(task: Callable[[], list[Result]], invocation: Invocation, output: str, fail_fast: bool) -> float:
    """Returns the mean validation score, which is what Hydra hands to a sweeper."""
    hydra = invocation.hydra
    sweep, folder = Path(hydra.sweep.dir), Path(hydra.runtime.output_dir)
    job = new_job(hydra.job.num, invocation.overrides) | {"output": str(Path(output).expanduser().absolute())}
    with Slots(sweep).take():
        if asked_to_stop():
            raise KeyboardInterrupt
        if fail_fast and any(other["error"] for other in read_jobs(sweep)):
            job["error"] = "Not started, because an earlier job failed and fail_fast=true."
        else:
            try:
                job["results"] = task()
            except Pruned as error:
                job["pruned"] = True
                say(str(error))
            except Exception as error:
                job["error"] = cause_of(error)
                say(f"Error: {job['error']}")
        write_job(folder, job)
    return score_of(job)


def sweep_folder(config: DictConfig) -> Path:
    """Passed on to the jobs. Their own `output` may differ, and would lead them to another."""
    folder = Path(config.hydra.sweep.dir).absolute()
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir={QuotedString(str(folder), Quote.single).with_quotes()}")
    return folder


def launch(launcher: Launcher, batch: Sequence[Sequence[str]], first: int, sweep: Path) -> list[Job]:
    """A process that dies, as for lack of memory, makes a launcher raise. That fails its jobs, not the sweep."""
    try:
        outcomes = launcher.launch(batch, initial_job_idx=first)
        causes = [_cause_in(outcome) for outcome in outcomes]
    except FarhopError:
        raise
    except Exception as error:
        causes = [f"The launcher gave up ({_first_line(error)}). Repeat the command to go on."] * len(batch)
    jobs = {job["number"]: job for job in read_jobs(sweep)}
    for number, (overrides, cause) in enumerate(zip(batch, causes, strict=True), start=first):
        if number not in jobs:
            own = [override for override in overrides if not override.startswith("hydra.")]
            jobs[number] = new_job(number, own) | {
                "error": cause or f"It left no record in {sweep}. Share that folder."
            }
            write_job(sweep / str(number), jobs[number])
    return [jobs[number] for number in range(first, first + len(batch))]


def new_job(number: int, overrides: Sequence[str]) -> Job:
    return {"format": FORMAT, "number": number, "overrides": list(overrides), "error": None, "results": []}


def write_job(folder: Path, job: Job) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "job.json", job)


def read_jobs(sweep: Path) -> list[Job]:
    jobs = [json.loads(path.read_text(encoding="utf-8")) for path in sweep.rglob("job.json")]
    return sorted(jobs, key=lambda job: job["number"])


def score_of(job: Job) -> float:
    return fmean(result["valid"] for result in job["results"]) if job["results"] else math.nan


def cause_of(error: Exception) -> str:
    if (cause := explain(error)) is None:
        traceback.print_exception(error)
    return cause or f"{type(error).__name__}: {error}"


def _cause_in(outcome: Any) -> str | None:
    try:
        outcome.return_value  # noqa: B018 (Hydra raises the job's error here)
    except Exception as error:
        return explain(error) or _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
