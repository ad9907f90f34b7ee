"""The arithmetic of trees and of span charts, so that each algorithm is written once.

Plain probabilities are quick. Where they would underflow, the algorithm runs again on logarithms.
Matrices are flat, and their rows are padded so that whole vectors can be read and written.
"""

from typing import Any

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.simd import (
    LANES,
    exp,
    full,
    load,
    maximum,
    minimum,
    padded,
    spread,
    store,
)
from latticework.arrays import Floats

PLAIN, LOG, MAX = 0, 1, 2


@inline
def one(ring: int) -> float:
    return 1.0 if ring == PLAIN else 0.0


@inline
def zero(ring: int) -> float:
    return 0.0 if ring == PLAIN else -np.inf


@inline
def times(ring: int, a: Any, b: Any) -> Any:
    """Of two numbers, or of two vectors."""
    return a * b if ring == PLAIN else a + b


@inline
def over(ring: int, a: float, b: float) -> float:
    return a / b if ring == PLAIN else a - b


@inline
def plus(ring: int, a: float, b: float) -> float:
    if ring == PLAIN:
        return a + b
    high, low = max(a, b), min(a, b)
    return float(high + np.log1p(np.exp(low - high))) if low > high - 40 else high


@inline
def as_log(ring: int, a: float) -> float:
    return float(np.log(a)) if ring == PLAIN else a


@inline
def as_probability(ring: int, a: float) -> float:
    """Huge logarithms are coarse, so one that stands for a probability can exceed 0."""
    return a if ring == PLAIN else float(np.exp(min(a, 0.0)))


@inline
def as_probabilities(ring: int, vector: Any) -> Any:
    return vector if ring == PLAIN else exp(minimum(vector, full(vector, 0)))


def row_stride(longest: int) -> int:
    """With a spare vector. An odd number of cache lines keeps a column out of one cache set."""
    return padded(longest) + LANES + LANES // 2


@inline
def clear(ring: int, table: Floats, start: int, stop: int) -> None:
    for j in range(start, stop, LANES):
        store(table, j, full(table, zero(ring)))


@inline
def copy(source: Floats, size: int, out: Floats) -> None:
    for j in range(np.uint64(size)):
        out[j] = source[j]


@inner
def dot(ring: int, a: Floats, b: Floats, size: int) -> float:
    total = zero(ring)
    if ring == PLAIN:
        for j in range(np.uint64(size)):
            total += a[j] * b[j]
        return total
    for j in range(np.uint64(size)):
        total = plus(LOG, total, a[j] + b[j])
    return total


@inline
def add_rows(
    ring: int,
    out: Floats,
    size: int,
    factors: Floats,
    step: int,
    rows: Floats,
    stride: int,
    count: int,
) -> None:
    """Add to out[:size] the sum over k < count of factors[k * step] times row k."""
    if ring == LOG:
        _log_add_rows(out, size, factors, step, rows, stride, count)
        return
    for j in range(0, size, LANES):
        even, odd = load(out, j), full(out, 0)  # Each sum has to wait for the one before it.
        if count & 1:
            odd = spread(factors, 0) * load(rows, j)
        for k in range(count & 1, count, 2):
            even += spread(factors, k * step) * load(rows, j + k * stride)
            odd += spread(factors, (k + 1) * step) * load(rows, j + (k + 1) * stride)
        store(out, j, even + odd)


@inner
def _log_add_rows(
    out: Floats, size: int, factors: Floats, step: int, rows: Floats, stride: int, count: int
) -> None:
    for j in range(0, size, LANES):
        before = top = load(out, j)
        for k in range(count):
            top = maximum(top, spread(factors, k * step) + load(rows, j + k * stride))
        total = exp(before - top)
        for k in range(count):
            total += exp(spread(factors, k * step) + load(rows, j + k * stride) - top)
        _store_log(out, j, total, top)


@inner
def _store_log(out: Floats, at: int, total: Any, top: Any) -> None:
    store(out, at, total)
    for j in range(at, at + LANES):
        out[j] = np.log(out[j])
    store(out, at, load(out, at) + top)


@inline
def add_products(
    ring: int, table: Floats, out: int, a: int, a_step: int, b: int, b_step: int, count: int
) -> None:
    """Add to the vector at `out` the products of `count` pairs of vectors, from `a` and `b` on."""
    if ring == LOG:
        _log_add_products(table, out, a, a_step, b, b_step, count)
        return
    total = load(table, out)
    if ring == PLAIN:
        for k in range(count):
            total += load(table, a + k * a_step) * load(table, b + k * b_step)
    else:
        for k in range(count):
            total = maximum(total, load(table, a + k * a_step) + load(table, b + k * b_step))
    store(table, out, total)


@inner
def _log_add_products(
    table: Floats, out: int, a: int, a_step: int, b: int, b_step: int, count: int
) -> None:
    before = top = load(table, out)
    for k in range(count):
        top = maximum(top, load(table, a + k * a_step) + load(table, b + k * b_step))
    total = exp(before - top)
    for k in range(count):
        total += exp(load(table, a + k * a_step) + load(table, b + k * b_step) - top)
    _store_log(table, out, total, top)
