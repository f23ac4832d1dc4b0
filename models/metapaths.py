"""Which metapaths a model reads."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Annotated

from annotated_types import Interval

from farhop.data import FarhopError, Schema
from farhop.data.errors import suggest
from farhop.data.schema import Metapath, Step
from farhop.models.inputs import MetapathInputs

Metapaths = Annotated[int, Interval(ge=1, le=256)]
ID_WIDTH = 128


def metapath_inputs(
    schema: Schema,
    most: int,
    hops: int,
    label_hops: int,
    label_folds: int,
    id_width: int = ID_WIDTH,
    without: Collection[str] = (),
) -> MetapathInputs:
    """The `most` shortest paths of up to `hops` steps, and likewise for the labels those that return to the first type.

    A path that ends in a type without features reads its ids. The classified nodes' would only be learnt by heart.
    """
    first, *others = schema.nodes
    if unknown := [name for name in without if name not in others]:
        raise FarhopError(
            f"model.without names {unknown[0]}, which is no other node type. {suggest(unknown[0], others)}"
        )
    widths = (dict.fromkeys(others, id_width) if id_width else {}) | schema.widths
    paths = tuple(islice(_paths(schema, without, widths, range(hops + 1)), most))
    label_paths = tuple(islice(_paths(schema, without, [first], range(1, label_hops + 1)), most))
    return MetapathInputs(paths, tuple(widths[schema.end_of(path)] for path in paths), label_paths, label_folds)


def _paths(schema: Schema, without: Collection[str], ends: Collection[str], lengths: range) -> Iterator[Metapath]:
    """Lazily, since they multiply with their length. No branch is entered that cannot end well."""
    steps: dict[str, list[Step]] = {name: [] for name in schema.nodes}
    for relation in schema.relations:
        for start, end in dict.fromkeys([relation[::2], relation[::-2]]):
            if end not in without:
                steps[start].append(Step(relation, end))
    # For each number of steps, the types from which so many lead to an end.
    able = [set(ends)]
    for _ in range(lengths.stop):
        able.append({name for name in steps if any(step.end in able[-1] for step in steps[name])})

    def of_length(length: int) -> Iterator[Metapath]:
        waiting: list[Metapath] = [()]
        while waiting:
            if (end := schema.end_of(path := waiting.pop())) not in able[length - len(path)]:
                continue
            if len(path) == length:
                yield path
            else:
                waiting += [(*path, step) for step in reversed(steps[end])]

    return chain.from_iterable(map(of_length, lengths))
