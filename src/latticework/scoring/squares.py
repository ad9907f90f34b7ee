"""Sums of the squared values in a matrix of attributes, by column and by row."""

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints
from latticework.features.matrix import TokenMatrix


def column_squares(matrix: TokenMatrix, weights: Floats, n_attributes: int) -> Floats:
    """For each attribute. `weights` are the examples'."""
    sums = np.zeros(n_attributes)
    _sum_columns(matrix.indptr[matrix.offsets], matrix.indices, matrix.values, weights, sums)
    return sums


def row_squares(matrix: TokenMatrix, factors: Floats) -> Floats:
    """For each row, with a float32 factor on each attribute's square."""
    sums = np.empty(len(matrix.indptr) - 1)
    _sum_rows(matrix.indptr, matrix.indices, matrix.values, factors, sums)
    return sums


@kernel
def _sum_columns(starts: Ints, indices: Ints, values: Floats, weights: Floats, out: Floats) -> None:
    for i in range(len(weights)):
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            out[np.uint32(indices[k])] += weights[i] * (values[k] ** 2 if len(values) else 1.0)


@kernel
def _sum_rows(indptr: Ints, indices: Ints, values: Floats, factors: Floats, out: Floats) -> None:
    for t in range(len(out)):
        total = 0.0
        for k in range(np.uint64(indptr[t]), np.uint64(indptr[t + 1])):
            total += factors[np.uint32(indices[k])] * (values[k] ** 2 if len(values) else 1.0)
        out[t] = total
