"""From a fitted model's weights to the scores of new rows."""

import numpy as np

from latticework._jit.simd import LANES
from latticework.arrays import Floats, aligned_zeros
from latticework.features.matrix import TokenMatrix
from latticework.scoring.layout import WeightLayout
from latticework.scoring.row_scores import RowWeights, fill_rows, score_rows

_CACHE_LINE = 8  # weights


class FittedScorer:
    def __init__(self, layout: WeightLayout, weights: Floats) -> None:
        _, dense, pairs = layout.split(np.ascontiguousarray(weights, np.float64))
        self._intercepts = dense[0] if layout.shape.has_intercept else None
        dense = dense[int(layout.shape.has_intercept) :]
        width, first = layout.width, 1 + len(dense)
        stride = max(-(-layout.n_labels // _CACHE_LINE) * _CACHE_LINE, LANES)
        rows = aligned_zeros(first * width + layout.n_rows * stride, np.float64)
        rows[width : first * width].reshape(-1, width)[:, : layout.n_labels] = dense
        places = np.zeros(len(layout.indptr) - 1, np.uint32)
        sparse = layout.indptr, layout.labels, pairs
        self._weights = RowWeights(layout.n_labels, width, stride, *sparse, places, rows)
        fill_rows(self._weights, first * width, layout.most_singles)

    def __call__(self, matrix: TokenMatrix) -> Floats:
        """(rows, width), with minus infinity for padding."""
        _, indptr, ids, values, dense = matrix
        scores = np.empty((len(dense), self._weights.width))
        places, rest = np.empty(len(ids), np.uint32), np.empty((len(ids), 2), np.int64)
        scratch = places, rest, np.empty(dense.shape[1])
        if not score_rows(self._weights, indptr, ids, values, dense, *scratch, scores.ravel()):
            raise ValueError("a token's score overflows; scale the features as in training")
        if self._intercepts is not None:
            scores[:, : len(self._intercepts)] += self._intercepts
        return scores
