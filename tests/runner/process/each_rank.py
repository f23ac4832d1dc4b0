"""What each process of test_torchrun.py runs: farhop's command several times, noting what it trained on."""

import json
import os
import signal
import sys
from pathlib import Path

import torch

from farhop.runner.cli import main
from farhop.runner.training import gradient_learner
from farhop.runner.training.gradient_learner import GradientLearner

RANK, COMMANDS = int(os.environ["RANK"]), json.loads(sys.argv[1])
step_loss, train_epoch, notes = gradient_learner.step_loss, GradientLearner.train_epoch, []


def noted_step(tricks, step):
    notes[-1] |= {"nodes": step.nodes["supervised"].tolist(), "noise": torch.initial_seed()}
    return step_loss(tricks, step)


def noted_epoch(learner, epoch):
    loss = train_epoch(learner, epoch)
    notes[-1]["weights"].append(sum(float(value.double().sum()) for value in learner.stage.model.state_dict().values()))
    if RANK == 1 and len(notes[-1]["weights"]) == command.get("stop"):
        signal.raise_signal(signal.SIGTERM)
    return loss


gradient_learner.step_loss, GradientLearner.train_epoch = noted_step, noted_epoch
for command in COMMANDS:
    notes.append({"code": 0, "weights": [], "nodes": [], "noise": None})
    sys.argv = ["farhop", *command["arguments"]]
    try:
        main()
    except SystemExit as stop:
        notes[-1]["code"] = stop.code
Path(f"rank{RANK}.json").write_text(json.dumps(notes))
