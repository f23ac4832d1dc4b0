"""Boosted trees on summaries of the neighbourhood."""

import sys
from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
import torch.nn.functional as F
import xxhash
from annotated_types import Interval
from torch import Tensor, nn

from farhop.data import Schema
from farhop.data.errors import MissingLibrary
from farhop.models.inputs import LabelInputs, MetapathSummaryInputs, SummaryInputs
from farhop.models.metapaths import Metapaths, metapath_inputs
from farhop.models.settings import Hops, Size, TwoOrMore

# After torch, which on macOS crashes if LightGBM's OpenMP was loaded first (LightGBM issue 6595).
try:
    import lightgbm
except (ImportError, OSError) as error:
    openmp = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
    remedy = f"Install OpenMP, as with: {openmp}" if isinstance(error, OSError) else "Run: pip install lightgbm"
    raise MissingLibrary(f"The trees need LightGBM, which does not load ({error}). {remedy}") from error
if sys.platform == "darwin":
    # Reading a stored model takes no `num_threads`, and only the C API has this limit.
    lightgbm.basic._LIB.LGBM_SetMaxThreads(1)

SomeShare = Annotated[float, Interval(gt=0, le=1)]
Means = Tensor | list[Tensor]
CHECKSUM_BYTES = 8
SEPARATOR = b"\0"


def threads() -> int:
    """For LightGBM. On macOS its OpenMP is not torch's, and crashes on several threads (pytorch issue 191933)."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def _components(rows: Any, basis: Tensor) -> Tensor:
    return (rows.double() @ basis if isinstance(rows, Tensor) else torch.from_numpy(rows @ basis.numpy())).float()


class Trees(nn.Module):
    r"""Gradient-boosted trees on a node's columns and on aggregates of its neighbours', as in `GADBench
    <https://arxiv.org/abs/2306.12251>`_ and `GraphLand <https://arxiv.org/abs/2409.14500>`_. LightGBM grows them.

    .. math::
        z_i = b + \sum_t f_t\big(x_i, \; (T^k X)_i, \; \max_{j \in N(i)} x_j, \; \min_{j \in N(i)} x_j, \; s_i\big)

    :math:`T` is the mean over neighbours, and :math:`s_i` holds the degrees, their own summaries, and the known labels
    nearby. `train.lr` shrinks each tree, and `train.weight_decay` is the L2 penalty on its leaves.

    Args:
        hops: The means are kept for k = 1..`hops`.
        label_hops, label_folds: How far labels are looked for, and the folds that cross-fit them. 0 hops for none.
        wide_from, components: From this many features on, the neighbours' extremes are left out, and their means are
            cut to this many principal components. The node's own columns stay, and gain their components.
        rounds: Of boosting in one epoch. A round adds a tree for each class or label, and one in all for two classes.
        leaves, leaf_size: The most leaves of a tree, and the fewest training nodes in a leaf. Half of a mean
            class is always enough.
        column_share, row_share: What each split, and each round, draws from.
        metapaths: On a typed graph, the means follow at most so many metapaths, and there are no extremes. None merges
            the types.

    Shapes:
        own (B, F), perhaps a SciPy matrix; means (M, B, F), for each direction and hop, of the components if there
        are any; others (B, S); output (B, C)
    """

    features_optional = True
    basis: Tensor | None
    bias: Tensor

    def __init__(
        self,
        *,
        num_features: int | None,
        num_classes: int,
        graph_schema: Schema | None = None,
        hops: Hops,
        label_hops: Annotated[int, Interval(ge=0, le=8)],
        label_folds: TwoOrMore,
        wide_from: Size,
        components: Size,
        rounds: Size,
        leaves: Annotated[int, Interval(ge=2, le=2**17)],
        leaf_size: Size,
        column_share: SomeShare,
        row_share: SomeShare,
        metapaths: Metapaths | None = None,
    ) -> None:
        super().__init__()
        width = num_features or 0
        kept = min(components, width) if width >= wide_from else None
        labels = LabelInputs(label_hops, every_hop=True, folds=label_folds) if label_hops else None
        self.inputs: SummaryInputs | MetapathSummaryInputs = SummaryInputs(hops, labels, kept)
        # On metapaths: for the own columns and each mean, their rows of the basis.
        self._basis_rows: list[int] | None = None
        if graph_schema and metapaths:
            paths = metapath_inputs(graph_schema, metapaths, hops, label_hops, label_folds)
            self.inputs = MetapathSummaryInputs(**vars(paths), wide_from=wide_from)
            widths = [0] * (() not in paths.paths) + list(paths.widths)
            self._basis_rows = [each if each >= wide_from else 0 for each in widths]
            width, kept = sum(self._basis_rows), min([components, *filter(None, self._basis_rows)])
        self.register_buffer("basis", torch.zeros(width, kept) if width and kept else None)
        self.register_buffer("bias", torch.zeros(num_classes))
        self.rounds = rounds
        self.growth = {
            "num_leaves": leaves,
            "min_data_in_leaf": leaf_size,
            "feature_fraction_bynode": column_share,
            "bagging_fraction": row_share,
            "bagging_freq": 1,
        }
        # One model of LightGBM's for each epoch. Their outputs add up.
        self._texts: list[bytes] = []
        self._boosters: list[lightgbm.Booster] = []

    @property
    def epochs(self) -> int:
        return len(self._texts)

    def add(self, text: bytes) -> None:
        """Appends an epoch's trees, in LightGBM's text format."""
        self._texts.append(text)
        self._boosters.append(lightgbm.Booster(model_str=text.decode()))

    def fit_basis(self, own: Tensor, means: Means) -> None:
        """From some nodes' rows. Only metapaths have components of their own, so other `means` are left out."""
        for rows, basis in zip([own, *means], self._bases(self.basis, len(means)), strict=True):
            if basis is not None:
                directions = torch.pca_lowrank(rows, min(basis.shape[1], len(rows)), niter=4)[2]
                basis[:, : directions.shape[1]] = directions

    def _bases(self, basis: Tensor | None, means: int) -> list[Tensor | None]:
        """For the own columns and each mean. None leaves it as it is."""
        if basis is None or self._basis_rows is None:
            return [basis] * (1 + means)
        return [part if len(part) else None for part in basis.split(self._basis_rows)]

    def _blocks(self, own: Tensor, means: Means) -> list[tuple[Tensor, Tensor | None]]:
        """The table's parts between the own columns and the others, each with its basis."""
        # In double precision, so that a row does not cross a threshold with the rounding of another batch or machine.
        first, *bases = self._bases(None if self.basis is None else self.basis.cpu().double(), len(means))
        return [(own[:, :0], None) if first is None else (own, first), *zip(means, bases, strict=True)]

    def table(self, own: Any, means: Means, others: Tensor) -> Any:
        """As sparse as `own` is."""
        first, *further = self._blocks(own, means)
        blocks = [first, *((x, basis if self._basis_rows else None) for x, basis in further)]
        rest = [x if basis is None else _components(x, basis) for x, basis in blocks]
        if isinstance(own, Tensor):
            return torch.cat([own, *rest, others], dim=1).numpy()
        # LightGBM takes no csr_array.
        parts = own, torch.cat([*rest, others], dim=1).numpy()
        return scipy.sparse.hstack([scipy.sparse.csr_matrix(part) for part in parts], "csr")

    def forward(self, own: Any, means: Means, others: Tensor) -> Tensor:
        table, start = self.table(own, means, others), self.bias.cpu().repeat(len(others), 1)
        return sum((self.added_in(epoch, table) for epoch in range(self.epochs)), start)

    def added_in(self, epoch: int, table: Any) -> Tensor:
        outputs = self._boosters[epoch].predict(table, raw_score=True, num_threads=threads())
        return self.as_logits(np.asarray(outputs))

    def as_logits(self, outputs: np.ndarray) -> Tensor:
        """From LightGBM's shape, (B,) or (B, C). The single output for two classes is the second one's logit."""
        columns = torch.from_numpy(outputs).float().reshape(len(outputs), -1)
        return F.pad(columns, (len(self.bias) - columns.shape[1], 0))

    def contributions(
        self, own: Any, means: Means, others: Tensor, answers: Tensor
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        """What each value of the three arguments adds to the logits times `answers`, by TreeSHAP.

        A component's part goes to the columns by their squared weights in it.
        """
        own = own if isinstance(own, Tensor) else torch.from_numpy(own.toarray())
        table = self.table(own, means, others)
        total = torch.zeros(table.shape, dtype=torch.float64)
        for booster in self._boosters:
            parts = torch.from_numpy(booster.predict(table, pred_contrib=True, num_threads=threads()))
            # Each output ends with its mean.
            parts = parts.view(len(table), -1, table.shape[1] + 1)[..., :-1]
            total += (parts * answers[:, -parts.shape[1] :, None]).sum(dim=1)
        at_own, between, at_others = total.tensor_split([own.shape[1], table.shape[1] - others.shape[1]], dim=1)
        blocks = self._blocks(own, means)
        pieces = between.split([(x if basis is None else basis).shape[1] for x, basis in blocks], dim=1)
        pairs = zip(pieces, blocks, strict=True)
        first, *spread = (piece if basis is None else piece @ basis.square().T for piece, (_, basis) in pairs)
        return at_own + first if first.numel() else at_own, spread, at_others

    def get_extra_state(self) -> Tensor:
        texts = SEPARATOR.join(self._texts)
        return torch.frombuffer(bytearray(xxhash.xxh3_64_digest(texts) + texts), dtype=torch.uint8)

    def set_extra_state(self, state: Any) -> None:
        stored = state.cpu().numpy().tobytes()
        # LightGBM's parser may end the process on damaged text.
        if xxhash.xxh3_64_digest(texts := stored[CHECKSUM_BYTES:]) != stored[:CHECKSUM_BYTES]:
            raise RuntimeError("its trees are damaged")
        self._texts, self._boosters = [], []
        for text in filter(None, texts.split(SEPARATOR)):
            self.add(text)
