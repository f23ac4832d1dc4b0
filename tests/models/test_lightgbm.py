"""LightGBM where it does not load, and beside torch on macOS. Both are simulated."""

import subprocess
import sys

import lightgbm
import pytest
import torch
from helpers import EASY

from farhop.models import trees
from farhop.runner import run

TREES = (*EASY, "model=trees", "train.epochs=1")
NO_OPENMP = "raise OSError('Library not loaded: @rpath/libomp.dylib')"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (NO_OPENMP, "(Library not loaded: @rpath/libomp.dylib). Install OpenMP, as with: "),
        ("raise ModuleNotFoundError('No lightgbm')", "(No lightgbm). Run: pip install lightgbm"),
    ],
)
def test_trees_that_cannot_load_lightgbm_say_why_and_what_helps(source, message, farhop, tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("lightgbm", "farhop.models.trees"):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr("farhop.models.trees")
    done = farhop(*TREES)
    assert f"The trees need LightGBM, which does not load {message}" in done.error
    assert "--config-dir" not in done.err
    with pytest.raises(Exception, match="LightGBM") as raised:
        run(None, *TREES)
    assert raised.typename == "MissingLibrary"


def test_lightgbm_gets_torchs_threads_but_one_on_macos(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    for platform, expected in [("linux", 8), ("darwin", 1)]:
        monkeypatch.setattr(sys, "platform", platform)
        assert trees.threads() == expected


NEW_THREADS = """
import sys, lightgbm, numpy, psutil, torch, farhop.models.inputs
text, sys.platform = sys.stdin.buffer.read(), sys.argv[1]
from farhop.models.trees import Trees
settings = dict.fromkeys("hops wide_from components rounds leaves leaf_size label_folds".split(), 9)
trees = Trees(num_features=2, num_classes=1, label_hops=0, column_share=1, row_share=1, **settings)
before = psutil.Process().num_threads()
trees.add(text)
trees.added_in(0, numpy.zeros((2000, 2)))
print(psutil.Process().num_threads() - before)
"""


@pytest.mark.full
@pytest.mark.parametrize(("platform", "starts_threads"), [("linux", True), ("darwin", False)])
def test_stored_trees_start_no_thread_on_macos(platform, starts_threads, monkeypatch):
    x = torch.rand(200, 2).numpy()
    text = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(x, x.sum(axis=1)), 4).model_to_string().encode()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert (
        bool(int(subprocess.check_output([sys.executable, "-c", NEW_THREADS, platform], input=text))) == starts_threads
    )
