"""GPT-GNN's step: what the encoder is shown, the negatives, the queue and the losses."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import assert_close, compose, prepared, small_dataset, typed_dataset

from farhop.runner.pretraining import masking
from farhop.runner.pretraining.negatives import Queue, draw_negatives
from farhop.runner.runs.pretraining import Pretraining

PLAIN, TYPED = small_dataset(), typed_dataset()
BOTH = pytest.mark.parametrize("dataset", [PLAIN, TYPED], ids=["plain", "typed"])
ENCODERS = ["hgt", "gcn", "sage", "sage model.aggregator=gcn", "gat", "jknet", "gcnii model.layers=3"]
TARGETS = np.random.default_rng(0).permutation(300)[:60]


class Step:
    def __init__(self, dataset, overrides=""):
        torch.manual_seed(0)
        recipe = Pretraining(compose("task=pretrain", "device=cpu", "model=gcn", *overrides.split()), dataset)
        self.model, self.objective = recipe.spec.new_model(recipe.dataset, 1).eval(), recipe._new_objective().eval()
        self.random, self.batches = np.random.default_rng(0), recipe.batches
        self.batch, self.encode = (
            recipe.batches.around(TARGETS, self.random),
            partial(recipe.batches.encode, self.model),
        )

    def disguise(self):
        return self.objective.disguise(self.batch, self.random)

    def losses(self, done=1.0):
        return self.objective(self.encode, self.batch, np.random.default_rng(1), done)


def arcs(batch):
    return set(zip(batch.senders.tolist(), batch.receivers.tolist(), strict=True))


@BOTH
@pytest.mark.parametrize("overrides", ["", "objective.order=paper", "pretrain.sampler=budget pretrain.sampler_width=9"])
def test_the_encoder_sees_no_masked_edge_and_no_copy_sends(dataset, overrides):
    step = Step(dataset, f"model=hgt {overrides}")
    shown, masked, _ = step.disguise()
    size, targets = len(step.batch.nodes), step.batch.targets
    senders, receivers = (ids.numpy() for ids in step.batches.to_dgl(shown).edges())
    assert np.array_equal(senders[senders >= size], receivers[senders >= size])
    original = np.r_[0:size, targets]
    seen = set(zip(original[senders], original[receivers], strict=True))
    assert len(arcs(masked)) > 20
    assert not any(arc in seen or arc[::-1] in seen for arc in arcs(masked))
    for copy, target in enumerate(targets, start=size):
        assert {*senders[receivers == copy]} == {*senders[receivers == target]} - {target} | {copy}


def test_half_of_the_targets_edges_are_masked_once_each_and_the_rest_stay():
    step = Step(PLAIN)
    observed, masked = masking.mask_edges(step.batch, 0.5, step.random)
    lost, number = arcs(step.batch) - arcs(observed), {node: index for index, node in enumerate(TARGETS.tolist())}
    assert lost == arcs(masked) | {arc[::-1] for arc in arcs(masked)}
    assert all(number[receiver] < number.get(sender, math.inf) for sender, receiver in arcs(masked))
    assert len(lost) / sum(bool(number.keys() & arc) for arc in arcs(step.batch)) == pytest.approx(0.5, abs=0.07)


@BOTH
@pytest.mark.parametrize("model", ENCODERS)
def test_the_copies_change_no_edge_embedding(dataset, model):
    step = Step(dataset, f"model={model}")
    observed, _ = masking.mask_edges(step.batch, 0.5, step.random)
    alone = step.encode(observed, None)
    assert_close(step.encode(masking.with_attribute_copies(observed), step.objective.token)[: len(alone)], alone)


@pytest.mark.parametrize("model", ["hgt", "gcn", "sage", "gat", "jknet"])
def test_on_an_unchanged_graph_the_encoder_computes_what_training_will(model):
    step, view = Step(TYPED, f"model={model}"), prepared(TYPED, f"model={model}").view
    assert_close(step.encode(step.batch, None), step.model.represent(view._graph, view._input), 1e-4)


@pytest.mark.parametrize("model", ["hgt", "gcn", "sage", "gat", "jknet"])
@pytest.mark.parametrize(
    ("layers", "order", "leaks"), [(1, "released", False), (4, "paper", False), (2, "released", True)]
)
def test_a_targets_features_reach_its_copy_only_by_way_of_a_neighbour(model, layers, order, leaks):
    step = Step(TYPED, f"model={model} model.layers={layers} objective.order={order}")
    shown, _, _ = step.disguise()
    features = shown.features.clone().requires_grad_()
    copies = step.encode(replace(shown, features=features), step.objective.token)[len(features) :]
    gradients = [torch.autograd.grad(row.sin().sum(), features, retain_graph=True)[0] for row in copies[:10]]
    assert any(gradient.any() for gradient in gradients)
    assert any(gradient[target].any() for gradient, target in zip(gradients, TARGETS, strict=False)) == leaks


def test_sparse_features_give_the_dense_ones_losses_and_gradients():
    step = Step(replace(PLAIN, features=PLAIN.features * (PLAIN.features > 2.5)))
    assert not isinstance(step.batch.features, torch.Tensor)
    parameters, outcomes = [step.objective.token, *step.model.layers.parameters()], []
    for features in (step.batch.features, torch.tensor(step.batches._corpus.features)):
        step.batch = replace(step.batch, features=features)
        outcomes.append([loss := step.losses()["loss"], *torch.autograd.grad(loss, parameters)])
    for sparse, dense in zip(*outcomes, strict=True):
        assert_close(sparse, dense, 1e-4)


@BOTH
def test_negatives_are_equally_many_sources_that_are_not_linked(dataset):
    step, relation = Step(dataset), 1 if dataset is PLAIN else 3
    batch, counts = step.batch, np.zeros(len(step.batch.nodes))
    sources, linked = set(batch.senders[batch.relations == relation]), arcs(batch)
    for most in (10, 999):
        pool, chosen = draw_negatives(batch, relation, TARGETS, most, step.random)
        free = [{node for node in sources if (node, target) not in linked} - {target} for target in TARGETS]
        assert set(chosen.sum(axis=1)) == {min(most, *map(len, free))}
        assert all(set(pool[row]) <= allowed for row, allowed in zip(chosen, free, strict=True))
    for _ in range(1500):
        pool, chosen = draw_negatives(batch, relation, TARGETS[:1], 40, step.random)
        counts[pool[chosen[0]]] += 1 / 1500
    assert counts[list(free[0])] == pytest.approx(40 / len(free[0]), abs=0.05)


def test_equal_scores_give_the_log_of_the_number_of_candidates():
    step = Step(small_dataset(600))
    step.encode = lambda shown, token: torch.ones(660, 64, requires_grad=True)
    assert step.losses()["edge_loss"].item() == pytest.approx(5.545, abs=1e-3)
    step.objective.train()
    # An allowance of 2, which one step's sources can fill.
    first, second = (step.losses(done=2 / 256)["edge_loss"].item() for _ in range(2))
    assert (first, second) == pytest.approx((math.log(256), math.log(258)), abs=1e-4)


def test_the_losses_equal_their_formulas_edge_by_edge():
    step, random = Step(TYPED, "model=hgt objective.attribute_weight=0.3"), np.random.default_rng(1)
    shown, masked, _ = step.objective.disguise(step.batch, random)
    h, by_relation = step.encode(shown, step.objective.token), []
    for relation in np.unique(masked.relations):
        if len((edges := masked.keep(masked.relations == relation)).senders) > 8:
            pool, chosen = draw_negatives(step.batch, relation, edges.receivers, 255, random)
            scores = [
                F.cosine_similarity(step.objective.matchers[str(relation)](h[[i]]), h[[j, *pool[row]]]) / 0.1
                for j, i, row in zip(edges.senders, edges.receivers, chosen, strict=True)
            ]
            by_relation.append(-torch.stack(scores).log_softmax(dim=1)[:, 0].mean())
    generated = step.objective.attributes.decoders[0](h[-60:])
    attribute_loss = -F.cosine_similarity(generated, torch.tensor(TYPED.features[TARGETS])).mean() / 0.1
    losses = step.losses()["loss"], 0.3 * attribute_loss + 0.7 * torch.stack(by_relation).mean()
    assert len(by_relation) == 4
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss, step.model.input_layer[1].weight)[0] for loss in losses), 1e-4)


def test_the_queue_has_no_gradient_and_validation_leaves_it_alone():
    step = Step(PLAIN)
    before = step.losses()["edge_loss"]
    step.objective.train()
    for _ in range(3):
        step.losses()["loss"].backward()
    entries = step.objective._queues[1].entries.clone()
    assert (len(entries) > 600, entries.requires_grad) == (True, False)
    step.objective.eval()
    assert torch.equal(step.losses()["edge_loss"], before)
    assert torch.equal(step.objective._queues[1].entries, entries)


def test_the_queue_equals_a_list_with_the_newest_first():
    queue, plain, random = Queue(), torch.empty(0, 2), np.random.default_rng(0)
    for _ in range(100):
        rows, capacity = torch.randn(random.integers(1, 9), 2), random.integers(1, 60)
        queue.push(rows, capacity)
        plain = torch.cat([rows, plain])[:capacity]
        each, slices = min(4, len(plain) // 3), queue.slices(3, 4)
        assert torch.equal(queue.entries, plain)
        assert torch.equal(slices, plain[: 3 * each].view(3, each, 2)) if each else slices is None


def test_without_separation_the_targets_features_are_gone():
    step = Step(PLAIN, "objective.separation=false")
    features = step.batch.features.clone().requires_grad_()
    step.batch = replace(step.batch, features=features)
    reached = torch.autograd.grad(step.losses()["loss"], features)[0].any(dim=1)
    assert (reached[TARGETS].sum(), reached.sum() > 200) == (0, True)
