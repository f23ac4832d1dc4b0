"""task=export: the archive repeats a study's numbers, names nobody, and refuses what it could not repeat."""

import json
import os
import shlex
import subprocess
import sys
import zipfile
from importlib import metadata
from io import BytesIO
from pathlib import Path
from statistics import fmean, stdev

import matplotlib
import numpy as np
import pytest
from helpers import EASY, small_dataset, write_ogb
from matplotlib.figure import Figure
from own_code import OWN, edit_helper, write

import farhop.runner as api
from farhop.data.errors import FarhopError
from farhop.runner.config import own_code
from farhop.runner.export.anonymity import require_anonymous

SGC = (*EASY, "model=sgc", "train.epochs=2")
LOADER = """
import numpy as np
from farhop.data import Dataset, Graph

def load(file: str) -> Dataset:
    features = np.load(file)
    edges = np.stack([np.arange(199), np.arange(1, 200)], axis=1)
    return Dataset(graph=Graph(edges, 200), features=features, labels=(features[:, 0] > 0) * 1, num_classes=2)
"""


@pytest.fixture(autouse=True)
def as_alice(monkeypatch):
    """A real command has a process of its own, and so meets no other test's modules."""
    monkeypatch.setattr(own_code, "_imported", {})
    monkeypatch.setenv("LOGNAME", "alice")


@pytest.fixture
def run(farhop):
    def in_the_study(*words, output="study"):
        done = farhop(*words, output=output)
        assert done.code == 0, done.err
        return done

    return in_the_study


def members_of(done):
    with zipfile.ZipFile(done.output / "study.zip") as file:
        return {name.removeprefix("study/"): file.read(name).decode(errors="replace") for name in file.namelist()}


def unpacked(done, folder):
    with zipfile.ZipFile(done.output / "study.zip") as file:
        file.extractall(folder)
    return folder / "study"


def repeated(folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["sh", folder / "repeat.sh"], env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_the_archive_repeats_its_numbers_in_a_fresh_folder(run, mine, tmp_path, tmp_path_factory):
    run(*OWN, *EASY, "runs=2", "report.baseline=model=own", "+report.names.own='a $(touch x) `b` \"c\"'")
    fresh = unpacked(run("task=export"), tmp_path_factory.mktemp("fresh"))
    mine.rename(tmp_path / "gone")
    done = repeated(fresh)
    assert (done.returncode, "The numbers match: 1 of 1 rows are identical" in done.stdout) == (0, True), done.stderr
    assert not (fresh / "x").exists()
    assert "$(touch x) `b`" in next(fresh.glob("study/*/config.yaml")).read_text()


@pytest.mark.full
def test_a_whole_study_repeats(run, start_farhop, mine, tmp_path, tmp_path_factory):
    write(mine / "space/model/own.yaml", "train.lr: interval(0.01, 0.1)\n")
    run("-m", "task=benchmark", OWN[0], *EASY, "model=own,sgc", "benchmark.trials=2", "runs=2", output="study/main")
    search = run("-m", "hydra/sweeper=optuna", *SGC, "hydra.sweeper.n_trials=3", "seed=100")
    run(*search.out.split()[-2:], "seed=0", "runs=2")
    short = "model=gcn", "auto.tries=1", "train.epochs=2", "pretrain.epochs=1", "pretrain.steps_per_epoch=2"
    encoder = run("task=pretrain", *EASY, *short, "objective=dgi").out.strip()
    run(*EASY, *short, f"pretrained={tmp_path / encoder}")
    run("task=pretrain", *EASY, *short, "objective=dgi")
    grid = start_farhop("-m", *OWN, *EASY, "seed=0,1", "trick=none,rlu", "hydra/launcher=joblib", "output=study/more")
    assert (grid.communicate(), grid.returncode)[1] == 0
    run("task=report")
    exported = run("task=export")
    fresh = unpacked(exported, tmp_path_factory.mktemp("fresh"))
    done = repeated(fresh)
    assert (done.returncode, "7 of 7 rows are identical" in done.stdout) == (0, True), done.stdout + done.stderr
    assert (fresh / "study/main/comparison.tex").read_text() == members_of(exported)["expected/main/comparison.tex"]


def test_it_holds_what_the_commands_used_and_nothing_else(run, mine, tmp_path):
    write(mine / "unused.py", "secret = 1\n")
    write(mine / "model/unused.yaml", "model: {}\n")
    write(mine / "space/model/own.yaml", "train.lr: interval(0.01, 0.1)\n")
    write(tmp_path / "study/people.csv", "name\nbob\n")
    write(mine / "helper.py", "import networkx\n" + (mine / "helper.py").read_text())
    run("-m", "task=benchmark", *OWN, *EASY, "benchmark.trials=2", "predictions=true", output="study/main")
    write(mine / "paper/names.yaml", "# @package _global_\nreport: {tuned_over: 2}\n")
    run("task=report", OWN[0], "+paper=names", output="study/main")
    members = members_of(run("task=export"))
    assert {name for name in members if not name.startswith("expected/main/")} == {
        "mine/paper/names.yaml",
        *("README.md", "repeat.sh", "requirements.txt", "expected.json", "mine/own.py", "mine/helper.py"),
        *("mine/model/own.yaml", "mine/space/model/own.yaml", "mine/experiment/synthetic/best_own.yaml"),
    }
    assert {"expected/main/report.tex", "expected/main/benchmark/trials.csv"} < members.keys()
    assert not [name for name in members if "_seed" in name]
    pinned = members["requirements.txt"].split()
    assert {f"{name}=={metadata.version(name)}" for name in ("networkx", "optuna", "numpy")} < set(pinned)


def test_verify_tells_equal_close_other_and_missing_scores_apart(run, farhop, tmp_path, monkeypatch):
    assert "needs the whole expected.json" in farhop("task=verify").error
    run(*SGC, "runs=2")
    monkeypatch.chdir(fresh := unpacked(run("task=export"), tmp_path / "fresh"))
    assert (farhop("task=verify").code, "missing" in farhop("task=verify").out) == (3, True)
    expected = json.loads((fresh / "expected.json").read_text())
    run(*expected["steps"][0]["words"], "deterministic=true")
    (row,) = expected["steps"][0]["rows"]
    for shift, code, verdict in [(0, 0, "identical  "), (0.005, 0, "within the margin"), (0.02, 3, "differs")]:
        row["test"] = [score - shift for score in row["test"]]
        (fresh / "expected.json").write_text(json.dumps(expected))
        done = farhop("task=verify")
        assert (done.code, verdict.strip() in done.out.splitlines()[2]) == (code, True)


def test_an_archive_that_was_repeated_in_the_output_folder_stays_out_of_the_next(run, tmp_path, monkeypatch):
    run(*SGC)
    run("task=report")
    before = members_of(done := run("task=export"))
    monkeypatch.chdir(unpacked(done, done.output))
    run(*SGC, "seed=1")
    monkeypatch.chdir(tmp_path)
    assert members_of(run("task=export")) == before


def test_paths_and_accounts_are_left_out_and_the_data_is_asked_for(run, mine, tmp_path, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("alice_home")
    np.save(file := home / "my_features.npy", np.random.default_rng(0).normal(size=(200, 4)))
    write(mine / "chain.py", LOADER)
    write(mine / "dataset/chain.yaml", "_target_: chain.load\nname: chain\nfile: null\n")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    words = f"--config-dir={mine}", "dataset=chain", f"dataset.file={file}", "model=sgc,mlp", "train.epochs=2"
    words += ("wandb.entity=big-lab", f"mirror={home}/sets", f"cache={home}/cache", "benchmark.tune=once")
    (home / "sets").mkdir()
    run("-m", "task=benchmark", *words, "benchmark.trials=1", output=tmp_path / "study")
    members = members_of(done := run("task=export", output=tmp_path / "study"))
    assert not [name for name, text in members.items() for word in ("alice", "pytest", "big-lab") if word in text]
    assert "\n    data/my_features.npy\n" in members["README.md"]
    assert "-m --config-dir=code task=benchmark dataset=chain dataset.file=data/my_features.npy" in members["repeat.sh"]
    assert r"dataset.file=data/my\_features.npy" in members["expected/comparison.tex"]
    winner = members["code/experiment/chain/best_sgc.yaml"]
    assert ("file: data/my_features.npy" in winner, "mirror" in winner, "code/chain.py" in members) == (
        True,
        False,
        True,
    )
    with zipfile.ZipFile(done.output / "study.zip") as archive:
        assert {(each.date_time[0], each.extra, each.comment) for each in archive.infolist()} == {(1980, b"", b"")}


@pytest.mark.parametrize(
    ("file", "comment"),
    [("helper.py", "By Alice"), ("helper.py", "/home/bob/runs"), ("model/own.yaml", "entity: big-lab")],
)
def test_a_name_in_the_users_files_is_refused_until_it_is_taken_out(file, comment, run, farhop, mine):
    before = (mine / file).read_text()
    write(mine / file, f"{before}# {comment}\n")
    run(*OWN, *EASY)
    done = farhop("task=export", output="study")
    assert (done.code, f"mine/{file}: {comment.removeprefix('By ')}" in done.err) == (1, True)
    assert not list(done.output.glob("*.zip"))
    write(mine / file, before)
    assert members_of(run("task=export"))[f"mine/{file}"] == before


def test_names_are_found_in_figures_but_not_in_ordinary_code(monkeypatch):
    monkeypatch.setenv("LOGNAME", "max")
    monkeypatch.setenv("WANDB_API_KEY", "s3cret")

    def pdf(title="", **about):
        (figure := Figure()).suptitle(title)
        with matplotlib.rc_context({"pdf.fonttype": 42}):
            figure.savefig(content := BytesIO(), format="pdf", metadata=about)
        return content.getvalue()

    code = b"#!/usr/bin/env python\n# https://x.org/home/a\nmax(x.max(), climax)\ndefaults: [/model/gcn]\nentity: null"
    require_anonymous({"a.py": code, "a.pdf": pdf("Accuracy")}, set())
    leaks = {"a.pdf": pdf("nodes=/home/Vera/AV.csv"), "b.pdf": pdf(Author="Max"), "max/c.py": b"", "d.py": b"'s3cret'"}
    for name, content in (leaks | {"e.sh": b"url=https://me:word@x.org", "f.tex": rb"my\_team"}).items():
        with pytest.raises(FarhopError, match=name):
            require_anonymous({name: content}, {"my_team"})


@pytest.mark.parametrize("edited", ["helper.py", "model/own.yaml"])
def test_an_edit_since_the_runs_is_refused_with_advice_that_works(edited, run, farhop, mine, tmp_path):
    run(*OWN, *EASY)
    old = run("task=report").folder
    if edited == "helper.py":
        edit_helper(tmp_path, 2)
    else:
        write(mine / edited, (mine / edited).read_text().replace("0.1", "0.2"))
    refusal = farhop("task=export", output="study").err
    command, file = refusal.splitlines()[-1].split("  # ")
    assert (f"{mine / edited} changed" in refusal, "model=own" in Path(file).read_text()) == (True, True)
    run(*shlex.split(command)[1:])
    assert f"Type their commands, or move them away and make the table again:\n  {old}" in (
        farhop("task=export", output="study").err
    )
    old.rename(tmp_path / "old")
    run("task=report")
    assert members_of(run("task=export"))["repeat.sh"].count("model=own") == 1


def test_folders_without_commands_and_failed_runs(run, farhop):
    assert "holds no finished run" in farhop("task=export", output="study").error
    api.run(None, "model=sgc", "train.epochs=2", "output=study", "wandb.mode=disabled", "device=cpu")
    refusal = farhop("task=export", output="study").err
    assert "Runs from Python or an earlier farhop have none" in refusal
    assert "already finished" in run(*shlex.split(refusal.splitlines()[-1])[1:]).err
    api.run(None, "model=sgc", "train.epochs=3", "output=study", "wandb.mode=disabled", "device=cpu")
    assert farhop("-m", *SGC, "train.lr=0.1,1e38", output="study").code == 1
    done = run("task=export")
    assert ("leaves out 1 run from" in done.err, "no scores of 1 run that failed" in done.err) == (True, True)
    steps = json.loads(members_of(done)["expected.json"])["steps"]
    assert [[bool(row) for row in step["rows"]] for step in steps] == [[True], [True, False]]


def test_a_new_method_on_an_ogb_graph_gets_its_record(run, mine, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", small_dataset())
    data = *OWN, "dataset=ogbn-arxiv", "mirror=mirror"
    sweeps = "train.lr=interval(0.01,0.1)", "train.weight_decay=0.0,0.01", "hydra.sweeper.n_trials=3"
    winner = run("-m", "hydra/sweeper=optuna", *data, *sweeps, "seed=100").out.split()[-2:]
    assert "asks for the 10 seeds from 0, and this has 1 from 100" in run("task=export").err
    runs = [each for each in run(*winner, "seed=0", "runs=10").results if each["seed"] < 10]
    (path,) = (done := run("task=export")).output.glob("submissions/*.json")
    record = json.loads(members_of(done)[f"submissions/{path.name}"])
    form, settings, test = record["submission"], runs[0]["settings"], [each["test"] for each in runs]
    assert form["test_accuracy"] == pytest.approx({"mean": fmean(test), "unbiased_deviation": stdev(test)}, abs=6e-5)
    assert (form["method"], form["parameters"], form["contact"]) == ("own", runs[0]["parameters"], None)
    decays = "0.0*, 0.01" if settings["train.weight_decay"] == 0 else "0.0, 0.01*"
    rates = f"interval(0.01,0.1), {settings['train.lr']}*"
    assert form["tuned_hyperparameters"] == f"train.lr: [{rates}], train.weight_decay: [{decays}]"
    assert record["cautions"] == ["Its split is not the official one."]
