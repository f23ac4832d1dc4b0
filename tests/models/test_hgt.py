"""HGT against its equations, applied arc by arc."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import assert_close, prepared, small_dataset, typed_dataset

from farhop.models import ops
from farhop.models.hgt import TypedLinear
from farhop.models.inputs import NODE_TYPE, RELATION, TIME

TYPED = typed_dataset(60)


def by_type(linears, x, types):
    return torch.stack([linear(x) for linear in linears])[types, torch.arange(len(x))]


def literal_layer(layer, graph, h):
    (senders, targets), kinds, types = graph.edges(), graph.edata[RELATION], graph.ndata[NODE_TYPE]
    sent = h[senders]
    if layer.time_layer is not None:
        gaps = (graph.ndata[TIME][targets] - graph.ndata[TIME][senders]).nan_to_num().round().long()
        sent = sent + layer.time_layer(layer.time_table[gaps + 120])
    queries = by_type(layer.query, h[targets], types[targets]).unflatten(1, layer.head_shape)
    both = by_type(layer.key_and_value, sent, types[senders]).unflatten(1, (2, *layer.head_shape))
    keys, values = (both.unsqueeze(3) @ layer.matrices[kinds]).squeeze(3).unbind(1)
    scores = (keys * queries).sum(dim=2) * layer.prior[kinds] / math.sqrt(layer.head_shape[1])

    def attended(arcs):
        return (scores[arcs].softmax(dim=0)[..., None] * values[arcs]).sum(dim=0).flatten()

    def gathered(arcs):
        if not layer.per_relation:
            return F.gelu(attended(arcs))
        own = kinds[arcs].unique()
        return sum((attended(arcs & (kinds == kind)) / len(own) for kind in own), torch.zeros(h.shape[1]))

    received = torch.stack([gathered(targets == node) for node in range(len(h))])
    gate = layer.skip.sigmoid()[types, None]
    out = gate * by_type(layer.output, received, types) + (1 - gate) * h
    if layer.norm_weights is None:
        return out
    return F.layer_norm(out, out.shape[1:]) * layer.norm_weights[types] + layer.norm_biases[types]


@pytest.mark.parametrize(
    ("dataset", "overrides"),
    [
        (TYPED, "model.norm=false"),
        (TYPED, "model.per_relation=true"),
        (TYPED, "model.relative_time=true"),
        (small_dataset(60), "model.last_norm=false"),
    ],
)
def test_hgt_equals_its_equations_with_gradients(dataset, overrides):
    recipe = prepared(dataset, "model=hgt", "model.hidden=12", overrides)
    model, graph, x = recipe.new_model().eval(), recipe.view._graph, torch.tensor(dataset.features)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    h = by_type(model.input_layer, x, graph.ndata[NODE_TYPE]).tanh()
    for layer in model.layers:
        h = literal_layer(layer, graph, h)
    outputs = model(graph, x), model.output_layer(h)
    assert_close(*outputs, 1e-4)
    gradients = (torch.autograd.grad(out.sin().sum(), list(model.parameters())) for out in outputs)
    for found, literal in zip(*gradients, strict=True):
        assert_close(found, literal, 1e-3)


def test_typed_maps_take_types_in_any_order_and_sparse_rows():
    linear, x, types = TypedLinear(4, 6, 3), torch.randn(20, 6).relu(), torch.randint(3, (20,))
    stacked = ops.StackedRows(ops.SparseRows.of(x[:15].numpy()), x[15:])
    for rows in (x, ops.SparseRows.of(x.numpy()), stacked):
        assert_close(linear(rows, types), by_type(linear, x, types))


def test_an_undated_node_takes_its_neighbours_mean_date():
    graph = prepared(TYPED, "model=hgt", "model.relative_time=true").view._graph
    times, author, institution = graph.ndata[TIME].numpy(), 60 + 7, TYPED.graph.num_nodes - 1
    neighbours = {node: graph.predecessors(node).numpy() for node in (author, institution)}
    assert times[author] == pytest.approx(TYPED.times("")[neighbours[author][neighbours[author] < 60]].mean())
    assert np.nanmin(times[:60]) <= times[institution] <= np.nanmax(times[:60])


@pytest.mark.parametrize("timed", ["false", "true"])
def test_blocks_and_layerwise_prediction_equal_the_whole_typed_graph(timed):
    settings = "model=hgt", f"model.relative_time={timed}"
    whole, blocks = (prepared(TYPED, *settings, f"train.fanouts={fanouts}") for fanouts in ("null", -1))
    model, nodes = whole.new_model().eval(), torch.tensor([3, 20, 41])
    for found in (blocks.view.logits(model, nodes), blocks.view.predict(model, nodes).logits):
        assert_close(found, whole.view.logits(model, nodes), 1e-4)
