"""What an output folder holds: its commands, their runs and the user's files, if they still belong together."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from farhop.data.errors import FarhopError
from farhop.runner.config.arguments import for_hydra
from farhop.runner.config.code_record import source_digest
from farhop.runner.export.expected import EXPECTED_FILE
from farhop.runner.report.results import Run, read_runs
from farhop.runner.storage.journal import Command, read_commands
from farhop.runner.storage.result_file import RESULT_FILE, Result, finished_result

DOCUMENTS = (".tex", ".md", ".html")
ADDED_BY_FARHOP = ("hydra.mode=", "hydra.sweep.dir=")


class Study:
    """A command whose runs have all been deleted is no part of it.

    Attributes:
        runs, results: The folders of all the commands' runs, and the results of those that are no mere trials.
        others: The finished runs that came from none of them.
    """

    def __init__(self, output: Path) -> None:
        self.output = output.resolve()
        # An archive may have been unpacked and repeated in there.
        unpacked = {path.parent for path in self.output.glob(f"*/{EXPECTED_FILE}")}
        commands = [each for each in read_commands(self.output) if unpacked.isdisjoint(each.output.parents)]
        scored = {run for command in commands for method in command.methods for run in method.runs}
        self.results: dict[Path, Result] = {run: found for run in sorted(scored) if (found := finished_result(run))}
        self.commands = [each for each in commands if not each.runs or self.results_of(each)]
        # A run that a command names, such as its encoder, has to be there first.
        words = str([command.words for command in self.commands])
        self.commands.sort(key=lambda command: not any(run.name in words for run in command.runs))
        runs, self.failures = read_runs(self.output)
        self.runs = {run for command in self.commands for run in command.runs}
        self.others = [run for run in runs if run.folder not in self.runs]
        if not self.results:
            raise FarhopError(
                f"No finished run in {output} has a recorded command. Runs from Python or an earlier farhop have none: "
                f"type their commands, which skips what has finished, such as\n  {_command_of(runs[0])}"
                if runs
                else f"{output} holds no finished run. Set output=<the folder that your runs are in>."
            )
        self._require_same_sources()
        self.tables = {path: path.read_bytes() for path in sorted(_tables_in(self.output))}
        self._require_repeatable_tables()

    def results_of(self, command: Command) -> list[Result]:
        return [self.results[run] for method in command.methods for run in method.runs if run in self.results]

    def _require_same_sources(self) -> None:
        sources = {source for command in self.commands for source in command.sources}
        changed = {each for each in sources if not each.path.exists() or source_digest(each.path) != each.digest}
        if stale := [command for command in self.commands if changed.intersection(command.sources)]:
            lines = (f"{line_of(each.words, each.config_dir, each.is_multirun)}  # {each.file}" for each in stale)
            raise FarhopError(
                f"{', '.join(sorted({str(each.path) for each in changed}))} changed or moved after these commands "
                "ran. Undo that, repeat them where you typed them, or delete their files to leave them out:"
                + "".join(f"\n  {line}" for line in lines)
            )

    def _require_repeatable_tables(self) -> None:
        known = {run.name.rpartition("_seed")[0] for run in self.runs}
        for path, content in self.tables.items():
            named = (
                set(re.findall(r"[\w.+-]+", content.decode(errors="replace"))) - known
                if path.suffix == ".csv"
                else set()
            )
            if shown := [str(run.folder) for run in self.others if run.configuration in named]:
                raise FarhopError(
                    f"{path} shows runs that no command would repeat. They are from earlier code, from Python, or from "
                    "a command that did not end. Type their commands, or move them away and make the table again:"
                    + "".join(f"\n  {folder}" for folder in shown)
                )


def line_of(words: Iterable[str], config_dir: object, is_multirun: bool) -> str:
    """For a POSIX shell, and without the quotes that farhop adds by itself."""
    typed = (plain if for_hydra(plain := re.sub(r"^\+\+|'", "", word)) == word else word for word in words)
    flags = ["-m"] * is_multirun + [f"--config-dir={config_dir}"] * bool(config_dir)
    return shlex.join(["farhop", *flags, *(word for word in typed if not word.startswith(ADDED_BY_FARHOP))])


def _command_of(run: Run) -> str:
    return line_of([*(run.command or ["..."]), f"seed={run.seed}", f"output={run.folder.parent}"], None, False)


def _tables_in(output: Path) -> Iterator[Path]:
    """A CSV file with no document of its name beside it may be the user's data."""
    for folder, subfolders, names in os.walk(output):
        is_skipped = RESULT_FILE in names or EXPECTED_FILE in names
        subfolders[:] = [
            name for name in subfolders if not (is_skipped or name in ("multirun", "wandb") or name[0] == ".")
        ]
        for path in () if is_skipped else (Path(folder, name) for name in names):
            is_numbers = path.suffix == ".csv" and any(path.with_suffix(ending).exists() for ending in DOCUMENTS)
            if (
                is_numbers
                or path.suffix in DOCUMENTS
                or path.match("figures/*.pdf")
                or path.match("benchmark/trials.csv")
            ):
                yield path
