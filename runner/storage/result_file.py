"""A run's result.json. Reports and finished grids read it without importing torch."""

import json
from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError
from farhop.runner.process.files import write_json
from farhop.runner.storage.upgrade import upgraded_result

# The version of every file in a run's folder.
FINAL = "final"
RUN_FORMAT = 1
RESULT_FILE, DIAGNOSTICS_FILE, SCORED_NODES_FILE = "result.json", "diagnostics.json", "scored_nodes.csv"

Result = dict[str, Any]


def read_result(folder: Path) -> Result | None:
    """None if there is no such file."""
    if not (path := folder / RESULT_FILE).exists():
        return None
    try:
        result = json.loads(path.read_bytes())
        if result["format"] > RUN_FORMAT:
            raise FarhopError(f"{path} has format {result['format']}. Upgrade farhop to read it.")
        return upgraded_result(result | {"status": result["status"]}, folder)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FarhopError(f"{path} is damaged ({error!r}). Move it away to run again.") from error


def finished_result(folder: Path) -> Result | None:
    result = read_result(folder)
    return result if result and result["status"] == "finished" else None


def require_result(folder: Path, task: str) -> Result:
    """The result of a finished run of that task."""
    if not folder.is_dir() or (result := finished_result(folder)) is None:
        raise FarhopError(f"{folder} holds no finished run. Give the folder that has its result.json.")
    if (found := result["task"]) != task:
        raise FarhopError(f"{folder} holds a run of task={found}. Give the folder of a task={task} run.")
    return result


def write_result(folder: Path, result: Result) -> Result:
    write_json(folder / RESULT_FILE, result := {"format": RUN_FORMAT, **result})
    return result
