"""Attention over hops or layers, against node degree."""

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from farhop.models.probes import AttentionProbe
from farhop.runner.explain.picture import COLOURS, PAGE_WIDTH, Picture, recording
from farhop.runner.inference.trained_run import Restored

MOST_BINS, MOST_NUMBERED_STEPS = 12, 12
FEWEST_NODES_IN_A_BIN = 10


def draw(run: Restored) -> Picture | None:
    probe = next((module for module in run.model.modules() if isinstance(module, AttentionProbe)), None)
    if probe is None:
        return None
    nodes = run.view.workload.nodes
    with recording([probe]) as (pieces,):
        run.view.predict(run.model, nodes)
    weights = torch.cat(pieces).double().numpy()
    degrees = run.view.problem.propagator("da_loops").adjacency.in_degrees()[nodes.numpy()] - 1

    columns = [f"{probe.step}_{step}" for step in range(weights.shape[1])]
    table = pd.DataFrame({"node_id": nodes.numpy(), "degree": degrees, **dict(zip(columns, weights.T, strict=True))})
    groups = table.assign(depth=weights @ np.arange(len(columns))).groupby(degree_bins(degrees))
    summary = pd.DataFrame(
        {
            "lowest_degree": groups["degree"].min(),
            "highest_degree": groups["degree"].max(),
            "nodes": groups.size(),
            "depth_lower_quartile": groups["depth"].quantile(0.25),
            "depth_median": groups["depth"].median(),
            "depth_upper_quartile": groups["depth"].quantile(0.75),
        }
    ).join(groups[columns].mean())
    title = f"{probe.step.capitalize()} attention by node degree"
    return Picture("attention", title, _figure(summary, columns, probe.step), table, summary)


def degree_bins(degrees: np.ndarray) -> np.ndarray:
    """Each node's bin. Bins grow geometrically, and one with few nodes joins its neighbour."""
    ordered, starts = np.sort(degrees), [0]
    for edge in np.geomspace(max(ordered[0], 1), ordered[-1] + 1, MOST_BINS).round():
        start = int(np.searchsorted(ordered, edge))
        if min(start - starts[-1], len(ordered) - start) >= FEWEST_NODES_IN_A_BIN:
            starts.append(start)
    return np.searchsorted(ordered[starts], degrees, side="right") - 1


def _figure(summary: pd.DataFrame, columns: list[str], step: str) -> Figure:
    figure = Figure((PAGE_WIDTH, 3.0), layout="constrained")
    heat, depth = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    rows = np.arange(len(summary))
    image = heat.imshow(summary[columns], cmap="Blues", aspect="auto", origin="lower")
    figure.colorbar(image, ax=heat, pad=0.02)
    if len(columns) <= MOST_NUMBERED_STEPS:
        # Nearly equal weights need a third digit to differ at all.
        digits = 3 if np.ptp(summary[columns].to_numpy()) < 0.1 else 2
        for (row, column), weight in np.ndenumerate(summary[columns]):
            ink = "white" if image.norm(weight) > 0.6 else "black"
            heat.text(column, row, f"{weight:.{digits}f}", ha="center", va="center", color=ink, fontsize=6)
    ranges = summary[["lowest_degree", "highest_degree", "nodes"]].itertuples(index=False)
    names = [f"{low}–{high} ({count:,})" if high > low else f"{low} ({count:,})" for low, high, count in ranges]
    heat.set_yticks(rows, names)
    heat.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    heat.set(xlabel=step.capitalize(), ylabel="Node degree (number of nodes)", title=f"(a) Mean weight of each {step}")

    depth.hlines(rows, summary["depth_lower_quartile"], summary["depth_upper_quartile"], color=COLOURS[0])
    depth.plot(summary["depth_median"], rows, "o", color=COLOURS[0], markersize=4, label="Median and quartiles")
    depth.axvline((len(columns) - 1) / 2, color="grey", linestyle=":", label="Equal weights")
    depth.xaxis.set_major_locator(MaxNLocator(4))
    depth.set(xlabel=f"Attention-weighted mean {step}", title="(b) How far a node looks")
    figure.legend(loc="outside lower right", ncols=2)
    return figure
