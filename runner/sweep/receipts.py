"""Skipping a finished command or job at once. Naming its runs would take importing torch and reading the data.

So a finished job leaves a receipt: a file that lists its runs, filed under a hash of all that could give them other
names. Wherever that is in doubt there is no receipt, and the job finds its finished runs the slow way.
"""

import json
import os
import socket
import sysconfig
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from farhop.data.arrays import key_of
from farhop.data.errors import FarhopError
from farhop.data.formats.reading import parts_of
from farhop.data.progress import say
from farhop.runner.config import catalog
from farhop.runner.config.code_record import farhop_digest, skipped_line
from farhop.runner.config.keys import run_name
from farhop.runner.config.settings import OwnMetric, Settings
from farhop.runner.process.files import locked, write_json
from farhop.runner.storage.journal import note_run
from farhop.runner.storage.result_file import FINAL, Result, finished_result

FORMAT = 1
# Any change to the first two may change a loader. Installing into the first, or the last, may bring a GPU.
SURROUNDINGS = (Path(sysconfig.get_path("purelib")), catalog.BUILT_IN.with_name("data"), Path("/dev/nvidiactl"))
LOADERS_WITHOUT_FILES = ("digits", "synthetic", "motifs")
LOADERS_OF_ONE_FOLDER = (
    "planetoid",
    "geom_gcn",
    "npz",
    "heco",
    "hgb",
    "communities",
    "dgl_archives",
    "ogb",
    "ogb_typed",
)
FILE_SETTINGS, OTHER_FILES = ("graph", "nodes", "edges", "features"), ("folder", "members", "text_model")
COMPUTED_FEATURES = ("structural",)

Results = list[Result]


def unless_finished(config: dict[str, Any], train: Callable[[], Results]) -> Results:
    if (path := _receipt_of(config)) is None:
        return train()
    output = path.parents[2]
    if results := _redeem(path, output, config["predictions"]):
        say(skipped_line(results[0]["configuration"], results))
        for result in results:
            note_run(output / run_name(result), result)
        return results
    results = train()
    with locked(path.parent):
        runs = [run_name(each) for each in results]
        has_final = any((output / name / FINAL).exists() for name in runs)
        write_json(path, {"format": FORMAT, "runs": runs, "final": has_final})
    return results


def _redeem(path: Path, output: Path, needs_predictions: bool) -> Results:
    try:
        receipt = json.loads(path.read_bytes())
        folders = [output / name for name in receipt["runs"]] if receipt["format"] == FORMAT else []
        results = [finished_result(folder) for folder in folders]
        if receipt.get("final") and not all(finished_result(folder / FINAL) for folder in folders):
            return []
    except (FarhopError, OSError, ValueError, KeyError, TypeError):
        return []
    if needs_predictions and not all((folder / "predictions.csv").exists() for folder in folders):
        return []
    return [result | {"skipped": True} for result in results if result] if all(results) else []


def _receipt_of(config: dict[str, Any]) -> Path | None:
    if config["task"]["_target_"] != catalog.TRAIN_TASK or "WANDB_SWEEP_ID" in os.environ:
        return None
    settings, dataset = Settings.parse(config), config["dataset"]
    has_own_metric = any(isinstance(each, OwnMetric) for each in (settings.metric, *settings.metrics))
    if settings.rerun or settings.dry_run or settings.pretrained or has_own_metric:
        return None
    if (data := _files_of(dataset, settings)) is None or any(_reads_other_files(config)):
        return None
    files = [*SURROUNDINGS, *SURROUNDINGS[1].rglob("*.py"), *data]
    stamps = [(str(file.absolute()), _stamp(file)) for file in sorted(files)]
    key = key_of(config, stamps, farhop_digest(), socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    return settings.output / "multirun" / "receipts" / f"{key}.json"


def _files_of(dataset: dict[str, Any], settings: Settings) -> list[Path] | None:
    """All that its loader may read, or None if that is not known."""
    loader = str(dataset.get("_target_")).rpartition(".")[0].rpartition(".")[2]
    named = [parts_of(Path(name).expanduser()) for name in _named_files(dataset)]
    if loader == "table":
        return list(chain(*named)) if named and all(named) else None
    if named or loader not in (*LOADERS_WITHOUT_FILES, *LOADERS_OF_ONE_FOLDER):
        return None
    if loader in LOADERS_WITHOUT_FILES:
        return []
    root, name = settings.mirror or settings.workspace().cache.downloads, str(dataset.get("name"))
    folder = root / (name.replace("-", "_") if loader.startswith("ogb") else name)
    found = os.walk(folder, followlinks=True)
    return [Path(parent, each) for parent, _, names in found for each in names] if folder.is_dir() else None


def _named_files(section: Any, is_named: bool = False) -> Iterator[str]:
    if isinstance(section, dict | list):
        for key, value in section.items() if isinstance(section, dict) else enumerate(section):
            if not str(key).endswith(catalog.ADDRESS_KEYS):
                yield from _named_files(value, is_named or key in FILE_SETTINGS)
    elif is_named and isinstance(section, str) and section not in COMPUTED_FEATURES:
        yield section


def _reads_other_files(section: Any) -> Iterator[bool]:
    """A user's code, a teacher's config or run, members' configs, a text model, or features from a folder."""
    for key, value in section.items() if isinstance(section, dict) else ():
        yield key == "_target_" and not str(value).startswith(("farhop.", "torch."))
        yield (key == "teacher" and value != "previous") or (key in OTHER_FILES and value is not None)
        yield from _reads_other_files(value)


def _stamp(file: Path) -> tuple[int, int, int] | None:
    if not file.exists():
        return None
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
