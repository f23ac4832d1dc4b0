"""oneDNN's products against torch's own. They are switched on here, whatever the processor."""

import copy

import pytest
import torch
import torch.nn.functional as F
from helpers import EASY, assert_close, every_model, prepared, slow, small_dataset, trained
from torch.profiler import profile

from farhop.models import ops
from farhop.models.ops import products

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch was built without oneDNN")


@pytest.fixture
def onednn(monkeypatch):
    for name, value in [("PREFERS_ONEDNN", True), ("FEWEST_MULTIPLICATIONS", 1), ("FEWEST_ROWS", 32), ("NARROWEST", 1)]:
        monkeypatch.setattr(products, name, value)


@pytest.mark.parametrize("added", [None, "bias", "matrix"])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(8, 5, 3), (31, 5, 3), (32, 5, 3), (70, 1, 1), (300, 33, 47), (256, 64, 32)]
)
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_product_is_torchs_with_gradients(added, rows, inputs, outputs, is_transposed, onednn):
    torch.manual_seed(0)
    x, weight, grad = (
        torch.randn(shape[::-1]).T if is_transposed else torch.randn(shape)
        for shape in [(rows, inputs), (outputs, inputs), (rows, outputs)]
    )
    leaves = [x, weight, *{None: [], "bias": [torch.randn(outputs)], "matrix": [torch.randn(rows, outputs)]}[added]]
    found = []
    for linear in (ops.linear, F.linear):
        own = [leaf.requires_grad_() for leaf in copy.deepcopy(leaves)]
        out = linear(*own).tanh_()
        found.append([out, *torch.autograd.grad(out, own, grad)])
    for fast, plain in zip(*found, strict=True):
        assert_close(fast, plain, 1e-4)


@pytest.mark.parametrize(("weight", "added"), [((3, 6), (3,)), ((3, 5), (4,)), ((3, 5), (9, 3))])
def test_shapes_that_do_not_fit_are_refused(weight, added, onednn):
    with pytest.raises(RuntimeError, match=r"shapes|size"):
        ops.linear(torch.ones(8, 5), torch.ones(weight), torch.ones(added))


def convolutions_in(function):
    with profile() as recorded:
        function()
    return sum(event.name == "aten::mkldnn_convolution" for event in recorded.events())


def test_only_large_float32_products_reach_onednn_and_it_can_be_switched_off(monkeypatch):
    monkeypatch.setattr(products, "PREFERS_ONEDNN", True)
    x, weight = torch.ones(1024, 256), torch.ones(256, 256)
    assert convolutions_in(lambda: ops.linear(x, weight)) == 1
    assert convolutions_in(lambda: ops.linear(x[:1000], weight)) == 1
    assert convolutions_in(lambda: ops.linear(x[:100], weight)) == 0
    assert convolutions_in(lambda: ops.linear(x.double(), weight.double())) == 0
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert convolutions_in(lambda: ops.linear(x, weight)) == 0


def test_onednn_meets_thirteen_shapes_however_many_rows_there_are(onednn):
    """It keeps megabytes for each, and sampled blocks never have the same size twice."""
    weight = torch.ones(8, 8, requires_grad=True)
    with profile(record_shapes=True) as recorded:
        for rows in range(1, 200, 3):
            ops.linear(torch.ones(rows, 8, requires_grad=True), weight).sum().backward()
    shapes = {tuple(each.input_shapes[0]) for each in recorded.events() if "convolution" in each.name}
    assert shapes == {(1, 8, 1, length) for length in range(8, 33, 2)}


@pytest.mark.parametrize(
    "model",
    [
        "gamlp model.hops=2 model.residual=true",
        "sagn model.hops=2",
        "gcn model.residual=true",
        "sage model.aggregator=pool",
        slow("sage model.aggregator=gcn"),
        "gcnii model.layers=2",
        "gcnii model.layers=2 model.starred=true",
        slow("polynormer"),
    ],
)
def test_a_model_trains_alike_on_both(model, onednn, monkeypatch):
    def losses():
        _, metrics = trained(small_dataset(), *EASY, *f"model={model}".split(), "train.epochs=3", "auto.tries=1")
        return [epoch["loss"] for epoch in metrics]

    calls, convolve = [], products._convolve
    monkeypatch.setattr(products, "_convolve", lambda *arguments: calls.append(1) or convolve(*arguments))
    fast = losses()
    assert calls
    monkeypatch.setattr(products, "PREFERS_ONEDNN", False)
    assert_close(fast, losses(), 1e-3)


@pytest.fixture
def bfloat16(onednn, monkeypatch):
    """Without the instructions it is emulated, which is quick enough at these sizes."""
    monkeypatch.setattr(products, "HAS_BFLOAT16", True)


@pytest.mark.parametrize("model", ["gamlp model.hops=2", "sagn model.hops=2", "gcn model.layers=3"])
def test_bfloat16_products_give_nearly_the_same_logits_and_gradients(model, bfloat16, monkeypatch):
    monkeypatch.setattr("farhop.models.hop_encoders.BATCHED_BELOW", 0)
    found = []
    for precision in ("float32", "auto"):
        recipe = prepared(small_dataset(), *f"model={model} train.precision={precision}".split())
        torch.manual_seed(0)
        built = recipe.new_model()
        (logits := recipe.view.logits(built, recipe.problem.train)).square().sum().backward()
        gradients = torch.cat([each.grad.flatten() for each in built.parameters() if each.grad is not None])
        found.append([logits.detach(), gradients, recipe.view.predict(built, recipe.problem.train).logits])
    *gaps, in_predictions = [float((ours - plain).norm() / plain.norm()) for plain, ours in zip(*found, strict=True)]
    assert all(1e-5 < gap < 0.05 for gap in gaps)
    # A batch norm's running moments come from the training pass.
    assert in_predictions < (1e-3 if list(built.buffers()) else 1e-7)


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_bfloat16_is_never_used_without_its_instructions(precision, onednn, monkeypatch):
    monkeypatch.setattr(products, "HAS_BFLOAT16", False)
    settings = "model=gamlp", "train.epochs=2", "auto.tries=1"
    plain, asked = (
        trained(small_dataset(), *settings, f"train.precision={each}")[1] for each in ("float32", precision)
    )
    assert asked == plain


@pytest.mark.parametrize("model", every_model("gamlp", "gat"))
def test_a_model_runs_under_autocast_as_on_a_card(model):
    recipe = prepared(small_dataset(), f"model={model}")
    built, nodes = recipe.new_model().eval(), recipe.problem.train
    expected = recipe.view.logits(built, nodes)
    with torch.autocast("cpu", torch.bfloat16):
        logits = recipe.view.logits(built, nodes)
    logits.sum().backward()
    assert 0 < (logits - expected).norm() < 0.1 * expected.norm()
