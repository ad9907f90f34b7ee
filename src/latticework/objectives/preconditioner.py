"""A guess at the inverse Hessian of a linear chain model, from its features alone."""

import numpy as np

from latticework.arrays import Floats
from latticework.objectives.examples import ChainExamples
from latticework.objectives.layout import WeightLayout

_VARIANCE = 0.05  # of a label's indicator, at a typical token
_MOST_WHITENED = 1024  # dense columns
_ROWS_AT_ONCE = 4096


class ChainPreconditioner:
    """Divides out each feature's scale, and the correlations among the dense columns.

    A feature's frequency is divided out by its root only, because frequent features overlap.
    """

    def __init__(self, examples: ChainExamples, layout: WeightLayout, l2: float) -> None:
        matrix, n_labels = examples.matrix, layout.n_labels
        weights = _VARIANCE * np.repeat(examples.weights, np.diff(matrix.offsets))  # (tokens,)
        floor = 2 * l2 + 1e-6 * weights.mean()
        entries, n_attributes = np.repeat(weights, np.diff(matrix.indptr)), len(layout.indptr) - 1
        counts = sizes = np.bincount(matrix.indices, entries, n_attributes)
        if len(matrix.values):
            sizes = np.bincount(matrix.indices, entries * matrix.values**2, n_attributes)
        dense_sizes = np.einsum("t,tj,tj->j", weights, matrix.dense, matrix.dense) + floor

        self._layout = layout
        self._diagonal = np.empty(layout.n_weights)
        transitions, dense, pairs = layout.split(self._diagonal)
        transitions[:] = (weights.sum() / n_labels + floor) ** -0.5
        dense[:] = (np.sqrt(weights.sum() + floor) / dense_sizes)[:, None]
        pairs[:] = np.repeat(np.sqrt(counts + floor) / (sizes + floor), np.diff(layout.indptr))
        self._whitener = None
        if 1 < layout.n_dense <= _MOST_WHITENED and np.isfinite(dense_sizes).all():
            self._whitener = _whitener(matrix.dense, weights, np.sqrt(dense_sizes))

    def __call__(self, vector: Floats) -> Floats:
        result = vector * self._diagonal
        if self._whitener is not None:
            dense = self._layout.split(result)[1]
            dense[:] = self._whitener @ dense
        return result


def _whitener(dense: Floats, weights: Floats, norms: Floats) -> Floats:
    """What turns division by the Gram matrix's diagonal, norms^2, into division by all of it."""
    correlations = np.zeros((len(norms), len(norms)))
    for start in range(0, len(dense), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = dense[part] * np.sqrt(weights[part, None]) / norms
        correlations += rows.T @ rows
    np.fill_diagonal(correlations, 1 + 1e-10)  # the excess keeps equal columns invertible
    whitener: Floats = np.linalg.inv(correlations) * norms / norms[:, None]
    return whitener
