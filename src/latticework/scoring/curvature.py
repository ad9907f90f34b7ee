"""What the incremental solvers need to know of the features: their sizes, and who has which."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.features.matrix import TokenMatrix
from latticework.optim.finite_sum import Touched
from latticework.scoring.layout import WeightLayout
from latticework.scoring.squares import column_squares, row_squares

_VARIANCE = 0.25  # of a label in doubt
_SETTLED_VARIANCE = 0.05  # near the optimum. On four corpora, half or twice this did about as well
_LARGEST = 1e25  # so that sums of exposures stay finite in float32


class FeatureSizes:
    """Of one block of parts."""

    def __init__(self, matrix: TokenMatrix, weights: Floats, layout: WeightLayout) -> None:
        self._matrix, self._weights, self._layout = matrix, weights, layout

    def exposures(self, shared: Floats) -> Floats:
        """For each weight, the weighted sum of its feature's squares. `shared` has the first."""
        matrix, layout = self._matrix, self._layout
        row_weights = np.repeat(self._weights, np.diff(matrix.offsets))
        dense = np.einsum("t,tj,tj->j", row_weights, matrix.dense, matrix.dense)
        attributes = column_squares(matrix, self._weights, len(layout.indptr) - 1)
        sizes = np.repeat(dense, layout.n_labels), np.repeat(attributes, np.diff(layout.indptr))
        return np.asarray(np.minimum(np.concatenate([shared, *sizes]), _LARGEST), np.float32)

    def squared_norms(self, gains: Floats) -> Floats:
        """Of each row's sparse attributes and a shared part, under a gain for each weight."""
        layout = self._layout
        shared, _, pairs = layout.split(gains)
        factors = np.append(pairs, np.float32(0))[layout.indptr[:-1]] * (np.diff(layout.indptr) > 0)
        return row_squares(self._matrix, factors) + (shared.mean() if shared.size else 0.0)

    def _with_dense(self) -> Floats:
        """Each row's squared norm, with one more for a shared part."""
        dense = self._matrix.dense
        return np.asarray(self._matrix.squared_norms() + 1.0 + np.einsum("tj,tj->t", dense, dense))

    @cached_property
    def _attribute_sums(self) -> sparse.csr_array:
        """Each example's sum of |value| for each attribute: (examples, attributes)."""
        matrix = self._matrix
        values = np.abs(matrix.values) if len(matrix.values) else np.ones(len(matrix.indices))
        shape = len(self._weights), len(self._layout.indptr) - 1
        sums = sparse.csr_array(
            (values, matrix.indices.copy(), matrix.indptr[matrix.offsets]), shape
        )
        sums.sum_duplicates()
        return sums

    def dual_curvature(self) -> float:
        norms = self._with_dense()
        return _SETTLED_VARIANCE * float(norms.mean() * self._weights.mean()) if len(norms) else 0.0

    def example_smoothness(self) -> Floats:
        """The log loss's curvature when a few rows are in doubt, or when all share one doubt.

        The true bound grows with the square of the rows, and is never approached. Solvers guard it.
        """
        matrix, lengths = self._matrix, np.diff(self._matrix.offsets)
        starts, together = (
            matrix.offsets[:-1][lengths > 0],
            self._attribute_sums.power(2).sum(axis=1),
        )
        dense = np.square(np.add.reduceat(matrix.dense, starts, dtype=np.float64)).sum(axis=1)
        curvature = np.zeros(len(lengths))
        curvature[lengths > 0] = np.maximum(
            np.maximum.reduceat(self._with_dense(), starts),
            (together[lengths > 0] + dense) / lengths[lengths > 0],
        )
        return np.asarray(_VARIANCE * curvature * self._weights)

    def touched(self) -> tuple[Any, Ints]:
        """Which runs of weights each example touches, as a sparse matrix, and the runs' sizes.

        The first run is the shared and the dense weights, which every example touches.
        """
        everyone = sparse.csr_array(np.ones((len(self._weights), 1)))
        sizes = np.append(self._layout.first_pair, np.diff(self._layout.indptr))
        return sparse.hstack([everyone, self._attribute_sums], format="csr"), sizes


def touched_weights(blocks: Sequence[FeatureSizes]) -> Touched:
    matrices, sizes = zip(*(each.touched() for each in blocks), strict=True)
    runs, starts = (
        sparse.hstack(matrices, format="csr"),
        offsets_from_lengths(np.concatenate(sizes)),
    )
    return Touched(runs.indptr.astype(np.int64), runs.indices.astype(np.int32), 0, starts)
