"""The scorer of training: it reads weights from a table, and adds residuals to it.

The table is one flat array. It starts with padded rows: the shared parts, the dense columns, and
the attributes that have many labels. The weights of the other attributes follow one by one;
these are the singles. The losses reach all this only through the methods of `TableScorer`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inline, inner
from latticework._jit.rows import is_zero, outer_products, scale_rows, weighted_sum
from latticework._jit.simd import (
    LANES,
    choose,
    full,
    lane_sum,
    load,
    maximum,
    minimum,
    prefetch,
    rounded,
    store,
)
from latticework.arrays import Floats, aligned_zeros
from latticework.scoring.packing import PackedRows


class TableScorer(NamedTuple):
    """Packed rows, with the buffers of one thread.

    An example's scores, and its residuals, are the shared parts and then a padded row for each row.
    """

    packed: PackedRows
    blank: Floats  # (width,): 0 for a label, minus infinity for padding
    inputs: Floats  # (rows, dense columns): the last scored example's, in the working precision
    dense: Floats  # (dense columns, width): their weights, or their gradient
    # float32: a factor on what `add` adds, for each padded vector and then each single. Or empty.
    gains: Floats

    def start(self, i: int) -> int:
        """Of example i, in an array that has every example's scores end to end."""
        return int(i * self.packed.first_dense + self.packed.offsets[i] * self.packed.width)

    def size(self, i: int) -> int:
        return self.start(i + 1) - self.start(i)

    @inner
    def prefetch(self, i: int) -> None:
        """Start loading an example's entries, which in a shuffled pass no processor foresees."""
        packed = self.packed
        start, stop = packed.row_indptr[packed.offsets[i]], packed.row_indptr[packed.offsets[i + 1]]
        for k in range(start, min(stop, start + 1024), 16):
            prefetch(packed.rows, k)
        start, stop = 2 * packed.single_indptr[i], 2 * packed.single_indptr[i + 1]
        for k in range(start, min(stop, start + 1024), 16):
            prefetch(packed.singles, k)

    @inner
    def score(self, i: int, table: Floats, threshold: float, scores: Floats) -> None:
        """Score the parts of example i, with weights that are soft-thresholded as they are read."""
        packed, n_dense = self.packed, self.packed.dense.shape[1]
        local, weights = scores[packed.first_dense :], table[packed.first_dense :]
        _shrink_rows(table, packed.first_dense, threshold, scores)
        _score_attributes(packed, i, table, threshold, self.blank, local)
        if n_dense:
            if threshold > 0:
                _shrink_rows(weights, n_dense * packed.width, threshold, self.dense)
                weights = self.dense
            _score_dense(packed, i, weights, self.inputs, local)

    @inner
    def project(self, i: int, residuals: Floats) -> None:
        """The first half of `add`, after `score`: find the dense columns' gradient."""
        packed, n_dense = self.packed, self.packed.dense.shape[1]
        local, length = residuals[packed.first_dense :], packed.offsets[i + 1] - packed.offsets[i]
        outer_products(self.inputs, n_dense, n_dense, local, packed.width, length, self.dense)

    @inner
    def projected_norm(self) -> float:
        """The squared norm of that gradient, with the gains."""
        total = full(self.dense, 0)
        for j in range(0, self.packed.dense.shape[1] * self.packed.width, LANES):
            gain = full(total, self.gain(self.packed.first_dense + j))
            total += load(self.dense, j) * load(self.dense, j) * gain
        return float(lane_sum(total))

    def gain(self, at: int) -> float:
        """Of the padded vector that starts at this place in the table."""
        return float(self.gains[np.uint64(at) // np.uint64(LANES)]) if len(self.gains) else 1.0

    def add(self, i: int, residuals: Floats, factor: float, table: Floats) -> None:
        """table += factor * features' residuals, after `project`. Scales `residuals` in place."""
        self.add_shared(residuals, factor, table)
        self.add_local(i, residuals, factor, table)

    @inner
    def add_shared(self, residuals: Floats, factor: float, table: Floats) -> None:
        for j in range(0, self.packed.first_dense, LANES):
            row = load(table, j)
            moved = row + full(row, factor * self.gain(j)) * load(residuals, j)
            store(table, j, choose(moved, row, self.packed.masks[j // LANES]))

    @inner
    def add_local(self, i: int, residuals: Floats, factor: float, table: Floats) -> None:
        packed, first = self.packed, self.packed.first_dense
        if factor != 1:
            scale_rows(residuals[first:], self.size(i) - first, factor)
        _add_attributes(packed, i, residuals[first:], self.gains, table)
        for j in range(first, first + packed.dense.shape[1] * packed.width, LANES):
            change = full(table, factor * self.gain(j)) * load(self.dense, j - first)
            store(table, j, load(table, j) + change)

    def add_part(self, place: int, amount: float, residuals: Floats, table: Floats) -> None:
        """Add to one residual, for `flush`. A shared part goes straight to its weight."""
        if place < self.packed.first_dense:
            table[np.uint64(place)] += amount
        else:
            residuals[np.uint64(place)] += amount

    @inner
    def flush(self, i: int, residuals: Floats, table: Floats) -> None:
        """table += features' residuals, for the few that `add_part` has set. It clears them."""
        packed, first = self.packed, self.packed.first_dense
        _add_attributes(packed, i, residuals[first:], self.gains, table)
        if packed.dense.shape[1]:
            _add_dense(packed, i, residuals[first:], table[first:])
        for j in range(first, self.size(i), LANES):
            store(residuals, j, full(residuals, 0))


def table_scorer(packed: PackedRows, n_labels: int, dtype: DTypeLike, gains: Floats) -> TableScorer:
    longest, n_dense = int(np.diff(packed.offsets).max(initial=0)), packed.dense.shape[1]
    # `outer_products` reads and writes up to three columns too many.
    sizes = packed.width, longest * n_dense + 3, (n_dense + 3) * packed.width
    blank, inputs, dense = (aligned_zeros(size, dtype) for size in sizes)
    blank[n_labels:] = -np.inf
    return TableScorer(packed, blank, inputs, dense, gains)


@inline
def _shrink(row: Any, threshold: float) -> Any:
    """The soft threshold of a vector."""
    return row - maximum(minimum(row, full(row, threshold)), full(row, -threshold))


@inner
def _shrink_rows(table: Floats, size: int, threshold: float, out: Floats) -> None:
    for j in range(0, size, LANES):
        store(out, j, _shrink(load(table, j), threshold) if threshold > 0 else load(table, j))


@inner
def _score_attributes(
    packed: PackedRows, i: int, table: Floats, threshold: float, blank: Floats, scores: Floats
) -> None:
    """Set the scores of example i from its attributes, with weights shrunk by `threshold`."""
    width, first, valued = packed.width, packed.offsets[i], len(packed.row_values) > 0
    for t in range(packed.offsets[i + 1] - first):
        start, stop = (
            np.uint64(packed.row_indptr[first + t]),
            np.uint64(packed.row_indptr[first + t + 1]),
        )
        for j in range(0, width, LANES):
            total = load(blank, j)
            for k in range(start, stop):
                row = load(table, np.int64(packed.rows[k]) + j)
                if threshold > 0:
                    row = _shrink(row, threshold)
                if valued:
                    row = row * full(row, packed.row_values[k])
                total += row
            store(scores, t * width + j, total)
    limit, valued = rounded(table, threshold), len(packed.single_values) > 0
    for k in range(np.uint64(packed.single_indptr[i]), np.uint64(packed.single_indptr[i + 1])):
        weight = table[packed.singles[k, 0]]
        if threshold > 0:
            weight -= max(min(weight, limit), -limit)
        if valued:
            weight *= rounded(table, packed.single_values[k])
        scores[packed.singles[k, 1]] += weight


@inner
def _add_attributes(
    packed: PackedRows, i: int, residuals: Floats, gains: Floats, table: Floats
) -> None:
    """table += (the attributes of example i)' residuals, on the lanes that hold a weight."""
    width, first, valued = packed.width, packed.offsets[i], len(packed.row_values) > 0
    for t in range(packed.offsets[i + 1] - first):
        start, stop = (
            np.uint64(packed.row_indptr[first + t]),
            np.uint64(packed.row_indptr[first + t + 1]),
        )
        for j in range(0, width, LANES):
            residual = load(residuals, t * width + j)
            if is_zero(residual):
                continue
            for k in range(start, stop):
                at = np.uint64(packed.rows[k]) + np.uint64(j)
                change = residual * full(table, packed.row_values[k]) if valued else residual
                if len(gains):
                    change = change * full(table, gains[at // np.uint64(LANES)])
                row = load(table, at)
                store(table, at, choose(row + change, row, packed.masks[at // np.uint64(LANES)]))
    valued, skipped = len(packed.single_values) > 0, np.uint64((LANES - 1) * len(packed.masks))
    for k in range(np.uint64(packed.single_indptr[i]), np.uint64(packed.single_indptr[i + 1])):
        amount = residuals[packed.singles[k, 1]]
        if valued:
            amount *= rounded(table, packed.single_values[k])
        if len(gains):
            amount *= gains[packed.singles[k, 0] - skipped]
        table[packed.singles[k, 0]] += amount


@inner
def _score_dense(
    packed: PackedRows, i: int, weights: Floats, inputs: Floats, scores: Floats
) -> None:
    """Add the dense columns' scores. Leaves the columns in `inputs`, in the working precision."""
    width, first, n_dense = packed.width, packed.offsets[i], packed.dense.shape[1]
    for t in range(packed.offsets[i + 1] - first):
        source, copy = packed.dense[first + t], inputs[t * n_dense :]
        for column in range(n_dense):
            copy[column] = source[column]
        for j in range(0, width, LANES):
            row = weighted_sum(inputs, t * n_dense, n_dense, weights, j, width)
            store(scores, t * width + j, load(scores, t * width + j) + row)


@inner
def _add_dense(packed: PackedRows, i: int, residuals: Floats, weights: Floats) -> None:
    """weights += (the dense columns of example i)' residuals, where most residuals are zero."""
    width, first = packed.width, packed.offsets[i]
    for t in range(packed.offsets[i + 1] - first):
        source = packed.dense[first + t]
        for j in range(0, width, LANES):
            residual = load(residuals, t * width + j)
            for column in range(0 if is_zero(residual) else len(source)):
                at = column * width + j
                store(weights, at, load(weights, at) + residual * full(weights, source[column]))
