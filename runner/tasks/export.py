"""Write a study's archive for a reviewer, and check a repeat of it."""

from typing import Any

from farhop.data.errors import size_text
from farhop.data.progress import say
from farhop.runner.config.errors import Unreproduced
from farhop.runner.config.settings import Settings
from farhop.runner.export.archive import Archive
from farhop.runner.export.expected import CLOSE, SAME, Expected
from farhop.runner.export.leaderboard import records_of
from farhop.runner.export.study import Study
from farhop.runner.process.files import locked, write_json
from farhop.runner.process.terminal import print_table
from farhop.runner.report.cells import counted

# As for a score that task=reproduce does not reach.
DIFFERS = 3


def run(config: dict[str, Any]) -> None:
    settings = Settings.parse(config)
    study, path = Study(settings.output), settings.export.file or settings.output / "study.zip"
    for name, record in (records := dict(records_of(study))).items():
        with locked(folder := settings.output / "submissions"):
            write_json(folder / f"{name}.json", record)
        say("\n  ".join([f"The record for OGB's leaderboard is {folder / name}.json", *record["cautions"]]))
    (archive := Archive(study, settings.output, records)).write(path)
    if study.others:
        say(f"It leaves out {counted(len(study.others), 'run')} from earlier code, Python or an unfinished command.")
    if study.failures:
        say(f"It has no scores of {counted(len(study.failures), 'run')} that failed or did not end.")
    if archive.data:
        say(f"Its reader has to supply {', '.join(sorted(archive.data))}.")
    print(f"{path} ({size_text(path.stat().st_size)}) repeats {counted(len(study.commands), 'command')} by repeat.sh.")


def verify(config: dict[str, Any]) -> None:
    rows = list(Expected.read().compared(margin := Settings.parse(config).reproduce.margin))
    print_table(["command", "method", "expected test", "repeated test", "verdict"], rows)
    same, close = (sum(row[-1] == verdict for row in rows) for verdict in (SAME, CLOSE))
    counts = f"{same} of {len(rows)} rows are identical, and {close} more are within {margin:g} of their mean"
    if same + close < len(rows):
        raise Unreproduced(f"The numbers do not match: {counts}.", DIFFERS)
    print(f"The numbers match: {counts}.")
