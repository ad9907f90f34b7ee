"""Operations on padded rows. A row is `width` numbers of a flat array, from position `at`."""

from typing import Any

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.simd import (
    LANES,
    exp,
    full,
    lane_max,
    lane_sum,
    load,
    maximum,
    spread,
    store,
)
from latticework.arrays import Floats


@inline
def row_max(rows: Floats, at: int, width: int) -> Any:
    top = load(rows, at)
    for j in range(LANES, width, LANES):
        top = maximum(top, load(rows, at + j))
    return lane_max(top)


@inline
def is_zero(row: Any) -> Any:
    return lane_max(maximum(row, full(row, 0) - row)) == 0


@inline
def lower_to_zero(rows: Floats, at: int, width: int) -> Any:
    """Subtract a row's maximum from it, and return that maximum."""
    top = row_max(rows, at, width)
    if top > -np.inf:
        for j in range(at, at + width, LANES):
            store(rows, j, load(rows, j) - full(rows, top))
    return top


@inner
def log_sum_exp(rows: Floats, at: int, width: int) -> Any:
    top = row_max(rows, at, width)
    total = full(rows, 0)
    for j in range(at, at + width, LANES):
        total += exp(load(rows, j) - full(rows, top))
    return top + np.log(lane_sum(total))


@inline
def weighted_sum(factors: Floats, at: int, count: int, rows: Floats, first: int, width: int) -> Any:
    """One vector of the sum over i < count of factors[at + i] * (row i, from `first`)."""
    # Four sums, because each addition has to wait for the one before it.
    a = b = c = d = full(rows, 0)
    for _ in range(count >> 2):
        a += spread(factors, at) * load(rows, first)
        b += spread(factors, at + 1) * load(rows, first + width)
        c += spread(factors, at + 2) * load(rows, first + 2 * width)
        d += spread(factors, at + 3) * load(rows, first + 3 * width)
        at += 4
        first += 4 * width
    if count & 2:
        c += spread(factors, at) * load(rows, first)
        d += spread(factors, at + 1) * load(rows, first + width)
        at += 2
        first += 2 * width
    if count & 1:
        b += spread(factors, at) * load(rows, first)
    return (a + b) + (c + d)


@inline
def best_sum(terms: Floats, at: int, count: int, rows: Floats, first: int, width: int) -> Any:
    """One vector of the maximum over i < count of terms[at + i] + (row i, from `first`)."""
    top = full(rows, -np.inf)
    for i in range(count):
        top = maximum(top, spread(terms, at + i) + load(rows, first + i * width))
    return top


@inner
def outer_products(
    left: Floats, stride: int, count: int, right: Floats, width: int, length: int, out: Floats
) -> None:
    """out[i] = the sum over t < length of left[t * stride + i] * (row t of `right`), for i < count.

    Works on four rows at a time, so `out` and the rows of `left` need room for a multiple of four.
    """
    for i in range(0, count, 4):
        for j in range(0, width, LANES):
            a = b = c = d = full(out, 0)
            for t in range(length):
                row, at = load(right, t * width + j), t * stride + i
                a += spread(left, at) * row
                b += spread(left, at + 1) * row
                c += spread(left, at + 2) * row
                d += spread(left, at + 3) * row
            store(out, i * width + j, a)
            store(out, (i + 1) * width + j, b)
            store(out, (i + 2) * width + j, c)
            store(out, (i + 3) * width + j, d)


@inner
def copy_rows(source: Floats, size: int, out: Floats) -> None:
    for j in range(0, size, LANES):
        store(out, j, load(source, j))


@inner
def scale_rows(rows: Floats, size: int, factor: float) -> None:
    for j in range(0, size, LANES):
        store(rows, j, load(rows, j) * full(rows, factor))


@inner
def add_rows(source: Floats, size: int, factor: float, out: Floats) -> None:
    """out[:size] += factor * source[:size]"""
    for j in range(0, size, LANES):
        store(out, j, load(out, j) + full(out, factor) * load(source, j))
