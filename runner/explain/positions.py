"""The positions that distance attention has learnt, by class."""

import math
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from farhop.data.dataset import Dataset
from farhop.data.progress import say
from farhop.data.targets import MULTI_LABEL, NUMBER, UNLABELLED
from farhop.models.probes import PositionProbe
from farhop.runner.explain.picture import COLOURS, PAGE_WIDTH, Picture, recording
from farhop.runner.inference.trained_run import Restored

MOST_PANELS, MOST_COLUMNS, MOST_POINTS = 12, 4, 5000
OTHER_COLOUR, UNLABELLED_COLOUR = "#888888", "#DDDDDD"


def draw(run: Restored) -> Picture | None:
    probes: Any = [module for module in run.model.modules() if isinstance(module, PositionProbe)]
    if not probes:
        return None
    if run.view.workload.fanouts:
        say("Positions are drawn only for a run on the whole graph, and this one sampled neighbours.")
        return None
    dataset = run.dataset
    with recording(probes) as layers:
        run.view.predict(run.model, torch.arange(dataset.graph.num_nodes))
    classes = _one_class_each(dataset)
    columns, panels, records = {"node_id": np.arange(len(classes)), "class": classes}, [], []
    for layer, (positions,) in enumerate(layers, start=1):
        for head, points in enumerate(positions.double().numpy().swapaxes(0, 1), start=1):
            columns |= {f"layer{layer}_head{head}_p{axis}": values for axis, values in enumerate(points.T)}
            plane, (first, second) = principal_plane(points)
            panels.append(plane)
            records.append({"layer": layer, "head": head, "first_share": first, "second_share": second})
    # The later layers are the ones that classify.
    word = {MULTI_LABEL: "Label", NUMBER: "Quarter"}.get(dataset.target_type, "Class")
    figure = _figure(panels[-MOST_PANELS:], records[-MOST_PANELS:], classes, word)
    return Picture("positions", "Learnt positions by class", figure, pd.DataFrame(columns), pd.DataFrame(records))


def principal_plane(points: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """The points on their first two principal axes, and each axis's share of the variance."""
    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, max(0, 2 - points.shape[1]))))
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ axes[:, [-1, -2]], (variances[[-1, -2]].clip(0) / (variances.sum() or 1)).tolist()


def _one_class_each(dataset: Dataset) -> np.ndarray:
    """Of a node's several labels, the one that is commonest in the graph. Of a number, its quarter, from 1."""
    labels = np.asarray(dataset.labels)
    if dataset.target_type.has_one_class:
        return labels
    if dataset.target_type is NUMBER:
        quarters = 1 + np.searchsorted(np.nanquantile(labels, [0.25, 0.5, 0.75]), labels)
        return np.where(np.isnan(labels), UNLABELLED, quarters)
    has = labels == 1
    by_frequency = np.argsort(-has.sum(axis=0), kind="stable")
    return np.where(has.any(axis=1), by_frequency[has[:, by_frequency].argmax(axis=1)], UNLABELLED)


def _figure(panels: list[np.ndarray], records: list[dict[str, Any]], classes: np.ndarray, word: str) -> Figure:
    found, counts = np.unique(classes[classes != UNLABELLED], return_counts=True)
    largest = np.sort(found[np.argsort(-counts, kind="stable")[: len(COLOURS)]])
    groups = [(f"{word} {label}", colour, classes == label) for label, colour in zip(largest, COLOURS, strict=False)]
    groups += [("Other", OTHER_COLOUR, ~np.isin(classes, [*largest, UNLABELLED]))]
    groups += [("No label", UNLABELLED_COLOUR, classes == UNLABELLED)]
    colours, handles = np.empty((len(classes), 4)), []
    for name, colour, members in groups:
        colours[members] = to_rgba_array(colour)
        if members.any():
            handles.append(Line2D([], [], color=colour, marker="o", linestyle="", label=name))
    # In a random order, so that no class hides another.
    shown = np.random.default_rng(0).permutation(len(classes))[:MOST_POINTS]
    shown = shown[np.argsort(classes[shown] != UNLABELLED, kind="stable")]
    size = float(np.clip(4000 / len(shown), 2, 12))

    rows = math.ceil(len(panels) / MOST_COLUMNS)
    width = math.ceil(len(panels) / rows)
    figure = Figure((PAGE_WIDTH, 0.7 + rows * min(2.8, 0.9 * PAGE_WIDTH / width)), layout="constrained")
    for index, (plane, about) in enumerate(zip(panels, records, strict=True), start=1):
        axes = figure.add_subplot(rows, width, index)
        axes.scatter(plane[shown, 0], plane[shown, 1], size, colours[shown], alpha=0.8, linewidths=0)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_title(f"Layer {about['layer']}, head {about['head']}")
        axes.set_xlabel(f"PC 1 ({about['first_share']:.0%} of variance)")
        axes.set_ylabel(f"PC 2 ({about['second_share']:.0%})")
    sample = f"{len(shown):,} of {len(classes):,} nodes" if len(shown) < len(classes) else None
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 7), title=sample)
    return figure
