"""The nodes' texts as rows of word numbers, and word vectors from a user's file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from farhop.data.errors import FarhopError

PADDING, BEGIN, END = 0, 1, 2
MARKS = 3


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def common_words(texts: Sequence[str], min_count: int, most: int) -> list[str]:
    counts = Counter(word for text in texts for word in words_of(text))
    return [word for word, count in counts.most_common(most) if count >= min_count]


def numbered(texts: Sequence[str], vocabulary: Sequence[str], max_words: int) -> np.ndarray:
    """Shape (N, max_words + 2): BEGIN, the known words, END, then PADDING. A text with no known word is all PADDING."""
    number = {word: index for index, word in enumerate(vocabulary, start=MARKS)}
    rows = np.full((len(texts), max_words + 2), PADDING, np.int32)
    for row, text in zip(rows, texts, strict=True):
        if known := [number[word] for word in words_of(text) if word in number][:max_words]:
            row[: len(known) + 2] = [BEGIN, *known, END]
    return rows


def read_word_vectors(path: Path, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """From the text format of word2vec or GloVe. Of words that differ only in case, the first counts."""
    if not path.is_file():
        raise FarhopError(f"There is no file {path}. objective.word_vectors names a word2vec or GloVe text file.")
    vectors: dict[str, np.ndarray] = {}
    width = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(file, start=1):
            word, *values = line.split() or [""]
            is_header = not width and len(values) == 1
            if is_header or (word := word.casefold()) not in wanted or word in vectors:
                continue
            try:
                vectors[word] = np.array(values, np.float32)
                width = width or len(values)
                if not values or len(values) != width or not np.isfinite(vectors[word]).all():
                    raise ValueError(f"it needs {width or 'some'} finite numbers")
            except ValueError as error:
                raise FarhopError(f"Line {line_number} of {path} is not a word and its vector ({error}).") from error
    if not vectors:
        raise FarhopError(f"{path} has a vector for no word of the texts. It must be word2vec or GloVe text.")
    return vectors
