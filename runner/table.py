"""Tables on standard output."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

Result = dict[str, Any]
SHOWN_IN_COLUMNS = ("dataset", "model", "trick", "seed", "runs")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: int = 0) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        is_number = index >= len(headers) - right_aligned
        table.add_column(header, justify="right" if is_number else "left", overflow="fold", no_wrap=is_number)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(table)


def print_results(jobs: Sequence[tuple[Sequence[str], Sequence[Result]]]) -> None:
    """One row for each configuration, whichever jobs ran its seeds. A job comes with its own overrides."""
    runs: dict[str, dict[int, Result]] = {}
    settings: dict[str, str] = {}
    for overrides, results in jobs:
        for result in results:
            runs.setdefault(result["configuration"], {})[result["seed"]] = result
            own = [override for override in overrides if override.partition("=")[0] not in SHOWN_IN_COLUMNS]
            settings.setdefault(result["configuration"], " ".join(own))
    has_settings = any(settings.values())
    has_metric = any(result["metric"] != "accuracy" for _, results in jobs for result in results)

    def row(configuration: str) -> list[str]:
        results = list(runs[configuration].values())
        first = results[0]
        return [
            first["dataset"] + (" (generated)" if first["generated"] else ""),
            first["model"],
            "+".join(first["tricks"]) or "none",
            *[settings[configuration]] * has_settings,
            *[first["metric"]] * has_metric,
            seeds_text(sorted(runs[configuration])),
            score_text([result["valid"] for result in results]),
            score_text([result["test"] for result in results]),
            f"{first['parameters']:,}",
            f"{fmean(result['seconds'] for result in results):.1f}",
        ]

    headers = ["dataset", "model", "tricks", *["settings"] * has_settings, *["metric"] * has_metric, "seeds"]
    print_table([*headers, "valid %", "test %", "params", "s/run"], map(row, runs), right_aligned=5)


def score_text(scores: Sequence[float]) -> str:
    """Mean ± unbiased deviation, in percent."""
    spread = f" ± {100 * stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{100 * fmean(scores):.2f}{spread}"


def seeds_text(seeds: Sequence[int]) -> str:
    consecutive = len(seeds) > 1 and seeds[-1] - seeds[0] == len(seeds) - 1
    return f"{seeds[0]}-{seeds[-1]}" if consecutive else ",".join(map(str, seeds))
