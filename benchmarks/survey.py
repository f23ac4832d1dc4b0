"""Every model and task on a small and a large real graph, by the command line and from Python. It finds slow spots.

A model trains five epochs of its first candidate, with the graph and its hops in the cache after their first use.
There is no baseline, so no ratio. Give names of models or tasks to time only those.
"""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

from support.commands import Farhop, tables
from support.harness import cold_cache, mirror_or_skip, report, timed

from farhop.data import FarhopError
from farhop.runner import compare, load_dataset, predict, run
from farhop.runner.config import catalog

SHORT = "train.epochs=5", "auto.tries=1", "refit=false", "device=cpu", "wandb.mode=disabled"
OWN_SETTINGS = {"auto": ["model.minutes=0.3"]}
MODELS = [name for name in catalog.options("model") if name != "torch_module"]

Calls = dict[str, Callable[[], object]]


def seconds_of(call: Callable[[], object]) -> float | str:
    try:
        with redirect_stderr(StringIO()):
            return round(timed(call), 1)
    except (FarhopError, RuntimeError) as error:
        return f"refused: {error}"


def cases(folder: Path, data: list[str]) -> dict[str, Calls]:
    os.environ["FARHOP_CACHE"] = str(folder / "cache")
    command, dataset = partial(Farhop(), folder), load_dataset(data[0].removeprefix("dataset="), *data[1:])
    found: dict[str, Calls] = {"prepare": {"command": partial(command, "task=prepare", *data)}}
    for model in MODELS:
        words = f"model={model}", *SHORT, *OWN_SETTINGS.get(model, [])
        in_python = partial(run, dataset, *words, f"output={folder / 'python'}")
        found[model] = {"command": partial(command, *data, *words), "python": in_python}

    def checkpoint(output: str) -> Path:
        return next((folder / output).glob("*_gamlp_*"))

    tasks = {name: [f"task={name}"] for name in ("report", "export", "list", "cache")}
    tasks["pretrain"] = ["task=pretrain", *data, "model=gcn", "pretrain.epochs=1", "wandb.mode=disabled"]
    tasks["benchmark"] = ["-m", "task=benchmark", *data, *SHORT, "model=sgc,mlp", "benchmark.trials=3", "output=tuned"]
    found["predict"] = {"command": lambda: command("task=predict", f"checkpoint={checkpoint('outputs')}")}
    found["explain"] = {"command": lambda: command("task=explain", f"checkpoint={checkpoint('outputs')}")}
    found |= {name: {"command": partial(command, *words)} for name, words in tasks.items()}
    found["predict"]["python"] = lambda: predict(dataset, checkpoint("python"))
    found["report"]["python"] = partial(compare, f"output={folder / 'python'}")
    return found


def survey(folder: Path, data: list[str]) -> dict[str, Any]:
    times = {}
    for name, calls in cases(folder, data).items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            times[name] = {way: seconds_of(call) for way, call in calls.items()}
            print(folder.name, name, times[name], flush=True)
    return times


if __name__ == "__main__":
    mirror_or_skip()
    graphs = {"actor": ["dataset=actor"], "wordnet": tables("wordnet", nodes="nodes.csv.gz", edges="edges.csv.gz")}
    with cold_cache() as root:
        report(None, "cpu", **{name: survey(root / name, data) for name, data in graphs.items()})
