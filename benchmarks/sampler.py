"""GPT-GNN's subgraph sampler on the real edges of ogbn-arxiv, against the same steps with dictionaries.

Each draw has the default size: 256 targets, then 6 rounds of 128 nodes, and the arcs among them. Both samplers have
their index built beforehand. It needs FARHOP_MIRROR, or downloads the graph.
"""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from support.harness import compose, interleave, report, require
from support.literal_sampler import LiteralSampler

from farhop.data.propagation.adjacency import build_adjacency
from farhop.data.propagation.budget_sampler import BudgetSampler
from farhop.data.propagation.operators import operator_named
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.settings import Settings

DRAWS = 20

if __name__ == "__main__":
    config = compose("dataset=ogbn-arxiv")
    workspace, sizes = Settings.parse(config).workspace(), config["pretrain"]
    graph = DatasetSource(config["dataset"]).load(workspace).graph
    shape, random = (sizes["sampler_depth"], sizes["sampler_width"]), np.random.default_rng(0)
    ours = BudgetSampler(build_adjacency(graph, operator_named("dad").structure, workspace), None, *shape)
    targets = [random.choice(graph.num_nodes, sizes["batch_size"], replace=False) for _ in range(DRAWS)]
    arcs: dict[str, list[int]] = {"farhop": [], "literal": []}

    def draw_all(name: str, draw: Callable[..., Any]) -> None:
        arcs[name] += [len(draw(each, random)[1]) for each in targets]

    draws: dict[str, Callable[..., Any]] = {"farhop": ours.draw, "literal": LiteralSampler(graph, *shape).draw}
    seconds = interleave({name: partial(draw_all, name, draw) for name, draw in draws.items()}, rounds=7)
    means = {name: statistics.fmean(counts) for name, counts in arcs.items()}
    require(abs(means["farhop"] / means["literal"] - 1) < 0.05, f"the subgraphs have {means} arcs on average")
    report(
        seconds["literal"] / seconds["farhop"],
        seconds_per_draw={name: total / DRAWS for name, total in seconds.items()},
        mean_arcs=means,
    )
