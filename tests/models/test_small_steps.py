"""The ways that spare a small step its overhead, each against its plain twin."""

import copy

import pytest
import torch
from helpers import assert_close, prepared, small_dataset

from farhop.models import hop_encoders
from farhop.models.hop_attention import HopScorer
from farhop.runner.training.adam import PlainAdam


@pytest.mark.parametrize("model", ["gamlp", "gamlp model.attention=jk", "gamlp model.residual=true", "sagn", "sign"])
@pytest.mark.parametrize("is_training", [True, False])
def test_batched_hops_and_the_attentions_kernel_draw_and_compute_as_the_loops_do(model, is_training, monkeypatch):
    recipe = prepared(small_dataset(), *f"model={model} model.hops=4 model.hidden=12".split())
    built, found = recipe.new_model().train(is_training), []
    for _ in range(2):
        torch.manual_seed(0)
        twin = copy.deepcopy(built)
        (logits := recipe.view.logits(twin, recipe.problem.train)).sin().sum().backward()
        found.append([logits, *(each.grad for each in twin.parameters() if each.grad is not None), torch.rand(1)])
        monkeypatch.setattr(hop_encoders, "BATCHED_BELOW", 0)
        monkeypatch.setattr(HopScorer, "recursive", HopScorer.plain_recursive)
    for fast, plain in zip(*found, strict=True):
        assert_close(fast, plain, 1e-4)


@pytest.mark.parametrize("activation", ["sigmoid", "leaky_relu"])
@pytest.mark.parametrize("spread", [1, 30])
def test_recursive_attention_with_scores_far_apart(activation, spread):
    scorer, products, found = HopScorer(3, activation), torch.randn(2, 70, 6, generator=torch.manual_seed(0)), []
    for attend in (scorer.recursive, scorer.plain_recursive):
        torch.manual_seed(1)
        weights = attend(given := (spread * products).requires_grad_(), 0.3)
        found.append([weights, *torch.autograd.grad((weights * torch.arange(6)).sum(), [given, scorer.bias])])
    for fast, plain in zip(*found, strict=True):
        assert_close(fast, plain, 1e-3)


def test_plain_adam_takes_torchs_steps_and_goes_on_from_its_state():
    def new(kind, model):
        groups = [{"params": [model.weight]}, {"params": [model.bias], "weight_decay": 0.0}]
        return kind(groups, lr=0.1, weight_decay=0.2, betas=(0.8, 0.9))

    def step(model, optimizer):
        model(torch.eye(3)).sin().sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    theirs = torch.nn.Linear(3, 2)
    ours, stock = copy.deepcopy(theirs), new(torch.optim.Adam, theirs)
    plain = new(PlainAdam, ours)
    for number in range(6):
        if number == 3:
            (plain := new(PlainAdam, ours)).load_state_dict(stock.state_dict())
        step(theirs, stock)
        step(ours, plain)
    for found, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert_close(found, expected)
