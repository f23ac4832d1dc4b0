"""Writing a report in every format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from omegaconf import OmegaConf

from farhop.data.errors import FarhopError, suggest
from farhop.data.progress import say
from farhop.runner.config.settings import ReportSettings, WandbSettings
from farhop.runner.config.validation import checked
from farhop.runner.process.files import replacing
from farhop.runner.report.analysis import Report, analyse
from farhop.runner.report.cells import one_line, records_of
from farhop.runner.report.costs_sheet import costs_of_report, costs_of_table
from farhop.runner.report.documents import as_csv, as_latex, as_markdown
from farhop.runner.report.matching import conditions_of
from farhop.runner.report.names import Names
from farhop.runner.report.page import as_html
from farhop.runner.report.results import Failure, Run
from farhop.runner.report.rows import rows_of
from farhop.runner.report.sheets import Sheet, csv_of
from farhop.runner.report.standings_sheet import sheet_of
from farhop.runner.report.stored_table import TABLE_FILE, TABLES, StoredTable
from farhop.runner.report.table import Table
from farhop.runner.storage.tracking import Tracker, choose_mode

FORMATS = {"html": as_html, "md": as_markdown, "csv": as_csv, "tex": as_latex}


def settings_in(config: Any) -> ReportSettings:
    section = config.get("report", {})
    settings = checked(
        ReportSettings, OmegaConf.to_object(section) if OmegaConf.is_config(section) else section, "report"
    )
    conditions_of((settings.baseline or "").split())  # A mistake shows before any training.
    return settings


def report_of_grid(
    runs: list[Run], failures: list[Failure], table: Table, settings: ReportSettings, config_dirs: list[Path]
) -> Report:
    table.names, table.columns = Names(settings.names, settings.order), settings.columns
    report = analyse(rows_of(runs), failures, settings.baseline, config_dirs, table.names)
    report.tables = [table] if any(cell.row for cell in table.cells) and (table.swept or table.protocol) else []
    if report.tables and settings.columns not in (None, "dataset", *table.swept):
        table.columns, advice = None, suggest(settings.columns or "", ["dataset", *table.swept])
        report.notes.append(f"This grid does not sweep report.columns={settings.columns}. {advice}")
    return report


def write_files(report: Report, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    # Two grids may end at once.
    with FileLock(output / ".report.lock"):
        for name, content in dict(_files(report, output)).items():
            (output / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(output / name) as partial:
                partial.write_bytes(content)
    say(f"The report is {output / 'report.html'}, beside report.md, .csv and .tex, and costs.md, .csv and .tex")
    for table in report.tables:
        say(f"{output / TABLES / table.name} has a grid's comparison.tex and costs.tex, also as .md and .csv")
    for sentence in report.names.unmatched():
        say(one_line(sentence))


def _files(report: Report, output: Path) -> Iterator[tuple[str, bytes]]:
    for ending, render in FORMATS.items():
        yield f"report.{ending}", render(report).encode()
    if report.rows:
        yield from _formats("costs", costs_of_report(report), "all")
    for table in report.tables:
        stored = TABLE_FILE, StoredTable.of(table, output).model_dump_json().encode()
        comparison = [*_formats("comparison", sheet_of(table), table.name), stored]
        figures = [(f"figures/{figure.name}.pdf", figure.pdf) for figure in table.figures]
        for name, content in [*comparison, *figures, *_formats("costs", costs_of_table(table), table.name)]:
            yield f"{TABLES}/{table.name}/{name}", content
        yield from comparison * table.is_wide + figures


def _formats(name: str, sheet: Sheet, table: str) -> Iterator[tuple[str, bytes]]:
    yield f"{name}.md", f"# {name.title()}\n\n{sheet.as_markdown()}".encode()
    yield f"{name}.csv", csv_of(sheet.records).encode()
    yield f"{name}.tex", sheet.as_latex(f"tab:{name}:{table}").encode()


def log_table(report: Report, output: Path, wandb: dict[str, Any]) -> None:
    try:
        settings = checked(WandbSettings, wandb, "wandb")
        mode = choose_mode(settings)
    except FarhopError as error:
        say(f"W&B gets no table: {error}")
        return
    with Tracker(settings, mode, output, "reports", {}, job="report", name="report") as tracker:
        tracker.log_table("results", records_of(report))
