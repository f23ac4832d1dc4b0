import json
import re
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from helpers import EASY, small_dataset, write_ogb

from farhop.data.errors import FarhopError
from farhop.runner.cli import main

TINY = (*EASY, "model=mlp", "train.epochs=3")


@pytest.mark.parametrize("argument", ["--help", "task=list", "model=gamlpp"])
def test_quick_answers_import_nothing_heavy(argument, start_farhop):
    out, imports = start_farhop(argument, python=["-X", "importtime"]).communicate()
    assert "gamlp" in out + imports.splitlines()[-1]
    assert re.search(r"\| +hydra$", imports, re.MULTILINE)
    assert not re.search(r"\| +(torch|dgl|ogb|wandb|numba)$", imports, re.MULTILINE)


@pytest.mark.parametrize("argument", ["train.lr=fast", "model.hidden=0"])
def test_so_does_a_mistyped_value(argument, start_farhop):
    imports = start_farhop(argument, python=["-X", "importtime"]).communicate()[1]
    assert f"Error: {argument} is not valid" in imports
    assert not re.search(r"\| +(torch|scipy.sparse)$", imports, re.MULTILINE)


@pytest.mark.full
def test_a_model_of_hops_trains_without_importing_dgl_or_polars(start_farhop):
    job = start_farhop(*TINY, "model=gamlp", python=["-X", "importtime"])
    assert not re.search(r"\| +(dgl\.\w+|polars)$", job.communicate()[1], re.MULTILINE)
    assert job.returncode == 0


def test_the_version_is_farhops_and_imports_no_torch(start_farhop):
    job = start_farhop("--version", python=["-X", "importtime"])
    out, imports = job.communicate()
    assert (out, job.returncode) == (f"farhop {metadata.version('farhop')}\n", 0)
    assert not re.search(r"\| +torch$", imports, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dataset=Cora", "There is no dataset named Cora. Did you mean cora?"),
        ("model=zzz", "There is no model named zzz. Choose from: appnp, auto,"),
        ("trick=[rlu,src]", "There is no trick named src. Did you mean scr?"),
        ("experiment=ogbn-products/gamlp_rul", "Did you mean ogbn-products/gamlp_rlu?"),
        ("experiment=ogbn-product/gamlp", "Did you mean ogbn-products/gamlp?"),
        ("task=trian", "Did you mean train?"),
        ("modle=gcn", "There is no setting modle. Did you mean model?"),
        ("model.hiden=3", "There is no setting model.hiden. Did you mean model.hidden?"),
        ("epochs=3", "Did you mean train.epochs?"),
        ("+model.hiden=3", "gamlp has no setting model.hiden. Did you mean hidden?"),
        ("+train.epoch=3", "There is no setting train.epoch"),
        ("~model.hidden", "gamlp needs model.hidden"),
        ("model=sgc model.hidden=3", "The chosen model has no setting model.hidden"),
        ("trick.rlu.threshold=0.9", "trick.rlu.threshold needs trick=rlu"),
        ("model=gcn,sage", "Add -m"),
        ("-m model=gcn --cfg=job", "give --cfg job without -m"),
        ("--resolve", "give --cfg job without -m"),
        ("-m hydra/sweeper=optuna hydra.sweeper.trials=2", "Add --cfg hydra"),
        ("model=[gcn,sage]", "A run has one dataset and one model"),
        ("trick=null", "No trick is trick=none"),
        ("dataset=3", "takes a name that task=list shows"),
        ("cora", "Write key=value"),
        ("model.hidden=-1", "model.hidden=-1 is not valid: it should be greater than or equal to 1"),
        ("model.hidden=big", "model.hidden=big is not valid"),
        ("model.hidden=1000000", "Training needs about"),
        ("model.hidden=1000000000000", "model.hidden=1000000000000 is not valid"),
        ("model.hops=100000", "less than or equal to 1000"),
        ("model.dropout=1", "model.dropout=1 is not valid"),
        ("model.attention=JK", "'recursive', 'jk' or 'smoothing'"),
        ("model.operator=gnc", "Did you mean gcn?"),
        ("model.attention=smoothing model.operator=mean", "needs undirected edges and self-loops"),
        ("trick=rlu trick.rlu.threshold=90", "trick.rlu.threshold=90 is not valid"),
        ("train.lr=nan", "train.lr=nan is not valid"),
        ("train.epochs=0", "train.epochs=0 is not valid"),
        ("train.lr=${nowhere}", "nowhere"),
        ("runs=0", "runs=0 is not valid"),
        ("seed=-1", "seed=-1 is not valid"),
        ("output=null", "output=None is not valid"),
        ("device=tpu", "device=tpu is not available"),
        ("wandb.mode=online", "needs a login"),
        ("dataset=synthetic dataset.nodes=-5", "dataset.nodes=-5 is not valid"),
        ("dataset=synthetic dataset.nodes=2000000000", "Generating this graph needs about"),
        ("dataset=synthetic dataset.train=0.95", "test split is empty"),
        ("dataset=cora mirror=nowhere", "The mirror has no folder nowhere/cora"),
        ("memory_gb=0.00001", "Raise memory_gb"),
        ("model._target_=nowhere.Model", "Cannot import model._target_=nowhere.Model"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, message, farhop, tmp_path):
    run = farhop(*arguments.split())
    assert message in run.error
    assert len(run.err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_nan_loss_is_explained_and_recorded(farhop):
    run = farhop(*TINY, "train.lr=1e30")
    assert re.search(r"(The loss in epoch \d|A prediction) is (NaN|infinite) .* Lower train.lr", run.error)
    assert [(result["status"], "test" in result) for result in run.results] == [("failed", False)]


def test_an_unusable_folder_is_named(farhop, tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory: file/" in farhop(*TINY, output="file").error
    assert "file" in farhop(*TINY, "cache=file").error


@pytest.mark.parametrize("folder", ["epoch=9", "数据", "my runs (new)", "[bold]x", "2024", "1e3", "007"])
def test_unusual_folder_names_work_as_typed(folder, farhop):
    run = farhop(*TINY, output=folder)
    assert "=" not in run.folder.name
    assert f"Results are in {folder}/" in run.err


def test_a_failing_job_stops_no_other_and_sets_the_exit_status(farhop):
    run = farhop("-m", *TINY, "model.hidden=16,-1,32", "seed=0,1")
    assert run.code == 1
    assert "Traceback" not in run.err
    assert len({result["configuration"] for result in run.results}) == 2
    assert "2 of 6 jobs failed" in run.err
    assert "#2 model.hidden=-1 seed=0: model.hidden=-1 is not valid" in run.err
    # Seeds from separate jobs share a row. Configurations never do.
    rows = re.findall(r"mlp +none +(\S+) +(\S+)", run.out)
    assert sorted(rows) == [("model.hidden=16", "0-1"), ("model.hidden=32", "0-1")]


def test_a_reader_that_leaves_early_causes_no_message(start_farhop):
    with start_farhop("task=list") as job:
        job.stdout.close()
        assert job.stderr.read() == ""


def test_an_error_with_a_traceback_before_or_after_a_grid_sets_the_exit_status(farhop, monkeypatch):
    monkeypatch.setattr("farhop.runner.sweep.closing.close_sweep", lambda _: 1 / 0)
    after = farhop("-m", *TINY)
    assert (after.code, len(after.results)) == (1, 1)
    assert "ZeroDivisionError" in after.err
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    before = farhop("-m", *TINY, "report.baseline=model==")
    assert (before.code, before.results) == (1, [])
    assert "Traceback" in before.err


def test_fail_fast(farhop):
    run = farhop("-m", *TINY, "model.hidden=16,-1,32", "fail_fast=true")
    assert (run.code, len(run.results)) == (1, 1)


def test_a_grid_of_stacks_with_a_setting_that_only_some_have(farhop):
    run = farhop("-m", *TINY, "trick=none,rlu,[rlu,mcr]", "++trick.rlu.stages=2")
    assert run.code == 0
    assert {tuple(result["tricks"]): len(result["stages"]) for result in run.results} == {
        (): 1,
        ("rlu",): 2,
        ("rlu", "mcr"): 2,
    }


def test_prepare_then_list_then_clear_the_cache(farhop):
    common = *EASY, "model.hops=2", "model.labels=published", "cache=cache"
    prepared = farhop(*common, "task=prepare")
    assert "Training will need about" in prepared.err
    assert not prepared.output.exists()
    listing = farhop("task=cache", "cache=cache").out
    assert "hop 2 of 400 x 16 features" in listing
    assert "label hops [9]" in listing
    assert farhop(*common, "train.epochs=1").code == 0
    assert farhop("task=cache", "cache=cache").out == listing

    (kept := Path("cache/downloads/cora/file")).parent.mkdir(parents=True)
    kept.touch()
    assert "Removed 5 entries" in farhop("task=clear_cache", "cache=cache").out
    assert "hop" not in farhop("task=cache", "cache=cache").out.rpartition("downloads/cora")[0]
    assert kept.exists()


@pytest.fixture
def extensions(tmp_path, monkeypatch):
    """The files that docs/extending.md tells a user to write."""
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    for name, text in re.findall(r"`(mine/[\w/.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
    # Researchers have modules with our folders' names.
    for name in ("models.py", "data.py", "mine/runner.py"):
        (tmp_path / name).write_text("raise RuntimeError('not this one')")


def test_a_users_own_model_trick_and_dataset(extensions, start_farhop, tmp_path):
    own = "--config-dir=mine", "dataset=rings", "model=hop_max", "train.epochs=30"
    job = start_farhop(*own, "trick=[rlu,entropy]")
    assert job.communicate() and job.returncode == 0
    (result,) = (json.loads(path.read_text()) for path in tmp_path.glob("output/*/result.json"))
    assert (result["dataset"], result["model"], result["tricks"]) == ("rings", "hop_max", ["rlu", "entropy"])
    assert result["test"] > 0.8
    assert "hop_max" in start_farhop("--config-dir=mine", "task=list").communicate()[0]

    with (tmp_path / "mine" / "hop_max.py").open("a") as file:
        file.write("EDITED = True\n")
    assert "already finished" not in start_farhop(*own, "trick=[rlu,entropy]").communicate()[1]
    assert len(list(tmp_path.glob("output/*/result.json"))) == 2


WHOLE_GRAPH = """
from torch import nn
from farhop.models import GraphInputs

class Whole(nn.Linear):
    def __init__(self, num_features, num_classes):
        super().__init__(num_features, num_classes)
        self.inputs = GraphInputs()

    def forward(self, graph, features):
        return super().forward(features)
"""


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [(["model=whole"], 1), (["model=whole", "train.batch_size=4000"], 3), (["model=sgc"], 2), (["model=appnp"], 1)],
)
def test_a_model_that_reads_the_graph_makes_one_pass_in_an_epoch(overrides, expected, mine, farhop, steps):
    (mine / "whole.py").write_text(WHOLE_GRAPH)
    (mine / "model/whole.yaml").write_text("# @package _global_\nmodel: {_target_: whole.Whole, name: whole}")
    large = *EASY, "dataset.nodes=20000", "dataset.train=0.55"
    assert farhop("--config-dir=mine", *large, *overrides, "train.epochs=1").code == 0
    assert len(steps) == expected


def test_a_module_that_is_found_but_fails_is_not_said_to_be_missing(mine, farhop):
    (mine / "broken.py").write_text("raise OSError('no libomp')")
    assert farhop("--config-dir=mine", "model._target_=broken.Model").error.endswith("(OSError: no libomp).")
    assert "Install nowhere, or put it in" in farhop("model._target_=nowhere.Model").error


def test_hydras_variable_brings_the_traceback_back(farhop, monkeypatch):
    assert farhop("train.lr=-1").error
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    with pytest.raises(FarhopError):
        farhop("train.lr=-1")


@pytest.mark.parametrize("key", ["dataset.nmae", "model.head", "trick.rlu.stage", "split.trian"])
def test_a_suggested_key_is_one_that_the_command_has(key, farhop):
    suggested = re.search(r"Did you mean (\S+)\?", farhop("dataset=cora", "model=gcn", f"{key}=1").error)[1]
    assert farhop("dataset=cora", "model=gcn", f"{suggested}=1", "--cfg=job").code == 0


def test_a_class_that_no_training_node_has_gets_a_warning(tmp_path, farhop):
    dataset = small_dataset()
    for labels, warned in [(dataset.labels, False), (np.where(np.arange(300) == 200, 7, dataset.labels), True)]:
        write_ogb(tmp_path / str(warned), "ogbn-arxiv", dataset, labels)
        run = farhop("dataset=ogbn-arxiv", f"mirror={tmp_path / str(warned)}", "model=sgc", "train.epochs=1")
        assert ("no training node has the class 7," in run.err) == warned


def test_a_flag_may_stand_between_overrides(tmp_path, capsys, monkeypatch):
    (tmp_path / "a=b").mkdir()
    words = "model=sgc", "--config-dir", str(tmp_path / "a=b"), "seed=7", "--cfg", "job", "~tuned", "--resolve"
    monkeypatch.setattr(sys, "argv", ["farhop", *words])
    main()
    assert {"seed: 7", "  name: sgc"} <= set(capsys.readouterr().out.splitlines())
