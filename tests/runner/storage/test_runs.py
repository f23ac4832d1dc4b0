import csv
import json
import os
import pty
import re
import signal
import statistics
import time

import numpy as np
import pytest
import torch
from helpers import EASY, configured, metrics_of, small_dataset, write_ogb
from omegaconf import OmegaConf
from safetensors.torch import load_file

from farhop.data.cache import Cache

TINY = (*EASY, "model=sgc", "train.epochs=5")


def test_a_run_folder_holds_what_reproduction_needs(farhop):
    run = farhop(*EASY, "trick=rlu", "model.labels=published", "train.epochs=20", "predictions=true", "seed=7")
    result = run.result
    assert run.folder.name == f"{result['configuration']}_seed7"
    assert result["configuration"].startswith("synthetic_gamlp_rlu_")
    fixed = {"format": 1, "status": "finished", "model": "gamlp", "tricks": ["rlu"], "seed": 7, "metric": "accuracy"}
    assert fixed.items() <= result.items()
    assert result["versions"]["torch"] == torch.__version__
    assert min(result["seconds"], result["stages"][-1]["pseudo_labels"]) > 0
    assert "synthetic (generated)" in run.out

    # The config, the weights and the pseudo-labels together give the stored predictions again.
    plan = configured(OmegaConf.to_container(OmegaConf.load(run.folder / "config.yaml")))
    assert plan.name == result["configuration"]
    (recipe := plan.candidate([result["choice"]["name"]])).prepare()
    saved, model = load_file(run.folder / "checkpoint.safetensors"), recipe.new_model()
    labels = type(recipe.problem.train_labels)(saved.pop("pseudo_labels.nodes"), saved.pop("pseudo_labels.rows"))
    model.load_state_dict({name.removeprefix("model."): value for name, value in saved.items()})
    recipe.view.use_pseudo_labels(labels)
    logits = recipe.view.predict(model, torch.arange(400)).logits / result["decision"]["temperature"]
    confidence, classes = logits.softmax(1).max(1)
    with (run.folder / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(int(row["node_id"]), int(row["prediction"])) for row in rows] == list(enumerate(classes.tolist()))
    assert [float(row["confidence"]) for row in rows] == pytest.approx(confidence.tolist(), abs=1e-5)
    test = recipe.setup.dataset.test
    assert result["test"] == (classes.numpy()[test] == recipe.setup.dataset.labels[test]).mean()


def test_the_first_best_validation_epoch_is_kept_and_patience_stops(farhop):
    run = farhop(*EASY, "dataset.noise=6", "model=mlp", "train.patience=6", "train.validate_every=3")
    (stage,), validated = run.result["stages"], [line for line in metrics_of(run.folder) if "valid" in line]
    best = max(validated, key=lambda line: line["valid"])
    assert [line["epoch"] for line in validated] == list(range(3, best["epoch"] + 7, 3))
    assert (stage["best_epoch"], run.result["valid"]) == (best["epoch"], best["valid"])


def test_the_lowest_validation_loss_can_select_and_either_best_can_renew_patience(farhop):
    settings = *EASY, "dataset.noise=6", "model=mlp", "train.patience=6", "train.select=loss"
    for rule in ("selected", "either"):
        run = farhop(*settings, f"train.patience_on={rule}")
        lines, (stage,) = metrics_of(run.folder), run.result["stages"]
        by_loss, by_score = min(lines, key=lambda line: line["valid_loss"]), max(lines, key=lambda line: line["valid"])
        assert (stage["best_epoch"], run.result["valid"]) == (by_loss["epoch"], by_loss["valid"])
        assert stage["epochs"] == 6 + max(by_loss["epoch"], by_score["epoch"] * (rule == "either"))


def test_train_epochs_caps_every_stage(farhop):
    stages = farhop(*TINY, "trick=rlu", "train.stage_epochs=[3,9]").result["stages"]
    assert [stage["epochs"] for stage in stages] == [3, 5, 5]


def test_a_leftover_batch_of_one_node_is_skipped(farhop):
    assert farhop(*EASY, "model=sagn", "train.epochs=1", "train.batch_size=79").result["split"]["train"] == 80


def test_the_table_gives_the_mean_and_the_unbiased_deviation(farhop):
    run = farhop(*TINY, "dataset.noise=5", "seed=2", "runs=3")
    scores = [100 * result["test"] for result in run.results]
    assert [result["seed"] for result in run.results] == [2, 3, 4]
    assert len(set(scores)) > 1
    assert f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}" in run.out
    assert " 2-4 " in run.out


@pytest.mark.full
def test_a_seed_gives_the_same_run_in_any_process_and_position(farhop, start_farhop, tmp_path):
    settings = *EASY, "trick=[rlu,mcr]", "model.labels=published", "train.epochs=6", "train.batch_size=50"
    settings += ("auto.tries=2",)
    alone = start_farhop(*settings, "seed=1", "output=alone", env={**os.environ, "PYTHONHASHSEED": "1"})
    alone.communicate()
    farhop(*settings, "runs=2", output="second")
    (folder,) = (tmp_path / "alone").glob("*_seed1")
    for name in ("metrics.jsonl", "checkpoint.safetensors"):
        assert (folder / name).read_bytes() == (tmp_path / "second" / folder.name / name).read_bytes()


def test_a_finished_run_is_skipped_and_survives_a_failed_rerun(farhop, monkeypatch):
    first = farhop(*TINY, output="out")
    files = {path.name: path.read_bytes() for path in first.folder.iterdir() if path.is_file()}
    again = farhop(*TINY, output="out")
    assert "already finished" in again.err
    assert again.out == first.out

    monkeypatch.setattr(torch.nn.functional, "cross_entropy", lambda logits, *_, **__: logits.sum() * torch.nan)
    assert "NaN" in farhop(*TINY, "rerun=true", output="out").error
    assert all((first.folder / name).read_bytes() == content for name, content in files.items())


def test_a_result_from_a_newer_farhop_is_not_overwritten(farhop):
    path = farhop(*TINY, output="out").folder / "result.json"
    path.write_text('{"format": 99, "status": "finished"}')
    assert "has format 99" in farhop(*TINY, output="out").error
    assert "99" in path.read_text()


@pytest.mark.full
def test_simultaneous_runs_on_a_cold_cache_keep_apart(start_farhop, tmp_path):
    jobs = [start_farhop(*TINY, f"seed={seed}", "cache=cold") for seed in (0, 1, 1)]
    errors = [job.communicate()[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0, 0], errors
    assert sorted(json.loads(path.read_text())["seed"] for path in tmp_path.glob("output/*/result.json")) == [0, 1]
    assert sum("already finished" in error for error in errors) == 1


def test_ctrl_c_marks_the_run_and_keeps_its_curve(start_farhop, tmp_path):
    job = start_farhop(*EASY, "model=sgc", "train.epochs=1000000")
    while not any(path.stat().st_size for path in tmp_path.glob("output/*/metrics.jsonl")):
        assert job.poll() is None
        time.sleep(0.05)
    job.send_signal(signal.SIGINT)
    error = job.communicate()[1]
    (folder,) = tmp_path.glob("output/*")
    assert (job.returncode, "Traceback" in error, "\x1b" in error) == (130, False, False)
    assert json.loads((folder / "result.json").read_text())["status"] == "failed"
    assert metrics_of(folder)[0]["epoch"] == 1


@pytest.mark.full
def test_a_terminal_gets_a_progress_bar(start_farhop):
    ours, theirs = pty.openpty()
    job = start_farhop(*TINY, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):  # The end of a terminal's output.
        while piece := os.read(ours, 4096):
            shown += piece
    job.communicate()
    assert "━" in shown.decode()


def test_global_switches_are_restored_for_the_next_job(farhop):
    before = dict(os.environ)
    assert farhop(*TINY, "deterministic=true").result["status"] == "finished"
    assert not torch.are_deterministic_algorithms_enabled()
    assert os.environ.get("USE_DETERMINISTIC_ALG") == before.get("USE_DETERMINISTIC_ALG")


class TestRealGraphs:
    @pytest.mark.full
    def test_label_propagation_matches_the_arxiv_leaderboard(self, farhop, mirror):
        result = farhop("dataset=ogbn-arxiv", "model=label_propagation", f"mirror={mirror}").result
        assert (result["valid"], result["test"]) == pytest.approx((0.7014, 0.6832), abs=0.001)

    def test_a_missing_feature_file_is_named(self, farhop, mirror):
        if (mirror / "ogbn_arxiv/raw/node-feat.csv.gz").exists():
            pytest.skip("this mirror has arxiv's features")
        error = farhop("dataset=ogbn-arxiv", "model=gamlp", f"mirror={mirror}").error
        assert "model=gamlp needs node features" in error
        assert "ogbn_arxiv/raw/node-feat.csv.gz is missing" in error

    def test_sgc_matches_its_paper_on_cora(self, farhop, mirror):
        assert farhop("experiment=cora/sgc", f"mirror={mirror}").result["test"] == pytest.approx(0.81, abs=0.005)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("memory_gb=1", r"111,059,956 nodes needs at least \d\.\d GiB of memory, and the budget is 1.0 GiB"),
        ("memory_gb=24", r"Preparing the data needs 2\d\d\.\d GiB of disk, and cache has 100.0 GiB free"),
    ],
)
def test_a_job_that_cannot_fit_is_refused_before_the_archive_is_read(setting, message, farhop, tmp_path, monkeypatch):
    # The archive announces the real papers100M's sizes. Reading it would fail in another way.
    raw = write_ogb(tmp_path / "mirror", "ogbn-papers100M", small_dataset(features=128)) / "raw"
    with np.load(raw / "data.npz") as archive:
        arrays = {**archive, "num_nodes_list": [111_059_956], "num_edges_list": [1_615_685_872]}
    np.savez(raw / "data.npz", **arrays)
    monkeypatch.setattr(Cache, "free_space", lambda _: 100 * 2**30)
    run = farhop("experiment=ogbn-papers100M/gamlp_rlu", "task=prepare", "mirror=mirror", "cache=cache", setting)
    assert re.search(message, run.error)
