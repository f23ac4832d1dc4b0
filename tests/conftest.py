import gc
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import hydra._internal.hydra
import pytest
from shared_configs import SharingLoader

MIRROR = os.environ.get("FARHOP_MIRROR") and Path(os.environ["FARHOP_MIRROR"]).resolve()
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# Hydra makes many short-lived objects, and collecting them at the usual rate takes a sixth of a small run.
gc.set_threshold(200_000)
hydra._internal.hydra.ConfigLoaderImpl = SharingLoader
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA card")


@pytest.fixture(scope="session", autouse=True)
def no_account(tmp_path_factory):
    """No test reads the developer's W&B login or cache, or reports anywhere."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        patch.delenv("FARHOP_MIRROR", raising=False)
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / "wandb"))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("FARHOP_CACHE", str(home / "cache"))
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.fixture
def mirror():
    if not MIRROR:
        pytest.skip("FARHOP_MIRROR does not name a folder of real datasets")
    return MIRROR


@pytest.fixture
def workspace(tmp_path):
    from farhop.data.cache import Cache
    from farhop.data.workspace import Workspace

    return Workspace(Cache(tmp_path / "cache"), memory=2**30)


@pytest.fixture
def unrendered(monkeypatch):
    """For tests of the numbers. Rendering takes seconds."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, format: path.touch())


@pytest.fixture
def mine(tmp_path):
    """The folder of `own_code`. Its modules are forgotten afterwards, since other tests use their names."""
    from own_code import write_own_code

    write_own_code(tmp_path)
    yield tmp_path / "mine"
    for name, module in list(sys.modules.items()):
        places = [vars(module).get("__file__"), *getattr(vars(module).get("__path__"), "_path", ())]
        if any(str(place).startswith(str(tmp_path)) for place in places):
            del sys.modules[name]


@pytest.fixture
def upgrade(tmp_path):
    """Call it to go on under another version of farhop's code."""
    from own_code import use_version_of_farhop

    yield lambda: use_version_of_farhop(1, tmp_path / "upgraded")
    use_version_of_farhop(0, tmp_path / "upgraded")


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` sends a real signal at the end of the nth epoch from now."""
    from farhop.runner.storage.autosave import Autosave

    offer, plan = Autosave.offer, {}

    def signalled(autosave, *arguments):
        plan["left"] = plan.get("left", 0) - 1
        for number in plan["signals"] if plan["left"] == 0 else ():
            signal.raise_signal(number)
        offer(autosave, *arguments)

    monkeypatch.setattr(Autosave, "offer", signalled)
    return lambda epochs, *signals: plan.update(left=epochs, signals=signals or [signal.SIGTERM])


@pytest.fixture
def steps(monkeypatch):
    """Grows by one with each step of any optimiser."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from farhop.runner.training.adam import PlainAdam

    made, step = [], PlainAdam.step
    monkeypatch.setattr(PlainAdam, "step", lambda self: step(self) or made.append(1))
    with register_optimizer_step_post_hook(lambda *_: made.append(1)):
        yield made


@dataclass
class Finished:
    code: int
    out: str
    err: str
    output: Path

    @property
    def folders(self):
        return sorted(path.parent for path in self.output.glob("*/result.json"))

    @property
    def results(self):
        return [json.loads((folder / "result.json").read_text()) for folder in self.folders]

    @property
    def folder(self):
        assert self.code == 0, self.err
        (folder,) = self.folders
        return folder

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def error(self):
        """The message of a clean failure: one line, a non-zero exit and no traceback."""
        assert self.code != 0
        assert "Traceback" not in self.err
        assert self.err.splitlines()[-1].startswith("Error: "), self.err
        return self.err.splitlines()[-1]


def _arguments(arguments, output):
    flags = [argument for argument in arguments if argument.startswith("-")]
    overrides = [argument for argument in arguments if not argument.startswith("-")]
    defaults = {"output": output, "wandb.mode": "disabled", "device": "cpu"}
    given = {override.partition("=")[0].lstrip("+") for override in overrides}
    return [*flags, *overrides, *(f"{key}={value}" for key, value in defaults.items() if key not in given)]


@pytest.fixture
def farhop(tmp_path, capsys, monkeypatch):
    """Runs the command in this process. Each call gets a new output folder unless it names one."""
    from farhop.runner.cli import main

    # Hydra composes every config twice, first only to read hydra.mode, which no test sets.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    calls = []

    def run(*arguments, output=None):
        calls.append(output or f"output{len(calls)}")
        monkeypatch.setattr(sys, "argv", ["farhop", *_arguments(arguments, calls[-1])])
        capsys.readouterr()
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code
        return Finished(code, *capsys.readouterr(), tmp_path / calls[-1])

    return run


@pytest.fixture
def start_farhop(tmp_path):
    """Starts the command in a process group of its own, with standard input closed."""
    jobs = []

    def start(*arguments, python=(), prefix=(), **options):
        command = [*prefix, sys.executable, *python, "-m", "farhop.runner", *_arguments(arguments, "output")]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        jobs.append(subprocess.Popen(command, cwd=tmp_path, text=True, start_new_session=True, **streams | options))
        return jobs[-1]

    yield start
    for job in jobs:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGKILL)
