"""Records what a release computes and stores, for later code to be tested against.

    <that release's python> tests/released/record.py <an empty folder>

It leaves `pins.json`, `specimens/` and `blends/` there. It uses the command line alone, so any release can run it. The
committed `blends/` is from 3609ca9, and the others are from 4bd4aae. Add specimens when a format or a kind of run is
added, and never write them again. `pins.json` is recorded again only with a new results version.
"""

import json
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from torch.optim.optimizer import register_optimizer_step_post_hook

from farhop.runner.cli import main

HERE = Path(__file__).resolve().parent
ANYWHERE = "device=cpu threads=1 wandb.mode=disabled"
TINY = "dataset=synthetic dataset.nodes=40 dataset.features=3 dataset.classes=2 dataset.train=0.3 dataset.valid=0.3"
TINY += " dataset.noise=1"
LABEL_BRANCH = "model.hidden=4 model.hops=1 model.labels=published model.label_hops=1 auto.tries=1"
RLU = "trick.rlu.stages=2 trick.rlu.threshold=0.3"
MCR = "trick.mcr.warmup=0 trick.mcr.threshold=0.3 trick.mcr.evaluation_decay=0.5"
PRETRAIN = "task=pretrain model=gcn model.hidden=4 pretrain.epochs=2 pretrain.steps_per_epoch=2 pretrain.valid_share=.3"

# Each writes into the output folder of its name.
SPECIMENS = {
    "grid": f"-m {TINY} model=sgc trick=none,correct_smooth train.epochs=3",
    "table": f"dataset=table dataset.nodes=nodes.csv dataset.edges=edges.csv {LABEL_BRANCH} trick=rlu {RLU} "
    "trick.rlu.keep=last features.scaling=standard train.epochs=9 predictions=true",
    "encoder": f"{TINY} {PRETRAIN}",
    "search": f"-m hydra/sweeper=optuna {TINY} model=gcn model.hidden=2 trick=distill split=random train.epochs=2 "
    "train.lr=interval(0.01,0.5) hydra.sweeper.n_trials=2",
    "reproduction": "--config-dir=../conf task=reproduce experiment=pinned",
}
# Each is stopped by a signal in the optimiser's step of this number.
INTERRUPTED = {
    "second_stage": (f"{TINY} {LABEL_BRANCH} trick=[rlu,mcr] {RLU} {MCR} train.epochs=3", 5),
    "second_candidate": (f"{TINY} model.hidden=2 model.hops=1 model.labels=none auto.tries=2 train.epochs=3", 5),
    "teacher": (f"{TINY} model=mlp model.hidden=2 trick=distill trick.distill.teacher=sgc train.epochs=3", 2),
    "pretraining": (f"{TINY} {PRETRAIN}", 2),
}
# Each writes into the output folder of its name, and all but the benchmark then predict.
TABLE = "dataset=table dataset.nodes=nodes.csv dataset.edges=edges.csv train.epochs=3"
MEMBERS = 'model.members=[mlp,"gbp model.hidden=2 model.late_norm=true","sgc trick=sle"]'
NAMED_MEMBERS = 'model.members=[trees,"few_labels model.hidden=2 model.hops=1",sgc]'
BLENDS = {
    "trees": [*TABLE.split(), "model=trees", "model.rounds=2"],
    "ensemble": [*TABLE.split(), "model=ensemble", MEMBERS, "model.folds=3"],
    "auto": [*TABLE.split(), "model=auto", NAMED_MEMBERS, 'model.follow_ups=["trick=rlu"]'],
    "late_norm": [*TABLE.split(), "model=gbp", "model.hidden=2", "model.late_norm=true"],
    "own_code": ["--config-dir=mine", *TABLE.split(), "model=own"],
    "benchmark": ["-m", "task=benchmark", *TABLE.split(), "model=sgc", "benchmark.trials=2"],
}
OWN_MODEL = """from torch import nn

from farhop.models import HopInputs


class Own(nn.Linear):
    def __init__(self, num_features, num_classes):
        super().__init__(num_features, num_classes)
        self.inputs = HopInputs(1)

    def forward(self, hops):
        return super().forward(hops[1])
"""

SPLITS = [
    "split=public",
    "split=fixed seed=1",
    "split=random split.stratified=true",
    "split=per_class split.train=5 split.valid=5",
    "split=planetoid split.train=5 split.valid=20 split.test=30",
    "split=time",
    "split.label_fraction=0.5 metric=macro_f1",
    "split.hide_valid=true features.scaling=standard metric=roc_auc",
    "dataset.kind=several split=random split.inductive=true train.batch_size=24 train.select=loss",
]
VIEWS = [
    "model=gcn",
    "model=sage train.fanouts=2 train.batch_size=20",
    "model=gamlp model.hops=2 model.labels=cross_fitted model.label_folds=2 auto.tries=1",
    "model=label_propagation",
    "model=hgt model.relative_time=true",
    "dataset.kind=typed model=hgt",
    "dataset.kind=typed model=gamlp model.hops=2 auto.tries=1",
]
TRICKS = [
    f"{LABEL_BRANCH} trick=rlu {RLU}",
    "model=gcn trick=sle trick.sle.stages=2 trick.sle.threshold=0.3 train.pool=all",
    "model=mlp trick=distill",
    "model=gbp trick=scr trick.scr.warmup=0 trick.scr.threshold=0.3 trick.scr.perturbation=drop_edge",
    f"model=mlp trick=mcr {MCR}",
    "model=mlp trick=correct_smooth trick.correct_smooth.keep=last",
    f"dataset.kind=multilabel model=mlp trick=[rlu,correct_smooth] {RLU}",
    "model=mlp trick=distill trick.distill.teacher=gcn",
    "model=gamlp model.hidden=8 model.label_folds=2 trick=distill",
]
PINNED = [
    *(f"dataset=pinned model=sgc {split} train.epochs=3" for split in SPLITS),
    *(f"dataset=pinned {run} train.epochs=3" for run in [*VIEWS, *TRICKS]),
    *(f"dataset=pinned {PRETRAIN} objective={objective}" for objective in ("gpt_gnn", "gae", "graphsage", "dgi")),
    f"dataset=pinned {PRETRAIN} model=hgt model.heads=2 split=time pretrain.sampler=budget",
    f"{TINY} model=gcn model.hidden=4 train.epochs=3 pretrained=ENCODER",
    f"{TINY} model=mlp train.epochs=3 trick=distill trick.distill.teacher=TEACHER",
    *(command for command, _ in INTERRUPTED.values()),
]


def arguments_of(command):
    """For a working folder that holds the specimens. Of two values for one key, the later holds."""
    (encoder,), (teacher,) = Path().glob("encoder/*_seed0"), Path().glob("grid/*_none_*_seed0")
    words = {word.partition("=")[0]: word for word in f"{command} {ANYWHERE}".split()}.values()
    words = [word.replace("ENCODER", str(encoder)).replace("TEACHER", str(teacher)) for word in words]
    return [f"--config-dir={HERE / 'conf'}", *words]


def pin_of(folder):
    """The hashes of a finished run's data, and its numbers."""
    result = json.loads((folder / "result.json").read_text())
    losses = [json.loads(line)["loss"] for line in (folder / "metrics.jsonl").read_text().splitlines()]
    return {
        "data": [result[key] for key in ("data", "problem") if key in result],
        "losses": [round(loss, 6) for loss in losses],
        "scores": [round(result[key], 6) for key in ("valid", "test", "valid_loss") if key in result],
    }


def _run(arguments, output, stop_in_step=None):
    steps = count(1)

    def after_step(*_):
        if next(steps) == stop_in_step:
            signal.raise_signal(signal.SIGTERM)

    sys.argv = ["farhop", *arguments, f"output={output}"]
    with register_optimizer_step_post_hook(after_step), suppress(SystemExit):
        main()


def _write_table():
    rows = [f"n{node},{node % 2 + node % 5},{'abc'[node % 3]},{('no', 'yes')[node % 2]}" for node in range(30)]
    Path("nodes.csv").write_text("\n".join(["id,size,kind,label", *rows, "new,1,a,", ""]))
    Path("edges.csv").write_text("\n".join(["source,target", "new,n0", *(f"n{n},n{n + 2}" for n in range(28)), ""]))


def _write_blends():
    _write_table()
    Path("mine/model").mkdir(parents=True)
    Path("mine/own.py").write_text(OWN_MODEL)
    Path("mine/model/own.yaml").write_text("# @package _global_\nmodel: {_target_: own.Own, name: own}\n")
    for name, words in BLENDS.items():
        _run([*words, *ANYWHERE.split()], name)
        if name != "benchmark":
            predicting = ["task=predict", f"checkpoint={name}/*_seed0", "predict.probabilities=true"]
            _run(["--config-dir=mine", *predicting, *ANYWHERE.split()], name)
    # All of these can be deleted, and they are most of the size.
    for pattern in ("*.lock", "first_stage_*", "report.*", "comparison.tex", "*.pdf"):
        for path in Path().rglob(pattern):
            path.unlink()
    for path in [Path("benchmark/multirun"), *Path().rglob("__pycache__")]:
        shutil.rmtree(path)


def _write_specimens():
    _write_table()
    for name, command in SPECIMENS.items():
        _run(f"{command} {ANYWHERE}".split(), name)
    for name, (command, step) in INTERRUPTED.items():
        _run(f"{command} {ANYWHERE}".split(), f"interrupted/{name}", step)
    _run(["task=predict", "checkpoint=table/*_seed0", "predict.probabilities=true", *ANYWHERE.split()], "table")

    # As text, the study takes a tenth of the space.
    (study,) = Path().glob("search/searches/*.db")
    with closing(sqlite3.connect(study)) as database:
        study.with_suffix(".sql").write_text("\n".join([*database.iterdump(), ""]))
    for path in [study, *Path().rglob("*.lock"), *Path().glob("*/report.*"), *Path().rglob("multirun.yaml")]:
        path.unlink()
    for path in [Path("search/multirun"), *Path().glob("reproduction/*_seed*")]:
        shutil.rmtree(path)


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    os.environ["FARHOP_CACHE"] = str(root / "cache")
    shutil.copytree(HERE / "conf", root / "conf")
    for name, write in [("blends", _write_blends), ("specimens", _write_specimens)]:
        (root / name).mkdir()
        os.chdir(root / name)
        write()
    pins = {}
    for number, command in enumerate(PINNED):
        _run(arguments_of(command), root / f"run{number}")
        pins[command] = pin_of(*root.glob(f"run{number}/*_seed*"))
    lines = (f"{json.dumps(command)}:\n  {json.dumps(pin)}" for command, pin in pins.items())
    version = json.loads(next(root.glob("run0/*/result.json")).read_text()).get("results_version", 1)
    (root / "pins.json").write_text("{\n" + ",\n".join([f'"results_version": {version}', *lines]) + "\n}\n")
