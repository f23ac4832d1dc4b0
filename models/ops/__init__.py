"""Operations that the models share. Each runs a fused kernel on float32 CPU tensors, and stock torch otherwise."""

from farhop.models.ops.aggregation import ArcMatrix, full_precision
from farhop.models.ops.arcs import Arcs
from farhop.models.ops.attention import Score, attend
from farhop.models.ops.fused import dropout, dropout_each, linear_norm_act_drop, norm_act_drop
from farhop.models.ops.maxima import maximum
from farhop.models.ops.mixing import mix_affine
from farhop.models.ops.products import add_linear, linear
from farhop.models.ops.sparse import SparseRows, SpreadRows, StackedRows

__all__ = [
    "ArcMatrix",
    "Arcs",
    "Score",
    "SparseRows",
    "SpreadRows",
    "StackedRows",
    "add_linear",
    "attend",
    "dropout",
    "dropout_each",
    "full_precision",
    "linear",
    "linear_norm_act_drop",
    "maximum",
    "mix_affine",
    "norm_act_drop",
]
