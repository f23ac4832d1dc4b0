"""Report on the runs in the output folder."""

from pathlib import Path
from typing import Any

from farhop.data.errors import FarhopError, suggest
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.deciding import DECIDING
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import ReportSettings, Settings
from farhop.runner.report.analysis import Report, analyse
from farhop.runner.report.cells import counted
from farhop.runner.report.matching import conditions_of, matches
from farhop.runner.report.names import Names
from farhop.runner.report.publish import log_table, settings_in, write_files
from farhop.runner.report.results import read_runs
from farhop.runner.report.rows import Row, rows_of
from farhop.runner.report.stored_table import TABLES, StoredTable
from farhop.runner.report.terminal import print_failures, print_report


def run(config: dict[str, Any]) -> None:
    print_report(report := report_on(config))
    publish(report, config)


def report_on(config: dict[str, Any]) -> Report:
    output, settings, invocation = Settings.parse(config).output, settings_in(config), Invocation.current()
    runs, failures = read_runs(output)
    if not runs and not failures:
        raise FarhopError(f"{output} holds no training run. Set output=<the folder that your runs are in>.")
    stored = {name: each.with_runs(runs, output) for name, each in StoredTable.read_all(output).items()}
    tables = [table for table in stored.values() if table]
    winners = {run.folder: run for table in tables if table.protocol for cell in table.cells for run in cell.runs}
    rows = _chosen(rows_of([winners.get(run.folder, run) for run in runs]), invocation, settings, output)
    # Only what is asked for now has to match something.
    names = Names(settings.names, settings.order)
    swept = {key for table in tables for key in table.swept}
    if settings.columns and settings.columns not in swept:
        advice = suggest(settings.columns, swept) if swept else "Run one with -m. It skips the runs that have finished."
        raise FarhopError(f"No grid in {output} has swept report.columns={settings.columns}. {advice}")
    for table in tables:
        table.columns = settings.columns if settings.columns in table.swept else table.columns
        table.names = Names(table.names.given | names.given, names.order or table.names.order, names.met)
    report = analyse(rows, failures, settings.baseline, invocation.config_dirs, names)
    report.tables = tables
    report.notes += [
        f"Runs of the table in comparison.md are gone ({TABLES}/{name}). Repeat its command to have it here again."
        for name, table in stored.items()
        if not table
    ]
    return report


def _chosen(rows: list[Row], invocation: Invocation, settings: ReportSettings, output: Path) -> list[Row]:
    """What would choose a configuration for training chooses rows here, unless it is an experiment of names alone."""
    is_for_tables = settings.names or settings.order or settings.columns
    has_trained = any(row.facts["experiment"] == invocation.choice("experiment") for row in rows)
    groups = (*DECIDING, "auto", *["experiment"] * (has_trained or not is_for_tables))
    words = [word for word in invocation.overrides if key_of_override(word).split(".")[0] in groups]
    wanted = conditions_of(words)
    if not (rows := [row for row in rows if matches(row, wanted)]) and words:
        raise FarhopError(f"No finished run in {output} has {' '.join(words)}. Leave that out to see all runs.")
    return rows


def publish(report: Report, config: dict[str, Any]) -> None:
    write_files(report, output := Settings.parse(config).output)
    log_table(report, output, config["wandb"])
    print_failures(report, f"{counted(len(report.failures), 'run')} failed:")
