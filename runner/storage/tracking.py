"""Weights & Biases, as a copy of the run's own files. Nothing that goes wrong here stops a run."""

import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say, say_once
from farhop.runner.config.settings import WandbSettings

if TYPE_CHECKING:
    from pandas import DataFrame

SECONDS_TO_CONNECT, SECONDS_TO_FINISH = 30, 60
# After a failure, the next runs start offline for so long, and do not each wait for the network.
SECONDS_BEFORE_TRYING_AGAIN = 600
# The service refuses a longer group.
LONGEST_GROUP = 128

_unreachable_until = 0.0


def choose_mode(settings: WandbSettings) -> str:
    """The setting's mode, with `auto` left only where it means offline for want of a login.

    It never prompts, and sends nothing: it only looks for stored credentials.
    """
    if settings.mode == "auto" and os.environ.get("WANDB_MODE") in ("offline", "disabled"):
        return os.environ["WANDB_MODE"]
    if settings.mode in ("offline", "disabled"):
        return settings.mode
    try:
        import wandb
        from requests.utils import get_netrc_auth

        # `wandb.login` would answer no inside the user's own run, and under WANDB_MODE=offline.
        known = wandb.setup().settings
        if settings.mode == "auto" and (known.mode in ("offline", "dryrun") or (wandb.run and wandb.run.offline)):
            say_once("W&B is set to offline here, so farhop logs offline too. wandb.mode=online overrides that.")
            return "offline"
        logged_in = any([known.api_key, known.identity_token_file, os.environ.get("WANDB_API_KEY")])
        logged_in |= get_netrc_auth(known.base_url) is not None
    except Exception as error:
        say(f"W&B could not check its login ({error}).")
        logged_in = False
    if settings.mode == "online" and not logged_in:
        raise FarhopError("wandb.mode=online needs a login. Run `wandb login`, or set wandb.mode=offline.")
    return "online" if logged_in else "auto"


def is_started() -> bool:
    """Whether this process has used W&B. It has no public way to ask that does not start it."""
    setup = sys.modules.get("wandb.sdk.wandb_setup")
    return setup is not None and getattr(setup, "_singleton", True) is not None


def stop_service() -> None:
    """Ends W&B's helper process, which would otherwise stay until Python exits."""
    # A pre-emption may have stopped that process already.
    with suppress(Exception):
        if "wandb" in sys.modules:
            sys.modules["wandb"].teardown()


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
        if mode == "auto":
            say_once("W&B has no login, so it logs offline. Run `wandb login` to change that, or set wandb.mode.")
        if mode == "online" and time.monotonic() >= _unreachable_until:
            with self._guard("start online", needs_network=True):
                self._run = _start(settings, "online", folder, about)
        if mode != "disabled" and self._run is None:
            with self._guard("start offline"):
                self._run = _start(settings, "offline", folder, about)
                if mode == "online":
                    say(f"W&B logs this run offline. Send it later with: wandb sync {self._run.settings.sync_dir}")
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
        with self._guard(f"finish; send the rest with: wandb sync {self._run.settings.sync_dir}", needs_network=True):
            self._run.finish(exit_code=0 if result["status"] == "finished" else 1)

    def _log_with(self, entry: Callable[[Any], dict[str, Any]]) -> None:
        if self._logging:
            import wandb

            with self._guard("log"):
                self._run.log(entry(wandb))

    @contextmanager
    def _guard(self, action: str, needs_network: bool = False) -> Iterator[None]:
        global _unreachable_until
        try:
            yield
        except Exception as error:
            self._logging = False
            if needs_network:
                _unreachable_until = time.monotonic() + SECONDS_BEFORE_TRYING_AGAIN
            say(f"W&B could not {action} ({' '.join(str(error).split())}). The run's own files are unaffected.")


def _start(settings: WandbSettings, mode: Any, folder: Path, about: dict[str, Any]) -> Any:
    import wandb

    # W&B's own variables come after farhop's settings, and before its defaults.
    theirs = wandb.setup().settings
    about = about | {key: value for key in ("name", "group", "job_type") if (value := getattr(theirs, f"run_{key}"))}
    if len(group := about["group"]) > LONGEST_GROUP:
        about["group"] = f"{group[: LONGEST_GROUP - 32]}~{group[-31:]}"  # Its key is at the end.
    return wandb.init(
        project=settings.project or theirs.project or "farhop",
        entity=settings.entity,
        tags=settings.tags or None,
        # WANDB_RUN_ID would make one run of all seeds. Under a sweep's agent, W&B keeps the agent's id.
        id=secrets.token_hex(8),
        resume=theirs.resume and "allow",
        dir=folder.absolute(),  # W&B's service may have another working directory.
        **about,
        mode=mode,
        reinit="create_new",
        settings=wandb.Settings(
            silent=True,
            console="off",
            init_timeout=SECONDS_TO_CONNECT,
            finish_timeout=SECONDS_TO_FINISH,
            finish_timeout_raises=True,
        ),
    )
