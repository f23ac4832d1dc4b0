"""A hint for Numba kernels that gather from arrays larger than the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# LLVM's options: for reading, kept at every level of the cache, as data.
OPTIONS = (0, 3, 1)


def emit_prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * len(OPTIONS)])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, OPTIONS)])


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]`: an element of a vector, or both ends of a matrix's row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        held = context.make_array(array)(context, builder, arguments[0])
        stride = builder.extract_value(held.strides, 0)
        start = builder.gep(builder.bitcast(held.data, cgutils.voidptr_t), [builder.mul(arguments[1], stride)])
        emit_prefetch(builder, start)
        if array.ndim > 1:
            emit_prefetch(builder, builder.gep(start, [builder.sub(stride, stride.type(1))]))
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
