"""The `farhop` command. Everything slow is imported inside a job, so help and mistakes answer at once."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import hydra
from omegaconf import DictConfig, OmegaConf

from farhop.data.errors import FarhopError
from farhop.runner.config import catalog
from farhop.runner.config.arguments import flags_first, for_hydra
from farhop.runner.config.errors import FULL_ERRORS, Unreproduced, short_errors
from farhop.runner.config.experiments import apply_group_overrides, blaming_overrides
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.precheck import precheck
from farhop.runner.process.allocator import tune_allocator
from farhop.runner.process.interruptions import ENDING, handled, leave
from farhop.runner.process.slots import under_torchrun
from farhop.runner.storage import journal
from farhop.runner.storage.upgrade import with_optimisation
from farhop.runner.sweep import jobs
from farhop.runner.sweep.receipts import unless_finished

REPORT_TASK = "farhop.runner.tasks.report.run"

# Hydra would take a leading ~ in `output` for a folder's name.
OmegaConf.register_new_resolver("folder", lambda path: str(Path(str(path)).expanduser()), replace=True)


def main() -> None:
    if "--version" in sys.argv[1:]:  # Hydra would answer with its own.
        print(f"farhop {metadata.version('farhop')}")
        return
    sys.argv[1:] = map(for_hydra, flags_first(sys.argv[1:]))
    tune_allocator()
    with _raising_errors(), short_errors(), handled(ENDING, leave), _quick_help():
        if under_torchrun() and {"-m", "--multirun"} & set(sys.argv[1:]):
            raise FarhopError("torchrun spreads one configuration. Leave out -m, or spread the grid with a launcher.")
        _job()


@contextmanager
def _raising_errors() -> Iterator[None]:
    """Makes Hydra raise its errors instead of printing them, so that they can be reworded here."""
    os.environ[name := FULL_ERRORS if os.environ.get("HYDRA_FULL_ERROR") == "1" else "HYDRA_FULL_ERROR"] = "1"
    try:
        yield
    finally:
        del os.environ[name]


def _quick_help() -> AbstractContextManager[Any]:
    """Hydra would take a second to list the config groups, which farhop's help does not show."""
    if not {"-h", "--help"} & set(sys.argv[1:]):
        return nullcontext()
    from unittest import mock

    return mock.patch("hydra._internal.hydra.Hydra.format_config_groups", return_value="")


@hydra.main(config_path="pkg://farhop.conf", config_name="config", version_base="1.3")
def _job(config: DictConfig) -> float | None:
    tune_allocator()  # Again, for a launcher's workers.
    invocation = Invocation.current()
    if invocation.sweeper:
        task = partial(_run_task, config, invocation)
        return jobs.run_job(task, invocation, config)
    # Also here, because Hydra adds a line of its own to any error that leaves a job.
    with short_errors(), _recorded(config, invocation):
        if results := _run_task(config, invocation):
            from farhop.runner.report import analysis, rows, terminal
            from farhop.runner.report.results import Run

            runs = [Run.of(result, Path(str(config.output))) for result in results]
            terminal.print_report(analysis.analyse(rows.rows_of(runs), [], None, invocation.config_dirs))
    return None


@contextmanager
def _recorded(config: DictConfig, invocation: Invocation) -> Iterator[None]:
    """Notes a command that reports, or that comes to the end of its runs, whatever its verdict."""
    verdict = None
    with journal.tracing(invocation) as trace:
        try:
            yield
        except Unreproduced as error:
            verdict = error
    if trace.runs or config.task._target_ == REPORT_TASK:
        journal.record(invocation, Path(str(config.output)), [trace], [journal.Method(runs=trace.runs)])
    if verdict:
        raise verdict


def _run_task(config: DictConfig, invocation: Invocation) -> list[dict[str, Any]]:
    # Last on the path, so that a user's models.py or data/ hides nothing.
    sys.path += [folder for folder in map(str, invocation.config_dirs) if folder not in sys.path]
    apply_group_overrides(config, invocation)
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    resolved = with_optimisation(resolved)
    if under_torchrun() and resolved["task"]["_target_"] != catalog.TRAIN_TASK:
        raise FarhopError("torchrun spreads only task=train. Run this task with plain farhop.")
    if resolved.get("dry_run") and resolved["task"]["_target_"] not in (catalog.TRAIN_TASK, catalog.REPRODUCE_TASK):
        raise FarhopError("dry_run=true is for task=train and task=reproduce. Remove it.")

    def run() -> list[dict[str, Any]]:
        with blaming_overrides(resolved, invocation):
            if resolved["task"]["_target_"] == catalog.TRAIN_TASK:
                precheck(resolved, set(invocation.typed))
            return _import_task(resolved["task"]["_target_"])(resolved) or []

    # A trial has to report its scores as they come, also those of finished runs.
    return run() if invocation.is_trial or under_torchrun() else unless_finished(resolved, run)


@cache
def _import_task(target: str) -> Callable[[dict[str, Any]], Any]:
    """torch's many objects last. Searching them for cycles, now and at exit, would only slow the command."""
    gc.disable()
    try:
        return hydra.utils.get_method(target)
    finally:
        gc.freeze()
        gc.enable()
