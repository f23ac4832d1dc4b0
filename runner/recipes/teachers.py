"""Where a distillation teacher's logits come from: another model config, or a saved run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import OmegaConf, open_dict

from farhop.data.arrays import fingerprint, key_of
from farhop.data.errors import FarhopError, suggest
from farhop.runner.config import catalog
from farhop.runner.config.errors import explain_config_error
from farhop.runner.core.problem import Scores
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.tricks.base import TeacherRequest

if TYPE_CHECKING:
    from farhop.runner.recipes.recipe import Recipe

# A teacher shares the student's data and machine.
INHERITED = {"dataset", "split", "metric", "seed", "cache", "mirror", "memory_gb", "device", "runs"}


class Teacher(Protocol):
    key: str

    def scores(self, seed: int, progress: Progress) -> Scores: ...


def find_teacher(request: TeacherRequest, student: "Recipe") -> Teacher:
    models = catalog.options("model")
    if request.source in models:
        return ModelTeacher(request, student)
    if not (folder := Path(request.source).expanduser()).is_dir():
        raise FarhopError(
            f"The teacher {request.source} is neither a model nor a run's folder. "
            f"{suggest(request.source, ['previous', *models])}"
        )
    if request.overrides:
        raise FarhopError("A saved run takes no teacher_overrides. Remove them, or name a model as the teacher.")
    return SavedTeacher(RunFolder(folder), student)


class ModelTeacher:
    """Trained first, with the student's seed and its own settings. The student's train.epochs caps it."""

    def __init__(self, request: TeacherRequest, student: "Recipe") -> None:
        # The dataset's name selects the settings tuned for it.
        dataset = HydraConfig.get().runtime.choices["dataset"]
        try:
            composed = hydra.compose("config", [f"dataset={dataset}", f"model={request.source}", *request.overrides])
            with open_dict(composed):
                for key in INHERITED & student.config.keys():
                    composed[key] = student.config[key]
        except HydraException as error:
            raise FarhopError(f"In teacher_overrides: {explain_config_error(error)}") from error
        config: Any = OmegaConf.to_container(composed, resolve=True)
        if isinstance(config["train"]["epochs"], int):
            config["train"]["epochs"] = min(config["train"]["epochs"], student.settings.train.epochs)
        self._recipe = type(student)(config, student.loaded, all_nodes=student.settings.train.pool == "all")
        self.key = self._recipe.key

    def scores(self, seed: int, progress: Progress) -> Scores:
        title = f"teacher {self._recipe.model.name}, seed {seed}"
        return self._recipe.train(seed, lambda _: None, title, progress.of("teacher")).scores


class SavedTeacher:
    """The logits that a finished run stored. Its config is never read, so nothing in it can be imported."""

    def __init__(self, folder: RunFolder, student: "Recipe") -> None:
        if folder.result_of("train").get("problem") != student.problem.key:
            raise FarhopError(
                f"The run in {folder.path} had another graph or other training labels, or saw other nodes, so it "
                "could leak held-out data. Train the teacher on this dataset and split; split.seed keeps one split."
            )
        self._scores = folder.read_scores(student.problem.targets)
        if not torch.isin(student.problem.pool(student.settings.train.pool), self._scores.nodes).all():
            raise FarhopError(
                f"The run in {folder.path} did not score all of the pool. Repeat it with predictions=true."
            )
        self.key = key_of(fingerprint(self._scores.nodes.numpy()), fingerprint(self._scores.logits.numpy()))

    def scores(self, seed: int, progress: Progress) -> Scores:
        return self._scores
