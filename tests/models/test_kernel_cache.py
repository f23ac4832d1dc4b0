"""Compiled kernels on disk, through upgrades, parallel jobs and unwritable folders."""

import errno
import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from farhop.data.progress import working_seconds

KERNEL = "from farhop.models.ops.lattice_kernels import part\n@part\ndef twice(x): return 2 * x\n"


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Each call gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "own.py").write_text(KERNEL)
    return lambda: runpy.run_path(str(tmp_path / "own.py"), run_name=__name__)["twice"]


def test_a_kernel_is_compiled_once_for_each_signature(new_kernel):
    first, second = new_kernel(), new_kernel()
    assert [kernel(x) for kernel in (first, second) for x in (1, 1.25)] == [2, 2.5] * 2
    assert [len(kernel.stats.cache_hits) for kernel in (first, second)] == [0, 2]


@pytest.mark.full
def test_a_changed_helper_in_another_file_is_compiled_anew(tmp_path):
    (tmp_path / "own.py").write_text(f"from helper import FACTOR\n{KERNEL.replace('2 *', 'FACTOR *')}")
    for factor in (2, 30):
        (tmp_path / "helper.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-c", "import own; print(own.twice(1))"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == factor


def test_two_jobs_that_store_a_kernel_at_once_do_not_swap_their_code(new_kernel, tmp_path, monkeypatch):
    def after_the_other_job(*arguments):
        patch.undo()
        # It read the index before this job wrote one.
        for index in tmp_path.glob("__pycache__/*.nbi"):
            index.unlink()
        assert new_kernel()(1.25) == 2.5
        IndexDataCacheFile._save_data(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", after_the_other_job)
        assert new_kernel()(1) == 2
    later = new_kernel()
    assert (later(1.25), len(later.stats.cache_hits)) == (2.5, 1)


def test_a_kernel_runs_without_a_writable_folder(new_kernel, tmp_path, monkeypatch):
    # Permissions would not stop root, but a file in the folder's place does.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "own.py"))
    kernel = new_kernel()
    assert (kernel(1), kernel.stats.cache_path) == (2, None)


@pytest.mark.full
def test_the_command_runs_where_numba_finds_no_folder(start_farhop, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    job = start_farhop("model=mlp", "train.epochs=1")
    _, said = job.communicate()
    assert (job.returncode, "Results are in" in said) == (0, True), said


def test_a_kernel_runs_on_a_full_disk(new_kernel, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert new_kernel()(1) == 2


def test_compiling_uses_up_no_time_limit(new_kernel, monkeypatch):
    monkeypatch.setattr("farhop.data.progress.time", SimpleNamespace(perf_counter=lambda: 0))
    before = working_seconds()
    new_kernel()(1)
    assert (after := working_seconds()) < before
    new_kernel()(1)
    assert working_seconds() == after
