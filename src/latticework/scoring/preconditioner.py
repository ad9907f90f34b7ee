"""A guess at the inverse Hessian of a structured loss, from its features alone."""

from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats
from latticework.features.matrix import TokenMatrix
from latticework.scoring.layout import WeightLayout

_VARIANCE = 0.05  # of a label's indicator, at a typical row
_MOST_WHITENED = 1024  # dense columns
_ROWS_AT_ONCE = 4096


class Moments(NamedTuple):
    """Weighted sums over the rows, so those of shards add up."""

    n_rows: int
    total: float  # of the weights alone
    counts: Floats  # (attributes,)
    sizes: Floats  # (attributes,): of the squared values
    dense_sizes: Floats  # (dense columns,)
    gram: Floats  # (dense columns, dense columns), or empty if they are too many


def moments_of(matrix: TokenMatrix, weights: Floats, n_attributes: int) -> Moments:
    """`weights` are the examples'."""
    n_dense = matrix.dense.shape[1]
    weights = _VARIANCE * np.repeat(weights, np.diff(matrix.offsets))  # (rows,)
    entries = np.repeat(weights, np.diff(matrix.indptr))
    counts: Any = np.bincount(matrix.indices, entries, n_attributes)
    sizes = counts
    if len(matrix.values):
        sizes = np.bincount(matrix.indices, entries * matrix.values**2, n_attributes)
    dense_sizes = np.einsum("t,tj,tj->j", weights, matrix.dense, matrix.dense)
    is_whitened = 1 < n_dense <= _MOST_WHITENED
    gram = _gram(matrix.dense, weights) if is_whitened else np.zeros((0, 0))
    return Moments(len(weights), float(weights.sum()), counts, sizes, dense_sizes, gram)


def _gram(dense: Floats, weights: Floats) -> Floats:
    gram = np.zeros((dense.shape[1],) * 2)
    for start in range(0, len(dense), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = dense[part] * np.sqrt(weights[part, None])
        with np.errstate(over="ignore", invalid="ignore"):
            gram += rows.T @ rows
    return gram


class Preconditioner:
    """Divides out each feature's scale, and the correlations among the dense columns.

    A feature's frequency is divided out by its root only, because frequent features overlap.
    """

    def __init__(self, moments: Moments, layout: WeightLayout, l2: float) -> None:
        n_rows, total, counts, sizes, dense_sizes, gram = moments
        floor = 2 * l2 + 1e-6 * total / n_rows if n_rows else 1.0
        dense_sizes = dense_sizes + floor

        self._layout = layout
        self._diagonal = np.empty(layout.n_weights)
        shared, dense, pairs = layout.split(self._diagonal)
        shared[:] = (total / layout.n_labels + floor) ** -0.5
        dense[:] = (np.sqrt(total + floor) / dense_sizes)[:, None]
        pairs[:] = np.repeat(np.sqrt(counts + floor) / (sizes + floor), np.diff(layout.indptr))
        self._whitener = None
        if len(gram) and np.isfinite(dense_sizes).all():
            self._whitener = _whitener(gram, np.sqrt(dense_sizes))

    def __call__(self, vector: Floats) -> Floats:
        result = vector * self._diagonal
        if self._whitener is not None:
            dense = self._layout.split(result)[1]
            dense[:] = self._whitener @ dense
        return result


def _whitener(gram: Floats, norms: Floats) -> Floats:
    """What turns division by the Gram matrix's diagonal, norms^2, into division by all of it."""
    correlations = gram / norms / norms[:, None]
    np.fill_diagonal(correlations, 1 + 1e-10)  # the excess keeps equal columns invertible
    whitener: Floats = np.linalg.inv(correlations) * norms / norms[:, None]
    return whitener
