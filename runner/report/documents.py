"""The report as Markdown, CSV and LaTeX. Names and causes are escaped, so that they stay text."""

from farhop.runner.report.analysis import Report, Section
from farhop.runner.report.cells import (
    COMPARISON,
    WORDS,
    answer_of,
    heading,
    method_of,
    records_of,
    sources_of,
    table_of,
)
from farhop.runner.report.sheets import csv_of, latex_table, latex_tabular, latex_text, markdown_table, markdown_text


def as_markdown(report: Report) -> str:
    def table(headings: list[str], columns: str, rows: list[list[str]]) -> str:
        return markdown_table(headings, columns, [[*map(markdown_text, row)] for row in rows])

    blocks = ["# Results", method_of(report), *map(markdown_text, report.notes)]
    for section in report.sections:
        blocks += [f"## {markdown_text(section.title)}", markdown_text(answer_of(section))]
        blocks += [table(*_laid_out(section, *table_of(section))), markdown_text(sources_of(section))]
    if report.failures:
        blocks += ["## Failed runs", table(["run", "cause"], "ll", [*map(list, report.failures)])]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_csv(report: Report) -> str:
    return csv_of(records_of(report))


def as_latex(report: Report) -> str:
    def table(caption: str, headings: list[str], columns: str, rows: list[list[str]]) -> list[str]:
        return latex_table(caption, latex_tabular(headings, columns, [[*map(latex_text, row)] for row in rows]))

    lines, method = [r"% Needs \usepackage{booktabs}", ""], method_of(report)
    for section in report.sections:
        headers, rows = table_of(section)
        # Scores and comparisons together would be wider than a page.
        scores = [header for header in headers if header not in COMPARISON]
        notes = [sources_of(section), *(f"{row.label}: {note}" for row in section.rows for note in row.notes)]
        tables = [(scores, f"{section.title}. Mean ± deviation, ranked by validation. {' '.join(filter(None, notes))}")]
        if rows[1:]:
            compared = [header for header in headers if header in ("model", "tricks", "settings", *COMPARISON)]
            tables.append((compared, f"{section.title}, against {section.baseline.label}. {method}"))
        for shown, caption in tables:
            lines += table(caption.rstrip(), *_laid_out(section, shown, rows))
    if report.failures:
        lines += table("Failed runs.", ["run", "cause"], r"lp{0.5\linewidth}", [*map(list, report.failures)])
    return "\n".join(lines)


def _laid_out(section: Section, shown: list[str], rows: list[dict[str, str]]) -> tuple[list[str], str, list[list[str]]]:
    """The headings, each column's alignment, and the rows."""
    columns = "".join("l" if header in WORDS else "r" for header in shown)
    return (
        [heading(each, section.metric.unit) for each in shown],
        columns,
        [[row[each] for each in shown] for row in rows],
    )
