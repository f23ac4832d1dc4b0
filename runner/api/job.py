"""One job inside the caller's program, which finds its own state as it left it."""

import os
import random
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from farhop.data.errors import FarhopError
from farhop.data.held import holding
from farhop.data.progress import say_once
from farhop.runner.config.arguments import for_hydra, key_of_override
from farhop.runner.config.errors import explain_config_error
from farhop.runner.config.experiments import apply_group_overrides, blaming_overrides
from farhop.runner.config.invocation import Invocation, as_job

Folder = str | os.PathLike[str] | None
# Hydra's state, the generators and torch's switches belong to the whole process, so threads take turns.
_turn = threading.RLock()


def sweep_of(overrides: Sequence[str]) -> list[list[str]]:
    """Each combination's overrides."""
    if any(key_of_override(word).startswith("hydra") for word in overrides):
        raise FarhopError("grid runs in this process. Launchers and searches need the command line: farhop -m.")
    with _config_errors():
        (batch,) = BasicSweeper.split_arguments(
            OverridesParser.create().parse_overrides([*map(for_hydra, overrides)]), None
        )
    return batch


@contextmanager
def job(
    overrides: Sequence[str], config_dir: Folder, objects: dict[str, Any] | None = None
) -> Iterator[dict[str, Any]]:
    """Yields the config. Loaders find the caller's `objects` meanwhile."""
    with apart(config_dir, objects or {}) as folder, ExitStack() as stack:
        with _config_errors():
            composed = stack.enter_context(as_job([*map(for_hydra, overrides)], folder))
            apply_group_overrides(composed, Invocation.current())
            config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        if re.search(r"('_target_': '|'(max|min):)__main__\.", repr(config)) and not hasattr(
            sys.modules["__main__"], "__file__"
        ):
            say_once("Code in a notebook's cell has no file to show whether it has changed, so its runs are repeated.")
            config["rerun"] = True
        stack.enter_context(_own_wandb())
        stack.enter_context(blaming_overrides(config, Invocation.current()))
        yield config


@contextmanager
def apart(config_dir: Folder, objects: dict[str, Any]) -> Iterator[Path | None]:
    """For work with models that needs no config. Yields the absolute `config_dir`."""
    folder = None if config_dir is None else Path(config_dir).expanduser().absolute()
    if folder and not folder.is_dir():
        raise FarhopError(f"{folder} is no folder. Check config_dir.")
    with _turn, _default_modes(), _own_generators(), holding(objects), ExitStack() as stack:
        if folder and str(folder) not in sys.path:
            sys.path.append(str(folder))
            stack.callback(sys.path.remove, str(folder))
        yield folder


@contextmanager
def _config_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        message = explain_config_error(error).replace("Add -m to sweep", "Call farhop.runner.grid to sweep")
        raise FarhopError(message) from error


@contextmanager
def _default_modes() -> Iterator[None]:
    """Those of torch in a fresh process."""
    import torch

    with torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        # Only where needed, since it sends every call of torch through Python.
        if not torch.empty(0).is_cpu:
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def _own_generators() -> Iterator[None]:
    import numpy as np
    import torch

    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@contextmanager
def _own_wandb() -> Iterator[None]:
    """W&B reads its environment variables once. If farhop were to leave it started, the caller's would be ignored."""
    from farhop.runner.storage.tracking import is_started, stop_service

    was_started = is_started()
    try:
        yield
    finally:
        if not was_started:
            stop_service()
