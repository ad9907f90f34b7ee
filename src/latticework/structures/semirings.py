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
    lane_sum,
    load,
    maximum,
    minimum,
    padded,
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


@inline
def dot(ring: int, a: Floats, b: Floats, size: int) -> Any:
    """One of the two must be zero from `size` to the end of its vector."""
    if ring != PLAIN:
        return _log_dot(a, b, size)
    total = full(a, 0)
    for j in range(0, size, LANES):
        total += load(a, j) * load(b, j)
    return lane_sum(total)


@inner
def _log_dot(a: Floats, b: Floats, size: int) -> float:
    total = -np.inf
    for j in range(size):
        total = plus(LOG, total, a[j] + b[j])
    return total


@inline
def add_scaled(ring: int, out: Floats, factor: float, row: Floats, size: int) -> None:
    """`row` must be zero from `size` to the end of its vector."""
    if ring != PLAIN:
        _log_add_scaled(out, factor, row, size)
        return
    for j in range(0, size, LANES):
        store(out, j, load(out, j) + full(out, factor) * load(row, j))


@inner
def _log_add_scaled(out: Floats, factor: float, row: Floats, size: int) -> None:
    for j in range(size):
        out[j] = plus(LOG, out[j], factor + row[j])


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
    store(table, out, total)
    for j in range(out, out + LANES):
        table[j] = np.log(table[j])
    store(table, out, load(table, out) + top)
