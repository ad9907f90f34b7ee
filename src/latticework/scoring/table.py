"""Linear token scores: reading weights from a table, and adding to it.

The table is one flat array. It starts with padded rows, one weight per label: the transitions, the
dense columns, and the attributes that have many labels. The weights of the other attributes follow
one by one; these are the singles.
"""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.rows import weighted_sum
from latticework._jit.simd import (
    LANES,
    choose,
    full,
    lane_max,
    load,
    maximum,
    minimum,
    prefetch,
    rounded,
    store,
)
from latticework.arrays import Floats, Ints


class PackedTokens(NamedTuple):
    """Tokens whose attributes are resolved to places in a table."""

    n_labels: int
    width: int
    offsets: Ints  # (sequences + 1,): each sequence's first token
    row_indptr: Ints  # (tokens + 1,): each token's first entry in `rows`
    rows: Ints  # uint32: where a padded row starts in the table
    row_values: Floats  # empty when every value is 1
    # A sequence's singles are one flat list, because short inner loops are mispredicted.
    single_indptr: Ints  # (sequences + 1,)
    singles: Ints  # uint32 (entries, 2): the place in the table, and in the sequence's scores
    single_values: Floats  # empty when every value is 1
    dense: Floats  # (tokens, dense columns)
    masks: Ints  # uint16 per vector of the padded rows: a bit for each lane that holds a weight


@kernel
def count_entries(indices: Ints, single_counts: Ints) -> tuple[int, int]:
    """How many rows and singles `pack` will write."""
    n_rows = n_singles = 0
    for attribute in indices:
        count = single_counts[attribute]
        n_rows += count < 0
        n_singles += max(count, 0)
    return n_rows, n_singles


@kernel
def pack(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    places: Ints,  # (attributes,): where an attribute's weights start in the table
    single_counts: Ints,  # (attributes,): how many singles it has, or -1 for a padded row
    single_labels: Ints,  # the label of each single, which lie at the table's end
    first_single: int,
    out: PackedTokens,
) -> None:
    n_rows = n_singles = 0
    for i in range(len(out.offsets) - 1):
        for t in range(out.offsets[i], out.offsets[i + 1]):
            cell = (t - out.offsets[i]) * out.width
            for k in range(indptr[t], indptr[t + 1]):
                place, count = places[indices[k]], single_counts[indices[k]]
                if count < 0:
                    out.rows[n_rows] = place
                    if len(values):
                        out.row_values[n_rows] = values[k]
                    n_rows += 1
                    continue
                for single in range(place, place + count):
                    out.singles[n_singles, 0] = single
                    out.singles[n_singles, 1] = cell + single_labels[single - first_single]
                    if len(values):
                        out.single_values[n_singles] = values[k]
                    n_singles += 1
            out.row_indptr[t + 1] = n_rows
        out.single_indptr[i + 1] = n_singles


@kernel
def list_dense(tokens: PackedTokens, dense: Floats, out: PackedTokens) -> None:
    """Copy each token's rows, and add a row for each of its dense columns that is not zero."""
    n_rows, valued = 0, len(out.row_values) > 0
    for t in range(len(dense)):
        for k in range(tokens.row_indptr[t], tokens.row_indptr[t + 1]):
            out.rows[n_rows] = tokens.rows[k]
            if valued:
                out.row_values[n_rows] = tokens.row_values[k] if len(tokens.row_values) else 1.0
            n_rows += 1
        for column in range(dense.shape[1]):
            if dense[t, column] != 0:
                out.rows[n_rows] = (tokens.n_labels + column) * tokens.width
                if valued:
                    out.row_values[n_rows] = dense[t, column]
                n_rows += 1
        out.row_indptr[t + 1] = n_rows


@inner
def prefetch_sequence(tokens: PackedTokens, i: int) -> None:
    """Start loading a sequence's entries, which the processor cannot foresee in a shuffled pass."""
    start, stop = tokens.row_indptr[tokens.offsets[i]], tokens.row_indptr[tokens.offsets[i + 1]]
    for k in range(start, min(stop, start + 1024), 16):
        prefetch(tokens.rows, k)
    start, stop = 2 * tokens.single_indptr[i], 2 * tokens.single_indptr[i + 1]
    for k in range(start, min(stop, start + 1024), 16):
        prefetch(tokens.singles, k)


@inline
def is_zero(row: Any) -> Any:
    return lane_max(maximum(row, full(row, 0) - row)) == 0


@inline
def shrink(row: Any, threshold: float) -> Any:
    """The soft threshold of a vector."""
    return row - maximum(minimum(row, full(row, threshold)), full(row, -threshold))


@inner
def shrink_rows(table: Floats, size: int, threshold: float, out: Floats) -> None:
    for j in range(0, size, LANES):
        store(out, j, shrink(load(table, j), threshold))


@inner
def score_attributes(
    tokens: PackedTokens, i: int, table: Floats, threshold: float, blank: Floats, scores: Floats
) -> None:
    """Set the scores of sequence i from its attributes, with weights shrunk by `threshold`."""
    width, first, valued = tokens.width, tokens.offsets[i], len(tokens.row_values) > 0
    for t in range(tokens.offsets[i + 1] - first):
        start, stop = (
            np.uint64(tokens.row_indptr[first + t]),
            np.uint64(tokens.row_indptr[first + t + 1]),
        )
        for j in range(0, width, LANES):
            total = load(blank, j)
            for k in range(start, stop):
                row = load(table, np.int64(tokens.rows[k]) + j)
                if threshold > 0:
                    row = shrink(row, threshold)
                if valued:
                    row = row * full(row, tokens.row_values[k])
                total += row
            store(scores, t * width + j, total)
    limit, valued = rounded(table, threshold), len(tokens.single_values) > 0
    for k in range(np.uint64(tokens.single_indptr[i]), np.uint64(tokens.single_indptr[i + 1])):
        weight = table[tokens.singles[k, 0]]
        if threshold > 0:
            weight -= max(min(weight, limit), -limit)
        if valued:
            weight *= rounded(table, tokens.single_values[k])
        scores[tokens.singles[k, 1]] += weight


@inner
def add_attributes(tokens: PackedTokens, i: int, residuals: Floats, table: Floats) -> None:
    """table += (the attributes of sequence i)' residuals, on the lanes that hold a weight."""
    width, first, valued = tokens.width, tokens.offsets[i], len(tokens.row_values) > 0
    for t in range(tokens.offsets[i + 1] - first):
        start, stop = (
            np.uint64(tokens.row_indptr[first + t]),
            np.uint64(tokens.row_indptr[first + t + 1]),
        )
        for j in range(0, width, LANES):
            residual = load(residuals, t * width + j)
            if is_zero(residual):
                continue
            for k in range(start, stop):
                at = np.uint64(tokens.rows[k]) + np.uint64(j)
                change = residual * full(table, tokens.row_values[k]) if valued else residual
                row = load(table, at)
                store(table, at, choose(row + change, row, tokens.masks[at // np.uint64(LANES)]))
    valued = len(tokens.single_values) > 0
    for k in range(np.uint64(tokens.single_indptr[i]), np.uint64(tokens.single_indptr[i + 1])):
        amount = residuals[tokens.singles[k, 1]]
        if valued:
            amount *= rounded(table, tokens.single_values[k])
        table[tokens.singles[k, 0]] += amount


@inner
def score_dense(
    tokens: PackedTokens, i: int, weights: Floats, inputs: Floats, scores: Floats
) -> None:
    """Add the dense columns' scores. Leaves the columns in `inputs`, in the working precision."""
    width, first, n_dense = tokens.width, tokens.offsets[i], tokens.dense.shape[1]
    for t in range(tokens.offsets[i + 1] - first):
        source, copy = tokens.dense[first + t], inputs[t * n_dense :]
        for column in range(n_dense):
            copy[column] = source[column]
        for j in range(0, width, LANES):
            row = weighted_sum(inputs, t * n_dense, n_dense, weights, j, width)
            store(scores, t * width + j, load(scores, t * width + j) + row)


@inner
def add_dense(tokens: PackedTokens, i: int, residuals: Floats, weights: Floats) -> None:
    """weights += (the dense columns of sequence i)' residuals, where most residuals are zero."""
    width, first = tokens.width, tokens.offsets[i]
    for t in range(tokens.offsets[i + 1] - first):
        source = tokens.dense[first + t]
        for j in range(0, width, LANES):
            residual = load(residuals, t * width + j)
            for column in range(0 if is_zero(residual) else len(source)):
                at = column * width + j
                store(weights, at, load(weights, at) + residual * full(weights, source[column]))


@kernel
def mark_pairs(indptr: Ints, indices: Ints, labels: Ints, seen: Ints) -> None:
    """Set a bit of `seen`, uint8 (attributes, labels / 8), for each pair that occurs."""
    for t in range(len(labels)):
        if labels[t] >= 0:
            for k in range(indptr[t], indptr[t + 1]):
                seen[indices[k], labels[t] >> 3] |= np.uint8(1 << (labels[t] & 7))
