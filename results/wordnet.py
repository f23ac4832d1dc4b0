"""Tests the seed papers' claims on wordnet, and adds a row for each run and seed to wordnet.csv.

python results/wordnet.py outputs                   # every run, in about half an hour of one core
python results/wordnet.py outputs sagn sagn+rlu     # these runs

The settings come from a few trials on validation, with seed 100. No test score is printed.
"""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from auto import SEEDS, Farhop, scores_of
from collect import replace_rows
from graphs import FINAL, with_paths

from farhop.runner import run

SCORES, KEY = Path(__file__).with_name("wordnet.csv"), itemgetter("run", "seed")
COMMON = "threads=1 wandb.mode=disabled refit=false train.class_weight=none"
UNDIRECTED = "auto.tries=1 model.direction=undirected"
ON_HOPS = (
    f"{UNDIRECTED} model.hidden=128 model.hops=3 model.labels=cross_fitted model.label_hops=4 model.dropout=0.4 "
    "model.input_dropout=0.1 model.attention_dropout=0.0 train.batch_size=512 train.lr=0.003 train.weight_decay=1e-5 "
    "train.epochs=20"
)
DECOUPLED = {
    "gamlp": f"model=gamlp {ON_HOPS} model.residual=true model.batch_norm=hidden",
    "sagn": f"model=sagn {ON_HOPS}",
}
# A later stage's epoch covers ten times as many nodes.
ONE_MORE_STAGE = "train.stage_epochs=[20,5]"
TRICKS = {
    "rlu": f"trick.rlu.stages=2 {ONE_MORE_STAGE}",
    "sle": f"trick.sle.stages=2 {ONE_MORE_STAGE}",
    "distill": ONE_MORE_STAGE,
    "scr": "",
    "mcr": "",
    "correct_smooth": "",
}
ON_GRAPH = (
    f"{UNDIRECTED} features.scaling=standard model.dropout=0.2 model.input_dropout=0.1 train.weight_decay=2e-5 "
    "train.validate_every=5"
)
FOUR_LAYERS = f"{ON_GRAPH} model.layers=4 model.hidden=64"
GCN, WHOLE_BATCHES = f"model=gcn {FOUR_LAYERS} model.output_layer=true", "train.lr=0.02 train.epochs=100"
PHGCN = (
    f"model=phgcn {ON_GRAPH} model.heads=1 model.hidden=32 model.structural_decay=0.02 model.global_decay=0.2 "
    "train.lr=0.05 train.epochs=30"
)
# Without edges it needs all the words, which the other models get compressed.
MLP = (
    "model=mlp dataset.max_columns=null model.hidden=64 model.dropout=0.3 train.batch_size=2048 train.lr=0.02 "
    "train.weight_decay=0 train.epochs=15"
)
PRETRAINING = f"task=pretrain {GCN} pretrain.epochs=5"
# The split has 10% of the nodes for training.
ONE_PERCENT = "split.label_fraction=0.1"
RUNS = DECOUPLED | {
    f"{model}+{trick}": f"{DECOUPLED[model]} trick={trick} {TRICKS[trick]}" for model in DECOUPLED for trick in TRICKS
}
RUNS |= {
    "gcn": f"{GCN} {WHOLE_BATCHES}",
    "gpt_gnn": f"{GCN} {WHOLE_BATCHES} pretrained=ENCODER",
    "gcn, 1%": f"{GCN} {WHOLE_BATCHES} {ONE_PERCENT}",
    "gpt_gnn, 1%": f"{GCN} {WHOLE_BATCHES} {ONE_PERCENT} pretrained=ENCODER",
    "jknet": f"model=jknet {FOUR_LAYERS} {WHOLE_BATCHES}",
    "phgcn": PHGCN,
    "local phgcn": f"{PHGCN} model.global_attention=self",
    "mlp": MLP,
    "taught mlp": f"{MLP} trick=distill trick.distill.weight=1 trick.distill.teacher=TEACHER train.pool=all",
    "best": "experiment=wordnet/best",
}


def words_of(settings: str) -> list[str]:
    return [*with_paths(FINAL["wordnet"]), *COMMON.split(), *settings.split()]


def train(output: Path, settings: str, seeds: int) -> list[dict[str, Any]]:
    """A finished run is not repeated. One encoder and one teacher serve all seeds."""
    if "ENCODER" in settings:
        (encoder,) = Farhop()(output / "encoder", *words_of(PRETRAINING)).output.glob("*_seed0")
        settings = settings.replace("ENCODER", str(encoder))
    if "TEACHER" in settings:
        settings = settings.replace("TEACHER", str(train(output, DECOUPLED["sagn"], 1)[0]["folder"]))
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return run(None, *words_of(settings), f"runs={seeds}", f"output={output}")


def main(output: str, *names: str) -> None:
    for name in names or RUNS:
        results = train(Path(output).absolute(), RUNS[name], SEEDS)
        replace_rows(SCORES, [{"run": name} | scores_of(result) for result in results], KEY)
        print(f"{name}: {100 * fmean(result['valid'] for result in results):.2f} on validation", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
