"""Rewording a user's mistake as a line or two that name the cause and the remedy."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from farhop.data.errors import FarhopError, is_out_of_memory, missing_extra, suggest
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.deciding import STACKED
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.own_code import is_own
from farhop.runner.process.interruptions import Terminated

# Set when the user has asked for tracebacks. HYDRA_FULL_ERROR cannot say so, since the command sets it too.
FULL_ERRORS = "FARHOP_FULL_ERROR"
TABLE_SETTINGS = ("graph", "nodes", "edges", "label", "time", "weight", "edge_values", "edge_type", "edge_time")
LAUNCHER_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm"}


class Unreproduced(FarhopError):
    """A score that task=reproduce did not reach. That is no mistake, so it has an exit status of its own."""

    def __init__(self, verdict: str, status: int) -> None:
        super().__init__(verdict)
        self.status = status


@contextmanager
def short_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as signal:
        say("Interrupted. Repeat the command to go on from here.")
        sys.exit(143 if isinstance(signal, Terminated) else 130)
    except Unreproduced as verdict:
        print(verdict)
        sys.exit(verdict.status)
    except BrokenPipeError:
        # A reader such as `head` has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if (message := explain(error)) is None or FULL_ERRORS in os.environ:
            raise
        say(f"Error: {message}")
        sys.exit(1)


def explain(error: BaseException) -> str | None:
    """None for an error that is no mistake of the user's, and deserves its traceback."""
    if isinstance(error, FarhopError):
        return str(error)
    if _comes_from_own_code(error) and not is_out_of_memory(error):
        return None
    if isinstance(error, HydraException | OmegaConfBaseException | YAMLError):
        return explain_config_error(error)
    if isinstance(error, ValueError) and str(error).startswith("Config group override must be"):
        return "Each group, such as dataset or model, takes a name that task=list shows. No trick is trick=none."
    if isinstance(error, ValueError) and str(error).startswith(("Only one of --run", "The --resolve flag")):
        return f"{error}. To see the settings, give --cfg job without -m."
    if isinstance(error, OSError) and error.strerror:
        path = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{path}. Check the folders given as output, cache and mirror."
    if is_out_of_memory(error):
        return "Out of memory. Lower train.batch_size, model.hidden or model.hops."
    return None


def _comes_from_own_code(error: BaseException) -> bool:
    """Whether the innermost frame outside the installed libraries is the user's, and not farhop's."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        if str(frame.f_globals.get("__name__")).startswith("farhop."):
            return False
        if is_own(Path(frame.f_code.co_filename)):
            return True
    return False


def explain_config_error(error: Exception) -> str:
    text = str(error).strip()
    if isinstance(error, OverrideParseException):
        return (
            f"Cannot read the argument {error.override}. Write key=value. A value with a comma, = or bracket "
            """in it needs quotes inside the shell's quotes: "output='my, runs'"."""
        )
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        if extra := LAUNCHER_EXTRAS.get(error.missing_cfg_file.removeprefix("hydra/launcher/")):
            return missing_extra("This launcher", extra)
        group, _, name = error.missing_cfg_file.rpartition("/")
        if not group.startswith("hydra/"):
            group, _, name = error.missing_cfg_file.partition("/")
        known = catalog.options(group, Invocation.current().config_dirs)
        if choices := [*known, *(error.options or [] if group != "experiment" else [])]:
            return f"There is no {group} named {name}. {suggest(name, choices)}"
    if match := re.match(r"Could not override '([^']+)'", text):
        return _unknown_setting(match[1], error)
    if "interpolation '${dataset}/${model}'" in text:
        return "A run has one dataset and one model. To try several, sweep: -m model=gcn,sage"
    if match := re.match(r"Ambiguous value for argument '(.*)'", text):
        return f"{match[1]} has several values. Add -m to sweep over them, or write a list as 'key=[a,b]'."
    return " ".join(" ".join(text.splitlines()[:3]).split())


def _unknown_setting(key: str, error: Exception) -> str:
    known = catalog.setting_names()
    group, _, rest = key.partition(".")
    if group == "hydra":
        return f"There is no setting {key}. Add --cfg hydra to list those of the launcher and the sweeper."
    if key in ("optimizer.lr", "optimizer.weight_decay"):
        return f"Set train.{rest}, or pretrain.{rest}. Every optimiser gets it from there."
    if key in known and group in STACKED:
        name = rest.partition(".")[0]
        return f"{key} needs {group}={name}. In a sweep where only some jobs have it, write ++{key}=..."
    if key in known and group == "split":
        return f"The chosen split has no setting {key}. Add split=random, per_class, planetoid or time."
    if group == "dataset" and rest in TABLE_SETTINGS:
        return f"The chosen dataset has no setting {key}. For your own files, add dataset=table."
    if key in known:
        return f"The chosen {group} has no setting {key}. Add --cfg job to list the settings it has."
    # Another dataset's or model's key would be refused in turn.
    if (node := getattr(error.__cause__, "parent_node", None)) is not None:
        known = catalog.keys_in(OmegaConf.to_container(node._get_root()))
    if nearest := get_close_matches(key.lower(), [name for name in known if name.endswith(f".{key}")] or known, 1, 0.3):
        return f"There is no setting {key}. Did you mean {nearest[0]}?"
    return f"There is no setting {key}. Add --cfg job to list the settings."
