"""A multirun's jobs fail one by one, and the launching process reports on them all at the end.

Jobs may run in other processes, so each leaves a job.json in the sweep's folder.
"""

import json
import math
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from farhop.data.progress import say
from farhop.runner.files import write_json
from farhop.runner.mistakes import explain
from farhop.runner.table import print_results

FORMAT = 1


def run_job(task: Callable[[], list[dict[str, Any]]], fail_fast: bool) -> float:
    """Returns the mean validation score, which is what Hydra hands to a sweeper."""
    hydra = HydraConfig.get()
    results, failure = [], None
    if fail_fast and any(job["error"] for job in _jobs(Path(hydra.sweep.dir))):
        failure = "Not started, because an earlier job failed and fail_fast=true."
    else:
        try:
            results = task()
        except Exception as error:
            if (failure := explain(error)) is None:
                traceback.print_exc()
                failure = f"{type(error).__name__}: {error}"
            say(f"Error: {failure}")
    record = {"number": hydra.job.num, "overrides": list(hydra.overrides.task), "error": failure, "results": results}
    write_json(Path(hydra.runtime.output_dir) / "job.json", {"format": FORMAT, **record})
    return fmean(result["valid"] for result in results) if results else math.nan


class Summary(Callback):
    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        jobs = _jobs(Path(config.hydra.sweep.dir))
        shared = set.intersection(*(set(job["overrides"]) for job in jobs)) if len(jobs) > 1 else set()
        for job in jobs:
            job["overrides"] = [override for override in job["overrides"] if override not in shared]
        if finished := [(job["overrides"], job["results"]) for job in jobs if job["results"]]:
            print_results(finished)
        if failed := [job for job in jobs if job["error"]]:
            say(f"{len(failed)} of {len(jobs)} jobs failed:")
            for job in failed:
                say(f"  #{job['number']} {' '.join(job['overrides'])}: {job['error']}")
            sys.exit(1)


def _jobs(folder: Path) -> list[dict[str, Any]]:
    jobs = [json.loads(path.read_text(encoding="utf-8")) for path in folder.rglob("job.json")]
    return sorted(jobs, key=lambda job: job["number"])
