"""One node's influence distribution (Xu et al. 2018), beside the random walk and the lazy walk from it."""

from collections import deque

import numpy as np
import pandas as pd

from farhop.data.errors import FarhopError
from farhop.data.propagation.adjacency import Adjacency
from farhop.data.propagation.walks import operator_rows, search_tree
from farhop.models.inputs import HopInputs, LayeredInputs
from farhop.runner.explain.neighbourhood import draw_distributions
from farhop.runner.explain.picture import Picture
from farhop.runner.inference.trained_run import Restored

# The chance of staying put at which the paper found residual GCNs to resemble a lazy walk.
LAZINESS = 0.4
STEPS_OF_AN_UNKNOWN_MODEL = 2


def chosen_node(run: Restored) -> int:
    """Unless the user names one, the test node with the median number of two-step walks."""
    node, dataset = run.recipe.spec.settings.explain.node, run.recipe.dataset
    if node is None:
        adjacency = _adjacency(run)
        rows = adjacency.select(dataset.test)
        walks = np.add.reduceat(adjacency.in_degrees()[rows.sources], rows.offsets[:-1])
        return int(dataset.test[np.argsort(walks, kind="stable")[len(walks) // 2]])
    if node >= dataset.graph.num_nodes:
        raise FarhopError(f"explain.node={node} names no node: ids run from 0 to {dataset.graph.num_nodes - 1}.")
    if node not in run.view.workload.nodes:
        raise FarhopError(f"explain.node={node} is in no split. On a graph this large, choose a node that is.")
    return node


def draw(run: Restored, node: int) -> Picture:
    adjacency, steps = _adjacency(run), _steps(run)
    influence = run.view.influence(run.model, node).double().numpy()
    if not influence.sum() > 0:
        raise FarhopError(f"No feature changes this model's output for node {node}. Choose another explain.node.")
    shares = {"influence": influence / influence.sum()}
    for name, laziness in [("random_walk", 0.0), ("lazy_walk", LAZINESS)]:
        shares[name] = deque(operator_rows(adjacency, node, steps, laziness=laziness), maxlen=1).pop()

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
    figure = draw_distributions(table, summary, titles, adjacency, node, distances, parents)
    facts = {"node": node, "steps": steps, "laziness": LAZINESS, "total_variation": gaps}
    return Picture(f"influence_node{node}_steps{steps}", f"Influence on node {node}", figure, table, summary, facts)


def _adjacency(run: Restored) -> Adjacency:
    return run.view.problem.propagator("da_loops").adjacency


def _steps(run: Restored) -> int:
    inputs, steps = run.view.inputs, run.recipe.spec.settings.explain.steps
    if steps is not None:
        return steps
    if isinstance(inputs, HopInputs):
        return max(inputs.hops, 1)
    return inputs.depth if isinstance(inputs, LayeredInputs) else STEPS_OF_AN_UNKNOWN_MODEL
