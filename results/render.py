"""Writes the docs' tables and figures from the CSV files here and the experiments' references.

A table goes between the lines `<!-- table: name -->` and `<!-- end -->`.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

from auto_tables import draw_scores_against_time, older, published, ranks, rivals
from cells import table
from collect import Row, read_rows
from wordnet_tables import wordnet_claims, wordnet_tricks

from farhop.runner.config import catalog
from farhop.runner.config.settings import ReproduceSettings
from farhop.runner.core.metrics import METRICS
from farhop.runner.reproduction.reference import MeanScore, Reference

HERE = Path(__file__).parent
DOCS = HERE.with_name("docs")
PAGES = ("results.md", "reproducing.md", "../README.md")
OWN_RECIPES = ("/best", "/gamlp_tuned", "cora/gamlp_rlu", "/gbp_stack", "/structure_only")
MARGIN = ReproduceSettings().margin
VERDICTS = ("matches", "inconclusive", "above", "below", "too few seeds")


@cache
def experiments() -> dict[str, Row]:
    return {experiment_of(row): row for row in read_rows(HERE / "experiments.csv")}


def experiment_of(row: Row) -> str:
    return row["command"].split()[1].removeprefix("experiment=")


@cache
def experiment_files() -> dict[str, Path]:
    return catalog.options("experiment")


def reference_of(experiment: str) -> dict[str, Any]:
    """With what it inherits."""
    content = catalog.content_of(experiment_files()[experiment])
    parent = content["defaults"][0]
    has_parent = isinstance(parent, str) and parent != "/exact"
    inherited = reference_of(parent.removeprefix("/experiment/")) if has_parent else {}
    return inherited | content.get("reference", {})


def references() -> dict[str, Reference]:
    return {name: Reference(**written) for name in experiment_files() if (written := reference_of(name))}


def score(row: Row) -> MeanScore:
    metric, mean, deviation = METRICS[row["metric"]], float(row["test"]), row["test_deviation"]
    return MeanScore(metric.shown(mean), metric.shown(float(deviation)) if deviation else None, metric.decimals(mean))


def experiments_by_verdict() -> dict[str, list[str]]:
    """Of the published recipes that have run on real data."""
    names: dict[str, list[str]] = {verdict: [] for verdict in VERDICTS}
    for name, reference in references().items():
        if row := experiments().get(name):
            measured, seeds = score(row), int(row["seeds"])
            exact = measured._replace(deviation=0) if reference.parameters == 0 else measured
            names[reference.verdict(exact, seeds, MARGIN) if seeds >= reference.runs else "too few seeds"].append(name)
    return names


def verdicts() -> str:
    rows = (
        [verdict, len(names), ", ".join(f"`{name}`" for name in names)]
        for verdict, names in experiments_by_verdict().items()
    )
    return table(["Verdict", "Recipes", "`experiment`"], rows)


def mismatches() -> str:
    names, published = experiments_by_verdict(), references()
    rows = (
        [f"`{name}`", published[name].test, score(experiments()[name]), experiments()[name]["seeds"]]
        for name in names["below"] + names["above"]
    )
    return table(["`experiment`", "Published", "Measured", "Seeds"], rows)


def tuned() -> str:
    rows = (
        [f"`{name}`", row["seeds"], score(row)] for name, row in experiments().items() if name.endswith(OWN_RECIPES)
    )
    return table(["`experiment`", "Seeds", "Test"], rows)


def minute() -> str:
    def cells(own: Row, rows: list[Row]) -> list[object]:
        rivals = [row for row in rows if row["graph"] == own["graph"] and row is not own and row["score"]]
        best = max(rivals, key=lambda row: float(row["score"]))
        scores = [f"{100 * float(row['score']):.1f}" for row in (own, best)]
        return [own["graph"], scores[0], own["seconds"], own["gib"], f"{scores[1]}, `{best['model']}`", best["seconds"]]

    rows = read_rows(HERE / "time_limit.csv")
    header = ["Graph", "`model=auto`", "Seconds", "GiB", "Best single model", "Its seconds"]
    return table(header, (cells(row, rows) for row in rows if row["model"] == "auto"))


WRITERS = ranks, rivals, older, published, minute, wordnet_tricks, wordnet_claims, tuned, verdicts, mismatches
TABLES = {each.__name__: each for each in WRITERS}


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{TABLES[match[1]]()}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\w+) -->.*?<!-- end -->", filled, text)


if __name__ == "__main__":
    for page in (DOCS / name for name in PAGES):
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
    draw_scores_against_time(DOCS / "score_against_time.png")
