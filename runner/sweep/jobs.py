"""A multirun's jobs fail one by one. They may run in other processes, so each leaves a job.json."""

import json
import math
import os
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from farhop.data.errors import is_machine_failure
from farhop.data.progress import relayed, say
from farhop.runner.config.errors import FULL_ERRORS, explain
from farhop.runner.config.invocation import Invocation
from farhop.runner.process.files import write_json
from farhop.runner.process.interruptions import Pruned, requeued_after_unwinding
from farhop.runner.process.slots import NeedsCores, Slots, leave_if_asked_to_stop
from farhop.runner.storage.journal import Trace, tracing
from farhop.runner.storage.result_file import Result
from farhop.runner.storage.tracking import stop_service

FORMAT = 1
# Beside the jobs' folders. It says which of them are trials, and which are results.
BENCHMARK_FILE = "benchmark.json"
# Hydra's own sweepers have no display that would take a job's messages.
SHOWING_PROGRESS = ("GridSweeper", "OptunaSweeper")

Job = dict[str, Any]


def run_job(task: Callable[[], list[Result]], invocation: Invocation, config: Any) -> float:
    """Returns the mean validation score, which is what Hydra hands to a sweeper."""
    from farhop.runner.sweep.progress import send  # Help and mistakes are spared its imports.

    hydra = invocation.hydra
    sweep, folder = Path(hydra.sweep.dir), Path(hydra.runtime.output_dir)
    job = new_job(hydra.job.num, invocation.overrides) | {
        "output": str(Path(str(config.output)).expanduser().absolute())
    }
    tell = partial(send, sweep, job=job["number"])

    def relay(message: str) -> None:
        with suppress(OSError), (folder / "job.log").open("a", encoding="utf-8") as log:
            print(message, file=log)
        tell(message=message)

    with requeued_after_unwinding(stop_service), Slots(sweep).take():
        leave_if_asked_to_stop()
        if config.fail_fast is True and any(other["error"] for other in read_jobs(sweep)):
            job |= {"error": "Not started, because an earlier job failed and fail_fast=true.", "lost": True}
        else:
            write_job(folder, job | {"running": True})
            with (
                relayed(relay) if invocation.sweeper in SHOWING_PROGRESS else nullcontext(),
                tracing(invocation, lambda result: tell(result=result, words=job["overrides"])) as trace,
            ):
                job |= _outcome_of(task)
            job["trace"] = trace.model_dump(mode="json")
        write_job(folder, job)
        tell(ended=0 if job.get("needs_cores") else runs_of(config))
    return score_of(job)


def _outcome_of(task: Callable[[], list[Result]]) -> Job:
    try:
        return {"results": task()}
    except NeedsCores:
        return {"needs_cores": True}
    except Pruned as error:
        say(str(error))
        return {"pruned": True, "marks": error.marks, "seconds": error.seconds, "paused_run": error.folder}
    except Exception as error:
        say(f"Error: {(cause := cause_of(error))}")
        return {"error": cause, "lost": is_machine_failure(error)}


def runs_of(config: Any) -> int:
    """A mistake in it is the job's to report."""
    return config.runs if isinstance(config.runs, int) else 1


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


def trace_of(job: Job) -> Trace:
    return Trace.model_validate(job.get("trace", {}))


def score_of(job: Job) -> float:
    return fmean(result["valid"] for result in job["results"]) if job["results"] else math.nan


def cause_of(error: Exception) -> str:
    if (cause := explain(error)) is None or FULL_ERRORS in os.environ:
        traceback.print_exception(error)
    return cause or f"{type(error).__name__}: {error}"
