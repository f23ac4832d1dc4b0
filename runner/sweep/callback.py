"""The launching process of a multirun: it stops the jobs on a signal, and reports on them all at the end."""

import shutil
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from farhop.data.errors import FarhopError
from farhop.runner.config.errors import short_errors
from farhop.runner.process.interruptions import ENDING, leave
from farhop.runner.process.slots import Slots
from farhop.runner.sweep.jobs import BENCHMARK_FILE
from farhop.runner.sweep.search.winner import ANNOUNCEMENT


class Summary(Callback):
    """Opens and closes a multirun. Single runs skip its slow imports."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        from farhop.runner.report.publish import settings_in

        with _errors_end_the_sweep():
            settings_in(config)
            if _uses_slurm(config) and not shutil.which("srun"):
                raise FarhopError(
                    "Slurm's srun is not on the PATH. Run this on the cluster's login node, "
                    "or try the grid here with hydra/launcher=submitit_local."
                )
            _clear(Path(config.hydra.sweep.dir))
            stop_jobs_on_signals(config)

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        from farhop.runner.sweep.closing import close_sweep

        with _errors_end_the_sweep():
            if not close_sweep(config):
                sys.exit(1)


@contextmanager
def _errors_end_the_sweep() -> Iterator[None]:
    """Hydra would turn a callback's exception into a warning, and exit with status 0."""
    try:
        with short_errors():
            yield
    except Exception:
        traceback.print_exc()
        sys.exit(1)


def _uses_slurm(config: DictConfig) -> bool:
    return config.hydra.launcher._target_.endswith("SlurmLauncher")


def _clear(sweep: Path) -> None:
    """A fixed hydra.sweep.dir still holds the last sweep's records."""
    Slots(sweep).allow_work()
    for path in [*sweep.rglob("job.json"), *sweep.glob(ANNOUNCEMENT), *sweep.glob(BENCHMARK_FILE)]:
        path.replace(path.with_name(f"earlier_{path.name}"))


def stop_jobs_on_signals(config: DictConfig) -> None:
    """A launcher kills its workers when it is interrupted, so they are asked to save first."""
    # Slurm's jobs outlive the command that submitted them, and users rely on that.
    if _uses_slurm(config):
        return
    slots = Slots(Path(config.hydra.sweep.dir))
    numbers = [number for number in ENDING if signal.getsignal(number) != signal.SIG_IGN]

    def stop(received: int, frame: Any) -> None:
        signal.signal(signal.SIGINT, leave)
        slots.stop_all()
        leave(received)

    # The command restores the handlers when it ends.
    for number in numbers:
        signal.signal(number, stop)
