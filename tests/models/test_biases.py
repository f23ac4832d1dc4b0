"""A bias that batch normalisation subtracts again must get no rounding noise, of which Adam would make whole steps."""

import copy

import pytest
import torch
from helpers import build_model, dense_operator, messy_graph, random_matrix

from farhop.data import import_dgl
from farhop.models import GraphInputs

GRAPH = import_dgl().graph(torch.from_numpy(dense_operator(messy_graph(), "gcn")).T.nonzero(as_tuple=True))
STACK = "model.norm=batch model.layers=3 model.input_dropout=0"
BARE = "model.dropout=0 model.input_layer=true model.activation=none model.output_layer=true"


def gradients(model, dtype):
    """Each bias's largest entry."""
    model = copy.deepcopy(model).to(dtype).train()
    x = torch.from_numpy(random_matrix(60 * 20, 12)).to(dtype).view(20, 60, 12)
    if isinstance(wanted := model.inputs, GraphInputs):
        out = model(copy.deepcopy(GRAPH), x[0])
    else:
        out = model(x[: wanted.hops + 1], *([x[-1:, :, :5]] if wanted.labels else []))
    torch.nn.functional.cross_entropy(out, torch.arange(60) % 5).backward()
    biases = {name: value.grad for name, value in model.named_parameters() if name.endswith("bias")}
    return {name: 0 if grad is None else grad.abs().max().item() for name, grad in biases.items()}


@pytest.mark.parametrize(
    "overrides",
    [
        f"model=gcn {STACK} model.residual=true",
        f"model=gcn {STACK} {BARE}",
        f"model=sage {STACK} model.residual=true model.input_layer=true",
        f"model=sage {STACK} {BARE}",
        f"model=sage {STACK} {BARE} model.aggregator=gcn model.residual=true",
        f"model=gat {STACK} {BARE} model.residual=true",
        f"model=gat_eda {STACK} model.attention_dropout=0.5 model.residual=true",
        f"model=phgcn {STACK} {BARE} model.attention_dropout=0 model.global_attention=exact",
        "model=mlp model.batch_norm=true",
        "model=gbp model.batch_norm=true model.input_norm=true model.input_dropout=0",
        "experiment=ogbn-products/gamlp model.hidden=16",
        "experiment=ogbn-products/sagn_sle model.hidden=16",
    ],
)
# float64 takes stock torch, as a GPU does.
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_bias_gets_a_gradient_only_if_it_has_a_true_one(overrides, dtype):
    torch.manual_seed(0)
    model = build_model(*overrides.split())
    true = gradients(copy.deepcopy(model).requires_grad_(True), torch.float64)
    idle = {name for name, size in true.items() if size < 1e-7}
    assert idle
    assert {name for name, size in gradients(model, dtype).items() if size == 0} == idle
