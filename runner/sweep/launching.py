"""Handing jobs to any launcher, so that one whose process dies fails alone."""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import count, groupby
from pathlib import Path
from typing import Any
from unittest import mock

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.errors import explain
from farhop.runner.sweep.jobs import Job, new_job, read_jobs, write_job

SECONDS_BETWEEN_SQUEUES = 20


def launch(launcher: Launcher, batch: Sequence[Sequence[str]], first: int, sweep: Path) -> list[Job]:
    overrides = dict(enumerate(batch, start=first))
    causes, gave_up = _causes(launcher, overrides)
    jobs = {job["number"]: job for job in read_jobs(sweep)}
    started = [number for number in overrides if jobs.get(number, {}).get("running")]
    if gave_up and len(batch) > 1 and (started or overrides.keys() & jobs.keys()):
        # joblib kills all its workers when one dies. Those that were running go on one by one, which finds the culprit.
        say("A job's process died, and the launcher stopped the others. They go on now.")
        waiting = [number for number in overrides if number not in jobs]
        stretches = [[number for _, number in run] for _, run in groupby(enumerate(waiting), lambda at: at[1] - at[0])]
        for numbers in [*([number] for number in started), *stretches]:
            again = launch(launcher, [overrides[number] for number in numbers], numbers[0], sweep)
            jobs |= zip(numbers, again, strict=True)
    for (number, words), cause in zip(overrides.items(), causes, strict=True):
        if number not in jobs or jobs[number].get("running"):
            own = [word for word in words if not word.lstrip("+").startswith("hydra.")]
            error = cause or f"It left no record in {sweep}. Share that folder."
            jobs[number] = new_job(number, own) | {"error": error, "lost": True}
            write_job(sweep / str(number), jobs[number])
    return [jobs[number] for number in overrides]


def _causes(launcher: Launcher, overrides: dict[int, Sequence[str]]) -> tuple[list[str | None], bool]:
    """Why each job has failed, if it has, and whether the launcher gave up on them all."""
    is_submitit = "submitit" in type(launcher).__module__
    try:
        with mock.patch("submitit.Job.results", _waiting_for_each()) if is_submitit else nullcontext():
            outcomes = launcher.launch(list(overrides.values()), initial_job_idx=min(overrides))
    except FarhopError:
        raise
    except Exception as error:
        return [f"The launcher gave up ({_first_line(error)}). Repeat the command to go on."] * len(overrides), True
    return [_cause_in(outcome) for outcome in outcomes], False


def _waiting_for_each() -> Callable[[Any], list[JobReturn]]:
    """In place of submitit's `results`. Hydra would leave at the first error, while the other jobs still run."""
    import submitit

    results = submitit.Job.results

    def wait(job: Any) -> list[JobReturn]:
        def is_over() -> bool:
            # `done` also holds, and for good, once accounting has seen the job suspended, resized or on a failed node.
            return job.done() and (job.paths.result_pickle.exists() or not on_slurm)

        on_slurm = isinstance(job, submitit.SlurmJob)
        try:
            for second in count(1):
                if is_over():
                    break
                if on_slurm and second % SECONDS_BETWEEN_SQUEUES == 0 and _has_left_the_queue(job) and not is_over():
                    raise FarhopError(f"Slurm's job {job.job_id} ended without a result. Its log is {job.paths.stderr}")
                time.sleep(1)
            return results(job)
        except Exception as error:
            return [JobReturn(status=JobStatus.FAILED, _return_value=error)]

    return wait


def _has_left_the_queue(job: Any) -> bool:
    """Only the queue knows whether a job will go on, and not every cluster has accounting."""
    answer = subprocess.run(["squeue", "--noheader", f"--jobs={job.job_id}"], capture_output=True, text=True)
    return not answer.stdout.strip() and (answer.returncode == 0 or "Invalid job id" in answer.stderr)


def _cause_in(outcome: Any) -> str | None:
    try:
        outcome.return_value  # noqa: B018 (Hydra raises the job's error here)
    except Exception as error:
        return explain(error) or _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
