"""Whole farhop commands, each in a fresh process, of today's code or of an earlier commit."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer
from typing import Any

BASELINE = "3609ca9"
REPOSITORY = Path(__file__).parents[2]


def tables(name: str, **settings: str) -> list[str]:
    """The overrides for files in the mirror's folder of that name."""
    folder = Path(os.environ["FARHOP_MIRROR"], name).absolute()
    values = {key: value if key == "label" else folder / value for key, value in settings.items()}
    return ["dataset=table", *(f"dataset.{key}={value}" for key, value in values.items())]


@dataclass(frozen=True)
class Ended:
    """`gib` is the peak of its resident memory, with the libraries and mapped files."""

    seconds: float
    gib: float
    output: Path

    @property
    def results(self) -> list[dict[str, Any]]:
        return [json.loads(path.read_bytes()) for path in sorted(self.output.glob("*/result.json"))]


@dataclass(frozen=True)
class Farhop:
    """Each command has its output and its cache in the folder that it is given."""

    packages: Path | None = None

    @staticmethod
    def at(commit: str, folder: Path) -> "Farhop":
        """It borrows today's dependencies."""
        (source := folder / "source").mkdir(parents=True)
        archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, check=True, capture_output=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
        install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(folder / "packages")]
        subprocess.run([*install, str(source)], check=True, capture_output=True)
        return Farhop(folder / "packages")

    def __call__(self, folder: Path, *arguments: str, may_fail: bool = False, most_seconds: float = 86_400) -> Ended:
        """One that takes longer is killed."""
        folder.mkdir(parents=True, exist_ok=True)
        variables = os.environ | {"FARHOP_CACHE": str(folder / "cache"), "PYTHONPATH": str(self.packages or "")}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        command, start = [sys.executable, "-m", "farhop.runner", *arguments], time.perf_counter()
        with TemporaryFile() as log:
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
            (timer := Timer(most_seconds, process.kill)).daemon = True
            timer.start()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            timer.cancel()
            seconds = time.perf_counter() - start
            if process.returncode and not may_fail and seconds < most_seconds:
                log.seek(0)
                raise RuntimeError(log.read().decode().strip().splitlines()[-1])
        return Ended(seconds, usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20), folder / "outputs")


def then_and_now(root: Path) -> dict[str, Farhop]:
    """With their kernels compiled."""
    both = {"baseline": Farhop.at(BASELINE, root / BASELINE), "farhop": Farhop()}
    grid = "-m", "dataset=cora", "model=gcn,gamlp", "trick=rlu", "train.epochs=2", "~tuned"
    for name, farhop in both.items():
        farhop(root / "warm-up" / name, *grid)
    return both
