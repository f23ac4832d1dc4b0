"""The report on standard output."""

from farhop.data.progress import say
from farhop.runner.process.terminal import print_table
from farhop.runner.report.analysis import Report
from farhop.runner.report.cells import COMPARISON, answer_of, cells_of, method_of, one_line

MOST_ROWS = 100


def print_report(report: Report) -> None:
    """All sections in one table of scores, and then each section's comparisons."""
    rows = []
    for section in report.sections:
        for row in section.rows[:MOST_ROWS]:
            settings = f"{section.differences} {row.differences}".strip()
            rows.append(cells_of(row) | {"dataset": section.dataset, "settings": settings, "metric": row.first.metric})
    if not rows:
        return
    words = ["dataset", "model", "tricks", *["settings"] * any(row["settings"] for row in rows)]
    words += ["metric"] * any(row["metric"] != "accuracy" for row in rows)
    figures = [
        "seeds",
        "valid %",
        "test %",
        "params",
        "s/run",
        *["published %"] * any(row["published %"] for row in rows),
    ]
    _print([*words, *figures], rows, len(figures))

    for section in report.sections:
        compared = [cells_of(row) | {"configuration": row.label} for row in section.rows[:MOST_ROWS] if row.comparison]
        if compared:
            print("\n" + one_line(f"{section.title}, against {section.baseline.label}:"))
            headers = [header for header in COMPARISON if any(row[header] for row in compared)]
            _print(["configuration", *headers], compared, len(headers))
            print(one_line(answer_of(section)))
        if len(section.rows) > MOST_ROWS:
            print(f"These are the best {MOST_ROWS} of {len(section.rows):,} configurations. The files have all.")
    if any(row.comparison for row in report.rows):
        print(f"\n{method_of(report)}")
    for note in report.notes:
        say(one_line(note))


def print_failures(report: Report, heading: str) -> None:
    if report.failures:
        say(heading)
        say("\n".join(one_line(f"  {name}: {cause}") for name, cause in report.failures))


def _print(headers: list[str], rows: list[dict[str, str]], figures: int) -> None:
    print_table(headers, ([one_line(row[header]) for header in headers] for row in rows), figures)
