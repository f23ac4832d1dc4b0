"""What a report calls things, and which come first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from farhop.data.errors import suggest


@dataclass
class Names:
    """report.names and report.order.

    Args:
        met: Every word that was looked up.
    """

    given: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    met: set[str] = field(default_factory=set)

    def __call__(self, word: str, otherwise: str | None = None) -> str:
        self.met.add(word)
        return self._by_key.get(_key(word), word if otherwise is None else otherwise)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {_key(word): name for word, name in self.given.items()}

    def value(self, key: str, value: str) -> str:
        return self(f"{key}={value}", self(value))

    def settings(self, values: dict[str, str]) -> str:
        words = (self(f"{key}={value}", f"{self(key)}={self(value)}") for key, value in values.items())
        return " ".join(filter(None, words))

    def method(self, parts: Sequence[str], values: dict[str, str]) -> str:
        """Of a model and its tricks, with settings. A name for the whole wins over those for its pieces."""
        label = f"{self('+'.join(parts), '+'.join(map(self, parts)))} {self.settings(values)}".strip()
        return self(plain_label(parts, values), label) if values else label

    def place(self, label: str, parts: Sequence[str], values: dict[str, str]) -> list[int]:
        """A key for sorting: by the whole label if `order` has it, and otherwise by its pieces in turn."""
        wholes = [label, plain_label(parts, values)]
        pieces = ["+".join(parts), *parts, *values.values(), *(f"{key}={value}" for key, value in values.items())]
        self.met.update(wholes + pieces)
        places = {_key(word): place for place, word in enumerate(self.order)}
        by_whole, by_pieces = (
            sorted({places[key] for key in map(_key, words) if key in places}) for words in (wholes, pieces)
        )
        return by_whole or [*by_pieces, len(self.order)]

    def unmatched(self) -> list[str]:
        """A sentence for each entry that no lookup has met."""
        met, choices = set(map(_key, self.met)), [word for word in self.met if len(word.split()) == 1]
        return [
            f"report.{setting} has {word}, which no table or figure shows. {suggest(word, choices)}"
            for setting, words in [("names", list(self.given)), ("order", self.order)]
            for word in words
            if _key(word) not in met
        ]


def plain_label(parts: Iterable[str], values: dict[str, str]) -> str:
    return " ".join(["+".join(parts), *(f"{key}={value}" for key, value in values.items())]).strip()


def _key(label: str) -> str:
    """Hydra writes a swept `true` as `True`, and a row's settings may come in any order."""
    return " ".join(sorted(label.lower().split()))
