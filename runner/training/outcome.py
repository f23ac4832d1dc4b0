"""From a run's finished stages to its result: the stage that is kept, and the tricks' post-processing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from farhop.data.progress import say
from farhop.runner.core.decision import Decision, Wanted
from farhop.runner.core.evaluator import Evaluator
from farhop.runner.core.problem import Problem, Scores
from farhop.runner.storage.run_folder import Checkpoint
from farhop.runner.training.history import History
from farhop.runner.training.learner import Learner
from farhop.runner.training.score_lines import say_scores
from farhop.runner.tricks.base import Trick, postprocess


@dataclass(frozen=True)
class Outcome:
    """The kept stage's best model, and its post-processed logits.

    Args:
        not_applied: The positions of the tricks whose post-processing would have worsened the validation score.
        out_of_fold: Under cross-validation, each validation node's logits from the model that did not learn it.
    """

    checkpoint: Checkpoint
    scores: Scores
    valid: float
    test: float
    stages: list[dict[str, Any]]
    kept_stage: int
    not_applied: Sequence[int] = ()
    decision: Decision | None = None
    out_of_fold: Scores | None = None
    costs: dict[str, float] = field(default_factory=dict)

    @property
    def validated(self) -> Scores:
        return self.out_of_fold or self.scores


def kept_outcome(history: History, last: Learner, title: str) -> Outcome:
    index, checkpoint, scores = history.kept_stage, history.kept, history.scores
    assert checkpoint and scores
    if index != last.stage.index:
        say(f"{title}: keeping stage {index + 1}, the best on validation")
        last.load_weights(checkpoint.weights)
        last.stage.view.use_pseudo_labels(checkpoint.pseudo_labels)
        scores = history.scores = last.predict(scores.nodes)
    summary = history.stages[index]
    return Outcome(
        checkpoint, scores, summary["valid"], summary["test"], history.stages, index, costs=history.costs.figures
    )


def post_processed(
    outcome: Outcome, tricks: Sequence[Trick], problem: Problem, evaluator: Evaluator, title: str
) -> Outcome:
    scores, valid, not_applied, metric = outcome.scores, outcome.valid, [], evaluator.metric
    for index, trick in enumerate(tricks):
        if (changed := postprocess(trick, problem, scores)) is scores:
            continue
        if metric.merit(new_valid := evaluator.valid(changed)) < metric.merit(valid) and trick.keeps_best:
            say(f"{title}: not post-processed, which would worsen valid to {metric.text(new_valid)}")
            not_applied.append(index)
        else:
            scores, valid = changed, new_valid
    if scores is not outcome.scores:
        outcome = replace(outcome, scores=scores, valid=valid, test=evaluator.test(scores))
        say_scores(f"{title}, post-processed", metric, valid, outcome.test)
    return replace(outcome, not_applied=not_applied)


def decided(outcome: Outcome, evaluator: Evaluator, temperature: Wanted, threshold: Wanted, title: str) -> Outcome:
    """With calibrated probabilities and a threshold, where they are wanted."""
    if temperature is None and threshold is None:
        return outcome
    decision = evaluator.decision(outcome.validated, temperature, threshold)
    if decision.threshold is not None:
        say(f"{title}: temperature {decision.temperature:.3g}, threshold {decision.threshold:.3g}")
    scores, out_of_fold = (
        decision.applied(outcome.scores),
        outcome.out_of_fold and decision.applied(outcome.out_of_fold),
    )
    valid, test = evaluator.valid(out_of_fold or scores), evaluator.test(scores)
    return replace(outcome, scores=scores, out_of_fold=out_of_fold, valid=valid, test=test, decision=decision)
