"""Report on the runs in the output folder."""

from typing import Any

from farhop.data.errors import FarhopError
from farhop.runner.config.arguments import key_of_override
from farhop.runner.config.deciding import DECIDING
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.report.analysis import Report, analyse
from farhop.runner.report.cells import counted
from farhop.runner.report.matching import conditions_of, matches
from farhop.runner.report.publish import baseline_in, log_table, write_files
from farhop.runner.report.results import read_runs
from farhop.runner.report.rows import rows_of
from farhop.runner.report.stored_table import StoredTable
from farhop.runner.report.terminal import print_failures, print_report


def run(config: dict[str, Any]) -> None:
    print_report(report := report_on(config))
    publish(report, config)


def report_on(config: dict[str, Any]) -> Report:
    output, baseline, invocation = Settings.parse(config).output, baseline_in(config), Invocation.current()
    runs, failures = read_runs(output)
    if not runs and not failures:
        raise FarhopError(f"{output} holds no training run. Set output=<the folder that your runs are in>.")
    cells = (table := StoredTable.read(output)).cells_with(runs, output)
    in_cells = {run.folder: run for cell in cells for run in cell.runs}
    runs = [in_cells.get(run.folder, run) for run in runs]
    # What would choose a configuration for training chooses rows here.
    words = [
        word
        for word in invocation.overrides
        if key_of_override(word).split(".")[0] in (*DECIDING, "auto", "experiment")
    ]
    wanted = conditions_of(words)
    rows = [row for row in rows_of(runs) if matches(row, wanted)]
    if words and not rows:
        raise FarhopError(f"No finished run in {output} has {' '.join(words)}. Leave that out to see all runs.")
    report = analyse(rows, failures, baseline, invocation.config_dirs)
    if cells:
        report.cells, report.protocol = cells, table.protocol
    elif table.cells:
        report.notes.append("Runs of the table in comparison.md are gone. Repeat its command to have it here again.")
    return report


def publish(report: Report, config: dict[str, Any]) -> None:
    write_files(report, output := Settings.parse(config).output)
    log_table(report, output, config["wandb"])
    print_failures(report, f"{counted(len(report.failures), 'run')} failed:")
