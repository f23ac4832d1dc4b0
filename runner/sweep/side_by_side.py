"""The default way to launch: jobs run in this process, and those of small runs in joblib's workers, one for each core.

A small run takes one thread wherever it is, and any other comes back to run alone, so no score depends on the way.
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from statistics import fmean

from hydra.plugins.launcher import Launcher

from farhop.runner.config.arguments import key_of_override
from farhop.runner.process.allocation import allocated_cores, allocated_memory
from farhop.runner.process.slots import ON_ONE_CORE
from farhop.runner.sweep.jobs import Job
from farhop.runner.sweep.launching import launch

# A worker takes about two seconds to start, and holds torch and a small graph.
WORTH_STARTING_SECONDS, WORKER_BYTES = 6, 2 * 2**30
OF_THE_DATA = ("dataset", "experiment", "transform", "device", "threads")


class SideBySide:
    """Only a job knows its size. So the first on each graph runs here, and shows whether that graph is small.

    Args:
        new_pool: Sets up joblib's launcher with so many workers.
        runs_left: In the whole sweep.
    """

    def __init__(self, here: Launcher, new_pool: Callable[[int], Launcher], runs_left: Callable[[], int]) -> None:
        self._here, self._new_pool, self._runs_left = here, new_pool, runs_left
        self._small: set[tuple[str, ...]] = set()
        self._seconds: list[float] = []
        self._pool: Launcher | None = None

    def launch(self, batch: Sequence[Sequence[str]], first: int, sweep: Path) -> list[Job]:
        jobs: list[Job] = []
        while waiting := batch[len(jobs) :]:
            small = list(takewhile(lambda words: _data_of(words) in self._small, waiting))
            if len(small) > 1 and self._is_worth_workers():
                jobs += self._in_workers(small, first + len(jobs), sweep)
            else:
                jobs.append(self._alone(waiting[0], first + len(jobs), sweep))
        return jobs

    def _alone(self, words: Sequence[str], number: int, sweep: Path) -> Job:
        (job,) = launch(self._here, [words], number, sweep)
        for result in job["results"]:
            if result["task"] == "train" and result.get("is_small") and not result.get("skipped"):
                self._small.add(_data_of(words))
                self._seconds.append(result["seconds"])
        return job

    def _in_workers(self, batch: Sequence[Sequence[str]], first: int, sweep: Path) -> list[Job]:
        self._pool = self._pool or self._new_pool(self._workers)
        jobs = launch(self._pool, [[*words, f"++hydra.job.env_set.{ON_ONE_CORE}='1'"] for words in batch], first, sweep)
        pairs = zip(batch, jobs, strict=True)
        return [self._alone(words, job["number"], sweep) if job.get("needs_cores") else job for words, job in pairs]

    def _is_worth_workers(self) -> bool:
        return bool(self._pool) or (
            fmean(self._seconds) * self._runs_left() > WORTH_STARTING_SECONDS and self._workers > 1
        )

    @cached_property
    def _workers(self) -> int:
        import joblib

        asked = os.environ.get("OMP_NUM_THREADS", "")
        cores = int(asked) if asked.isdigit() else allocated_cores() or joblib.cpu_count(only_physical_cores=True)
        return min(cores, joblib.cpu_count(), allocated_memory() // WORKER_BYTES)


def _data_of(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if key_of_override(word).partition(".")[0] in OF_THE_DATA)
