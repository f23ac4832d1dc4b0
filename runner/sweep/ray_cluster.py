"""Running a multirun's jobs as Ray tasks. All machines must see the working and output folders at the same paths."""

import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, run_job, setup_globals
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, open_dict
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from farhop.data.errors import FarhopError
from farhop.data.progress import console
from farhop.runner.config.errors import FULL_ERRORS
from farhop.runner.config.validation import AutoIsNone, StrictSettings, plugin_settings
from farhop.runner.sweep.callback import stop_jobs_on_signals

# A running cluster's workers do not inherit the command's environment.
FORWARDED: tuple[str, ...] = ("FARHOP_CACHE", "FARHOP_MIRROR", FULL_ERRORS, "THP_MEM_ALLOC_ENABLE")
FORWARDED += tuple(f"WANDB_{name}" for name in ("MODE", "API_KEY", "BASE_URL", "ENTITY", "IDENTITY_TOKEN_FILE"))


class RaySettings(StrictSettings):
    """The settings under hydra.launcher."""

    address: str | None
    cpus: PositiveInt | None
    cpus_per_job: PositiveInt
    gpus_per_job: Annotated[NonNegativeFloat | None, AutoIsNone]
    retries: NonNegativeInt


class Cluster:
    """Connects to Ray, or starts it, and runs batches of jobs."""

    def __init__(self, context: HydraContext, task: TaskFunction, config: DictConfig) -> None:
        self._settings = plugin_settings(RaySettings, config.hydra, "launcher")
        self._context, self._task, self._config = context, task, config

    def run(self, batch: Sequence[Sequence[str]], first: int) -> list[JobReturn]:
        ray, settings = self._connect(), self._settings
        present = ray.cluster_resources()
        gpus = min(1, present.get("GPU", 0)) if settings.gpus_per_job is None else settings.gpus_per_job
        # Ray would wait for ever. A running cluster may still grow.
        if settings.address is None and (settings.cpus_per_job > present["CPU"] or gpus > present.get("GPU", 0)):
            raise FarhopError(
                f"This machine has {present['CPU']:g} CPUs and {present.get('GPU', 0):g} GPUs. "
                "Lower hydra.launcher.cpus_per_job or hydra.launcher.gpus_per_job."
            )
        remote = ray.remote(num_cpus=settings.cpus_per_job, num_gpus=gpus, max_retries=settings.retries)(_run_remotely)
        place = Path.cwd(), {name: os.environ[name] for name in FORWARDED if name in os.environ}
        shared = ray.put((place, self._context, self._task, self._config, Singleton.get_state()))
        outcomes = []
        for task in [remote.remote(shared, list(job), number) for number, job in enumerate(batch, start=first)]:
            try:
                outcomes.append(JobReturn(status=JobStatus.COMPLETED, _return_value=ray.get(task)))
            except ray.exceptions.RayError as error:
                outcomes.append(JobReturn(status=JobStatus.FAILED, _return_value=getattr(error, "cause", error)))
        # Workers' last lines arrive a moment late, and would land below the report.
        time.sleep(0.5)
        return outcomes

    def _connect(self) -> Any:
        if self._settings.address is None:
            # Read when Ray is imported. Despite its name, it keeps Ray's servers on loopback on every system.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            # At Ray's usual priority, jobs all but stand still beside any other busy program.
            os.environ.setdefault("RAY_worker_niceness", "0")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        # Ray would fold lines that differ only in their numbers, as different seeds' do.
        os.environ.setdefault("RAY_DEDUP_LOGS", "0")
        if not console.is_terminal:
            os.environ.setdefault("RAY_COLOR_PREFIX", "0")
        import ray

        if ray.is_initialized():
            return ray
        if self._settings.address is not None:
            ray.init(self._settings.address, logging_level=logging.ERROR)
        else:
            # With the dashboard and statistics off, Ray still starts that server, which then asks three clouds'
            # metadata addresses where it runs. No option prevents it, and tasks do not need the server.
            with mock.patch("ray._private.node.Node.start_api_server"):
                ray.init("local", num_cpus=self._settings.cpus, include_dashboard=False, logging_level=logging.ERROR)
        # Ray has replaced the handler of SIGTERM.
        stop_jobs_on_signals(self._config)
        return ray


def _run_remotely(shared: tuple[Any, ...], overrides: list[str], number: int) -> float:
    (folder, variables), context, task, config, singletons = shared
    os.chdir(folder)
    os.environ.update(variables)
    setup_globals()
    Singleton.set_state(singletons)
    job = context.config_loader.load_sweep_config(config, overrides)
    with open_dict(job):
        job.hydra.job.id = job.hydra.job.num = number
    return run_job(task, job, "hydra.sweep.dir", "hydra.sweep.subdir", context).return_value
