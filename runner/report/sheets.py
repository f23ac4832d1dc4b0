"""One table with its marks and caption, for the terminal and as Markdown, CSV and LaTeX. Its texts stay text."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from io import StringIO
from typing import Any, NamedTuple

from farhop.runner.process.terminal import print_table
from farhop.runner.report.cells import one_line

FORMULA_STARTS = ("=", "+", "-", "@")
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
LATEX = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "\N{MINUS SIGN}": "$-$",
    # At the start of a row, LaTeX would read these as arguments of the line break before.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# pdflatex has these only as commands. Unicode spells one of them LAMDA.
for letter in GREEK:
    spelt = unicodedata.name(letter).split()[-1].replace("MD", "MBD")
    LATEX[letter] = rf"$\{spelt.title() if letter.isupper() else spelt.lower()}$"


class Text(NamedTuple):
    """One cell. `place` is 1 for the best and 2 for the second, and `is_near` marks one not told from the best."""

    text: str
    place: int = 0
    is_near: bool = False


@dataclass
class Sheet:
    """A table whose first `labels` columns are words, and whose others are figures.

    Args:
        records: The lines of its CSV file.
        span: A heading, and the number of columns of figures that it stands over.
        protocol: A paragraph that follows it.
    """

    header: list[str]
    rows: list[list[Text]]
    labels: int
    caption: str
    records: list[dict[str, Any]] = field(default_factory=list)
    span: tuple[str, int] | None = None
    protocol: str = ""

    def print(self) -> None:
        marked = self._marked(one_line, ("{} ", "{}*", "{}^"), "†")
        rows = [[each if each.endswith("†") else f"{each} " for each in row] for row in marked]
        print()
        print_table([one_line(each) + "  " for each in self.header], rows, len(self.header) - self.labels)
        print(f"{one_line(self.caption)} Here * stands for bold, and ^ for underlining.")

    def as_markdown(self) -> str:
        rows = self._marked(markdown_text, ("{}", "**{}**", "<ins>{}</ins>"), "†")
        table = markdown_table(self.header, self._columns, rows)
        return "\n\n".join(filter(None, [table, markdown_text(self.caption), markdown_text(self.protocol)])) + "\n"

    def as_latex(self, label: str) -> str:
        rows = self._marked(latex_text, ("{}", r"\textbf{{{}}}", r"\underline{{\smash{{{}}}}}"), r"\rlap{$^\dagger$}")
        tabular = latex_tabular(self.header, self._columns, rows)
        if self.span:
            heading, count = self.span
            over = rf"{'& ' * self.labels}\multicolumn{{{count}}}{{c}}{{{latex_text(heading)}}} \\"
            tabular.insert(2, rf"{over} \cmidrule(lr){{{self.labels + 1}-{self.labels + count}}}")
        # Scaled only if it would not fit.
        scaled = [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *tabular, "}"]
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            *latex_table(self.caption, [rf"\label{{{label}}}", *scaled]),
        ]
        # Settings cannot be hyphenated, and would run into the margin.
        paragraph = [rf"\paragraph{{Protocol.}} {latex_text(self.protocol)}{{\sloppy\par}}", "", ""]
        return "\n".join(lines + paragraph * bool(self.protocol))

    @property
    def _columns(self) -> str:
        return "l" * self.labels + "r" * (len(self.header) - self.labels)

    def _marked(self, escape: Callable[[str], str], places: Sequence[str], near: str) -> list[list[str]]:
        return [
            [places[each.place].format(escape(each.text)) + near * each.is_near for each in row] for row in self.rows
        ]


def markdown_table(header: list[str], columns: str, escaped_rows: list[list[str]]) -> str:
    rule = ["---:" if column == "r" else "---" for column in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in [[*map(markdown_text, header)], rule, *escaped_rows])


def latex_tabular(header: list[str], columns: str, escaped_rows: list[list[str]]) -> list[str]:
    top, *body = (" & ".join(row) + r" \\" for row in [[*map(latex_text, header)], *escaped_rows])
    return [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}%"]


def latex_table(caption: str, body: list[str]) -> list[str]:
    start = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\belowcaptionskip}{4pt}",
        rf"\caption{{{latex_text(caption)}}}",
    ]
    return [*start, *body, r"\end{table*}", ""]


def csv_of(records: list[dict[str, Any]]) -> str:
    writer = csv.writer(text := StringIO(), lineterminator="\n")
    writer.writerow(records[0])
    writer.writerows(map(_spreadsheet, record.values()) for record in records)
    return text.getvalue()


def markdown_text(text: str) -> str:
    # An underscore between two letters or digits is never emphasis.
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    return one_line(text).translate(str.maketrans(LATEX))


def _spreadsheet(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return f"'{text}" if (text := one_line(value)).lstrip().startswith(FORMULA_STARTS) else text
