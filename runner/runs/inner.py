"""The runs inside a run: first stages, trials, a teacher and members. They lie in its folder, and go when that does."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open

from farhop.data.arrays import key_of
from farhop.data.cache import Cache
from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.code_record import digest_in, farhop_digest
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets
from farhop.runner.process.distributed import World
from farhop.runner.process.files import remove
from farhop.runner.storage.result_file import RESULT_FILE, Result, finished_result
from farhop.runner.storage.run_folder import INNER, PROGRESS_FILE, TRIALS, Log, RunFolder, Weights


@dataclass(frozen=True)
class Finished:
    """An inner run, as its outer run reads it. Under torchrun the main process reads for all."""

    folder: RunFolder
    result: Result
    model: torch.nn.Module | None = None

    def weights(self) -> Weights:
        return World.current().from_main(self.folder.read_checkpoint).weights

    def scores(self, targets: Targets, out_of_fold: bool = False) -> Scores:
        path = self.folder.out_of_fold if out_of_fold else None
        scores = World.current().from_main(lambda: self.folder.read_scores(targets, path))
        offsets = (decision := self.result.get("decision")) and torch.tensor(decision["offsets"])
        return replace(scores, targets=replace(targets, offsets=offsets))


@dataclass(frozen=True)
class InnerRuns:
    """Finds an inner run by its name, in any run of the same output folder, so that each trains only once.

    Args:
        owner: The folder of the outermost run, where new ones go.
        shares: Look in the other runs. A rerun does not.
        seconds: What each inner run took itself, by name, for those of one outer run at any depth.
    """

    owner: Path
    cache: Cache
    shares: bool
    seconds: dict[str, float] = field(default_factory=dict)

    def finish(self, name: str, title: str, record: Callable[[RunFolder], Result]) -> Finished:
        """`record` trains the run in the folder that it is given, unless it has finished there."""
        with self._claim(name, title) as folder:
            result = record(folder)
        result = World.current().from_main(lambda: result)
        self.seconds.update(result["inner_runs"])
        self.seconds[name] = round(result["seconds"] - sum(result["inner_runs"].values()), 3)
        return Finished(folder, result)

    def replay_paused(self, name: str, log: Log) -> None:
        """Gives it the epochs of any such run that paused. If it pauses there too, nothing has to be trained."""
        for folder in [self.owner / INNER / name, *self._in_other_runs(name)]:
            with suppress(OSError, ValueError, KeyError, FarhopError):  # Another job may be moving it.
                result = json.loads((folder / RESULT_FILE).read_bytes())
                if result["stopped"] == "pruned" and digest_in(result) == farhop_digest():
                    RunFolder(folder).replay(log, result["seconds"])

    def _in_other_runs(self, name: str) -> list[Path]:
        return sorted(self.owner.parent.glob(f"*_{name.rpartition('_')[2]}/{INNER}/{name}")) if self.shares else []

    def hand_over(self, name: str, successor: str) -> None:
        """Its saved epochs become those of a run that differs only in where it ends."""
        old, new = (self.owner / INNER / each for each in (name, successor))
        if not new.exists():
            old.rename(new)

    @contextmanager
    def _claim(self, name: str, title: str) -> Iterator[RunFolder]:
        """One job trains it while the others wait."""
        own = self.owner / INNER / name
        if not World.current().is_main:
            yield RunFolder(own)
            return
        with self.cache.lock(f"run-{key_of(name)}", f"training {title}"):
            others = self._in_other_runs(name)
            found = next(filter(_is_usable, [own, *others]), None)
            if found and found != own:
                say(f"{title}: taken from {found.parents[1].name}, which trained the same")
            elif not (found or _is_under_way(own)):
                remove(own)
                # Another run's saved epochs move here. That run will find them again.
                if interrupted := next(filter(_is_under_way, others), None):
                    os.renames(interrupted, own)
            yield RunFolder(found or own)


def _is_under_way(folder: Path) -> bool:
    return (folder / PROGRESS_FILE).exists() or (folder / TRIALS).exists()


def _is_usable(folder: Path) -> bool:
    """Finished by this very code, and not cut short since."""
    with suppress(FarhopError, SafetensorError, OSError):
        if (result := finished_result(folder)) and digest_in(result) == farhop_digest():
            for path in {RunFolder(folder).checkpoint, *folder.glob("*.safetensors")}:
                safe_open(path, "pt")
            return True
    return False
