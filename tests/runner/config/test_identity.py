"""Names: what changes them, and what must not. tests/released holds the release's own."""

import inspect
from dataclasses import replace

import hydra
import pytest
from helpers import EASY, compose, planned, small_dataset, write_ogb
from pydantic import create_model

from farhop.data.loaders import table
from farhop.models import message_passing
from farhop.runner.config import identity, splitting
from farhop.runner.config.components import defaults_of
from farhop.runner.config.settings import FinetuneSettings, TrainSettings
from farhop.runner.recipes.pretraining import PretrainingRecipe

ENCODER = (*EASY, "task=pretrain", "model=gcn", "device=cpu")


def test_runs_are_named_by_all_that_affects_them_and_nothing_else(tmp_path):
    dataset = small_dataset()
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)

    def name(*overrides):
        return planned(compose("dataset=ogbn-arxiv", f"mirror={tmp_path}/mirror", "trick=rlu", *overrides)).name

    first = name("trick.rlu.temperature=1.0")
    assert first == name("output=elsewhere", "wandb.mode=offline", "memory_gb=3", "runs=4", "trick.rlu.temperature=1")
    changes = "model.hidden=8", "train.lr=0.5", "trick.rlu.weight=7", "features.scaling=l1", "features.dtype=float16"
    names = {name(), *map(name, changes)}
    dataset.features[5, 1] += 1
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)
    assert len(names | {name()}) == 7


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ("model=gcn model.hidden=4", "digits_gcn_none_c738173d58f0"),
        ("model=gamlp trick=[rlu,scr] trick.rlu.keep=last", "digits_gamlp_rlu+scr_5413b85c1a41"),
        ("model=gbp trick=correct_smooth trick.correct_smooth.keep=last", "digits_gbp_correct_smooth_413c77c72924"),
        ("model=sage trick=distill trick.distill.keep=last", "digits_sage_distill_346fc0b2d2ca"),
    ],
)
def test_the_first_releases_settings_keep_their_names(overrides, name):
    assert planned(compose(*overrides.split(), "train.epochs=20", "device=cpu")).name == name


def with_new_field(kind):
    return create_model(kind.__name__, __base__=kind, new=(int, 0))


def with_new_argument(kind):
    class Wider(kind):
        def __init__(self, *arguments, new=0, **others):
            super().__init__(*arguments, **others)

    signature = inspect.signature(kind)
    added = inspect.Parameter("new", inspect.Parameter.KEYWORD_ONLY, default=0)
    Wider.__signature__ = signature.replace(parameters=[*signature.parameters.values(), added])
    return Wider


def assert_renamed_only_when_set(name_with, before):
    assert name_with(0) == before != name_with(1)


@pytest.mark.parametrize("section", ["train", "features"])
def test_a_new_setting_with_a_default_renames_no_run(section):
    plan = planned(compose(*EASY))
    run = plan.identity(plan.first)
    wider, values = with_new_field(type(getattr(run, section))), getattr(run, section).model_dump()
    assert_renamed_only_when_set(lambda new: replace(run, **{section: wider(**values, new=new)}).key, run.key)


@pytest.mark.parametrize("kind", [splitting.Public, splitting.Random])
def test_a_new_setting_of_a_split_renames_no_run(kind):
    dataset = small_dataset()
    before = identity.split_identity(kind().on(dataset), dataset)
    wider = with_new_field(kind)
    assert_renamed_only_when_set(lambda new: identity.split_identity(wider(new=new).on(dataset), dataset), before)


@pytest.mark.parametrize("name_of", [planned, PretrainingRecipe])
def test_a_new_argument_of_a_model_renames_no_run_and_no_encoder(name_of, monkeypatch):
    before = name_of(compose(*ENCODER)).name
    monkeypatch.setattr(message_passing, "GCN", with_new_argument(message_passing.GCN))
    assert name_of(compose(*ENCODER)).name == before
    assert_renamed_only_when_set(lambda new: name_of(compose(*ENCODER, f"+model.new={new}")).name, before)


@pytest.mark.parametrize("section", ["train", "model", "dataset"])
def test_a_new_setting_renames_no_study(section, monkeypatch):
    def key(*overrides):
        return identity.study_key(compose("model=gcn", "dataset=table", *overrides), [], 0)

    before = key()
    monkeypatch.setattr(identity, "TrainSettings", with_new_field(TrainSettings))
    monkeypatch.setattr(message_passing, "GCN", with_new_argument(message_passing.GCN))
    monkeypatch.setattr(table, "Tables", with_new_argument(table.Tables))
    assert_renamed_only_when_set(lambda new: key(f"+{section}.new={new}"), before)


@pytest.mark.parametrize(("name", "released"), identity.released_defaults().items())
def test_no_default_in_the_code_has_changed(name, released):
    """Runs at the old default and at the new one would get one name."""
    owners = {"train": TrainSettings, "finetune": FinetuneSettings}
    owners |= {f"split.{kind.model_fields['kind'].default}": kind for kind in splitting.SplitProtocol.__subclasses__()}
    assert released.items() <= defaults_of(owners.get(name) or hydra.utils.get_object(name)).items()
