"""One hop against DGL's update_all(copy_u, mean): on a generated graph, and on ogbn-arxiv if FARHOP_MIRROR has it."""

from typing import Any

import numpy as np
import torch
from support.harness import cold_cache, compose, interleave, report, require, timed
from support.published import dgl, dgl_graph, dgl_mean

from farhop.data import Dataset
from farhop.data.propagation import ordering
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.propagator import Propagator
from farhop.data.propagation.sparse_hop import SparseHop
from farhop.runner.config.dataset_source import DatasetSource
from farhop.runner.config.settings import Settings

ROUNDS = 11
GENERATED = "nodes=600000", "degree=50", "communities=300", "classes=47", "within=0.8", "features=1"


def measure(name: str, width: int, *overrides: str) -> dict[str, Any]:
    config = compose(*overrides)
    workspace = Settings.parse(config).workspace()
    dataset: Dataset = DatasetSource(config["dataset"]).load(workspace)
    x = np.random.default_rng(0).standard_normal((dataset.graph.num_nodes, width), np.float32)
    graph, mean = dgl_graph(dataset), operator_named("mean_reversed")
    plain = Propagator(dataset.graph, mean, workspace).hop

    def reorder(adjacency: Adjacency, entry_name: str) -> None:
        order = ordering.locality_order(adjacency)
        with workspace.cache.write(entry_name, "benchmark") as entry:
            ordering.write_reordered(entry, adjacency, order, ordering.positions(order))

    reorder(Adjacency(*(_read_only(array) for array in (np.array([0, 1]), np.zeros(1, np.int32)))), "compile")
    ordering_seconds = timed(lambda: reorder(plain.adjacency, name))
    stored = {key: np.asarray(array) for key, array in workspace.cache.read(name).items()}
    ordered = SparseHop(Adjacency(stored["offsets"], stored["sources"]), 0, position=stored["position"])

    # Mean aggregation leaves its input as it is. farhop writes each hop over the one before last, as here.
    inputs = {"dgl": torch.from_numpy(x), "plain": plain.load(x), "ordered": ordered.load(x)}
    expected, spare = dgl_mean(graph, inputs["dgl"]), plain.load(x)
    for hop, key in [(plain, "plain"), (ordered, "ordered")]:
        actual = hop.step(inputs[key])[hop.rows_of(np.arange(len(x))).tolist()]
        require(torch.allclose(actual, expected, atol=1e-5), f"the {key} hop on {name}")
    ends = (torch.from_numpy(ids.astype(np.int64)) for ids in (ordered.adjacency.sources, ordered.adjacency.targets()))
    ordered_graph = dgl.graph(tuple(ends), num_nodes=len(x))
    contenders = {
        "dgl": lambda: dgl_mean(graph, inputs["dgl"]),
        "dgl_ordered": lambda: dgl_mean(ordered_graph, inputs["ordered"]),
        "plain": lambda: plain.step(inputs["plain"], spare),
        "ordered": lambda: ordered.step(inputs["ordered"], spare),
    }
    seconds = interleave(contenders, ROUNDS)
    times = ", ".join(f"{contender} {time:.3f} s" for contender, time in seconds.items())
    print(f"{name}, {plain.adjacency.num_arcs:,} arcs x {width} floats: {times}")
    saved = seconds["plain"] - seconds["ordered"]
    return {
        "ratio_unordered": seconds["dgl"] / seconds["plain"],
        "ratio_ordered": seconds["dgl"] / seconds["ordered"],
        "ratio_both_ordered": seconds["dgl_ordered"] / seconds["ordered"],
        "ordering_seconds": ordering_seconds,
        "ordering_pays_after_hops": ordering_seconds / saved if saved > 0 else None,
        "farhop_orders_it": Propagator(dataset.graph, mean, workspace, planned_work=10**6).hop.position is not None,
    }


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles separately for read-only arrays, which the cache's are."""
    array.flags.writeable = False
    return array


if __name__ == "__main__":
    with cold_cache():
        generated = measure("generated", 100, "dataset=synthetic", *(f"dataset.{setting}" for setting in GENERATED))
        arxiv = measure("ogbn-arxiv", 128, "dataset=ogbn-arxiv") if compose()["mirror"] else "needs FARHOP_MIRROR"
    report(generated["ratio_ordered"], generated=generated, arxiv=arxiv)
