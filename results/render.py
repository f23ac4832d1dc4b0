"""Writes the docs' tables and figures from the CSV files here and the experiments' references.

A table goes between the lines `<!-- table: name -->` and `<!-- end -->`.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import yaml
from auto_tables import draw_scores_against_time, older, ranks, rivals
from cells import MODELS, TRICKS, method_name, signed, table
from collect import Row, read_rows
from matplotlib.figure import Figure

from farhop.runner.config import catalog
from farhop.runner.config.settings import ReproduceSettings
from farhop.runner.core.metrics import METRICS
from farhop.runner.reproduction.reference import MeanScore, Reference

HERE = Path(__file__).parent
DOCS = HERE.with_name("docs")
PAGES = ("results.md", "reproducing.md", "../README.md")
GRID_GRAPHS = ("cora", "citeseer", "chameleon_filtered")
CITATION_GRAPHS = ("cora", "citeseer", "pubmed")
OWN_RECIPES = ("/best", "cora/gamlp_rlu", "/gbp_stack", "/structure_only")
LARGEST_SHADED_GAIN = 4
MARGIN = ReproduceSettings().margin
VERDICTS = ("matches", "inconclusive", "above", "below", "too few seeds")


@cache
def grid() -> dict[tuple[str, str, str], Row]:
    return {(row["dataset"], row["model"], row["trick"]): row for row in read_rows(HERE / "grid.csv")}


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
    content = yaml.safe_load(experiment_files()[experiment].read_bytes())
    parent = content["defaults"][0]
    has_parent = isinstance(parent, str) and parent != "/exact"
    inherited = reference_of(parent.removeprefix("/experiment/")) if has_parent else {}
    return inherited | content.get("reference", {})


def references() -> dict[str, Reference]:
    return {name: Reference(**written) for name in experiment_files() if (written := reference_of(name))}


def score(row: Row, part: str = "test") -> MeanScore:
    metric, mean, deviation = METRICS[row["metric"]], float(row[part]), row[f"{part}_deviation"]
    return MeanScore(metric.shown(mean), metric.shown(float(deviation)) if deviation else None, metric.decimals(mean))


def paired_gains(row: Row, baseline: Row) -> list[float]:
    pairs = zip(row["test_by_seed"].split(), baseline["test_by_seed"].split(), strict=False)
    return [float(ours) - float(theirs) for ours, theirs in pairs]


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
    rows = [grid()[dataset, "gamlp", "none"] for dataset in CITATION_GRAPHS]
    rows += [row for name, row in experiments().items() if name.endswith(OWN_RECIPES)]
    cells = sorted([f"`{experiment_of(row)}`", row["seeds"], str(score(row))] for row in rows)
    return table(["`experiment`", "Seeds", "Test"], cells)


def in_points(row: Row) -> MeanScore:
    return MeanScore(100 * float(row["test"]), 100 * float(row["test_deviation"]), 1)


def pretraining() -> str:
    found = read_rows(HERE / "pretraining.csv")
    measured = {(row["dataset"], "per_class" in row["command"], "pretrained=" in row["command"]): row for row in found}
    rows = []
    for graph, model in dict.fromkeys((row["dataset"], row["model"]) for row in found):
        cells: list[object] = []
        for scratch, pretrained in ([measured[graph, few, each] for each in (False, True)] for few in (False, True)):
            gains = paired_gains(pretrained, scratch)
            mean = MeanScore.of(gains)
            cells += [len(gains), in_points(scratch), f"{signed(mean.mean)} ± {mean.deviation:.1f}"]
        rows.append([f"`{graph}`", method_name(model), *cells])
    return table(["Graph", "Model", "Seeds", "Usual split", "Gain", "Seeds", "5 labels a class", "Gain"], rows)


def mean_gain(dataset: str, model: str, trick: str) -> float:
    """In points, over the seeds that both runs have."""
    return 100 * fmean(paired_gains(grid()[dataset, model, trick], grid()[dataset, model, "none"]))


def hidden() -> str:
    def scores(text: str) -> object:
        return MeanScore.of(list(map(float, text.split())), 100, 1) if text else ""

    rows = read_rows(HERE / "hidden_nodes.csv")
    cells = ([f"`{row['task']}`", *(scores(row[key]) for key in ("farhop", "rival", "confidence"))] for row in rows)
    return table(["Task", "farhop", "Rival", "farhop's confidence"], cells)


def minute() -> str:
    def cells(own: Row, rows: list[Row]) -> list[object]:
        rivals = [row for row in rows if row["graph"] == own["graph"] and row is not own and row["score"]]
        best = max(rivals, key=lambda row: float(row["score"]))
        scores = [f"{100 * float(row['score']):.1f}" for row in (own, best)]
        return [own["graph"], scores[0], own["seconds"], own["gib"], f"{scores[1]}, `{best['model']}`", best["seconds"]]

    rows = read_rows(HERE / "time_limit.csv")
    header = ["Graph", "`model=auto`", "Seconds", "GiB", "Best single model", "Its seconds"]
    return table(header, (cells(row, rows) for row in rows if row["model"] == "auto"))


TABLES: dict[str, Callable[[], str]] = {
    each.__name__: each for each in (ranks, rivals, older, hidden, minute, tuned, pretraining, verdicts, mismatches)
}


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{TABLES[match[1]]()}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\w+) -->.*?<!-- end -->", filled, text)


def draw_gains(path: Path) -> None:
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    for axes, dataset in zip(figure.subplots(1, len(GRID_GRAPHS)), GRID_GRAPHS, strict=True):
        means = np.array([[mean_gain(dataset, model, trick) for trick in TRICKS] for model in MODELS])
        axes.imshow(means, cmap="RdBu", vmin=-LARGEST_SHADED_GAIN, vmax=LARGEST_SHADED_GAIN, aspect="auto")
        for (row, column), mean in np.ndenumerate(means):
            is_dark = abs(mean) > 0.6 * LARGEST_SHADED_GAIN
            axes.text(column, row, signed(mean), ha="center", va="center", color="white" if is_dark else "black")
        axes.set_xticks(range(len(TRICKS)), [name.replace("Distillation", "Distil") for name in TRICKS.values()])
        axes.set_yticks(range(len(MODELS)), list(MODELS.values()))
        axes.tick_params(length=0)
        axes.set(title=dataset, frame_on=False)
    figure.suptitle("Each trick's mean paired gain in test accuracy, in points, with its default settings")
    figure.savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    for page in (DOCS / name for name in PAGES):
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
    draw_gains(DOCS / "trick_gains.png")
    draw_scores_against_time(DOCS / "score_against_time.png")
