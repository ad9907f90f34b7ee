"""The kernels that score new rows under a fitted model.

Training visits its rows many times, and first resolves them to places in a table (see `table`).
Prediction visits them once, so it reads the model's own sparse weights, and copies only those of
attributes with many labels to padded rows.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from latticework._jit import inner, kernel
from latticework._jit.rows import weighted_sum
from latticework._jit.simd import LANES, choose, full, lane_sum, load, prefetch, store
from latticework.arrays import Floats, Ints

_LOOK_AHEAD = 64  # entries whose weights are on their way from memory


class RowWeights(NamedTuple):
    n_labels: int
    width: int
    stride: int  # of the attributes' rows: the labels in whole cache lines, and at least a vector
    indptr: Ints  # (attributes + 1,): each attribute's first pair
    labels: Ints  # of the pairs
    pairs: Floats  # their weights
    places: Ints  # uint32 (attributes,): where its row starts, or 0 if it has none
    rows: Floats  # a row of zeros, then one for each dense column, then the attributes'


@kernel
def count_rows(indptr: Ints, labels: Ints, n_labels: int, most_singles: int) -> int:
    """The attributes with more than `most_singles` labels, or -1 if the pairs are not in order."""
    n_rows = 0
    for attribute in range(len(indptr) - 1):
        start, stop, previous = indptr[attribute], indptr[attribute + 1], -1
        if not 0 <= start <= stop <= len(labels):
            return -1
        for label in labels[start:stop]:
            if not previous < label < n_labels:
                return -1
            previous = label
        n_rows += stop - start > most_singles
    return n_rows


@kernel
def fill_rows(weights: RowWeights, place: int, most_singles: int) -> None:
    """Give each attribute that `count_rows` counts a row, from `place` on."""
    for attribute in range(len(weights.places)):
        start, stop = weights.indptr[attribute], weights.indptr[attribute + 1]
        if stop - start > most_singles:
            weights.places[attribute] = place
            for pair in range(start, stop):
                weights.rows[place + weights.labels[pair]] = weights.pairs[pair]
            place += weights.stride


@inner
def _find_rows(weights: RowWeights, indptr: Ints, ids: Ints, places: Ints, rest: Ints) -> int:
    """Lists the entries without a row in `rest`, as (entry, token), and returns their number.

    No branch asks whether there is a row, since it would often be mispredicted.
    """
    for k in range(len(ids)):
        prefetch(weights.places, ids[uint64(min(k + 4 * _LOOK_AHEAD, len(ids) - 1))])
        places[uint64(k)] = weights.places[uint64(ids[uint64(k)])]
    n_rest = 0
    for t in range(len(indptr) - 1):
        for entry in range(uint64(indptr[t]), uint64(indptr[t + 1])):
            rest[uint64(n_rest), 0], rest[uint64(n_rest), 1] = entry, t
            n_rest += places[entry] == 0
    return n_rest


@inner
def _add_rows(
    weights: RowWeights, indptr: Ints, places: Ints, values: Floats, scores: Floats
) -> None:
    width, rows, last = weights.width, weights.rows, len(places) - 1
    for t in range(len(indptr) - 1):
        for first in range(0, width, LANES):
            j = min(first, weights.stride - LANES)  # the last vector may overlap the one before it
            total = full(scores, 0)
            for k in range(indptr[t], indptr[t + 1]):
                coming = places[uint64(min(k + 4 * _LOOK_AHEAD, last))] + j
                prefetch(rows, coming)
                prefetch(rows, coming + LANES // 2)
                row = load(rows, places[uint64(k)] + j)
                total += row * full(row, values[uint64(k)]) if len(values) else row
            store(scores, t * width + j, total)


@inner
def _add_singles(
    weights: RowWeights, ids: Ints, values: Floats, rest: Ints, scores: Floats
) -> None:
    last = len(rest) - 1
    for i in range(len(rest)):
        prefetch(weights.indptr, ids[uint64(rest[uint64(min(i + 2 * _LOOK_AHEAD, last)), 0])])
        coming = weights.indptr[uint64(ids[uint64(rest[uint64(min(i + _LOOK_AHEAD, last)), 0])])]
        prefetch(weights.labels, coming)
        prefetch(weights.pairs, coming)
        k, row = uint64(rest[uint64(i), 0]), rest[uint64(i), 1] * weights.width
        attribute, value = uint64(ids[k]), values[k] if len(values) else 1.0
        pair, stop = (
            uint64(weights.indptr[attribute]),
            uint64(weights.indptr[attribute + uint64(1)]),
        )
        while pair < stop:
            scores[uint64(row + weights.labels[pair])] += value * weights.pairs[pair]
            pair += uint64(1)


@inner
def _close_rows(weights: RowWeights, scores: Floats) -> bool:
    """Sets the padding to minus infinity. Returns whether the rest are small enough to add up."""
    size = full(scores, 0)
    for j in range(0, weights.width, LANES):
        real = (1 << min(weights.n_labels - j, LANES)) - 1
        for at in range(j, len(scores), weights.width):
            row = choose(load(scores, at), full(scores, 0), real)
            size += row * row
            store(scores, at, choose(row, full(row, -np.inf), real))
    return bool(lane_sum(size) < np.inf)


@kernel
def score_rows(
    weights: RowWeights,
    indptr: Ints,  # this and the next three are a TokenMatrix
    ids: Ints,
    values: Floats,
    dense: Floats,
    places: Ints,  # uint32 (entries,), scratch
    rest: Ints,  # (entries, 2), scratch
    inputs: Floats,  # (dense columns,), scratch
    scores: Floats,  # (tokens * width,)
) -> bool:
    """Returns whether the scores are small enough to add up."""
    width = weights.width
    n_rest = _find_rows(weights, indptr, ids, places, rest)
    _add_rows(weights, indptr, places, values, scores)
    _add_singles(weights, ids, values, rest[:n_rest], scores)
    for t in range(len(dense) if len(inputs) else 0):
        for column in range(len(inputs)):
            inputs[column] = dense[t, column]
        for j in range(0, width, LANES):
            row = weighted_sum(inputs, 0, len(inputs), weights.rows, width + j, width)
            store(scores, t * width + j, load(scores, t * width + j) + row)
    return _close_rows(weights, scores)
