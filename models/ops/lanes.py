"""Eight floats as one value in a Numba kernel, which LLVM keeps in the processor's vector registers.

Numba vectorises only long loops. An arc has a few heads of a few columns each, so its kernels spell the vectors out.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from farhop.models.ops.kernels import inlined
from farhop.models.ops.prefetch import emit_prefetch

LANES = 8
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(cgutils.int32_t, LANES)
# Below this, exp gives 0. A smaller weight adds nothing to a float32 sum, and its products would be slow denormals.
LEAST_EXPONENT = -60.0


class Lanes(types.Type):
    """Numba's type for the vector."""

    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    """Its form in LLVM."""

    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, FLOATS)


def in_every_lane(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, INTEGERS([0] * LANES))


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> Iterator[Any]:
    for value, kind in zip(arguments, signature.args, strict=True):
        if not isinstance(kind, Lanes):
            value = in_every_lane(builder, context.cast(builder, value, kind, types.float32))
        yield value


def _lanewise(emit: Callable[..., Any], *kinds: Any, gives: Any = None) -> Any:
    """An intrinsic's signature and code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, arguments))

    return (gives or Lanes())(*kinds), generate


def _call(builder: Any, name: str, *arguments: Any, gives: Any = FLOATS, **options: Any) -> Any:
    kind = ir.FunctionType(gives, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, **options)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    held = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = builder.add(builder.mul(arguments[1], builder.extract_value(held.shape, 1)), arguments[2])
    return builder.bitcast(builder.gep(held.data, [start]), FLOATS.as_pointer())


def forbid_unrolling(builder: Any) -> None:
    """Most loops here are short, and unrolling only lengthens their start. LLVM unrolls no loop that holds a call."""
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(nothing, [], attrs=("readnone", "nounwind"))


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Of a C-contiguous float32 matrix, from `column` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        forbid_unrolling(builder)
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=FLOATS)

    return Lanes()(matrix, types.intp, types.intp), generate


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(matrix, types.intp, types.intp, Lanes()), generate


@intrinsic
def ask_for(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Starts fetching the cache line of `matrix[row, column]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_prefetch(builder, _address(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def repeated(typing_context: Any, number: Any) -> Any:
    return _lanewise(lambda builder, vector: vector, number)


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        zero = ir.FloatType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero, vector, gives=zero.type, fastmath=("reassoc",))

    return _lanewise(emit, vector, gives=types.float32)


@intrinsic
def where_less(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _lanewise(emit, left, right, then, otherwise)


@intrinsic
def root(typing_context: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, vector: _call(builder, "sqrt", vector), vector)


@intrinsic
def _rounded(typing_context: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, vector: _call(builder, "rint", vector), vector)


@intrinsic
def _two_to_the(typing_context: Any, whole: Any) -> Any:
    """Writes the exponent's bits."""

    def emit(builder: Any, whole: Any) -> Any:
        biased = builder.add(builder.fptosi(whole, INTEGERS), INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(biased, INTEGERS([23] * LANES)), FLOATS)

    return _lanewise(emit, whole)


@intrinsic
def masks(typing_context: Any, first_key: Any, second_key: Any, column: Any, cut: Any, boost: Any) -> Any:
    """The dropout mask of kernels.py, for the columns from `column` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_key, second_key, column, cut, boost = (in_every_lane(builder, value) for value in arguments)

        def mixed(h: Any, shift: int, factor: int) -> Any:
            return builder.mul(builder.xor(h, builder.lshr(h, INTEGERS([shift] * LANES))), INTEGERS([factor] * LANES))

        columns = builder.add(column, INTEGERS(list(range(LANES))))
        h = mixed(builder.add(first_key, builder.mul(columns, INTEGERS([0x9E3779B9] * LANES))), 16, 0x85EBCA6B)
        h = mixed(builder.xor(h, second_key), 13, 0xC2B2AE35)
        return builder.select(builder.icmp_unsigned(">=", h, cut), boost, FLOATS(None))

    return Lanes()(*[types.uint32] * 4, types.float32), generate


def _define(symbol: Any, instruction: str) -> None:
    """The operator between two vectors, or a vector and a number."""

    @type_callable(symbol)
    def result_type(typing_context: Any) -> Any:
        return lambda left, right: Lanes() if Lanes() in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_as_vectors(context, builder, signature, arguments), flags=("contract",))

    for kinds in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(symbol, *kinds)(generate)


for _symbol, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _symbol), _instruction)


@inlined
def exp(x: Any) -> Any:
    """For x up to about 0, within 3e-7 of the result: a power of two, times Taylor's series for the rest."""
    whole = _rounded(where_less(LEAST_EXPONENT, x, x, LEAST_EXPONENT) * 1.4426950408889634)
    # ln 2 in two parts, of which the first has an exact product.
    rest = x - whole * 0.693359375 + whole * 2.1219444005469057e-4
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720))))))
    return where_less(x, LEAST_EXPONENT, 0, series * _two_to_the(whole))
