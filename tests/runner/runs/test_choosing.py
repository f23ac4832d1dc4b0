"""What a run decides on validation: among candidates for `auto` settings, among stages, and on post-processing."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import EASY, as_written, metrics_of, slow, small_dataset, trained, write_ogb
from safetensors.torch import load_file

from farhop.data import Graph
from farhop.runner.config.candidates import SECTIONS, candidates_of
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.storage import autosave
from farhop.runner.training.gradient_learner import GradientLearner
from farhop.runner.training.loop import Trainer
from farhop.runner.views.base import View

ALL = "train.epochs=8", "model.label_folds=2"
DATASET = small_dataset()
WITH_PLAIN = "gcn", "sage", "gat", "jknet", "sagn", slow("phgcn"), "sgformer"
# Its edges say nothing about the classes.
SCRAMBLED = replace(DATASET, graph=Graph(np.random.default_rng(0).integers(300, size=(1200, 2)), 300))


def test_a_typed_setting_is_no_longer_chosen():
    assert list(candidates_of(as_written())) == ["few_labels", "many_labels", "own_features"]
    assert all("labels" not in each["model"] for each in candidates_of(as_written("model.labels=none")).values())
    assert list(candidates_of(as_written("auto.candidates.few_labels=null", "auto.tries=1"))) == ["many_labels"]
    for overrides in ("experiment=ogbn-products/gamlp", "experiment=cora/gamlp_tuned", "model=sgc"):
        assert len(candidates_of(as_written(overrides))) <= 1


@pytest.mark.full
@pytest.mark.parametrize("model", WITH_PLAIN)
def test_every_candidate_sets_all_that_is_left_to_it_and_learns(model, farhop):
    config = as_written(f"model={model}", "train.epochs=30", "device=cpu")
    sections = [{key for key, value in config[name].items() if value == "auto"} for name in SECTIONS]
    left = set().union(*sections) - {"direction", "edge_weights", "threshold", "temperature"}
    left -= {"batch_size", "select", "pool", "class_weight", "components", "precision"}
    for name, values in candidates_of(config).items():
        assert {key for each in values.values() for key in each} == left
        assert {key for each in config["auto"]["candidates"][name].values() for key in each} <= left
    valid = farhop(*EASY, f"model={model}", "train.epochs=30").result["choice"]["valid"]
    assert list(valid) == list(config["auto"]["candidates"])
    assert min(valid.values()) > 0.4


def test_common_values_go_to_every_candidate_that_lacks_them():
    found = candidates_of(as_written("model=sagn", "auto.candidates.plain=null", "+auto.candidates.mine.train.lr=0.1"))
    norms = {name: values["model"]["batch_norm"] for name, values in found.items()}
    assert norms == {"few_labels": True, "many_labels": True, "no_norm": False, "mine": True}


def test_the_plain_candidate_alone_is_the_run_with_its_values_typed(farhop):
    values = candidates_of(as_written("model=gcn"))["plain"]
    typed = [f"{section}.{key}={value}" for section, each in values.items() for key, value in each.items()]
    typed = [word.replace("None", "null") for word in typed]
    alone, written = (farhop(*EASY, "model=gcn", "train.epochs=2", *words) for words in (["auto.tries=1"], typed))
    assert alone.folder.name == written.folder.name
    assert (alone.result["choice"]["name"], written.result["choice"]) == ("plain", None)
    assert alone.result["settings"] == written.result["settings"] | {"auto.tries": 1}


@pytest.mark.parametrize("setting", ["train.fanouts=[5,5]", "pretrained=anywhere"])
def test_sampling_and_encoders_keep_the_plain_candidate(setting):
    assert list(candidates_of(as_written("model=gat", setting))) == ["plain"]


@pytest.mark.parametrize(
    ("spoilt", "cause"), [("model.layers=1000", "memory"), ("train.lr=1e30", "Lower train.lr")], ids=["large", "NaN"]
)
def test_a_later_candidate_that_cannot_train_is_left_out_and_the_first_is_an_error(spoilt, cause, farhop):
    settings = *EASY, "model=gcn", "model.hidden=256", "train.epochs=5", "memory_gb=1"
    done = farhop(*settings, f"auto.candidates.many_labels.{spoilt}")
    assert list(done.result["choice"]["valid"]) == ["plain", "own_features"]
    assert cause in next(line for line in done.err.splitlines() if "left out many_labels" in line)
    assert cause in farhop(*settings, f"auto.candidates.plain.{spoilt}").error


def test_the_best_candidate_is_the_run_and_only_it_meets_the_test_nodes(farhop, tmp_path, monkeypatch):
    scored, test = [], Evaluator.test
    monkeypatch.setattr(Evaluator, "test", lambda self, scores: scored.append(1) or test(self, scores))
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", SCRAMBLED)
    data = "dataset=ogb_folder", "dataset.path=mirror/ogbn_arxiv", "predictions=true", "model.direction=undirected"
    data += ("train.temperature=none",)
    chosen = farhop(*data, *ALL)
    choice = chosen.result["choice"]
    assert (choice["name"], len(scored)) == ("own_features", 2)  # The other is the baseline without edges.
    assert chosen.result["valid"] == max(choice["valid"].values()) > choice["valid"]["few_labels"]

    typed = [f"{section}.{key}={value}" for section, each in choice["values"].items() for key, value in each.items()]
    alone = farhop(*data, *ALL, *typed)
    assert (alone.result["choice"], alone.result["parameters"]) == (None, chosen.result["parameters"])
    assert metrics_of(alone.folder) == metrics_of(chosen.folder)
    later = tmp_path / farhop("task=predict", f"checkpoint={chosen.folder}").out.strip()
    assert later.read_text() == (alone.folder / "predictions.csv").read_text()


def test_an_interrupted_choice_goes_on_and_no_epoch_is_trained_twice(farhop, monkeypatch):
    epochs, train_epoch = [], GradientLearner.train_epoch

    def counted(self, epoch):
        if len(epochs) == 12:
            epochs.append("stop")
            raise KeyboardInterrupt
        epochs.append(epoch)
        return train_epoch(self, epoch)

    whole = farhop(*EASY, *ALL).result
    monkeypatch.setattr(GradientLearner, "train_epoch", counted)
    assert farhop(*EASY, *ALL, "save_every=0", output="parts").code == 130
    resumed = farhop(*EASY, *ALL, "save_every=0", output="parts")
    assert (resumed.result["choice"], resumed.result["test"]) == (whole["choice"], whole["test"])
    assert len(epochs) == 3 * 8 + 1
    assert not list(resumed.folder.rglob("*progress*"))


@pytest.mark.parametrize(
    ("words", "trainings"),
    [([], 3), (["trick=scr"], 4), (["model=mlp", "trick=[rlu,distill]", "trick.distill.teacher=gcn"], 3 + 3)],
    ids=["candidates", "a trick", "a teacher of stages"],
)
def test_the_seconds_count_every_epoch_once(farhop, monkeypatch, words, trainings):
    epochs = []
    monkeypatch.setattr(GradientLearner, "train_epoch", lambda *_: epochs.append(1) or torch.zeros(()))
    monkeypatch.setattr(autosave, "working_seconds", lambda: len(epochs))
    assert farhop(*EASY, "train.epochs=8", *words).result["seconds"] == len(epochs) == 8 * trainings


@pytest.mark.parametrize("trick", ["rlu", "sle", "distill"])
def test_a_stage_that_lowers_validation_is_not_kept(trick, monkeypatch):
    begin_stage = Trainer.begin_stage

    def spoilt(self, index, *rest):
        learner = begin_stage(self, index, *rest)
        learner.descent.optimizer = torch.optim.SGD(learner.stage.model.parameters(), 0.0 if index else 1.0)
        return learner

    monkeypatch.setattr(Trainer, "begin_stage", spoilt)
    settings = "model=mlp", "train.epochs=10"
    plain, best, last = (
        trained(DATASET, *settings, *each)[0]
        for each in ([], [f"trick={trick}"], [f"trick={trick}", f"trick.{trick}.keep=last"])
    )
    assert (best.kept_stage, last.kept_stage) == (0, len(last.stages) - 1)
    assert torch.equal(best.scores.logits, plain.scores.logits)
    assert (best.valid, best.test) == (plain.valid, plain.test)
    assert last.valid < plain.valid - 0.2


def test_a_kept_middle_stage_survives_an_interruption_with_its_pseudo_labels(farhop, tmp_path, monkeypatch):
    train_epoch, stops = GradientLearner.train_epoch, [KeyboardInterrupt]

    def only_the_second_learns(self, epoch):
        if (self.stage.index, epoch) == (2, 3) and stops:
            raise stops.pop()
        return train_epoch(self, epoch) if self.stage.index == 1 else torch.zeros(())

    monkeypatch.setattr(GradientLearner, "train_epoch", only_the_second_learns)
    settings = *EASY, "model.hops=2", "model.labels=published", "trick=rlu", "trick.rlu.threshold=0", "train.epochs=15"
    assert farhop(*settings, "save_every=0", output="out").code == 130
    kept, two_stages = farhop(*settings, "save_every=0", output="out"), farhop(*settings, "trick.rlu.stages=2")
    assert (kept.result["kept_stage"], kept.result["test"]) == (1, two_stages.result["test"])
    for name in ("checkpoint", "scores"):
        ours, expected = (load_file(run.folder / f"{name}.safetensors") for run in (kept, two_stages))
        assert ours.keys() == expected.keys()
        assert all(torch.equal(ours[key], expected[key]) for key in ours)


def test_smoothing_that_lowers_validation_is_left_out(farhop, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", SCRAMBLED)
    settings = "dataset=ogb_folder", "dataset.path=mirror/ogbn_arxiv", "model=mlp", "train.epochs=20"
    settings += "trick=correct_smooth", "predictions=true"
    guarded, forced = farhop(*settings), farhop(*settings, "trick.correct_smooth.keep=last").result
    assert (guarded.result["not_applied"], forced["not_applied"]) == (["correct_smooth"], [])
    assert guarded.result["valid"] == forced["stages"][0]["valid"] > forced["valid"]
    later = tmp_path / farhop("task=predict", f"checkpoint={guarded.folder}").out.strip()
    assert later.read_text() == (guarded.folder / "predictions.csv").read_text()


def test_the_number_of_tries_tells_rows_apart_and_one_try_records_its_values(farhop):
    run = farhop("-m", *EASY, "model.hops=1", "train.epochs=1", "auto.tries=1,2")
    assert ("auto.tries=1" in run.out, "auto.tries=2" in run.out) == (True, True)
    (one,) = (result for result in run.results if result["settings"]["auto.tries"] == 1)
    assert one["choice"]["values"]["train"]["weight_decay"] == 0.002


@pytest.mark.parametrize("model", ["sgc", "gamlp"])
def test_a_seed_with_a_split_of_its_own_frees_the_data_of_the_one_before(farhop, monkeypatch, model):
    alive, counts, prepare = weakref.WeakSet(), [], View.prepare_once

    def counting(view):
        alive.add(view)
        counts.append(len(alive))
        prepare(view)

    monkeypatch.setattr(View, "prepare_once", counting)
    gc.disable()
    try:
        farhop(f"model={model}", "split=random", "runs=4", "train.epochs=1", "auto.tries=2")
    finally:
        gc.enable()
    assert max(counts) == max(counts[: len(counts) // 2])
