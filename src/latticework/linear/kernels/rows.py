"""Products with a matrix whose rows are sparse or dense. Its values are float32 or float64."""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inline, kernel
from latticework._jit.simd import prefetch
from latticework.arrays import Floats, Ints

SORTED, UNSORTED, BROKEN = range(3)

# How many entries ahead a loop fetches. The processor's own prefetcher loses track among gathers.
AHEAD = 512
ONE, TWO, THREE, FOUR = map(np.uint64, range(1, 5))  # to add to unsigned positions


class Rows(NamedTuple):
    """CSR with sorted, distinct indices. A row of full width is dense, and needs no indices."""

    indptr: Ints  # int64
    indices: Ints  # int32
    values: Floats
    width: int


def rows_of(indptr: Ints, indices: Ints, values: Floats, width: int) -> Rows:
    """Read-only views, so that a memory map and an ordinary array share one compiled kernel."""
    arrays = (
        np.ascontiguousarray(indptr, np.int64).view(),
        np.ascontiguousarray(indices, np.int32).view(),
        np.ascontiguousarray(values).reshape(-1),
    )
    for array in arrays:
        array.flags.writeable = False
    return Rows(*arrays, int(width))


@inline
def span(rows: Rows, i: Any) -> tuple[Any, Any]:
    """Unsigned, which spares each access the test for a negative position."""
    return np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])


@inline
def is_dense(rows: Rows, i: Any) -> Any:
    return rows.indptr[i + 1] - rows.indptr[i] == rows.width


@inline
def column(rows: Rows, i: Any, at: Any) -> Any:
    """The column of values[at], which lies in row i."""
    if is_dense(rows, i):
        return at - np.uint64(rows.indptr[i])
    return np.uint64(np.uint32(rows.indices[at]))


@inline
def prefetch_entry(rows: Rows, at: Any, ahead: int) -> None:
    prefetch(rows.indices, np.int64(at) + ahead)
    prefetch(rows.values, np.int64(at) + ahead)


@inline
def _term(rows: Rows, at: Any, vector: Floats) -> Any:
    return rows.values[at] * vector[np.uint32(rows.indices[at])]


@inline
def row_dot(rows: Rows, i: Any, vector: Floats, ahead: int) -> float:
    """`ahead` is AHEAD where the rows come in order, and 0 where the next ones lie elsewhere."""
    at, stop = span(rows, i)
    a = b = 0.0
    if is_dense(rows, i):
        for j in range(stop - at):
            a += rows.values[at + j] * vector[j]
        return a
    # Written out, the loop stays scalar, which is quicker than the vectoriser's gathers.
    while at + FOUR <= stop:
        prefetch_entry(rows, at, ahead)
        a += _term(rows, at, vector) + _term(rows, at + ONE, vector)
        b += _term(rows, at + TWO, vector) + _term(rows, at + THREE, vector)
        at += FOUR
    for k in range((stop - at) % FOUR):
        a += _term(rows, at + k, vector)
    return a + b


@inline
def row_add(rows: Rows, i: Any, factor: float, out: Floats, ahead: int) -> None:
    at, stop = span(rows, i)
    if is_dense(rows, i):
        for j in range(stop - at):
            out[j] += factor * rows.values[at + j]
        return
    while at + FOUR <= stop:
        prefetch_entry(rows, at, ahead)
        for k in range(FOUR):
            out[np.uint32(rows.indices[at + k])] += factor * rows.values[at + k]
        at += FOUR
    for k in range((stop - at) % FOUR):
        out[np.uint32(rows.indices[at + k])] += factor * rows.values[at + k]


@inline
def row_scores(rows: Rows, i: Any, table: Floats, out: Floats) -> None:
    """out = row i times a flat table of shape (width, len(out))."""
    size = np.uint64(len(out))
    if size == 1:
        out[0] = row_dot(rows, i, table, 0)
        return
    for k in range(size):
        out[k] = 0.0
    start, stop = span(rows, i)
    for at in range(start, stop):
        first, value = column(rows, i, at) * size, rows.values[at]
        for k in range(size):
            out[k] += value * table[first + k]


@inline
def add_outer(rows: Rows, i: Any, factors: Floats, table: Floats) -> None:
    """Add the outer product of row i and `factors` to a flat table."""
    size = np.uint64(len(factors))
    if size == 1:
        if factors[0]:
            row_add(rows, i, factors[0], table, 0)
        return
    start, stop = span(rows, i)
    for at in range(start, stop):
        first, value = column(rows, i, at) * size, rows.values[at]
        for k in range(size):
            table[first + k] += value * factors[k]


@inline
def prefetch_row(rows: Rows, i: Any, most: int) -> None:
    """Start to fetch its first entries."""
    start = rows.indptr[i]
    for at in range(start, min(rows.indptr[i + 1] + 15, start + most), 16):
        prefetch(rows.indices, at)
        prefetch(rows.values, at)
        prefetch(rows.values, at + 8)


@kernel
def check_indices(rows: Rows) -> int:
    """Whether a user's indices are SORTED and distinct, UNSORTED, or out of range."""
    outside = falls = 0
    for at in range(len(rows.indices)):
        outside += int(np.uint32(rows.indices[at]) >= np.uint32(rows.width))
    for at in range(len(rows.indices) - 1):
        falls += rows.indices[at + 1] <= rows.indices[at]
    for i in range(len(rows.indptr) - 1):
        start, stop = rows.indptr[i], rows.indptr[i + 1]
        if not 0 <= start <= stop <= len(rows.indices):
            return BROKEN
        if 0 < start < stop:  # a new row may start lower
            falls -= rows.indices[start] <= rows.indices[start - 1]
    return BROKEN if outside else UNSORTED if falls else SORTED


@kernel
def squared_norms(rows: Rows, out: Floats) -> None:
    for i in range(len(out)):
        start, stop = span(rows, i)
        total = 0.0
        for at in range(start, stop):
            total += np.float64(rows.values[at]) ** 2
        out[i] = total


@kernel
def times(rows: Rows, table: Floats, out: Floats) -> None:
    """out = X table, for `out` of shape (rows, outputs)."""
    if out.shape[1] == 1:
        for i in range(len(out)):
            out[i, 0] = row_dot(rows, i, table, AHEAD)
    else:
        for i in range(len(out)):
            row_scores(rows, i, table, out[i])


@kernel
def add_transposed(rows: Rows, factors: Floats, table: Floats) -> None:
    """table += X' factors"""
    for i in range(len(factors)):
        if factors.shape[1] > 1:
            add_outer(rows, i, factors[i], table)
        elif factors[i, 0]:
            row_add(rows, i, factors[i, 0], table, AHEAD)


@kernel
def add_squares(rows: Rows, factors: Floats, out: Floats) -> None:
    """out += (X * X)' factors, for a sparse X."""
    for i in range(len(factors)):
        start, stop = span(rows, i)
        for at in range(start, stop):
            out[np.uint32(rows.indices[at])] += factors[i] * rows.values[at] * rows.values[at]


@kernel
def add_gram(rows: Rows, factors: Floats, out: Floats) -> None:
    """Add the lower triangle of X' diag(factors) X, for a sparse X."""
    for i in range(len(factors)):
        if factors[i] == 0:
            continue
        start, stop = span(rows, i)
        for at in range(start, stop):
            target, factor = out[np.uint32(rows.indices[at])], factors[i] * rows.values[at]
            for other in range(start, at + ONE):
                target[np.uint32(rows.indices[other])] += factor * rows.values[other]


@kernel
def count_columns(rows: Rows, out: Ints) -> None:
    for at in range(len(rows.indices)):
        prefetch(rows.indices, at + AHEAD)
        out[np.uint32(rows.indices[at])] += 1


@kernel
def fill_columns(
    rows: Rows, places: Ints, cursors: Ints, dense: Ints, found: Ints, indices: Ints, values: Floats
) -> None:
    """Transpose the columns whose place is not negative. A `dense` one has a slot for each row.

    `cursors` and `dense` go by place. `found` is scratch, and one longer.
    """
    for i in range(len(rows.indptr) - 1):
        (start, stop), count = span(rows, i), np.uint64(0)
        for each in range(start, stop):  # without a branch, since none could be predicted
            prefetch(rows.indices, np.int64(each) + AHEAD)
            found[count] = each
            count += np.uint64(places[np.uint32(rows.indices[each])] >= 0)
        for k in range(count):
            at = np.uint64(found[k])
            prefetch(rows.values, np.int64(at) + AHEAD)
            place = np.uint32(places[np.uint32(rows.indices[at])])
            slot = np.uint64(cursors[place] + dense[place] * i)
            indices[slot], values[slot] = i, rows.values[at]
            cursors[place] += 1 - dense[place]
