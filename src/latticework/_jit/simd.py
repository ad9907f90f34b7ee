"""Explicit vectors of 16 floats for compiled code.

Label counts are too small for LLVM's loop vectoriser to pay, so rows are padded to whole vectors
and the kernels work on these directly. LLVM splits a vector into the registers that the processor
has. Arrays are flat and C-contiguous, and no position is checked.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from latticework._jit.registry import Array, Builder, Int, Lane, Vector, intrinsic

LANES = 16
CONTRACT = ("contract",)  # LLVM's flag that lets a product and a sum become one instruction

_I32 = ir.IntType(32)


def padded(count: int) -> int:
    """The width of a row of `count` numbers, in whole vectors."""
    return -(-count // LANES) * LANES


def _vector_address(builder: Builder, array: Array, position: Int) -> Any:
    vector = ir.VectorType(array.type.pointee, LANES)
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def _splat(builder: Builder, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, LANES), None))


def _larger(builder: Builder, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Builder, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    size = LANES
    while size > 1:
        size //= 2
        halves = (list(range(start, start + size)) for start in (0, size))
        picks = (ir.Constant(ir.VectorType(_I32, size), half) for half in halves)
        vector = combine(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))
    return builder.extract_element(vector, _I32(0))


@intrinsic
def load(builder: Builder, array: Array, position: Int) -> Vector:
    """array[position : position + LANES]"""
    return builder.load(_vector_address(builder, array, position), align=4)


@intrinsic
def store(builder: Builder, array: Array, position: Int, vector: Vector) -> None:
    """array[position : position + LANES] = vector"""
    builder.store(vector, _vector_address(builder, array, position), align=4)


@intrinsic
def spread(builder: Builder, array: Array, position: Int) -> Vector:
    """array[position] in every lane."""
    return _splat(builder, builder.load(builder.gep(array, [position])))


@intrinsic
def full(builder: Builder, like: Any, scalar: Lane) -> Vector:
    """A number in every lane, in the precision of the array or vector `like`."""
    return _splat(builder, scalar)


@intrinsic
def rounded(builder: Builder, like: Any, scalar: Lane) -> Lane:
    """A number in the precision of the array or vector `like`."""
    return scalar


@intrinsic
def maximum(builder: Builder, a: Vector, b: Vector) -> Vector:
    return _larger(builder, a, b)


@intrinsic
def minimum(builder: Builder, a: Vector, b: Vector) -> Vector:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@intrinsic
def choose(builder: Builder, a: Vector, b: Vector, bits: Int) -> Vector:
    """Lanes of `a` where a bit of `bits` is set, and of `b` elsewhere."""
    mask = builder.trunc(bits, ir.IntType(LANES))
    return builder.select(builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES)), a, b)


@intrinsic
def lane_sum(builder: Builder, vector: Vector) -> Lane:
    return _fold(builder, vector, builder.fadd)


@intrinsic
def lane_max(builder: Builder, vector: Vector) -> Lane:
    return _fold(builder, vector, lambda a, b: _larger(builder, a, b))


@intrinsic
def prefetch(builder: Builder, array: Array, position: Int) -> None:
    """Start loading the cache line of array[position]. Any position is harmless."""
    address = builder.bitcast(builder.gep(array, [position]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(function, [address, _I32(0), _I32(3), _I32(1)])


@intrinsic
def exp(builder: Builder, x: Vector) -> Vector:
    """e^x for x below overflow, to a few ulps. A result near underflow, or of NaN, is zero."""
    bits = 32 if x.type.element == ir.FloatType() else 64
    mantissa, bias, degree, lowest = (23, 127, 6, -85.0) if bits == 32 else (52, 1023, 12, -705.0)
    integers = ir.VectorType(ir.IntType(bits), LANES)

    def number(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [value] * LANES)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=CONTRACT), c, flags=CONTRACT)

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
