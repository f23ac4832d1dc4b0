"""The report on standard output."""

from collections.abc import Sequence

from farhop.data.progress import say
from farhop.runner.process.terminal import print_table
from farhop.runner.report.analysis import Report
from farhop.runner.report.cautions import use_of_the_graph
from farhop.runner.report.cells import COMPARISON, answer_of, cells_of, figures_of, heading, method_of, one_line
from farhop.runner.report.standings_sheet import sheet_of

MOST_ROWS = 100


def print_report(report: Report) -> None:
    """All sections in one table of scores, and then each section's comparisons."""
    rows = []
    for section in report.sections:
        for row in section.rows[:MOST_ROWS]:
            settings = f"{section.differences} {(cells := cells_of(row))['settings']}".strip()
            rows.append(cells | {"dataset": section.dataset, "settings": settings, "metric": section.metric.name})
    if not rows:
        return
    words = ["dataset", "model", "tricks", "settings", "metric"]
    if {row["metric"] for row in rows} == {"accuracy"}:
        words.remove("metric")
    units = {section.metric.unit for section in report.sections}
    _print(words, figures_of(report.rows), rows, units.pop() if len(units) == 1 else "")

    for section in report.sections:
        compared = [cells_of(row) | {"configuration": row.label} for row in section.rows[:MOST_ROWS] if row.comparison]
        if compared:
            print("\n" + one_line(f"{section.title}, against {section.baseline.label}:"))
            _print(["configuration"], COMPARISON, compared, section.metric.unit)
            print(one_line(answer_of(section)))
        if len(section.rows) > MOST_ROWS:
            print(f"These are the best {MOST_ROWS} of {len(section.rows):,} configurations. The files have all.")
    if any(row.comparison for row in report.rows):
        print(f"\n{method_of(report)}")
    if len(report.rows) == 1 and (verdict := use_of_the_graph(report.rows[0])):
        say(verdict)
    for note in report.notes:
        say(one_line(note))
    for table in report.tables:
        if table.is_wide:
            sheet_of(table).print()


def print_failures(report: Report, heading: str) -> None:
    if report.failures:
        say(heading)
        say("\n".join(one_line(f"  {name}: {cause}") for name, cause in report.failures))


def _print(words: Sequence[str], figures: Sequence[str], rows: list[dict[str, str]], unit: str) -> None:
    """Leaves out the columns that no row fills."""
    columns = [column for column in (*words, *figures) if any(row.get(column) for row in rows)]
    cells = ([one_line(row.get(column, "")) for column in columns] for row in rows)
    print_table([heading(column, unit) for column in columns], cells, len(set(columns) & set(figures)))
