"""Writes the docs' tables and figure from the CSV files here and the experiments' references.

A table goes between the lines `<!-- table: name -->` and `<!-- end -->`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import yaml
from collect import Row, read_rows
from graphs import FINAL
from matplotlib.figure import Figure

from farhop.runner.config import catalog
from farhop.runner.config.settings import ReproduceSettings
from farhop.runner.core.metrics import METRICS
from farhop.runner.reproduction.reference import MeanScore, Reference

HERE = Path(__file__).parent
DOCS = HERE.with_name("docs")
PAGES = ("results.md", "reproducing.md")
MODELS = {"gamlp": "GAMLP", "sagn": "SAGN", "jknet": "JK-Net", "gcn": "GCN", "phgcn": "PH-GCN"}
OTHER_MODELS = {"mlp": "MLP", "sage": "GraphSAGE", "sgformer": "SGFormer", "trees": "Trees", "hgt": "HGT"}
TRICKS = {"rlu": "RLU", "sle": "SLE", "distill": "Distillation", "scr": "SCR", "mcr": "MCR", "correct_smooth": "C&S"}
GRID_GRAPHS = ("cora", "citeseer", "chameleon_filtered")
CITATION_GRAPHS = ("cora", "citeseer", "pubmed")
OWN_RECIPES = ("/best", "cora/gamlp_rlu", "/gbp_stack", "/structure_only")
LARGEST_SHADED_GAIN, FEWEST_SEEDS = 4, 3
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


def signed(mean: float, decimals: int = 1) -> str:
    return f"{round(mean, decimals) + 0:+.{decimals}f}".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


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


def task_name(task: str) -> str:
    return f"`{task}`" + ", generated" * (task == "minesweeper")


def tasks() -> str:
    rows = []
    for row in read_rows(HERE / "tasks.csv"):
        from_table = re.search(r"dataset.label=(\w+) dataset.nodes=(\w+)/", row["command"])
        task = f"{from_table[2]}/{from_table[1]}" if from_table else row["dataset"]
        method = method_name(f"{row['model']}+{row['trick']}".removesuffix("+none"))
        direction = re.findall(r"model.direction=(\w+)", row["command"])
        rows.append([task_name(task), ", ".join([method, *direction]), row["seeds"], str(in_points(row))])
    return table(["Task", "Method", "Splits", "Test"], sorted(rows))


@cache
def winners() -> dict[str, dict[str, Row]]:
    """The benchmark's rows, by graph and then by method."""
    graphs: dict[str, dict[str, Row]] = {}
    for row in read_rows(HERE / "benchmark.csv"):
        graphs.setdefault(row["dataset"], {})[row["method"]] = row
    return graphs


def ranked_winners() -> dict[str, list[Row]]:
    """By method, best first. A mean rank needs the same rivals on each graph, so others are left out."""
    methods = sorted({method for rows in winners().values() for method in rows})
    whole = [rows for rows in winners().values() if len(rows) == len(methods)]
    by_method = {method: [rows[method] for rows in whole] for method in methods}
    return dict(sorted(by_method.items(), key=lambda pair: mean_rank(pair[1])))


def mean_rank(rows: list[Row]) -> float:
    return fmean(float(row["rank"]) for row in rows)


def method_name(method: str) -> str:
    return "+".join((MODELS | OTHER_MODELS | TRICKS)[part] for part in method.split("+"))


def standings() -> str:
    rows = []
    for method, found in ranked_winners().items():
        tops, seconds = sum(row["bold"] == "True" for row in found), median(float(row["seconds"]) for row in found)
        rows.append([method_name(method), f"{mean_rank(found):.1f}", f"{tops} of {len(found)}", f"{seconds:.1f}"])
    return table(["Method", "Mean rank", "Graphs among the best", "Median seconds"], rows)


def auto() -> str:
    def seeds_of(graph: str, version: str, minutes: str) -> list[Row]:
        rows = read_rows(HERE / "auto.csv")
        return [row for row in rows if (row["graph"], row["version"], row["minutes"]) == (graph, version, minutes)]

    def cells(rows: list[Row]) -> list[object]:
        if len(rows) < FEWEST_SEEDS:
            return ["", ""]
        scores, seconds = ([float(row[key]) for row in rows] for key in ("test", "seconds"))
        return [MeanScore.of(scores, 100, 1), f"{median(seconds):.0f}"]

    columns = ("current", "1"), ("3609ca9", "10")
    rows = ([f"`{graph}`", *(cell for each in columns for cell in cells(seeds_of(graph, *each)))] for graph in FINAL)
    return table(["Graph", "One minute", "Seconds", "3609ca9, ten minutes", "Seconds"], rows)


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
    each.__name__: each for each in (hidden, minute, standings, auto, tuned, tasks, pretraining, verdicts, mismatches)
}


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{TABLES[match[1]]()}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\w+) -->.*?<!-- end -->", filled, text)


def draw(path: Path) -> None:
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
    draw(DOCS / "trick_gains.png")
