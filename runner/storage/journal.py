"""<output>/commands/, with a file for each command that trained or reported there. task=export repeats them."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from farhop.data.arrays import key_of
from farhop.data.errors import FarhopError
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.code_record import Source, own_configs, own_modules
from farhop.runner.config.invocation import Invocation
from farhop.runner.process.files import locked, write_json
from farhop.runner.storage.result_file import Result

FOLDER = "commands"
# These say where and how a command runs on one machine. Another has its own.
OF_THE_MACHINE = ["cache", "cache_gb", "mirror", "wandb", "rerun", "export", "hydra/launcher", "hydra.launcher"]
OF_THE_MACHINE += ["hydra.mode", "hydra.run", "hydra.sweep", "hydra.sweeper.storage"]

Listener = Callable[[Path, Result], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Trace(BaseModel):
    """The folders of the runs that were finished or found finished, and the user's files behind them."""

    runs: list[Path] = []
    sources: list[Source] = []


class Method(BaseModel):
    """One row of a command's table: its runs, the sweeps that they were chosen among, and their winners' files."""

    runs: list[Path]
    ranges: list[str] = []
    winners: list[Path] = []


class Command(Trace):
    """One that ended. In its file, the runs and winners are relative to the output folder, which can then move."""

    format: Literal[1] = 1
    name: str = ""
    ended: float
    working_folder: Path
    output: Path
    config_dir: Path | None
    is_multirun: bool
    words: list[str]
    methods: list[Method]

    @property
    def portable_words(self) -> list[str]:
        local = tuple(f"{key}." for key in OF_THE_MACHINE)
        return [word for word in self.words if not f"{key_of_override(word)}.".startswith(local)]

    @property
    def file(self) -> Path:
        return self.output / FOLDER / f"{self.name}.json"

    def moved(self, by: Callable[[Path], Path]) -> "Command":
        methods = [
            Method(runs=[*map(by, each.runs)], ranges=each.ranges, winners=[*map(by, each.winners)])
            for each in self.methods
        ]
        return self.model_copy(update={"output": by(self.output), "runs": [*map(by, self.runs)], "methods": methods})


def note_run(folder: Path, result: Result) -> None:
    if listener := _listener.get():
        listener(folder, result)


@contextmanager
def tracing(invocation: Invocation, follow: Callable[[Result], None] = lambda result: None) -> Iterator[Trace]:
    """Of one job. `follow` gets each of its runs' results."""
    trace = Trace(sources=own_configs(invocation))

    def listen(folder: Path, result: Result) -> None:
        trace.runs.append(folder.resolve())
        follow(result)

    token = _listener.set(listen)
    try:
        yield trace
    finally:
        _listener.reset(token)
        trace.sources += own_modules() if trace.runs else []


def record(invocation: Invocation, output: Path, traces: Sequence[Trace], methods: list[Method]) -> None:
    """It takes the place of the same command's earlier file."""
    if not invocation.starts_from_conf:
        return
    command = Command(
        runs=sorted({run for trace in traces for run in trace.runs}),
        sources=sorted({source for trace in traces for source in trace.sources}),
        ended=time.time(),
        working_folder=Path.cwd(),
        output=(output := output.expanduser().resolve()),
        config_dir=next(iter(invocation.config_dirs), None),
        is_multirun=bool(invocation.sweeper),
        words=invocation.words,
        methods=methods,
    ).moved(lambda path: Path(os.path.relpath(path.resolve(), output)))
    words = sorted(word for word in command.portable_words if key_of_override(word) != "output")
    command.name = key_of(words, command.config_dir and os.path.relpath(command.config_dir, output))
    with locked(output / FOLDER):
        write_json(output / FOLDER / f"{command.name}.json", command.model_dump(mode="json"))


def read_commands(output: Path) -> list[Command]:
    """Those of that folder and of all below it, in the order in which they ended."""
    return sorted(map(_read, output.glob(f"**/{FOLDER}/{'[0-9a-f]' * 20}.json")), key=lambda command: command.ended)


def _read(path: Path) -> Command:
    try:
        command = Command.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise FarhopError(f"{path} is damaged or from a later farhop. Remove it, or repeat its command.") from error
    return command.moved(lambda relative: (path.parents[1] / relative).resolve())
