"""Run an experiment with its published seeds, and say whether it gives the published score."""

import math
from typing import Any

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.config.errors import Unreproduced
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.process.terminal import print_table
from farhop.runner.report.cells import heading
from farhop.runner.reproduction.checks import changed_settings, data_differences, parameter_check, reference_of
from farhop.runner.reproduction.dry_run import dry_run
from farhop.runner.reproduction.record import write_record
from farhop.runner.reproduction.reference import MeanScore, Reference
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.spec import Spec
from farhop.runner.tasks import train

NO_REPRODUCTION = "not a reproduction"
# 1 is any mistake, and 2 is the argument parser's.
STATUS = {"below": 3, NO_REPRODUCTION: 4, "inconclusive": 5}
LISTED_REASONS = 4


def run(config: dict[str, Any]) -> None:
    invocation = Invocation.current()
    if Settings.parse(config).dry_run:
        return dry_run(config, invocation)
    if (name := invocation.choice("experiment")) is None:
        raise FarhopError("task=reproduce needs experiment=<dataset>/<recipe>. task=list shows them.")
    if (reference := reference_of(config)) is None:
        raise FarhopError(f"The experiment {name} has no published score. Run it with task=train.")
    if "runs" not in invocation.typed:
        config = config | {"runs": reference.runs}
    spec = Spec.parse(config, invocation)
    configuration = Configuration.of(spec, load_dataset(spec))
    metric, reasons = configuration.setup.evaluator.metric, _checked(configuration, reference)

    results = train.run(config, configuration.setup.loaded)
    decimals = metric.decimals(results[0]["test"])
    scores = {part: MeanScore.of([run[part] for run in results], metric.scale, decimals) for part in ("valid", "test")}
    measured, runs, margin = scores["test"], len(results), spec.settings.reproduce.margin
    if measured.deviation is None and not configuration.parameters:  # Nothing is left to chance.
        measured = measured._replace(deviation=0)
    verdict = NO_REPRODUCTION if reasons else reference.verdict(measured, runs, margin, metric.higher_is_better)
    gap, uncertainty = measured.mean - reference.test.mean, reference.uncertainty(measured, runs)
    seeds = reference.seeds_to_decide(measured, runs, margin) if verdict == "inconclusive" else None
    rows = [
        ["published", reference.runs, reference.valid or "", reference.test],
        ["measured", len(results), *scores.values()],
    ]
    print_table(
        [name, "seeds", *(heading(part, metric.unit) for part in scores)],
        [list(map(str, row)) for row in rows],
        right_aligned=3,
    )
    if reasons:
        closing = "; ".join([*reasons[:LISTED_REASONS], "and more"] if reasons[LISTED_REASONS:] else reasons)
    else:
        closing = f"{gap:+.{decimals}f} {metric.difference_unit} against {reference.source}"
        if math.isfinite(uncertainty):
            closing += f", give or take {uncertainty:.{decimals}f}"
        closing += f", with a margin of {margin:g}"
        if verdict == "inconclusive":
            closing += f". runs={seeds} should decide" if seeds else ". More seeds are unlikely to decide"
    content = {
        "experiment": name,
        "verdict": verdict,
        "reasons": reasons,
        "gap": gap / metric.scale,
        "margin": uncertainty / metric.scale if math.isfinite(uncertainty) else None,
        "allowed_gap": margin / metric.scale,
        "seeds_to_decide": seeds,
        "reference": config["reference"],
        "runs": [{key: result[key] for key in ("seed", "valid", "test")} for result in results],
    }
    path = write_record(
        configuration, f"{configuration.name}_seed{config['seed']}x{len(results)}", content, None if reasons else scores
    )
    say(f"The record is {path}")
    if verdict in STATUS:
        raise Unreproduced(f"Verdict: {verdict} ({closing}).", STATUS[verdict])
    print(f"Verdict: {verdict} ({closing}).")
    return None


def _checked(configuration: Configuration, reference: Reference) -> list[str]:
    """Why this is no reproduction. Where the command asked for one, wrong data or parameters stop it."""
    changes, runs = changed_settings(configuration.spec, reference), configuration.spec.settings.runs
    is_right, parameters = parameter_check(configuration, reference)
    wrong = [f"the data has {each}" for each in data_differences(configuration, reference)]
    if not is_right:
        wrong.append(f"the model has {parameters}")
    if wrong and not changes:
        raise FarhopError(
            f"This cannot reproduce {configuration.spec.invocation.choice('experiment')}: {'; '.join(wrong)}. "
            "Check mirror and the dataset's files, or run it with task=train."
        )
    say(f"Model: {parameters}.")
    return changes + wrong + ([f"{runs} of {reference.runs} seeds"] if runs < reference.runs else [])
