"""A hint for Numba kernels that gather from arrays larger than the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# LLVM's options: for reading, kept at every level of the cache, as data.
OPTIONS = (0, 3, 1)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]`: an element of a vector, or both ends of a matrix's row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        held = context.make_array(array)(context, builder, arguments[0])
        stride = builder.extract_value(held.strides, 0)
        start = builder.gep(builder.bitcast(held.data, cgutils.voidptr_t), [builder.mul(arguments[1], stride)])
        kind = ir.FunctionType(ir.VoidType(), [start.type, *[cgutils.int32_t] * len(OPTIONS)])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for address in [start, builder.gep(start, [builder.sub(stride, stride.type(1))])][: array.ndim]:
            builder.call(hint, [address, *map(cgutils.int32_t, OPTIONS)])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
