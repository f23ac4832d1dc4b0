"""`metrics=[...]`: scores that are reported beside a run's own metric, and decide nothing."""

from farhop.data.progress import say
from farhop.runner.config.code_record import describe_code
from farhop.runner.process.distributed import World
from farhop.runner.runs.inner import Finished
from farhop.runner.runs.run import Run
from farhop.runner.storage.result_file import Result, require_result, write_result


def with_further_metrics(run: Run, result: Result) -> Result:
    """Prints them. Any that a finished run lacks are added to it, from its stored predictions."""
    world, folder, evaluator = World.current(), run.folder, run.configuration.setup.evaluator
    stored = world.from_main(lambda: result.get("metrics", {}))
    if missing := [each for each in evaluator.further if stored.get(each.name, {}).get("key") != each.key]:
        finished, targets = Finished(folder, world.from_main(lambda: result)), run.configuration.problem.targets
        scores = finished.scores(targets)
        validated = finished.scores(targets, out_of_fold=True) if run.configuration.setup.folds else scores
        added = evaluator.further_scores(validated, scores, missing)
        if world.is_main:
            with folder.lock():
                saved = require_result(folder.path, "train")
                saved["metrics"] = stored = saved.get("metrics", {}) | added
                saved["code"]["own"] |= describe_code(each.function for each in missing if each.function)["own"]
                result = result | write_result(folder.path, saved)
    for metric in evaluator.further if world.is_main else ():
        valid, test = (metric.text(stored[metric.name][part]) for part in ("valid", "test"))
        say(f"{run.title}: {metric.name}: valid {valid}, test {test}")
    return result
