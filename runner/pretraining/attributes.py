"""Generating a target's feature vector or its text. Each node type has a decoder of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from farhop.data.arrays import fingerprint
from farhop.data.errors import FarhopError
from farhop.data.features import vocabulary
from farhop.data.features.vocabulary import MARKS, PADDING
from farhop.data.tensors import as_tensor, to_device
from farhop.models.decoders import Matcher, TextDecoder
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.objective import rows_at

MAX_VOCABULARY = 50_000


class VectorGenerator(nn.Module):
    """Generates a node's feature vector."""

    def __init__(
        self, corpus: Corpus, width: int, distance: Literal["cosine", "l2"], dropout: float, temperature: float
    ) -> None:
        super().__init__()
        self._corpus, self._distance = corpus, distance
        self.decoders: Any = nn.ModuleList(
            Matcher(width, corpus.features.shape[1], dropout, temperature) for _ in range(corpus.num_types)
        )

    def forward(self, h: Tensor, nodes: np.ndarray) -> dict[str, Tensor]:
        losses = []
        for kind, rows in _by_type(self._corpus, nodes):
            decoder, truth = self.decoders[kind], to_device(as_tensor(self._corpus.features[nodes[rows]]), h.device)
            if self._distance == "cosine":
                losses.append(-(decoder.query(rows_at(h, rows)) * F.normalize(truth, dim=1)).sum())
            else:
                losses.append((decoder(rows_at(h, rows)) - truth).square().sum())
        return {"attribute_loss": torch.stack(losses).sum() / len(nodes)}


class TextGenerator(nn.Module):
    """Generates a node's text.

    The vocabulary comes from the training targets alone, so the validation targets' perplexity is held out.

    Args:
        word_vectors: A file of frozen vectors. Words without one are dropped. Otherwise vectors of `word_width`
            are learnt.
        min_count, max_words: Rarer words are dropped, and longer texts cut.
    """

    def __init__(
        self,
        corpus: Corpus,
        width: int,
        dropout: float,
        word_vectors: str | None,
        word_width: int,
        min_count: int,
        max_words: int,
    ) -> None:
        super().__init__()
        self._corpus, texts = corpus, corpus.texts("objective.attributes=text")
        words = vocabulary.common_words([texts[node] for node in corpus.train], min_count, MAX_VOCABULARY)
        if not words:
            raise FarhopError(f"No word occurs {min_count} times in the texts. Lower objective.min_word_count.")
        given = None
        if word_vectors is not None:
            vectors = vocabulary.read_word_vectors(Path(word_vectors).expanduser(), set(words))
            words, given = list(vectors), np.stack(list(vectors.values()))
        self._texts = vocabulary.numbered(texts, words, max_words)
        self.identity = fingerprint(self._texts), fingerprint(given)

        def new_decoder(nodes: np.ndarray) -> TextDecoder:
            table = torch.randn(MARKS + len(words), word_width if given is None else given.shape[1])
            table *= table.shape[1] ** -0.5 if given is None else float(given.std())
            if given is not None:
                table[MARKS:] = torch.from_numpy(given)
            return TextDecoder(width, table, self._counts(nodes, len(table)), given is not None, dropout)

        types = corpus.types_of(corpus.train)
        self.decoders: Any = nn.ModuleList(new_decoder(corpus.train[types == kind]) for kind in range(corpus.num_types))
        self._unigrams = [decoder.get_parameter("bias").detach().clone() for decoder in self.decoders]

    def forward(self, h: Tensor, nodes: np.ndarray) -> dict[str, Tensor]:
        """The mean cross-entropy for a word, and that of a model that knows only how common each word is."""
        total, unigram, count = h.new_zeros(()), torch.zeros(()), 0
        for kind, rows in _by_type(self._corpus, nodes):
            rows = rows[self._texts[nodes[rows], 0] != PADDING]
            if not len(rows):
                continue
            words = torch.from_numpy(self._texts[nodes[rows]]).long()
            words = words[:, : int((words != PADDING).sum(dim=1).max())]
            truth, words = words[:, 1:][words[:, 1:] != PADDING], to_device(words, h.device)
            logits = self.decoders[kind](rows_at(h, rows), words, words != PADDING)
            total = total + F.cross_entropy(logits, to_device(truth, h.device), reduction="sum")
            unigram, count = unigram - self._unigrams[kind][truth].sum(), count + len(truth)
        return {"attribute_loss": total / count, "unigram_loss": unigram / count} if count else {}

    def _counts(self, nodes: np.ndarray, size: int) -> Tensor:
        following = self._texts[nodes, 1:]
        return torch.from_numpy(np.bincount(following[following != PADDING], minlength=size))


def _by_type(corpus: Corpus, nodes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    types = corpus.types_of(nodes)
    return ((kind, np.flatnonzero(types == kind)) for kind in np.unique(types).tolist())
