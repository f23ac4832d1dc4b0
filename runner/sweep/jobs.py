"""A multirun's jobs fail one by one. They may run in other processes, so each leaves a job.json."""

import json
import math
import os
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from farhop.data.errors import is_machine_failure
from farhop.data.progress import say
from farhop.runner.config.errors import FULL_ERRORS, explain
from farhop.runner.config.invocation import Invocation
from farhop.runner.process.files import write_json
from farhop.runner.process.interruptions import Pruned, requeued_after_unwinding
from farhop.runner.process.slots import Slots, leave_if_asked_to_stop
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.tracking import stop_service

FORMAT = 1
# Beside the jobs' folders. It says which of them are trials, and which are results.
BENCHMARK_FILE = "benchmark.json"

Job = dict[str, Any]


def run_job(task: Callable[[], list[Result]], invocation: Invocation, output: str, fail_fast: bool) -> float:
    """Returns the mean validation score, which is what Hydra hands to a sweeper."""
    hydra = invocation.hydra
    sweep, folder = Path(hydra.sweep.dir), Path(hydra.runtime.output_dir)
    job = new_job(hydra.job.num, invocation.overrides) | {"output": str(Path(output).expanduser().absolute())}
    with requeued_after_unwinding(stop_service), Slots(sweep).take():
        leave_if_asked_to_stop()
        if fail_fast and any(other["error"] for other in read_jobs(sweep)):
            job |= {"error": "Not started, because an earlier job failed and fail_fast=true.", "lost": True}
        else:
            write_job(folder, job | {"running": True})
            try:
                job["results"] = task()
            except Pruned as error:
                job["pruned"] = True
                say(str(error))
            except Exception as error:
                job |= {"error": cause_of(error), "lost": is_machine_failure(error)}
                say(f"Error: {job['error']}")
        write_job(folder, job)
    return score_of(job)


def new_job(number: int, overrides: Sequence[str]) -> Job:
    return {"format": FORMAT, "number": number, "overrides": list(overrides), "error": None, "results": []}


def write_job(folder: Path, job: Job) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "job.json", job)


def read_jobs(sweep: Path) -> list[Job]:
    """By number. A job's record says `running` until it ends, and `lost` if its error says nothing of its settings."""
    jobs = [json.loads(path.read_text(encoding="utf-8")) for path in sweep.rglob("job.json")]
    # A job that died may have a second record, from the launcher.
    latest = {job["number"]: job for job in sorted(jobs, key=lambda job: not job.get("running"))}
    return [latest[number] for number in sorted(latest)]


def score_of(job: Job) -> float:
    return fmean(result["valid"] for result in job["results"]) if job["results"] else math.nan


def cause_of(error: Exception) -> str:
    if (cause := explain(error)) is None or FULL_ERRORS in os.environ:
        traceback.print_exception(error)
    return cause or f"{type(error).__name__}: {error}"
