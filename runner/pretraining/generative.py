"""GPT-GNN's objective."""

import math
from collections import defaultdict
from typing import Annotated, Literal

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from farhop.data.errors import FarhopError
from farhop.data.propagation.typed_adjacency import SELF_LOOP
from farhop.data.tensors import to_device
from farhop.models.decoders import Matcher
from farhop.models.settings import DropRate, OneOrMore, Share
from farhop.runner.pretraining import masking
from farhop.runner.pretraining.attributes import TextGenerator, VectorGenerator
from farhop.runner.pretraining.batches import Batch
from farhop.runner.pretraining.corpus import Corpus
from farhop.runner.pretraining.negatives import Queue, draw_negatives
from farhop.runner.pretraining.objective import Encode, Objective, rows_at

# A relation with fewer masked edges in a step is skipped.
FEWEST_MASKED_EDGES = 9
ROWS_FOR_THE_TOKEN = 1024


class Generative(Objective):
    r"""From `"GPT-GNN: Generative Pre-Training of Graph Neural Networks" <https://arxiv.org/abs/2006.15437>`_.

    .. math::
        L = r \, \mathrm{distance}(\mathrm{Dec}_{\tau(i)}(h^A_i), X_i)
            - (1 - r) \log \frac{\exp s_\phi(i, j)}{\sum_{k \in \{j\} \cup \mathrm{negatives}} \exp s_\phi(i, k)}

    over the targets :math:`i` and their masked edges :math:`(i, j)`. A target's attribute copy, whose input is a
    learnt token, gives :math:`h^A_i`. The target itself gives the embedding that :math:`s_\phi` matches.

    Args:
        attribute_weight: :math:`r`.
        mask_rate, hide_edges: The share of the targets' edges to generate, and whether the encoder loses them.
        separation: Otherwise the copy stands in for its target throughout.
        order: Messages flow both ways, as `released`, or only from earlier to later nodes, as in the `paper`.
        attributes, distance: Generate the feature `vector`, by `cosine` or squared `l2` distance, or the `text`.
        negatives, queue: For each edge, how many come from its subgraph, and by the last epoch from earlier ones.
        temperature, dropout: Of the decoders.
        word_vectors, word_width, min_word_count, max_words: See :class:`TextGenerator`.
    """

    # The other types' features are often means of their neighbours', and learning to generate those does harm.
    suits_every_type = False

    def __init__(
        self,
        corpus: Corpus,
        width: int,
        *,
        attribute_weight: Share,
        mask_rate: Share,
        hide_edges: bool,
        separation: bool,
        order: Literal["released", "paper"],
        attributes: Literal["vector", "text"],
        distance: Literal["cosine", "l2"],
        negatives: PositiveInt,
        queue: NonNegativeInt,
        temperature: PositiveFloat,
        dropout: DropRate,
        word_vectors: str | None,
        word_width: Annotated[int, Field(ge=1, le=4096)],
        min_word_count: PositiveInt,
        max_words: OneOrMore,
    ) -> None:
        super().__init__()
        if attribute_weight < 1 and not mask_rate:
            raise FarhopError("objective.mask_rate=0 leaves no edge to generate. Add objective.attribute_weight=1.")
        self._weight, self._mask_rate, self._hide_edges = attribute_weight, mask_rate, hide_edges
        self._separation, self._ordered, self._negatives, self._queue = separation, order == "paper", negatives, queue
        self._queues: dict[int, Queue] = defaultdict(Queue)

        self.token = nn.Parameter(
            torch.tensor(corpus.features[np.sort(corpus.train[:ROWS_FOR_THE_TOKEN])].mean(axis=0))
        )
        kinds = corpus.graph.schema.arc_kinds if corpus.graph.schema else 2
        self.matchers = nn.ModuleDict(
            {str(kind): Matcher(width, width, dropout, temperature) for kind in range(kinds) if kind != SELF_LOOP}
        )
        self.attributes: VectorGenerator | TextGenerator
        if attributes == "vector":
            self.attributes = VectorGenerator(corpus, width, distance, dropout, temperature)
        else:
            self.attributes = TextGenerator(corpus, width, dropout, word_vectors, word_width, min_word_count, max_words)
            self.identity = self.attributes.identity

    def forward(self, encode: Encode, batch: Batch, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        shown, masked, number = self.disguise(batch, random)
        h = encode(shown, self.token)
        losses: dict[str, Tensor] = {}
        if self._weight > 0:
            losses |= self.attributes(h[len(batch.nodes) :], batch.nodes[batch.targets])
        if self._weight < 1:
            losses |= self._edge_loss(rows_at(h, number), batch, masked, random, math.floor(self._queue * done))
        weights = {"attribute_loss": self._weight, "edge_loss": 1 - self._weight}
        terms = [weight * losses[name] for name, weight in weights.items() if name in losses]
        return {"loss": torch.stack(terms).sum(), **losses} if terms else {}

    def disguise(self, batch: Batch, random: np.random.Generator) -> tuple[Batch, Batch, np.ndarray]:
        """What the encoder is shown, the arcs to generate, and the row that holds each node's embedding."""
        shown = masking.in_random_order(batch, random) if self._ordered else batch
        observed, masked = masking.mask_edges(shown, self._mask_rate, random)
        shown, number = observed if self._hide_edges else shown, np.arange(len(batch.nodes))
        if not self._separation:
            shown, number = masking.with_targets_replaced(shown)
        elif self._weight > 0:
            shown = masking.with_attribute_copies(shown)
        return shown, masked, number

    def get_extra_state(self) -> list[tuple[int, Tensor]]:
        """torch adds this to the state_dict."""
        return [(relation, queue.entries) for relation, queue in self._queues.items() if len(queue.entries)]

    def set_extra_state(self, state: list[tuple[int, Tensor]]) -> None:
        self._queues.clear()
        for relation, entries in state:
            self._queues[relation].push(entries.to(self.token.device), len(entries))

    def summarise(self, means: dict[str, float]) -> dict[str, float]:
        if "unigram_loss" not in means:
            return {}
        return {"perplexity": math.exp(means["attribute_loss"]), "unigram_perplexity": math.exp(means["unigram_loss"])}

    def _edge_loss(
        self, h: Tensor, batch: Batch, masked: Batch, random: np.random.Generator, allowance: int
    ) -> dict[str, Tensor]:
        """The mean over each relation's masked edges, and then over the relations."""
        keys, losses = F.normalize(h, dim=1), []
        for relation in np.flatnonzero(np.bincount(masked.relations) >= FEWEST_MASKED_EDGES).tolist():
            edges, queue = masked.keep(masked.relations == relation), self._queues[relation]
            queries = self.matchers[str(relation)].query(rows_at(h, edges.receivers))  # type: ignore[operator]
            pool, chosen = draw_negatives(batch, relation, edges.receivers, self._negatives, random)
            true = (queries * rows_at(keys, edges.senders)).sum(dim=1, keepdim=True)
            left_out = to_device(torch.from_numpy(~chosen), h.device)
            scores = [true, (queries @ rows_at(keys, pool).T).masked_fill(left_out, -math.inf)]
            if self.training and allowance:
                if (queued := queue.slices(len(queries), allowance)) is not None:
                    scores.append(torch.bmm(queries.unsqueeze(1), queued.mT).squeeze(1))
                sources = np.flatnonzero(np.bincount(batch.senders[batch.relations == relation]))
                queue.push(rows_at(keys, random.permutation(sources)), allowance * len(queries))
            losses.append(-torch.cat(scores, dim=1).log_softmax(dim=1)[:, 0].mean())
        return {"edge_loss": torch.stack(losses).mean()} if losses else {}
