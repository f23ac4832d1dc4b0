"""One run and its folder: skipped if it has finished, and otherwise timed, logged and written down."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, TypeVar

from omegaconf import OmegaConf

from farhop.data.progress import say
from farhop.runner.config.code_record import describe_code, skipped_line
from farhop.runner.config.components import Component
from farhop.runner.config.errors import explain
from farhop.runner.config.identity import run_name
from farhop.runner.config.settings import Settings
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import HeldSignals, Pruned
from farhop.runner.process.machine import MemoryMeter, describe_machine, versions
from farhop.runner.process.slots import leave_if_asked_to_stop
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.prediction_folder import retire_predictions
from farhop.runner.storage.result_file import Result, finished_result, write_result
from farhop.runner.storage.run_folder import Log, RunFolder
from farhop.runner.storage.tracking import Tracker

T = TypeVar("T")


@dataclass(frozen=True)
class Recorder:
    """Does a run's work once, and leaves its folder and its W&B run.

    Args:
        about: The fields of result.json that are known beforehand, with `configuration`, `seed` and `device`.
        components: Those whose code the result records.
    """

    config: dict[str, Any]
    settings: Settings
    wandb_mode: str
    title: str
    about: Result
    components: Sequence[Component]

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.settings.output / run_name(self.about))

    def once(
        self,
        work: Callable[[Log, Autosave], T],
        save: Callable[[T, RunFolder], Result],
        prepare: Callable[[], None] = lambda: None,
    ) -> Result:
        """`save` writes what `work` returned into the folder that it is given, and returns result.json's figures."""
        world, settings, folder = World.current(), self.settings, self.folder

        def finished() -> Result | None:
            return None if (result := finished_result(folder.path)) and settings.rerun else result

        if world.is_main and folder.has_leftovers:
            with folder.lock():
                pass
        if not (result := world.from_main(finished)):
            # Seeds share it, so it is outside any run's time, and a refusal leaves no folder behind.
            prepare()
            with folder.lock() if world.is_main else nullcontext():
                leave_if_asked_to_stop()
                autosave = Autosave(folder.path, settings.save_every, settings.rerun, self.about["device"])
                if not (result := world.from_main(finished)):
                    if world.is_main:
                        return self._record(work, save, autosave)
                    work(lambda _: None, autosave)
        if not (world.is_main and result):
            return {}
        say(skipped_line(self.title, [result]))
        return result | {"skipped": True}

    def _record(
        self, work: Callable[[Log, Autosave], T], save: Callable[[T, RunFolder], Result], autosave: Autosave
    ) -> Result:
        folder, about, lines = self.folder, self.about, []
        config = {**self.config, "seed": about["seed"], "runs": 1}
        as_yaml = OmegaConf.to_yaml(config)
        # Nothing of a finished run is touched until the new one is whole.
        if not (is_rerun := finished_result(folder.path) is not None):
            folder.write_config(as_yaml)
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        result = {"status": "failed", **about, "code": describe_code(self.components), "started": started}
        result |= {"hardware": describe_machine(about["device"]), "versions": versions()}
        group, job = about["configuration"], about.get("task", "train")
        tracker = Tracker(self.settings.wandb, self.wandb_mode, folder.path, group, config, job)
        try:
            with (
                nullcontext(lambda _: None) if is_rerun else folder.live_metrics() as show,
                MemoryMeter(about["device"]) as memory,
            ):

                def log(metrics: dict[str, Any]) -> None:
                    lines.append(metrics)
                    show(metrics)
                    tracker.log(metrics)

                autosave.clock.set(0)
                outcome = work(log, autosave)
                seconds = round(autosave.clock.read(), 3)
            cost = {"seconds": seconds, "peak_memory_bytes": memory.peak, "peak_gpu_memory_bytes": memory.gpu_peak}
            result["code"]["farhop"] = autosave.digest
            with HeldSignals(), folder.publishing() as new:
                new.write_config(as_yaml)
                new.write_metrics(lines)
                finished = write_result(new.path, result | {"status": "finished"} | save(outcome, new) | cost)
                if is_rerun:
                    retire_predictions(folder.path, new.path)
            result = finished
            return result
        except BaseException as error:
            result["error"] = explain(error) or repr(error)
            if isinstance(error, Pruned):
                result["stopped"] = "pruned"
                autosave.discard()
            elif not isinstance(error, Exception):
                result |= {"stopped": "interrupted", "error": "Interrupted. Repeat the command to go on."}
            # A signal that waited for the publication finds the run finished.
            if published := finished_result(folder.path):
                result = result if is_rerun else published
            else:
                write_result(folder.path, result)
            raise
        finally:
            tracker.finish(result)
