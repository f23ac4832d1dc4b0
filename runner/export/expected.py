"""An archive's expected.json, and how the scores of a repeat compare with it."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from farhop.data.errors import FarhopError
from farhop.data.summary import marked
from farhop.runner.report.results import Run
from farhop.runner.report.rows import score_text
from farhop.runner.storage.journal import Method, read_commands
from farhop.runner.storage.result_file import finished_result

EXPECTED_FILE = "expected.json"
SAME, CLOSE = "identical", "within the margin"


class Scores(BaseModel):
    """Of one row of a table, by seed."""

    name: str
    seeds: list[int]
    valid: list[float]
    test: list[float]

    @staticmethod
    def of(method: Method) -> "Scores | None":
        if not (runs := _runs_of(method)):
            return None
        name = f"{marked(runs[0].dataset, runs[0].generated)} {'+'.join([runs[0].model, *runs[0].tricks])}"
        valid, test = [run.valid for run in runs], [run.test for run in runs]
        return Scores(name=name, seeds=[run.seed for run in runs], valid=valid, test=test)


class Step(BaseModel):
    """A command of the archive's script. A row that failed has no scores."""

    words: list[str]
    rows: list[Scores | None]


class Expected(BaseModel):
    """Rows are found by their commands and places, since a run on another kind of device has another name."""

    format: Literal[1] = 1
    output: str
    steps: list[Step]

    @staticmethod
    def read() -> "Expected":
        try:
            return Expected.model_validate_json(Path(EXPECTED_FILE).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise FarhopError(f"task=verify needs the whole {EXPECTED_FILE} of an unpacked archive.") from error

    def compared(self, margin: float) -> Iterator[list[str]]:
        """Each row's command, name, expected and repeated scores, and verdict."""
        repeated = {}
        for command in read_commands(Path(self.output)):
            # The reader may have added words of their own.
            within = [tuple(step.words) for step in self.steps if set(step.words) <= set(command.words)]
            repeated[max(within, key=len, default=())] = command.methods
        for number, step in enumerate(self.steps, start=1):
            methods = dict(enumerate(repeated.get(tuple(step.words), [])))
            for place, row in enumerate(step.rows):
                if row:
                    yield [str(number), row.name, *_judged(row, methods.get(place, Method(runs=[])), margin)]


def _runs_of(method: Method) -> list[Run]:
    results = ((folder, finished_result(folder)) for folder in method.runs)
    return [Run.of(result, folder.parent) for folder, result in results if result and result["task"] == "train"]


def _judged(expected: Scores, method: Method, margin: float) -> list[str]:
    runs = [run for run in _runs_of(method) if run.seed in expected.seeds]
    if len(runs) != len(expected.seeds):
        return ["", "", "missing"]
    metric, valid, test = runs[0].metric, [run.valid for run in runs], [run.test for run in runs]
    is_close = abs(metric.shown(fmean(test) - fmean(expected.test))) <= margin
    verdict = SAME if (valid, test) == (expected.valid, expected.test) else CLOSE if is_close else "differs"
    return [score_text(expected.test, metric), score_text(test, metric), verdict]
