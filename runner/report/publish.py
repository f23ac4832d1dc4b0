"""Writing a report in every format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.settings import ReportSettings, WandbSettings
from farhop.runner.config.validation import checked
from farhop.runner.process.files import replacing
from farhop.runner.report import standings_files
from farhop.runner.report.analysis import Report
from farhop.runner.report.cells import records_of
from farhop.runner.report.documents import as_csv, as_latex, as_markdown
from farhop.runner.report.matching import conditions_of
from farhop.runner.report.page import as_html
from farhop.runner.report.stored_table import TABLE_FILE, StoredTable
from farhop.runner.storage.tracking import Tracker, choose_mode

FORMATS = {"html": as_html, "md": as_markdown, "csv": as_csv, "tex": as_latex}


def baseline_in(config: Any) -> str | None:
    baseline = checked(ReportSettings, dict(config.get("report", {})), "report").baseline
    conditions_of((baseline or "").split())  # A mistake shows before any training.
    return baseline


def write_files(report: Report, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    # Two grids may end at once.
    with FileLock(output / ".report.lock"):
        for name, content in _files(report, output):
            (output / name).parent.mkdir(exist_ok=True)
            with replacing(output / name) as partial:
                partial.write_bytes(content)
    say(f"The report is {output / 'report.html'}, beside report.md, report.csv and report.tex")
    if report.standings:
        say("The table of methods and datasets is also in comparison.md, comparison.csv and comparison.tex")


def _files(report: Report, output: Path) -> Iterator[tuple[str, bytes]]:
    for ending, render in FORMATS.items():
        yield f"report.{ending}", render(report).encode()
    if standings := report.standings:
        for ending, write in standings_files.FORMATS.items():
            yield f"comparison.{ending}", write(standings, report.protocol).encode()
        yield TABLE_FILE, StoredTable.of(report.cells, report.protocol, output).model_dump_json().encode()
    for figure in report.figures:
        yield f"figures/{figure.name}.pdf", figure.pdf


def log_table(report: Report, output: Path, wandb: dict[str, Any]) -> None:
    try:
        settings = checked(WandbSettings, wandb, "wandb")
        mode = choose_mode(settings)
    except FarhopError as error:
        say(f"W&B gets no table: {error}")
        return
    with Tracker(settings, mode, output, "reports", {}, job="report", name="report") as tracker:
        tracker.log_table("results", records_of(report))
