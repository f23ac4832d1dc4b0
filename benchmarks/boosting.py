"""LightGBM, which grows farhop's trees, against XGBoost, on the rows of model=trees. Needs the bench extra.

Both get the same number of rounds, leaves, bins and shares, with their own objectives. No test node is scored.
"""

from functools import partial
from typing import Any, cast

import lightgbm
import torch
import xgboost
from support.harness import cold_cache, compose, configured, interleave, report, require, trainer_of

from farhop.runner.core.problem import Scores

ROUNDS, TURNS = 50, 3
LARGEST_GAP = 0.02


def compare(name: str) -> dict[str, Any]:
    run = configured(compose(f"dataset={name}", "model=trees", "device=cpu"))
    trainer = trainer_of(run)
    (learner := trainer.begin_stage(0, None, None)).train_epoch(0)
    model, view, problem = cast(Any, learner.stage.model), cast(Any, trainer.view), run.problem
    train, valid = (model.table(*view.rows(model, nodes)) for nodes in (problem.train, run.setup.evaluator.valid_nodes))
    classes, growth = problem.train_classes.numpy(), model.growth
    alike: dict[str, Any] = {
        "n_estimators": ROUNDS,
        "learning_rate": 0.05,
        "reg_lambda": 1,
        "max_bin": 63,
        "min_child_weight": 1,
    }
    alike |= {"subsample": growth["bagging_fraction"], "n_jobs": torch.get_num_threads()}
    share, leaves = growth["feature_fraction_bynode"], growth["num_leaves"]
    of_lightgbm: dict[str, Any] = {"num_leaves": leaves, "feature_fraction_bynode": share, "subsample_freq": 1}
    of_xgboost: dict[str, Any] = {"max_leaves": leaves, "colsample_bynode": share, "grow_policy": "lossguide"}
    boosters: dict[str, Any] = {
        "lightgbm": lightgbm.LGBMClassifier(**alike | of_lightgbm, force_col_wise=True, verbosity=-1),
        "xgboost": xgboost.XGBClassifier(**alike | of_xgboost, max_depth=0),
    }
    seconds = interleave({key: partial(each.fit, train, classes) for key, each in boosters.items()}, TURNS)
    logits = {key: torch.from_numpy(each.predict_proba(valid)).log() for key, each in boosters.items()}
    scores = {
        key: run.setup.evaluator.valid(Scores(run.setup.evaluator.valid_nodes, each)) for key, each in logits.items()
    }
    require(abs(scores["lightgbm"] - scores["xgboost"]) < LARGEST_GAP, f"{name} validates at {scores}")
    return {"ratio": seconds["xgboost"] / seconds["lightgbm"], "seconds": seconds, "valid": scores}


def main() -> None:
    with cold_cache():
        figures = {name: compare(name) for name in ("tolokers", "chameleon_directed", "arxiv_year")}
    report(figures["tolokers"]["ratio"], graphs=figures)


if __name__ == "__main__":
    main()
