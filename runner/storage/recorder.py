"""One run and its folder: skipped if it has finished, and otherwise timed, logged and written down."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import yaml
from omegaconf._utils import get_omega_conf_dumper

from farhop.data.errors import is_machine_failure
from farhop.data.progress import say_once
from farhop.runner.config.candidates import with_only_candidate
from farhop.runner.config.code_record import describe_code, library_versions
from farhop.runner.config.components import Component
from farhop.runner.config.errors import explain
from farhop.runner.config.keys import RESULTS_VERSION
from farhop.runner.config.settings import Settings
from farhop.runner.process.distributed import World
from farhop.runner.process.interruptions import HeldSignals, Pruned
from farhop.runner.process.machine import MemoryMeter, describe_machine, versions
from farhop.runner.process.slots import NeedsCores, leave_if_asked_to_stop
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.earlier_runs import why_anew
from farhop.runner.storage.journal import note_run
from farhop.runner.storage.prediction_folder import retire_predictions
from farhop.runner.storage.result_file import Result, finished_result, write_result
from farhop.runner.storage.run_folder import RERUN_MARK, TRIALS, Log, RunFolder, ignore
from farhop.runner.storage.tracking import Tracker

# Writes what was trained into the folder that it is given, and returns the figures for result.json.
Save = Callable[[RunFolder], Result]
Work = Callable[[Log, Autosave], Save]


@dataclass(frozen=True)
class Recorder:
    """Does a run's work once, and leaves its folder and its W&B run.

    Args:
        about: The fields of result.json that are known beforehand, with `configuration`, `seed` and `device`.
        components: Those whose code the result records.
        is_inner: The run is part of another, which measures the memory and decides on a rerun.
    """

    folder: RunFolder
    config: dict[str, Any]
    settings: Settings
    about: Result
    components: Sequence[Component]
    wandb_mode: str = "disabled"
    is_inner: bool = False

    def once(self, work: Work, prepare: Callable[[], None] = lambda: None) -> Result:
        """A run that had finished before says `skipped`. Under torchrun, only the main process gets the result."""
        if (result := self._once(work, prepare)) and not self.is_inner:
            note_run(self.folder.path, result)
        return result

    def _once(self, work: Work, prepare: Callable[[], None]) -> Result:
        world, folder, rerun = World.current(), self.folder, self.settings.rerun and not self.is_inner

        def finished() -> Result | None:
            return None if (result := finished_result(folder.path)) and rerun else result

        if world.is_main and folder.has_leftovers:
            with folder.lock():
                pass
        if not (result := world.from_main(finished)):
            # Seeds share it, so it is outside any run's time, and a refusal leaves no folder behind.
            prepare()
            with folder.lock() if world.is_main else nullcontext():
                leave_if_asked_to_stop()
                autosave = Autosave(folder.path, self.settings.save_every, self.about["device"])
                if not (result := world.from_main(finished)):
                    if world.is_main:
                        if rerun:
                            folder.begin_rerun()
                        return self._record(work, autosave)
                    work(ignore, autosave)
        return result | {"skipped": True} if world.is_main and result else {}

    def _record(self, work: Work, autosave: Autosave) -> Result:
        folder, about, lines = self.folder, self.about, []
        config = with_only_candidate(self.config) | {"seed": about["seed"], "runs": 1}
        # As OmegaConf.to_yaml writes it, which would first spend as long on building a config.
        as_yaml = yaml.dump(config, Dumper=get_omega_conf_dumper(), allow_unicode=True, sort_keys=False)
        # Nothing of a finished run is touched until the new one is whole.
        if not (is_rerun := finished_result(folder.path) is not None):
            folder.write_config(as_yaml)
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        result = {"status": "failed", "results_version": RESULTS_VERSION, **about}
        result |= {"code": describe_code(self.components), "started": started}
        libraries = library_versions(config, self.components)
        result |= {"hardware": describe_machine(about["device"]), "versions": versions() | libraries}
        if not (self.is_inner or is_rerun) and (reason := why_anew(result, folder.path.parent)):
            say_once(reason)
        tracker = Tracker(
            self.settings.wandb, self.wandb_mode, folder.path, about["configuration"], config, about["task"]
        )
        try:
            with (
                nullcontext(ignore) if is_rerun else folder.live_metrics() as show,
                nullcontext() if self.is_inner else MemoryMeter(about["device"]) as memory,
            ):

                def log(metrics: dict[str, Any]) -> None:
                    lines.append(metrics)
                    show(metrics)
                    tracker.log(metrics)

                autosave.clock.set(0)
                save = work(log, autosave)
                seconds = autosave.clock.read()
            with HeldSignals(), folder.publishing() as new:
                new.write_config(as_yaml)
                new.write_metrics(lines)
                figures = save(new) | (memory.peaks if memory else {})
                figures["seconds"] = round(seconds + sum(figures.get("inner_runs", {}).values()), 3)
                finished = write_result(new.path, result | {"status": "finished"} | figures)
                if is_rerun:
                    retire_predictions(folder.path, new.path)
            result = finished
            return result
        except BaseException as error:
            result |= self._after(error)
            # A signal that waited for the publication finds the run finished.
            if published := finished_result(folder.path):
                result = result if is_rerun else published
            else:
                write_result(folder.path, result)
            raise
        finally:
            tracker.finish(result)

    def _after(self, error: BaseException) -> Result:
        """Drops what the next attempt should not keep to, and returns the fields that say why the run ended."""
        if not isinstance(error, Exception) or isinstance(error, NeedsCores):
            return {"stopped": "interrupted", "error": "Interrupted. Repeat the command to go on."}
        if isinstance(error, Pruned):
            return {"stopped": "pruned", "error": str(error), "seconds": round(error.seconds, 3)}
        if not is_machine_failure(error):
            self.folder.discard(TRIALS, RERUN_MARK)
        return {"error": explain(error) or repr(error)}
