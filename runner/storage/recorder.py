"""One run and its folder: skipped if it has finished, and otherwise timed, logged and written down."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, TypeVar

from farhop.data.progress import say
from farhop.runner.config.errors import explain
from farhop.runner.config.settings import Settings
from farhop.runner.process.devices import MemoryMeter, describe_machine, versions
from farhop.runner.process.distributed import Team
from farhop.runner.process.files import run_name
from farhop.runner.process.interruptions import HeldSignals, Pruned
from farhop.runner.storage.autosave import Progress
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.storage.tracking import Tracker
from farhop.runner.training.loop import Log

Result = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Recording:
    """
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
        work: Callable[[Log, Progress], T],
        save: Callable[[T], Result],
        prepare: Callable[[], None] = lambda: None,
        has_all_files: Callable[[], bool] = lambda: True,
    ) -> Result:
        """`save` writes what `work` returned, and gives the figures for result.json."""

        def is_done() -> bool:
            return self.folder.finished_result() is not None and has_all_files() and not self.settings.rerun

        team, settings = Team.current(), self.settings
        if not team.leaders(is_done):
            # Seeds share it, so it is outside any run's time, and a refusal leaves no folder behind.
            prepare()
            with self.folder.lock() if team.leads else nullcontext(), HeldSignals() as signals:
                progress = Progress(
                    self.folder.path, settings.save_every, settings.rerun, signals, self.about["device"]
                )
                if not team.leaders(is_done):
                    if team.leads:
                        return self._record(work, save, progress)
                    work(lambda _: None, progress)
        if not team.leads:
            return {}
        say(f"{self.title}: already finished, so skipped (rerun=true runs it again)")
        return (self.folder.finished_result() or {}) | {"skipped": True}

    def _record(self, work: Callable[[Log, Progress], T], save: Callable[[T], Result], progress: Progress) -> Result:
        folder, about = self.folder, self.about
        config = {**self.config, "seed": about["seed"], "runs": 1}
        was_finished = folder.finished_result() is not None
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

                progress.clock.set(0)
                outcome = work(log, progress)
                seconds = round(progress.clock.read(), 3)
            cost = {"seconds": seconds, "peak_memory_bytes": memory.peak, "peak_gpu_memory_bytes": memory.gpu_peak}
            result = folder.write_result(result | {"status": "finished"} | save(outcome) | cost)
            progress.discard()
            return result
        except BaseException as error:
            result["error"] = explain(error) or repr(error)
            if isinstance(error, Pruned):
                result["stopped"] = "pruned"
                progress.discard()
            elif not isinstance(error, Exception):
                result |= {"stopped": "interrupted", "error": "Interrupted. Repeat the command to go on."}
            if not was_finished:
                folder.write_result(result)
            raise
        finally:
            tracker.finish(result)
