"""Running one of the docs' commands, cut short. Of one that cannot run here, what it names must exist."""

import re
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import metadata
from pathlib import Path

import yaml
from doc_pages import PLACEHOLDER, ROOT

SECONDS = 900
# What a command gets if it contains the key.
SHORT = {
    "": "train.epochs=2 pretrain.epochs=1 pretrain.steps_per_epoch=2 benchmark.trials=2 device=cpu wandb.mode=disabled",
    "runs=": "runs=1",
    "task=reproduce": "runs=1",
    "cache=": "cache=cache",
    "model=auto": "model.minutes=0.1",
    "sweeper=optuna": "hydra.sweeper.n_trials=2",
    "ogbn-mag": "dataset.fill.embedding.steps=2",
    "launcher=joblib": "hydra.launcher.n_jobs=2",
    # farhop starts this Ray itself, on loopback.
    "launcher=ray": "hydra.launcher.address=null hydra.launcher.cpus=2 hydra.launcher.gpus_per_job=0",
}
# Those of task=reproduce's verdicts. Two epochs reproduce nothing.
VERDICTS = (0, 3, 4, 5)
# A script's arguments, from those on the page.
SHORT_SCRIPTS = {
    "results/verdicts.py": lambda: ["8"],
    "benchmarks/scale.py": lambda: ["500"],
}


def key_of(word):
    return word.partition("=")[0].lstrip("+")


def cut_short(words):
    command = " ".join(words)
    short = [word for cue, text in SHORT.items() if cue in command for word in text.split()]
    return [*(word for word in words if key_of(word) not in set(map(key_of, short))), *dict.fromkeys(short)]


@dataclass
class Reader:
    """Types commands in `folder`. Each public method is a program, and takes the words after its name."""

    folder: Path
    mirror: Path
    in_process: object

    def farhop(self, *words):
        # `in_process` sorts the words, so a flag must not stand apart from its value.
        words = shlex.split(re.sub(r"(--cfg|--config-dir) ", r"\1=", shlex.join(words)))
        if "task=report" in words:
            self._newest("result.json")
        words = [self._filled(word, words) for word in words]
        if "hydra/launcher=slurm" in words:
            # submitit's local executor stands in for Slurm, whose own settings are only composed.
            self._farhop(["--cfg=hydra", *(word for word in words if word.startswith("hydra"))])
            words = [*(word for word in words if not word.startswith("hydra")), "hydra/launcher=submitit_local"]
        self._farhop(cut_short(words))

    def torchrun(self, *words):
        start = words.index("farhop.runner") + 1
        options = [re.sub(r"(--nproc.per.node)=.*", r"\1=2", word) for word in words[:start]]
        self._python("-m", "torch.distributed.run", "--local-addr=127.0.0.1", *options, *cut_short(words[start:]))

    def python(self, script, *words):
        # A copy, since the scripts write beside themselves and into the pages.
        for name in ("benchmarks", "conf", "docs", "results"):
            if not (self.folder / name).exists():
                shutil.copytree(ROOT / name, self.folder / name)
        shutil.copy(ROOT / "README.md", self.folder)
        self._python(script, *(SHORT_SCRIPTS[script](*words) if script in SHORT_SCRIPTS else words))

    def pip(self, action, requirement):
        named = re.fullmatch(r"\.(?:\[(.+)\])?|git\+<.*>", requirement)
        assert (action, bool(named)) == ("install", True)
        assert set(named[1].split(",") if named[1] else ()) <= set(metadata("farhop").get_all("Provides-Extra"))

    def make(self, *targets):
        assert set(targets) <= set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))

    def wandb(self, action, *words):
        """These need the service. tests/runner/sweep/test_search.py runs the command that an agent would."""
        self._python("-m", "wandb", action, "--help")
        if action == "sweep":
            assert yaml.safe_load((ROOT / words[-1]).read_text())["command"][0] == "farhop"
        elif action == "sync":
            self._farhop(["model=sgc", "train.epochs=2", "wandb.mode=offline"])
            assert list(self.folder.glob(words[-1]))

    def _farhop(self, words):
        statuses = VERDICTS if "task=reproduce" in words else (0,)
        # Workers and the reader's modules would outlast the command in this process.
        if any(key_of(word) in ("hydra/launcher", "--config-dir") for word in words):
            self._python("-m", "farhop.runner", *words, statuses=statuses)
        else:
            done = self.in_process(*words, output="outputs")
            assert done.code in statuses, done.err[-3000:]

    def _python(self, *words, statuses=(0,)):
        done = subprocess.run(
            [sys.executable, *words], cwd=self.folder, capture_output=True, text=True, timeout=SECONDS
        )
        assert done.returncode in statuses, done.stderr[-3000:]

    def _filled(self, word, command):
        """With something real for its <placeholder>."""
        if not PLACEHOLDER.search(word):
            return word
        key = key_of(word)
        if key == "checkpoint":
            run = str(self._newest("checkpoint.safetensors"))
            return f"{key}={re.sub(r'_seed[0-9]+$', '_seed*', run) if word.endswith('*') else run}"
        if key == "pretrained":
            return f"{key}={self._newest('encoder.safetensors')}"
        ogb_folder = self.mirror / "ogbn_arxiv"
        known = {"mirror": self.mirror, "dataset.path": ogb_folder if "dataset=ogb_folder" in command else self.folder}
        assert key in known, f"Nothing stands in for {word}"
        return f"{key}={known[key]}"

    def _newest(self, file):
        """The last run that has this file. A page may take for granted that the reader has trained something."""
        if not any(self.folder.glob("outputs/*/result.json")):
            self.farhop("dataset=cora", "model=gcn")
        runs = [path.parent for path in self.folder.glob(f"outputs/*/{file}")]
        return max(runs, key=lambda run: (run / "result.json").stat().st_mtime)


PROGRAMS = {name: method for name, method in vars(Reader).items() if callable(method) and not name.startswith("_")}
# Ray would otherwise write a token into the home folder, and gloo would use the machine's outer address.
ENVIRONMENT = {"RAY_AUTH_TOKEN": "0" * 64, "GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
