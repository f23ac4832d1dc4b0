"""Scores as tables, under the dataset's own ids and class names."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from farhop.data.arrays import row_spans
from farhop.data.dataset import Dataset
from farhop.data.progress import say
from farhop.runner.core.problem import Scores
from farhop.runner.process.files import replacing

HEADER = ("node_id", "prediction", "confidence")
# A handle or a signed number, such as @ada or -5, computes nothing.
FORMULA = re.compile(r"\s*(=|[+@-](?![\w.]*$))")


def write_predictions(path: Path, scores: Scores, dataset: Dataset) -> None:
    names, targets = _class_names(dataset), scores.targets
    between = " " if dataset.class_names is None else "|"

    def rows() -> Iterator[tuple[str, str, float]]:
        for span in row_spans(*scores.logits.shape):
            logits = scores.logits[span]
            if targets.multilabel:
                classes = [between.join(names[np.flatnonzero(row)]) for row in targets.classes(logits).numpy()]
            else:
                classes = names[targets.classes(logits).numpy()].tolist()
            confidences = targets.confidence(targets.probabilities(logits)).tolist()
            yield from zip(_ids(dataset, scores, span), classes, confidences, strict=True)

    if any(map(FORMULA.match, [*(dataset.node_ids or ()), *names])) or (targets.multilabel and _has_sign(names)):
        import polars as pl

        with replacing(exact := path.with_suffix(".parquet")) as partial:
            pl.DataFrame(rows(), HEADER, orient="row").write_parquet(partial)
        say(f"Names that a spreadsheet would compute start with ' in {path.name}. {exact.name} has them as typed.")
    lines = ((_as_text(node), _as_text(name), f"{confidence:.6f}") for node, name, confidence in rows())
    _write(path, HEADER, lines)


def write_probabilities(path: Path, scores: Scores, dataset: Dataset) -> None:
    def rows() -> Iterator[list[str]]:
        for span in row_spans(*scores.logits.shape):
            probabilities = scores.targets.probabilities(scores.logits[span]).numpy()
            for node, row in zip(_ids(dataset, scores, span), probabilities, strict=True):
                yield [_as_text(node), *map("{:.6g}".format, row.tolist())]

    _write(path, ["node_id", *map(_as_text, _class_names(dataset))], rows())


def _class_names(dataset: Dataset) -> np.ndarray:
    return np.array(dataset.class_names or list(map(str, range(dataset.num_classes))), object)


def _ids(dataset: Dataset, scores: Scores, span: slice) -> Iterator[str]:
    return map(str if dataset.node_ids is None else dataset.node_ids.__getitem__, scores.nodes[span].tolist())


def _has_sign(names: Iterable[str]) -> bool:
    """Joined to another name, a signed one may read as a formula."""
    return any(name.startswith(("+", "-", "@")) for name in names)


def _as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        # csv quotes a carriage return only if its lines end in one. Unquoted, it would start a spreadsheet's next row.
        writer = csv.writer(SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n")), lineterminator="\r\n")
        writer.writerow(header)
        writer.writerows(rows)
