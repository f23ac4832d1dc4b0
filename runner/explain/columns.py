"""Which columns a model's answers rest on: a node's own, and those of the other nodes."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from farhop.data.features.scaling import moments
from farhop.data.sparse_features import sparse_of
from farhop.data.typed_features import by_type
from farhop.runner.core.targets import Number, Targets
from farhop.runner.explain.picture import COLOURS, PAGE_WIDTH, Picture, shortened
from farhop.runner.inference.trained_run import Restored
from farhop.runner.storage.predictions import as_text
from farhop.runner.training.learner import is_boosted
from farhop.runner.views.metapaths import MetapathView
from farhop.runner.views.summaries import SummaryView

FEWEST_NODES, MOST_NODES = 8, 100
# A node may cost a pass over all the features and edges. This many values are read in all.
WORK = 2**30
MOST_DRAWN = 20
SIDES = {"own": "The node's own", "neighbours": "Other nodes'"}


def draw(run: Restored) -> Picture:
    nodes, targets = _sample(run), run.view.problem.targets
    answers = _answers(run.view.predict(run.model, nodes).logits, targets)
    names = run.dataset.column_names
    if isinstance(run.view, MetapathView):
        parts, names = _by_end_type(run, run.view, *run.view.contributions(run.model, nodes, answers))
        method = "tree_shap" if is_boosted(run.model) else "gradient_times_deviation"
    elif isinstance(run.view, SummaryView):
        parts, further = run.view.contributions(run.model, nodes, answers)
        names, method = names + further, "tree_shap"
    else:
        parts, method = np.stack(list(_linear_contributions(run, nodes, answers)), axis=1), "gradient_times_deviation"
    # The parts of one column, such as a category's values, add up before their size is taken.
    sizes = [
        pd.DataFrame(side.T).groupby(np.array(names, object), sort=False).sum().abs().mean(axis=1) for side in parts
    ]
    table = pd.DataFrame(dict(zip(SIDES, sizes, strict=True))).rename_axis("column").reset_index()
    table = table.iloc[np.argsort(-table[list(SIDES)].sum(axis=1), kind="stable")]
    summary, unit = table.head(MOST_DRAWN), "the target's units" if targets.is_number else "logits"
    facts = {"nodes": len(nodes), "unit": unit, "method": method}
    table = table.assign(column=table["column"].map(as_text))
    return Picture("columns", "Columns that matter", _figure(summary, facts), table, summary, facts)


def _by_end_type(
    run: Restored, view: MetapathView, paths: list[Tensor], further: dict[str, Tensor]
) -> tuple[np.ndarray, list[str]]:
    """Shape (2, n, columns), with a name for each column. Only the empty path counts as the node's own."""
    own, given = by_type(view.problem.features, view.hops.schema), list(run.dataset.feature_names or ())
    widths = [each.shape[1] for each in own.values()]
    labels = iter(given if len(given) == sum(widths) else [f"feature {n}" for width in widths for n in range(width)])
    named = {name: [f"{name}: {next(labels)}" for _ in range(width)] for name, width in zip(own, widths, strict=True)}
    names = [
        named.get(end) or [f"({end} ids)"] * width for end, width in zip(view.ends, view.inputs.widths, strict=True)
    ]
    columns = torch.cat([*paths, *(each[:, None] for each in further.values())], dim=1).double().numpy()
    is_own = np.arange(columns.shape[1]) < (view.inputs.widths[0] if () in view.inputs.paths else 0)
    return np.stack([columns * is_own, columns * ~is_own]), [*chain(*names), *further]


def _sample(run: Restored) -> Tensor:
    """Test nodes, evenly spaced. Their labels play no part."""
    test, problem = run.dataset.test, run.view.problem
    values = problem.graph.num_edges + (0 if problem.features is None else problem.features.size)
    count = min(len(test), MOST_NODES, max(FEWEST_NODES, WORK // (1 + values)))
    return torch.from_numpy(test[np.arange(count) * len(test) // count])


def _answers(logits: Tensor, targets: Targets) -> Tensor:
    """Shape (n, C): the weights of the logits in each node's answer."""
    if isinstance(targets, Number):
        return torch.full_like(logits, targets.deviation)
    if targets.multilabel:
        return logits.sign() / logits.shape[1]
    # The predicted class against the mean of the others.
    others = torch.full_like(logits, -1 / max(1, logits.shape[1] - 1))
    return others.scatter_(1, logits.argmax(dim=1, keepdim=True), 1)


def _linear_contributions(run: Restored, nodes: Tensor, answers: Tensor) -> Iterator[np.ndarray]:
    """Shape (2, F) for each node: the answer's gradient times the values' distance from their column's mean."""
    features, basis = run.configuration.scaled_problem.features, run.configuration.basis
    assert features is not None
    means = moments(features, None)[0].astype(np.float32)
    sparse: Any = None if basis is None else sparse_of(features)
    basis = None if basis is None else basis.astype(np.float64)
    for node, answer in zip(nodes.tolist(), answers, strict=True):
        sides = np.zeros((2, features.shape[1]))
        for sources, gradient in run.view.gradients(run.model, node, answer):
            is_own = np.stack([sources == node, sources != node]).astype(gradient.dtype)
            if basis is None:
                sides += is_own @ (gradient * (features[sources] - means))
                continue
            # Summed over the sources first, so that no source needs a dense row.
            for side, weights in zip(sides, is_own, strict=True):
                weighted = gradient * weights[:, None]
                side += np.einsum("fk,fk->f", sparse[sources].T @ weighted, basis) - means * (basis @ weighted.sum(0))
        yield sides


def _figure(summary: pd.DataFrame, facts: dict[str, Any]) -> Figure:
    figure = Figure((PAGE_WIDTH, 1.2 + 0.22 * len(summary)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(summary))
    for (side, label), colour, shift in zip(SIDES.items(), COLOURS, (-0.2, 0.2), strict=False):
        axes.barh(rows + shift, summary[side], 0.4, color=colour, label=label)
    axes.set_yticks(rows, list(map(shortened, summary["column"])), parse_math=False)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel(f"Mean size of the contribution to the answer, in {facts['unit']} ({facts['nodes']} test nodes)")
    figure.legend(loc="outside lower right", ncols=2)
    return figure
