"""Operations that the models share. Each runs a fused kernel on float32 CPU tensors, and stock torch otherwise."""

from farhop.models.ops.fused import dropout, linear_norm_act_drop, norm_act_drop
from farhop.models.ops.mixing import mix_affine
from farhop.models.ops.sparse import SparseRows, StackedRows

__all__ = ["SparseRows", "StackedRows", "dropout", "linear_norm_act_drop", "mix_affine", "norm_act_drop"]
