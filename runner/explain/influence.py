"""One node's influence distribution (Xu et al. 2018), beside the random walk and the lazy walk from it."""

from collections import deque
from typing import NamedTuple

import numpy as np
import pandas as pd

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.walks import operator_rows, search_tree
from farhop.models.inputs import HopInputs, LayeredInputs, MetapathInputs
from farhop.runner.explain.neighbourhood import draw_distributions
from farhop.runner.explain.picture import Picture, for_a_file
from farhop.runner.inference.trained_run import Restored

# The chance of staying put at which the paper found residual GCNs to resemble a lazy walk.
LAZINESS = 0.4
STEPS_OF_AN_UNKNOWN_MODEL = 2


class Chosen(NamedTuple):
    """A node's row, and what the user called it."""

    node: int
    word: str


def chosen_node(run: Restored) -> Chosen:
    """Unless the user names one, the test node with the median number of two-step walks."""
    settings, dataset = run.configuration.spec.settings.explain, run.dataset
    if settings.node is None and settings.id is None:
        adjacency = _adjacency(run)
        rows = adjacency.select(dataset.test)
        walks = np.add.reduceat(adjacency.in_degrees()[rows.sources], rows.offsets[:-1])
        node = int(dataset.test[np.argsort(walks, kind="stable")[len(walks) // 2]])
        return Chosen(node, str(dataset.id_of(node)))
    if settings.node is not None and settings.id is not None:
        raise FarhopError("explain.node and explain.id both name a node. Leave one out.")
    key, word = ("node", str(settings.node)) if settings.id is None else ("id", settings.id)
    count, ids = dataset.graph.num_nodes, dataset.node_ids
    if (isinstance(settings.node, int) or (ids is None and word.isdecimal())) and int(word) < count:
        node = int(word)
        if ids and ids[node] != word:
            other = f" For the node whose id is {word}, set explain.id={word}." if word in ids else ""
            say(f"explain.node={word} is taken as a row number, which is the node {ids[node]}.{other}")
    elif ids and word in ids:
        node = ids.index(word)
    else:
        known = f"ids are such as {', '.join(ids[:3])}" if ids else f"ids run from 0 to {count - 1}"
        raise FarhopError(f"explain.{key}={word} names no node: {known}.")
    if node not in run.view.workload.nodes:
        raise FarhopError(f"explain.{key}={word} is in no split. On a graph this large, choose a node that is.")
    return Chosen(node, word)


def draw(run: Restored, chosen: Chosen) -> Picture:
    adjacency, steps, node = _adjacency(run), _steps(run), chosen.node
    name = run.dataset.id_of(node)
    influence = run.view.influence(run.model, node).double().numpy()
    if not influence.sum() > 0:
        raise FarhopError(f"No feature changes this model's output for node {name}. Choose another explain.node.")
    shares = {"influence": influence / influence.sum()}
    for walk, laziness in [("random_walk", 0.0), ("lazy_walk", LAZINESS)]:
        shares[walk] = deque(operator_rows(adjacency, node, steps, laziness=laziness), maxlen=1).pop()

    reached = np.flatnonzero(sum(shares.values()))
    distances, parents = search_tree(adjacency, node, reached)
    columns = {name: share[reached] for name, share in shares.items()}
    table = pd.DataFrame({"node_id": reached, "distance": distances[reached], **columns})
    summary = table.groupby("distance", as_index=False)[list(shares)].sum()
    gaps = {name: float((table[name] - table["influence"]).abs().sum() / 2) for name in ("random_walk", "lazy_walk")}
    titles = {
        "influence": "Influence\nfrom the model's Jacobian",
        "random_walk": f"{steps}-step random walk\ntotal variation from (a): {gaps['random_walk']:.2f}",
        "lazy_walk": f"{steps}-step lazy walk, stay {LAZINESS}\ntotal variation from (a): {gaps['lazy_walk']:.2f}",
    }
    figure = draw_distributions(table, summary, titles, adjacency, node, str(name), distances, parents)
    facts = {"node": name, "steps": steps, "laziness": LAZINESS, "total_variation": gaps}
    file = f"influence_node{for_a_file(chosen.word)}_steps{steps}"
    return Picture(file, f"Influence on node {name}", figure, table, summary, facts)


def _adjacency(run: Restored) -> Adjacency:
    return run.view.problem.propagator("da_loops").adjacency


def _steps(run: Restored) -> int:
    inputs, steps = run.view.inputs, run.configuration.spec.settings.explain.steps
    if steps is not None:
        return steps
    if isinstance(inputs, MetapathInputs):
        return max([1, *map(len, inputs.paths)])
    if isinstance(inputs, HopInputs):
        return max(inputs.hops, 1)
    return inputs.depth if isinstance(inputs, LayeredInputs) else STEPS_OF_AN_UNKNOWN_MODEL
