"""Writes the docs' and the README's tables and figure from the CSV files here and the experiments' references.

A table goes between the lines `<!-- table: name -->` and `<!-- end -->`.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import yaml
from collect import Row, read_rows
from matplotlib.figure import Figure

from farhop.runner.config import catalog
from farhop.runner.config.settings import ReproduceSettings
from farhop.runner.core.metrics import METRICS
from farhop.runner.reproduction.reference import MeanScore, Reference

HERE = Path(__file__).parent
DOCS = HERE.with_name("docs")
MODELS = {"gamlp": "GAMLP", "sagn": "SAGN", "jknet": "JK-Net", "gcn": "GCN", "phgcn": "PH-GCN"}
OTHER_MODELS = {"mlp": "MLP", "sage": "GraphSAGE", "sgformer": "SGFormer", "trees": "Trees", "hgt": "HGT"}
TRICKS = {"rlu": "RLU", "sle": "SLE", "distill": "Distillation", "scr": "SCR", "mcr": "MCR", "correct_smooth": "C&S"}
GRID_GRAPHS = ("cora", "citeseer", "chameleon_filtered")
CITATION_GRAPHS = ("cora", "citeseer", "pubmed")
OWN_RECIPES = ("/best", "cora/gamlp_rlu", "/gbp_stack", "/structure_only")
FINALISTS = {"appnp": "APPNP", "gbp": "GBP", "gamlp": "GAMLP", "grand": "GRAND"}
FINALISTS |= {"ensemble": "The ensemble of the three", "taught": "**The best, taught by it**"}
LARGEST_SHADED_GAIN = 4
MARGIN = ReproduceSettings().margin


@cache
def grid() -> dict[tuple[str, str, str], Row]:
    return {(row["dataset"], row["model"], row["trick"]): row for row in read_rows(HERE / "grid.csv")}


@cache
def experiments() -> dict[str, Row]:
    return {row["command"].split()[1].removeprefix("experiment="): row for row in read_rows(HERE / "experiments.csv")}


@cache
def experiment_files() -> dict[str, Path]:
    return catalog.options("experiment")


def reference_of(experiment: str) -> dict[str, Any]:
    """With what it inherits."""
    content = yaml.safe_load(experiment_files()[experiment].read_bytes())
    parent = content["defaults"][0]
    inherited = reference_of(parent.removeprefix("/experiment/")) if isinstance(parent, str) else {}
    return inherited | content.get("reference", {})


def references(are_ogb: bool) -> dict[str, Reference]:
    names = [name for name in experiment_files() if name.startswith("ogbn-") == are_ogb]
    return {name: Reference(**written) for name in names if (written := reference_of(name))}


def score(row: Row, part: str = "test") -> MeanScore:
    metric, mean, deviation = METRICS[row["metric"]], float(row[part]), row[f"{part}_deviation"]
    return MeanScore(metric.shown(mean), metric.shown(float(deviation)) if deviation else None, metric.decimals(mean))


def paired_gains(row: Row, baseline: Row) -> list[float]:
    pairs = zip(row["test_by_seed"].split(), baseline["test_by_seed"].split(), strict=False)
    return [float(ours) - float(theirs) for ours, theirs in pairs]


def gain(dataset: str, model: str, trick: str) -> tuple[MeanScore, int] | None:
    """Over the seeds that both have, and how many those are."""
    if (row := grid().get((dataset, model, trick))) is None:
        return None
    gains = paired_gains(row, grid()[dataset, model, "none"])
    return MeanScore.of(gains)._replace(decimals=1), len(gains)


def signed(mean: float, decimals: int = 1) -> str:
    return f"{round(mean, decimals) + 0:+.{decimals}f}".replace("-", "−")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def reproduced() -> str:
    rows = []
    for name, reference in (references(False) | references(True)).items():
        if row := experiments().get(name):
            measured, seeds = score(row), int(row["seeds"])
            exact = measured._replace(deviation=0) if reference.parameters == 0 else measured
            verdict = reference.verdict(exact, seeds, MARGIN) if seeds >= reference.runs else "too few seeds"
            gap = signed(measured.mean - reference.test.mean, 2)
            rows.append([f"`{name}`", reference.test, measured, f"{seeds} of {reference.runs}", gap, verdict])
    return table(["`experiment`", "Published", "Measured", "Seeds", "Gap", "Verdict"], rows)


def checked() -> str:
    rows = [
        [f"`{name}`", each.valid or "", each.test, "" if each.parameters is None else f"{each.parameters:,}"]
        for name, each in references(True).items()
        if name not in experiments()
    ]
    return table(["`experiment`", "Published validation", "Published test", "Published parameters"], rows)


def tuned() -> str:
    rows = [grid()[dataset, "gamlp", "none"] for dataset in CITATION_GRAPHS]
    rows += [row for name, row in experiments().items() if name.endswith(OWN_RECIPES)]
    cells = ([f"`{row['command']}`", score(row, "valid"), score(row)] for row in rows)
    return table(["Command", "Validation", "Test"], cells)


def finalists() -> str:
    """Of results/stacks.py. Only its last round has several seeds."""
    trainings, rows = read_rows(HERE / "stacks.csv"), []
    search_seed = min(row["seed"] for row in trainings)
    for family, name in FINALISTS.items():
        cells = []
        for graph in CITATION_GRAPHS:
            own = [row for row in trainings if (row["graph"], row["family"]) == (graph, family)]
            final = [row for row in own if row["seed"] != search_seed]
            brier, valid = ([float(row[key]) for row in final] for key in ("brier", "valid"))
            scores = (MeanScore.of(each)._replace(decimals=1) if final else "" for each in (brier, valid))
            cells += [len(own) - len(final) or "", *scores]
        rows.append([name, *cells])
    header = (name for graph in CITATION_GRAPHS for name in (f"`{graph}`: entries", "Brier", "Accuracy"))
    return table(["", *header], rows)


def ablation() -> str:
    """Each recipe, and then its variants from the best on validation down."""
    variants: dict[str, list[tuple[str, Row]]] = {}
    for row in sorted(read_rows(HERE / "ablation.csv"), key=lambda row: -float(row["valid"])):
        _, experiment, *changes, _ = shlex.split(row["command"])
        variants.setdefault(experiment.removeprefix("experiment="), []).append((f"`{shlex.join(changes)}`", row))
    rows = [
        ["" if change else f"`{name}`", change, row["seeds"], score(row, "valid"), score(row)]
        for name in sorted(variants)
        for change, row in [("", experiments()[name]), *variants[name]]
    ]
    return table(["`experiment`", "With", "Seeds", "Validation", "Test"], rows)


def tasks() -> str:
    rows = []
    for row in read_rows(HERE / "tasks.csv"):
        command = row["command"]
        files = re.search(r"dataset.nodes=(\w+)/", command)
        shown = re.findall(r" ((?:dataset.label=[a-z]+|model.direction=\w+))", command)
        graph, trick = files[1] if files else row["dataset"], row["trick"]
        rows.append(
            [
                f"`{graph}`" + ", generated" * (graph == "minesweeper"),
                row["model"] + f"+{trick}" * (trick != "none"),
                " ".join(f"`{each}`" for each in shown),
                row["metric"],
                row["seeds"],
                score(row, "valid"),
                score(row),
            ]
        )
    return table(["Graph", "Method", "Setting", "Metric", "Splits", "Validation", "Test"], rows)


@cache
def winners() -> dict[str, dict[str, Row]]:
    """The benchmark's rows, by graph and then by method."""
    graphs: dict[str, dict[str, Row]] = {}
    for row in read_rows(HERE / "benchmark.csv"):
        graphs.setdefault(row["dataset"], {})[row["method"]] = row
    return graphs


@cache
def auto_scores() -> dict[str, Row]:
    return {row["task"]: row for row in read_rows(HERE / "auto.csv")}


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
    return table(["Method", "Mean rank", "Graphs where it is among the best", "Median seconds for a run"], rows)


def benchmark() -> str:
    def text(row: Row | None) -> str:
        if row is None:
            return ""
        shown = score(row)
        shown = shown._replace(decimals=1) if METRICS[row["metric"]].unit == "%" else shown
        return f"**{shown}**" if row["bold"] == "True" else str(shown)

    def heading(graph: str, metric: str) -> str:
        return f"`{graph}`" + f", {metric}" * (metric != "accuracy")

    graphs = winners().values()
    rows = [[method_name(name), *(text(each.get(name)) for each in graphs)] for name in ranked_winners()]
    headings = (heading(graph, next(iter(each.values()))["metric"]) for graph, each in winners().items())
    return table(["Method", *headings], rows)


def auto() -> str:
    rows = []
    for task, (published, source) in yaml.safe_load((HERE / "published.yaml").read_bytes()).items():
        name, ours = f"`{task}`" + ", generated" * (task == "minesweeper"), ["not run", "", "", ""]
        if row := auto_scores().get(task):
            ours = [str(in_points(row)), signed(in_points(row).mean - published), row["seeds"], row["seconds"]]
        rows.append([name, published, source, *ours])
    return table(["Task", "Published", "By", "`model=auto`", "Gap", "Seeds", "Seconds"], rows)


def defaults() -> str:
    """Each test score, and its gap to the benchmark's winner."""
    measured = {(row["model"], row["dataset"]): row for row in read_rows(HERE / "defaults.csv")}
    rows, graphs = [], [graph for graph in winners() if ("gcn", graph) in measured]
    for model in (name for name in ranked_winners() if (name, "cora") in measured):
        tests = {graph: 100 * float(row["test"]) for graph in graphs if (row := measured.get((model, graph)))}
        gaps = {graph: test - 100 * float(winners()[graph][model]["test"]) for graph, test in tests.items()}
        cells = [
            f"{in_points(measured[model, graph])} ({signed(gaps[graph])})" if graph in gaps else "" for graph in graphs
        ]
        rows.append([method_name(model), f"**{signed(fmean(gaps.values()))}**", *cells])
    return table(["Model", "Mean gap", *(f"`{graph}`" for graph in graphs)], rows)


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


def grid_rows() -> list[tuple[str, str]]:
    return [
        (dataset, model)
        for dataset in GRID_GRAPHS
        for model in MODELS
        if all((dataset, model, trick) in grid() for trick in TRICKS)
    ]


def gains_of(dataset: str, model: str) -> list[MeanScore]:
    return [found[0] for trick in TRICKS if (found := gain(dataset, model, trick))]


def tricks() -> str:
    rows: list[list[object]] = []
    for dataset, model in grid_rows():
        cells = [f"{signed(each.mean)} ± {each.deviation:.1f}" for each in gains_of(dataset, model)]
        seeds = min(found[1] for trick in TRICKS if (found := gain(dataset, model, trick)))
        plain = MeanScore.of(list(map(float, grid()[dataset, model, "none"]["test_by_seed"].split()[:seeds])))
        rows.append([f"`{dataset}`", MODELS[model], seeds, plain._replace(decimals=1), *cells])
    columns = zip(*(gains_of(*pair) for pair in grid_rows()), strict=True)
    rows.append(["Mean", "", "", "", *(signed(fmean(each.mean for each in column), 2) for column in columns)])
    return table(["Graph", "Model", "Seeds", "No trick", *TRICKS.values()], rows)


TABLES: dict[str, Callable[[], str]] = {
    each.__name__: each
    for each in (
        standings,
        benchmark,
        auto,
        defaults,
        pretraining,
        reproduced,
        checked,
        tuned,
        finalists,
        ablation,
        tasks,
        tricks,
    )
}


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{TABLES[match[1]]()}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\w+) -->.*?<!-- end -->", filled, text)


def draw(path: Path) -> None:
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    for axes, dataset in zip(figure.subplots(1, len(GRID_GRAPHS)), GRID_GRAPHS, strict=True):
        models = [model for graph, model in grid_rows() if graph == dataset]
        means = np.array([[each.mean for each in gains_of(dataset, model)] for model in models])
        axes.imshow(means, cmap="RdBu", vmin=-LARGEST_SHADED_GAIN, vmax=LARGEST_SHADED_GAIN, aspect="auto")
        for (row, column), mean in np.ndenumerate(means):
            is_dark = abs(mean) > 0.6 * LARGEST_SHADED_GAIN
            axes.text(column, row, signed(mean), ha="center", va="center", color="white" if is_dark else "black")
        axes.set_xticks(range(len(TRICKS)), [name.replace("Distillation", "Distil") for name in TRICKS.values()])
        axes.set_yticks(range(len(models)), [MODELS[model] for model in models])
        axes.tick_params(length=0)
        axes.set(title=dataset, frame_on=False)
    figure.suptitle("Each trick's mean paired gain in test accuracy, in points, with its default settings")
    figure.savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    for page in (DOCS.with_name("README.md"), *DOCS.glob("*.md")):
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
    draw(DOCS / "trick_gains.png")
