"""Why a command that has finished before trains again."""

import glob
from functools import cache
from pathlib import Path

from farhop.data.errors import FarhopError
from farhop.runner.config.keys import KEY_LENGTH
from farhop.runner.storage.result_file import RESULT_FILE, Result, finished_result


def why_anew(result: Result, output: Path) -> str | None:
    """`result` is what is known of a run before it trains. None unless the same command has finished beside it."""
    any_key = glob.escape(result["configuration"][:-KEY_LENGTH]) + "?" * KEY_LENGTH
    pattern = f"{any_key}_seed{result['seed']}/{RESULT_FILE}"
    newest_first = sorted(((path.stat().st_mtime, path.parent) for path in output.glob(pattern)), reverse=True)
    for modified, folder in newest_first:
        if (earlier := _read(folder, modified)) and _is_same_command(earlier, result):
            return f"Training anew beside {earlier['configuration']}: {_difference(earlier, result)}."
    return None


@cache
def _read(folder: Path, modified: float) -> Result | None:
    """Each trial of a search would otherwise read all the others again."""
    try:
        return finished_result(folder)
    except FarhopError:
        return None


def _is_same_command(earlier: Result, result: Result) -> bool:
    if earlier.get("command") is None or result.get("command") is None:
        return earlier["results_version"] != result["results_version"]
    return sorted(earlier["command"]) == sorted(result["command"])


def _difference(earlier: Result, result: Result) -> str:
    if (version := earlier["results_version"]) != result["results_version"]:
        return f"it has results version {version}, and this farhop computes version {result['results_version']}"
    if earlier["setup"] != result["setup"]:
        return "the data or its split has changed"
    old, new = (each["code"]["own"] | each["settings"] | {"device": each["device"]} for each in (earlier, result))
    if changed := [key for key in new | old if key not in old or key not in new or old[key] != new[key]]:
        return f"{'the code of ' if changed[0] in result['code']['own'] else ''}{changed[0]} has changed"
    return "its teacher, a member, its encoder or the number of processes has changed"
