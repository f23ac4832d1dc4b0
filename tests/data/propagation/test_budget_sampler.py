"""The subgraph sampler, against the literal one with dictionaries."""

import numpy as np
import pytest
from helpers import messy_graph, slow, typed_dataset
from support.literal_sampler import LiteralSampler

from farhop.data import Graph
from farhop.data.propagation.adjacency import build_adjacency
from farhop.data.propagation.budget_sampler import BudgetSampler
from farhop.data.propagation.operators import operator_named
from farhop.data.propagation.typed_adjacency import typed_adjacency

GRAPHS = {"untyped": messy_graph(), "typed": typed_dataset(60).graph}
TARGETS = np.array([9, 4, 30])


def sampler_of(graph, workspace, depth, width):
    plain = operator_named("dad").structure
    index = typed_adjacency(graph, workspace) if graph.schema else build_adjacency(graph, plain, workspace)
    return BudgetSampler(index, graph.schema, depth, width)


def pairs_chosen(sampler, nodes, draws=3000):
    """How often each two nodes were chosen together. The diagonal has each node's own share."""
    random, chosen = np.random.default_rng(0), np.zeros((draws, nodes))
    for row in chosen:
        row[sampler.draw(TARGETS, random)[0]] = 1
    return chosen.T @ chosen / draws


@pytest.mark.parametrize("graph", [slow(GRAPHS["untyped"]), GRAPHS["typed"]], ids=GRAPHS)
def test_both_samplers_draw_from_the_same_distribution(graph, workspace):
    def largest_deviation(sampler):
        found = pairs_chosen(sampler, graph.num_nodes)
        mean = (found + literal) / 2
        return (np.abs(found - literal) / np.sqrt(2 * mean * (1 - mean) / 3000 + 1e-6)).max()

    literal = pairs_chosen(LiteralSampler(graph, 3, 3), graph.num_nodes)
    assert largest_deviation(sampler_of(graph, workspace, 3, 3)) < 4.5

    # The comparison is sharp enough to notice budgets that are not squared.
    unsquared = sampler_of(graph, workspace, 3, 3)
    winners = unsquared._winners

    def by_plain_budget(*arguments):
        unsquared._budget **= 0.5
        wins = winners(*arguments)
        unsquared._budget **= 2
        return wins

    unsquared._winners = by_plain_budget
    assert largest_deviation(unsquared) > 6


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_with_room_for_all_both_give_the_same_nodes_and_arcs(graph, workspace):
    random = np.random.default_rng(0)
    ours, (nodes, arcs) = (
        each.draw(TARGETS, random) for each in (sampler_of(graph, workspace, 2, 999), LiteralSampler(graph, 2, 999))
    )
    assert (ours.nodes[:3].tolist(), sorted(ours.nodes)) == (TARGETS.tolist(), sorted(nodes))
    found = zip(ours.nodes[ours.senders], ours.nodes[ours.receivers], ours.relations, strict=True)
    assert sorted(found) == sorted((nodes[sender], nodes[receiver], kind) for sender, receiver, kind in arcs)


def test_a_hubs_neighbours_are_drawn_uniformly_and_a_lone_target_stays_alone(workspace):
    sampler, random = sampler_of(Graph(np.c_[[0] * 6, 1:7], 8), workspace, 1, 4), np.random.default_rng(0)
    drawn = np.concatenate([sampler.draw(np.array([0]), random).nodes[1:] for _ in range(3000)])
    assert np.bincount(drawn)[1:] / 3000 == pytest.approx([4 / 6] * 6, abs=0.03)
    assert [each.tolist() for each in sampler.draw(np.array([7]), random)] == [[7], [], [], []]
