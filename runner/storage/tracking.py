"""Weights & Biases, as a copy of the run's own files. Nothing that goes wrong here stops a run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.settings import WandbSettings

if TYPE_CHECKING:
    from pandas import DataFrame

SECONDS_TO_CONNECT = 30


def choose_mode(settings: WandbSettings) -> str:
    """Never prompts, and sends nothing: it only looks for stored credentials."""
    mode: str = settings.mode
    if mode == "auto" and os.environ.get("WANDB_MODE") in ("offline", "disabled"):
        mode = os.environ["WANDB_MODE"]
    if mode in ("offline", "disabled"):
        return mode
    try:
        import wandb

        with redirect_stderr(StringIO()):
            logged_in = wandb.login(prompt=False, verify=False)
    except Exception as error:
        say(f"W&B could not check its login ({error}).")
        logged_in = False
    if mode == "online" and not logged_in:
        raise FarhopError("wandb.mode=online needs a login. Run `wandb login`, or set wandb.mode=offline.")
    return "online" if logged_in else "offline"


class Tracker:
    """One W&B run. An online run that cannot start is recorded offline, for `wandb sync` to send later."""

    def __init__(
        self,
        settings: WandbSettings,
        mode: str,
        folder: Path,
        group: str,
        config: dict[str, Any],
        job: str = "train",
        name: str | None = None,
    ) -> None:
        self._run: Any = None
        about = {"name": name or folder.name, "group": group, "job_type": job, "config": config}
        for attempt in {"online": ["online", "offline"], "offline": ["offline"], "disabled": []}[mode]:
            with self._guard(f"start {attempt}"):
                self._run = _start(settings, attempt, folder, about)
                break
        self._logging = self._run is not None

    def log(self, metrics: dict[str, Any]) -> None:
        self._log_with(lambda _: metrics)

    def log_picture(self, name: str, path: Path, numbers: "DataFrame") -> None:
        self._log_with(lambda wandb: {name: wandb.Image(str(path)), f"{name}_numbers": wandb.Table(dataframe=numbers)})

    def log_table(self, name: str, records: list[dict[str, Any]]) -> None:
        rows = [list(record.values()) for record in records]
        self._log_with(lambda wandb: {name: wandb.Table(columns=list(records[0]), data=rows)})

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.finish({"status": "failed" if error else "finished"})

    def finish(self, result: dict[str, Any]) -> None:
        if self._run is None:
            return
        with self._guard("store the summary"):
            self._run.summary.update(result)
        with self._guard("finish"):
            self._run.finish(exit_code=0 if result["status"] == "finished" else 1)

    def _log_with(self, entry: Callable[[Any], dict[str, Any]]) -> None:
        if self._logging:
            import wandb

            with self._guard("log"):
                self._run.log(entry(wandb))

    @contextmanager
    def _guard(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._logging = False
            say(f"W&B could not {action} ({' '.join(str(error).split())}). The run's own files are unaffected.")


def _start(settings: WandbSettings, mode: Any, folder: Path, about: dict[str, Any]) -> Any:
    import wandb

    return wandb.init(
        project=settings.project,
        entity=settings.entity,
        tags=settings.tags,
        dir=folder.absolute(),  # W&B's service may have another working directory.
        **about,
        mode=mode,
        reinit="create_new",
        settings=wandb.Settings(silent=True, console="off", init_timeout=SECONDS_TO_CONNECT),
    )
