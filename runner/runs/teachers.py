"""Where a distillation teacher's logits come from: another model's config, or a saved run."""

from dataclasses import replace
from pathlib import Path

import torch

from farhop.data.arrays import fingerprint, key_of
from farhop.data.errors import FarhopError, suggest
from farhop.runner.config import catalog
from farhop.runner.config.presets import Preset, settings_in
from farhop.runner.core.problem import Problem
from farhop.runner.runs.inheritance import blaming, inner_spec
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.result_file import require_result
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.tricks.base import TeacherRequest

# The student learns from the logits as they are.
UNCALIBRATED = {"train.temperature": "none", "train.threshold": "none"}


def teacher_of(
    request: TeacherRequest, student: Spec, problem: Problem, labelled: torch.Tensor
) -> "Spec | SavedTeacher":
    """A model's spec, whose epochs the student's `train.epochs` caps, or a finished run that scored `labelled`."""
    if isinstance(request.source, str) and request.source not in (names := _names(student)):
        if not (folder := Path(request.source).expanduser()).is_dir():
            raise FarhopError(
                f"The teacher {request.source} is neither a model nor a run's folder. "
                f"{suggest(request.source, ['previous', *names])}"
            )
        if request.overrides:
            raise FarhopError("A saved run takes no teacher_overrides. Remove them, or name a model as the teacher.")
        return SavedTeacher(
            RunFolder(folder), problem, torch.cat([problem.pool(student.settings.train.pool), labelled])
        )
    epochs = student.settings.train.epochs
    with blaming("the teacher's settings"):
        preset = Preset.of(request.source).with_settings(settings_in(request.overrides))
        spec = inner_spec(replace(student, most_epochs=epochs), preset, UNCALIBRATED)
    # Only a typed cap goes on to a teacher's members. A recipe's would cut those short that it wants to be longer.
    return spec if "train.epochs" in student.invocation.typed else replace(spec, most_epochs=student.most_epochs)


def has_saved_teacher(student: Spec) -> bool:
    sources = (trick.teacher.source for trick in student.stack.tricks if trick.teacher)
    return any(isinstance(source, str) and source not in _names(student) for source in sources)


def _names(student: Spec) -> list[str]:
    return [name for group in ("model", "preset") for name in catalog.options(group, student.invocation.config_dirs)]


class SavedTeacher:
    """The logits that a finished run stored. Its config is never read, so nothing in it can be imported."""

    def __init__(self, folder: RunFolder, problem: Problem, pool: torch.Tensor) -> None:
        if (result := require_result(folder.path, "train")).get("problem") != problem.key:
            raise FarhopError(
                f"The run in {folder.path} had another graph or other training labels, or saw other nodes, so it "
                "could leak held-out data. Train the teacher on this dataset and split; split.seed keeps one split."
            )
        self.scores, self.tried = folder.read_scores(problem.targets), result["tried"]
        if decision := result["decision"]:  # As a teacher that is trained for the student.
            self.scores.logits.mul_(decision["temperature"])
        if not torch.isin(pool, self.scores.nodes).all():
            raise FarhopError(
                f"The run in {folder.path} did not score all of the pool. Repeat it with predictions=true."
            )
        self.key = key_of(fingerprint(self.scores.nodes.numpy()), fingerprint(self.scores.logits.numpy()))
