"""What changes the key of a run, and what does not."""

import pytest
from helpers import EASY, as_written, compose, configured, job_for, small_dataset, write_ogb

from farhop.runner.config import keys
from farhop.runner.runs.pretraining import Pretraining


def test_runs_are_named_by_all_that_affects_them_and_nothing_else(tmp_path):
    dataset = small_dataset()
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)

    def name(*overrides):
        return configured(compose("dataset=ogbn-arxiv", f"mirror={tmp_path}/mirror", "trick=rlu", *overrides)).name

    first = name("trick.rlu.temperature=1.0")
    assert first == name("output=elsewhere", "wandb.mode=offline", "memory_gb=3", "runs=4", "trick.rlu.temperature=1")
    changes = "model.hidden=8", "train.lr=0.5", "trick.rlu.weight=7", "features.scaling=l1", "features.dtype=float16"
    names = {name(), *map(name, changes)}
    dataset.features[5, 1] += 1
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)
    assert len(names | {name()}) == 7


def key_of(*overrides):
    config = as_written(*EASY, *overrides)
    with job_for(*overrides) as invocation:
        return configured(config, invocation=invocation).key


def test_a_setting_counts_by_its_value_wherever_that_comes_from():
    assert key_of("model=mlp") == key_of("model=mlp", "~model.late_norm") != key_of("model=mlp", "model.late_norm=true")


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (["model=gcn"], "auto.candidates.own_features.train.lr=0.5"),
        (["model=mlp", "trick=distill", "trick.distill.teacher=sage"], "auto.tries=2"),
        (["model=ensemble", "model.members=[sgc,sage]"], "auto.tries=2"),
    ],
    ids=["candidate", "teacher", "member"],
)
def test_the_runs_inside_a_run_are_part_of_its_key(outer, inner):
    assert key_of(*outer) != key_of(*outer, inner)


@pytest.mark.parametrize("kind", [configured, Pretraining])
def test_a_new_results_version_renames_every_run(kind, monkeypatch):
    config = compose(*EASY, "model=gcn", "device=cpu")
    before = kind(config).name
    monkeypatch.setattr(keys, "RESULTS_VERSION", keys.RESULTS_VERSION + 1)
    assert kind(config).name != before


def test_a_command_that_trains_anew_says_why_once(farhop, tmp_path):
    def reason():
        done = farhop("--config-dir=mine", "dataset=ogbn-arxiv", "mirror=mirror", "model=sgc", "runs=2", output="out")
        return [line.partition(": ")[2] for line in done.err.splitlines() if line.startswith("Training anew beside")]

    (tuned := tmp_path / "mine/tuned/ogbn-arxiv/sgc.yaml").parent.mkdir(parents=True)
    tuned.write_text("# @package _global_\ntrain: {epochs: 2}")
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset := small_dataset())
    assert reason() == reason() == []
    tuned.write_text("# @package _global_\ntrain: {epochs: 3}")
    assert reason() == ["train.epochs has changed."]
    dataset.features[5, 1] += 1
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", dataset)
    assert reason() == ["the data or its split has changed."]
