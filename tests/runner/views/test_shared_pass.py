import pytest
import torch
from helpers import prepared, small_dataset, trained

from farhop.models.layered import LayeredModel

DATASET = small_dataset()
QUIET = "model.dropout=0 model.input_dropout=0"


@pytest.mark.parametrize(
    ("overrides", "saved"),
    [
        (f"model=gcn {QUIET}", 4),  # The second epoch makes its own pass, whose memory is measured.
        (f"model=gcn {QUIET} train.validate_every=3", 1),
        (f"model=jknet {QUIET} model.conv=gat model.jump=max train.batch_size=50", 4),
        (f"model=gcn {QUIET} trick=mcr", 3),  # Once, the teacher predicts between validation and step.
        (f"model=gcn {QUIET} model.norm=batch", 0),
        (f"model=gat {QUIET}", 0),
        ("model=gcn model.dropout=0", 0),
    ],
)
def test_sharing_saves_passes_and_changes_no_bit(overrides, saved, monkeypatch):
    outputs, passes = LayeredModel.layer_outputs, []
    monkeypatch.setattr(LayeredModel, "layer_outputs", lambda *given: passes.append(1) or outputs(*given))
    shared, count = trained(DATASET, *overrides.split(), "train.epochs=6"), len(passes)
    monkeypatch.setattr("farhop.runner.views.graph.can_share", lambda _: False)
    plain = trained(DATASET, *overrides.split(), "train.epochs=6")
    assert (shared[1], len(passes) - 2 * count) == (plain[1], saved)


@pytest.mark.parametrize("change", [lambda weight: weight.data.mul_(2), lambda weight: weight.detach().mul_(1)])
def test_weights_that_are_written_after_validation_are_noticed(change):
    recipe, nodes = prepared(DATASET, "model=gcn", *QUIET.split()), torch.arange(9)
    view, model = recipe.view, recipe.new_model()
    view.logits(model, nodes)
    view.predict(model, nodes)
    change(model.layers[1].weight)
    (logits := view.logits(model, nodes)).sum().backward()
    assert torch.equal(logits, view.logits(model, nodes))
