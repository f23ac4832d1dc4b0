"""One run and its folder: skipped if it has finished, and otherwise timed, logged and written down."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, TypeVar

from farhop.data.progress import say
from farhop.runner.config.errors import explain
from farhop.runner.config.identity import run_name
from farhop.runner.config.settings import Settings
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import HeldSignals, Pruned
from farhop.runner.process.machine import MemoryMeter, describe_machine, versions
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.result_file import Result, finished_result, write_result
from farhop.runner.storage.run_folder import Log, RunFolder
from farhop.runner.storage.tracking import Tracker

T = TypeVar("T")


@dataclass(frozen=True)
class Recorder:
    """Does a run's work once, and leaves its folder and its W&B run.

    Args:
        about: The fields of result.json that are known beforehand, with `configuration`, `seed` and `device`.
    """

    config: dict[str, Any]
    settings: Settings
    wandb_mode: str
    title: str
    about: Result

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.settings.output / run_name(self.about))

    def once(
        self,
        work: Callable[[Log, Autosave], T],
        save: Callable[[T], Result],
        prepare: Callable[[], None] = lambda: None,
        has_all_files: Callable[[], bool] = lambda: True,
    ) -> Result:
        """`save` writes what `work` returned, and gives the figures for result.json."""

        def is_done() -> bool:
            return finished_result(self.folder.path) is not None and has_all_files() and not self.settings.rerun

        world, settings = World.current(), self.settings
        if not world.from_main(is_done):
            # Seeds share it, so it is outside any run's time, and a refusal leaves no folder behind.
            prepare()
            with self.folder.lock() if world.is_main else nullcontext(), HeldSignals() as signals:
                autosave = Autosave(
                    self.folder.path, settings.save_every, settings.rerun, signals, self.about["device"]
                )
                if not world.from_main(is_done):
                    if world.is_main:
                        return self._record(work, save, autosave)
                    work(lambda _: None, autosave)
        if not world.is_main:
            return {}
        say(f"{self.title}: already finished, so skipped (rerun=true runs it again)")
        return (finished_result(self.folder.path) or {}) | {"skipped": True}

    def _record(self, work: Callable[[Log, Autosave], T], save: Callable[[T], Result], autosave: Autosave) -> Result:
        folder, about = self.folder, self.about
        config = {**self.config, "seed": about["seed"], "runs": 1}
        was_finished = finished_result(folder.path) is not None
        if not was_finished:
            folder.write_config(config)
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        result = {"status": "failed", **about, "started": started}
        result |= {"hardware": describe_machine(about["device"]), "versions": versions()}
        group, job = about["configuration"], about.get("task", "train")
        tracker = Tracker(self.settings.wandb, self.wandb_mode, folder.path, group, config, job)
        try:
            with folder.metrics(keep_old=was_finished) as write_metrics, MemoryMeter(about["device"]) as memory:

                def log(metrics: dict[str, Any]) -> None:
                    write_metrics(metrics)
                    tracker.log(metrics)

                autosave.clock.set(0)
                outcome = work(log, autosave)
                seconds = round(autosave.clock.read(), 3)
            cost = {"seconds": seconds, "peak_memory_bytes": memory.peak, "peak_gpu_memory_bytes": memory.gpu_peak}
            result = write_result(folder.path, result | {"status": "finished"} | save(outcome) | cost)
            autosave.discard()
            return result
        except BaseException as error:
            result["error"] = explain(error) or repr(error)
            if isinstance(error, Pruned):
                result["stopped"] = "pruned"
                autosave.discard()
            elif not isinstance(error, Exception):
                result |= {"stopped": "interrupted", "error": "Interrupted. Repeat the command to go on."}
            if not was_finished:
                write_result(folder.path, result)
            raise
        finally:
            tracker.finish(result)
