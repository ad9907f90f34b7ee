"""Explicit vectors of 16 floats for compiled code.

Label counts are too small for LLVM's loop vectoriser to pay, so rows are padded to whole vectors
and the kernels work on these directly. LLVM splits a vector into the registers that the processor
has. Arrays are flat and C-contiguous, and no position is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_I32 = ir.IntType(32)
_FLAGS = ("contract",)


def padded(count: int) -> int:
    """The width of a row of `count` numbers, in whole vectors."""
    return -(-count // LANES) * LANES


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(context, builder, argument types, *arguments)` into a compiled function.

    `result` maps the argument types to the type of the result.
    """

    def register(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(context, builder, signature.args, *arguments)

        def one(context: Any, a: Any) -> Any:
            return result(a)(a), lower

        def two(context: Any, a: Any, b: Any) -> Any:
            return result(a)(a, b), lower

        def three(context: Any, a: Any, b: Any, c: Any) -> Any:
            return result(a)(a, b, c), lower

        return intrinsic((one, two, three)[emit.__code__.co_argcount - 4])

    return register


# The result's type follows from the first argument: an array or a vector.
_gives_vector = _operation(lambda first: Vector(first.dtype))
_gives_scalar = _operation(lambda first: first.dtype)
_gives_nothing = _operation(lambda first: types.void)


def _address(context: Any, builder: Any, kinds: Any, array: Any, position: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, array).data
    return builder.gep(data, [context.cast(builder, position, kinds[1], types.intp)])


def _splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, LANES), None))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    size = LANES
    while size > 1:
        size //= 2
        halves = (list(range(start, start + size)) for start in (0, size))
        picks = (ir.Constant(ir.VectorType(_I32, size), half) for half in halves)
        vector = combine(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))
    return builder.extract_element(vector, _I32(0))


@_gives_vector
def load(context: Any, builder: Any, kinds: Any, array: Any, position: Any) -> Any:
    """array[position : position + LANES]"""
    address = _address(context, builder, kinds, array, position)
    vector = context.get_value_type(Vector(kinds[0].dtype))
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)


@_gives_nothing
def store(context: Any, builder: Any, kinds: Any, array: Any, position: Any, vector: Any) -> Any:
    """array[position : position + LANES] = vector"""
    address = _address(context, builder, kinds, array, position)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)
    return context.get_dummy_value()


@_gives_vector
def spread(context: Any, builder: Any, kinds: Any, array: Any, position: Any) -> Any:
    """array[position] in every lane."""
    return _splat(builder, builder.load(_address(context, builder, kinds, array, position)))


@_gives_vector
def full(context: Any, builder: Any, kinds: Any, like: Any, scalar: Any) -> Any:
    """A number in every lane, in the precision of the array or vector `like`."""
    return _splat(builder, context.cast(builder, scalar, kinds[1], kinds[0].dtype))


@_gives_vector
def one_hot(context: Any, builder: Any, kinds: Any, like: Any, lane: Any) -> Any:
    """1 in the given lane, if there is one of that number, and 0 in the others."""
    vector = context.get_value_type(Vector(kinds[0].dtype))
    wanted = _splat(builder, context.cast(builder, lane, kinds[1], types.int32))
    found = builder.icmp_signed("==", wanted, ir.Constant(wanted.type, list(range(LANES))))
    return builder.uitofp(found, vector)


@_gives_scalar
def rounded(context: Any, builder: Any, kinds: Any, like: Any, scalar: Any) -> Any:
    """A number in the precision of the array or vector `like`."""
    return context.cast(builder, scalar, kinds[1], kinds[0].dtype)


@_gives_vector
def maximum(context: Any, builder: Any, kinds: Any, a: Any, b: Any) -> Any:
    return _larger(builder, a, b)


@_gives_vector
def minimum(context: Any, builder: Any, kinds: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_gives_vector
def choose(context: Any, builder: Any, kinds: Any, a: Any, b: Any, bits: Any) -> Any:
    """Lanes of `a` where a bit of the uint16 `bits` is set, and of `b` elsewhere."""
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), a, b)


@_gives_scalar
def lane_sum(context: Any, builder: Any, kinds: Any, vector: Any) -> Any:
    return _fold(builder, vector, builder.fadd)


@_gives_scalar
def lane_max(context: Any, builder: Any, kinds: Any, vector: Any) -> Any:
    return _fold(builder, vector, lambda a, b: _larger(builder, a, b))


@_gives_nothing
def prefetch(context: Any, builder: Any, kinds: Any, array: Any, position: Any) -> Any:
    """Start loading the cache line of array[position]. Any position is harmless."""
    address = builder.bitcast(_address(context, builder, kinds, array, position), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _I32(0), _I32(3), _I32(1)])
    return context.get_dummy_value()


@_gives_vector
def exp(context: Any, builder: Any, kinds: Any, x: Any) -> Any:
    """e^x for x below overflow, to a few ulps. A result near underflow, or of NaN, is zero."""
    bits = kinds[0].dtype.bitwidth
    mantissa, bias, degree, lowest = (23, 127, 6, -85.0) if bits == 32 else (52, 1023, 12, -705.0)
    integers = ir.VectorType(ir.IntType(bits), LANES)

    def number(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [value] * LANES)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FLAGS), c, flags=_FLAGS)

    # x = n log 2 + r. Adding `magic` rounds to an integer, and leaves n + bias in the low bits.
    magic = number(1.5 * 2.0**mantissa + bias)
    shifted = multiply_add(x, number(1 / math.log(2)), magic)
    n = builder.fsub(shifted, magic)
    # log 2 in two parts, the first so short that its product with n is exact.
    r = multiply_add(n, number(-0.693359375), x)
    r = multiply_add(n, number(2.1219444005469058e-4), r)
    series = number(1 / math.factorial(degree))
    for k in reversed(range(degree)):
        series = multiply_add(series, r, number(1 / math.factorial(k)))
    power = builder.shl(builder.bitcast(shifted, integers), number(mantissa, integers))
    value = builder.fmul(series, builder.bitcast(power, x.type))
    return builder.select(builder.fcmp_ordered(">", x, number(lowest)), value, number(0.0))


def _register_operator(function: Any, instruction: str) -> None:
    def typer(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=_FLAGS)

    type_callable(function)(typer)
    lower_builtin(function, Vector, Vector)(lower)


for _function, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _register_operator(_function, _instruction)
