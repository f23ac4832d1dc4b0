"""The report that closes a multirun."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from farhop.data.progress import say
from farhop.runner.config.invocation import Invocation
from farhop.runner.report.analysis import analyse
from farhop.runner.report.publish import baseline_in, log_table, write_files
from farhop.runner.report.results import Failure, Run
from farhop.runner.report.rows import rows_of
from farhop.runner.report.terminal import print_failures, print_report
from farhop.runner.sweep.jobs import Job, read_jobs
from farhop.runner.sweep.search.winner import announce_winner


def close_sweep(config: Any) -> bool:
    """Whether it succeeded. A search expects some of its trials to fail."""
    sweep, output = Path(config.hydra.sweep.dir), Path(str(config.output)).expanduser()
    jobs = read_jobs(sweep)
    runs = [Run.of(result, Path(job["output"])) for job in jobs for result in job["results"]]
    report = analyse(rows_of(runs), _failures(jobs), baseline_in(config), Invocation(config.hydra).config_dirs)
    if skipped := sum(result.get("skipped", False) for job in jobs for result in job["results"]):
        say(f"{skipped} of {len(runs)} runs had finished before, and were skipped (rerun=true runs them again)")
    print_report(report)
    if runs:
        write_files(report, output)
    if len(runs) > skipped:
        wandb: Any = OmegaConf.to_container(config.wandb, resolve=True)
        log_table(report, output, wandb)
    print_failures(report, f"{len(report.failures)} of {len(jobs)} jobs failed:")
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
