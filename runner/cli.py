"""The `farhop` command. Everything slow is imported inside a job, so help and mistakes answer at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from farhop.data.progress import say
from farhop.runner import catalog, sweep
from farhop.runner.mistakes import explain, quote_if_needed
from farhop.runner.table import print_results

# Hydra would take a leading ~ in `output` for a folder's name.
OmegaConf.register_new_resolver("folder", lambda path: str(Path(str(path)).expanduser()), replace=True)


def main() -> None:
    sys.argv[1:] = map(quote_if_needed, sys.argv[1:])
    # Makes Hydra raise its errors instead of printing them, so that they can be reworded here.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    # torch then asks Linux for huge pages. Without them, each large tensor costs thousands of page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with _short_errors():
        _job()


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Finished runs are kept; repeat the command to go on.")
        sys.exit(130)
    except BrokenPipeError:
        # A reader such as `head` has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        say(f"Error: {message}")
        sys.exit(1)


@hydra.main(config_path="pkg://farhop.conf", config_name="config", version_base="1.3")
def _job(config: DictConfig) -> float | None:
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        return sweep.run_job(lambda: _run_task(config), fail_fast=config.fail_fast is True)
    # Also here, because Hydra adds a line of its own to any error that leaves a job.
    with _short_errors():
        if results := _run_task(config):
            print_results([([], results)])
    return None


def _run_task(config: DictConfig) -> list[dict[str, Any]]:
    # Last on the path, so that a user's models.py or data/ hides nothing.
    sys.path += [folder for folder in map(str, catalog.user_folders()) if folder not in sys.path]
    resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return hydra.utils.get_method(resolved["task"]["_target_"])(resolved) or []
