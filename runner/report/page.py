"""The report as one HTML page that loads nothing else."""

from pathlib import Path

import jinja2

from farhop.runner.report import cells, charts, mistakes
from farhop.runner.report.analysis import Report
from farhop.runner.report.costs_sheet import costs_of_report
from farhop.runner.report.doubted_labels import doubted_labels
from farhop.runner.report.standings_sheet import sheet_of

# The number that a column sorts by. The others sort as text.
SORTED_BY = {
    "seeds": "runs",
    "tried": "tried",
    "valid": "valid",
    "test": "test",
    "test interval": "test_low",
    "constant": "constant",
    "no edges": "without_edges",
    "params": "parameters",
    "s/run": "seconds",
    "published": "published",
    "pairs": "pairs",
    "test gain": "test_gain",
    "95% interval": "interval_low",
    "p": "p_corrected",
}


def as_html(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"gain": cells.gain_text, "name": report.names}
    modules = {
        "cells": cells,
        "charts": charts,
        "mistakes": mistakes,
        "doubted_labels": doubted_labels,
        "sheet_of": sheet_of,
        "costs_of": costs_of_report,
    }
    return templates.get_template("page.html").render(report=report, sorted_by=SORTED_BY, **modules)
