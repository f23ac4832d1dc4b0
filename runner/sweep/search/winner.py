"""A search's best configuration, as an experiment file."""

import re
import shlex
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from farhop.data.arrays import key_of
from farhop.runner.config import catalog
from farhop.runner.config.deciding import DECIDING, OPTIMISATION_GROUPS, chosen_tricks
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.keys import KEY_LENGTH
from farhop.runner.process.files import locked, replacing

ANNOUNCEMENT = "winner.txt"


def searches_in(output: Path) -> Path:
    return output / "searches"


def file_name(text: str) -> str:
    return re.sub(r"[^\w.+-]|^\.", "_", text)


def dataset_name(job: DictConfig) -> str:
    return file_name(str(job.dataset.get("name") or job.hydra.runtime.choices["dataset"]))


def write_winner(job: DictConfig, name: str, summary: str, folder: Path) -> tuple[Path, str]:
    """Returns the file and its command. With every deciding setting, it needs no defaults and no other experiment."""
    places = [key for key in ("mirror", "cache") if not OmegaConf.is_interpolation(job, key)]
    candidates = ["auto"] if OmegaConf.select(job, "auto.candidates") else []
    content: Any = OmegaConf.to_container(
        OmegaConf.masked_copy(job, [*DECIDING, *OPTIMISATION_GROUPS, *candidates, "metrics", "seed", "runs", *places])
    )
    content["trick"], chosen = chosen_tricks(content), job.hydra.runtime.choices
    content["report"] = {"tuned_over": job.report.tuned_over}
    groups = {group: chosen[group] for group in ("dataset", "split", "model", *OPTIMISATION_GROUPS)}
    groups["trick"] = list(content["trick"]) or "none"
    content["dataset"] = {
        key: value for key, value in content["dataset"].items() if not key.endswith(catalog.ADDRESS_KEYS)
    }
    defaults = [{f"override /{group}": choice} for group, choice in groups.items()]

    # Hydra takes one --config-dir, so a winner that may need the user's configs has to lie among them.
    folder = next(iter(Invocation(job.hydra).config_dirs), folder)
    experiment = f"{dataset_name(job)}/{name}"
    text = f"# @package _global_\n# {summary}\n{OmegaConf.to_yaml({'defaults': defaults, **content})}".encode()
    with locked(folder / "experiment" / dataset_name(job)):
        # A command that was once printed keeps its meaning.
        if (taken := catalog.options("experiment", [folder]).get(experiment)) and taken.read_bytes() != text:
            experiment += f"_{key_of(text.decode())[:KEY_LENGTH]}"
        with replacing(path := folder / "experiment" / f"{experiment}.yaml") as partial:
            partial.write_bytes(text)
    return path, shlex.join(["farhop", f"--config-dir={folder}", f"experiment={experiment}"])


def announce_winner(sweep: Path) -> bool:
    """After the report, which would scroll it away. False if the sweep has no winner."""
    if found := (sweep / ANNOUNCEMENT).exists():
        print(f"\n{(sweep / ANNOUNCEMENT).read_text(encoding='utf-8')}", end="")
    return found
