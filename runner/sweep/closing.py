"""The report that closes a multirun."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from farhop.data.progress import say
from farhop.runner.config.invocation import Invocation
from farhop.runner.report.cells import one_line
from farhop.runner.report.grid_cells import cells_of
from farhop.runner.report.publish import log_table, report_of_grid, settings_in, write_files
from farhop.runner.report.results import Failure, Run
from farhop.runner.report.table import Table
from farhop.runner.report.terminal import print_failures, print_report
from farhop.runner.sweep.benchmark.record import read_record, write_trials
from farhop.runner.sweep.jobs import Job, read_jobs
from farhop.runner.sweep.search.winner import announce_winner


def close_sweep(config: Any) -> bool:
    """Whether it succeeded. A search expects some of its trials to fail."""
    sweep, output = Path(config.hydra.sweep.dir), Path(str(config.output)).expanduser()
    jobs, benchmark = read_jobs(sweep), read_record(sweep)
    if benchmark:
        cells = benchmark.cells_with(jobs)
        jobs = [job for job in jobs if any(job["number"] in cell.jobs for cell in benchmark.cells)]
        runs = [run for cell in cells for run in cell.runs]
        failures = [Failure(cell.name, cell.error) for cell in cells if cell.error]
    else:
        of_jobs = [[Run.of(result, Path(job["output"])) for result in job["results"]] for job in jobs]
        runs, failures = [run for each in of_jobs for run in each], _failures(jobs)
        # A cell that the machine lost must not rank last.
        is_grid = Invocation(config.hydra).sweeper == "GridSweeper" and not any(job.get("lost") for job in jobs)
        cells = cells_of(
            [(job["overrides"], each, job["error"]) for job, each in zip(jobs, of_jobs, strict=True)] * is_grid
        )
    table = Table(cells, benchmark.protocol(cells) if benchmark else "")
    report = report_of_grid(runs, failures, table, settings_in(config), Invocation(config.hydra).config_dirs)
    if skipped := sum(result.get("skipped", False) for job in jobs for result in job["results"]):
        say(f"{skipped} of {len(runs)} runs had finished before, and were skipped (rerun=true runs them again)")
    print_report(report)
    if runs:
        write_files(report, output)
    if len(runs) > skipped:
        wandb: Any = OmegaConf.to_container(config.wandb, resolve=True)
        log_table(report, output, wandb)
    if benchmark and runs:
        write_trials(cells, output)
        print(f"\n{one_line(table.protocol)}")
        say(f"comparison.csv has each winner's command, and {output / 'benchmark' / 'trials.csv'} every trial")
    whole = f"{len(cells)} cells" if benchmark else f"{len(jobs)} jobs"
    print_failures(report, f"{len(report.failures)} of {whole} failed:")
    return announce_winner(sweep) or not report.failures


def _failures(jobs: list[Job]) -> list[Failure]:
    shared = set.intersection(*(set(job["overrides"]) for job in jobs)) if len(jobs) > 1 else set()
    return [
        Failure(
            " ".join([f"#{job['number']}", *(word for word in job["overrides"] if word not in shared)]), job["error"]
        )
        for job in jobs
        if job["error"]
    ]
