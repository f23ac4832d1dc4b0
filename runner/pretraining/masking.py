"""Changing a batch so that the encoder cannot see what it must generate."""

from dataclasses import replace

import numpy as np

from farhop.runner.pretraining.batches import Batch


def in_random_order(batch: Batch, random: np.random.Generator) -> Batch:
    """Only the arcs from earlier to later nodes."""
    place = random.permutation(len(batch.nodes))
    return batch.keep(place[batch.senders] < place[batch.receivers])


def mask_edges(batch: Batch, rate: float, random: np.random.Generator) -> tuple[Batch, Batch]:
    """The batch without the masked edges, and one with only the arcs to generate, which end at targets.

    A pair of nodes is decided once, for both directions and all relations. A pair of targets goes to the first.
    """
    size = len(batch.nodes)
    number = np.full(size, size)
    number[batch.targets] = np.arange(len(batch.targets))
    near = np.flatnonzero(np.minimum(number[batch.senders], number[batch.receivers]) < size)
    senders, receivers = batch.senders[near], batch.receivers[near]
    pairs, pair = np.unique(np.minimum(senders, receivers) * size + np.maximum(senders, receivers), return_inverse=True)
    # In an ordered batch a pair has one direction only, so its owner is the first target that receives.
    owner = np.full(len(pairs), size)
    np.minimum.at(owner, pair, number[receivers])
    masked = ((random.random(len(pairs)) < rate) & (owner < size))[pair]
    observed = np.ones(len(batch.senders), bool)
    observed[near[masked]] = False
    return batch.keep(observed), batch.keep(near[masked & (number[receivers] == owner[pair])])


def with_attribute_copies(batch: Batch) -> Batch:
    """Each target gets a copy that receives what the target receives, and sends to no other node."""
    copy_of = _copy_numbers(batch)
    incoming = batch.keep(copy_of[batch.receivers] >= len(batch.nodes))
    return replace(
        batch,
        senders=np.concatenate([batch.senders, incoming.senders]),
        receivers=np.concatenate([batch.receivers, copy_of[incoming.receivers]]),
        relations=np.concatenate([batch.relations, incoming.relations]),
        copies=batch.targets,
    )


def with_targets_replaced(batch: Batch) -> tuple[Batch, np.ndarray]:
    """Without node separation, a copy takes over all of its target's arcs. Also returns each node's new number."""
    number = _copy_numbers(batch)
    replaced = replace(batch, senders=number[batch.senders], receivers=number[batch.receivers], copies=batch.targets)
    return replaced, number


def _copy_numbers(batch: Batch) -> np.ndarray:
    number = np.arange(len(batch.nodes))
    number[batch.targets] = len(batch.nodes) + np.arange(len(batch.targets))
    return number
