"""Rows as a max-margin learner trains on them: centred, on one scale, and with an intercept.

Only the fit sees those units. The model that it leaves applies to the rows as they were given.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Floats, Ints
from latticework.features.matrix import TokenMatrix
from latticework.scoring.examples import ChainExamples
from latticework.scoring.layout import WeightLayout

# The most that a row's squared norm is on average, so that one l2 suits narrow and wide tables.
_SQUARED_NORM = 10.0
_ROUNDING = 1e-12  # a spread this small beside the mean is that of a constant column


class Units(NamedTuple):
    """For each weight, its label and its feature's centre and scale. The intercepts come first."""

    labels: Ints
    centres: Floats
    scales: Floats

    def given(self, weights: Floats) -> Floats:
        """The weights that score the given rows as these score the standardised ones."""
        weights = weights / self.scales
        shifts = np.bincount(self.labels, weights * self.centres)
        weights[: len(shifts)] -= shifts
        return weights

    def standard(self, weights: Floats) -> Floats:
        """The inverse of `given`."""
        shifts, weights = np.bincount(self.labels, weights * self.centres), weights * self.scales
        weights[: len(shifts)] += shifts
        return weights


def standardised(
    examples: ChainExamples, layout: WeightLayout
) -> tuple[ChainExamples, WeightLayout, Units]:
    """The layout gains a first column of ones, unless its pair terms have the intercepts."""
    matrix, weights = examples.matrix, examples.weights
    values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
    shape = len(weights), len(layout.indptr) - 1
    listed = sparse.csr_array((values, matrix.indices, matrix.indptr), shape, copy=True)
    listed.sum_duplicates()
    parts = [_centred(part, weights) for part in (matrix.dense, listed)]
    centres, scales, squares = (np.concatenate([part[k] for part in parts]) for k in (1, 2, 3))
    scales *= max(squares.sum() / _SQUARED_NORM, 1.0) ** 0.5

    dense, listed = parts[0][0] / scales[: layout.n_dense], parts[1][0]
    values = listed.data / scales[layout.n_dense :][listed.indices]
    if not layout.has_transitions:
        dense = np.column_stack([np.ones(len(dense)), dense])
        layout = WeightLayout(layout.n_labels, False, dense.shape[1], layout.indptr, layout.labels)
    indptr, indices = listed.indptr.astype(np.int64), listed.indices.astype(np.int32)
    rows = TokenMatrix(matrix.offsets, indptr, indices, values, np.ascontiguousarray(dense))
    return examples._replace(matrix=rows), layout, _units(layout, centres, scales)


def _centred(table: Any, weights: Floats) -> tuple[Any, Floats, Floats, Floats]:
    """The table less its centres; and the columns' centres, scales and scaled mean squares.

    A column that is mostly zero has a mean below its spread. It stays as sparse as it is.
    """
    total, filled = weights.sum(), (table != 0).T @ weights
    is_full = 2 * filled > total
    centres = np.where(is_full, table.T @ weights / total, 0.0)
    if sparse.issparse(table):
        ones = sparse.csr_array(np.ones((len(weights), 1)))
        table = table - ones @ sparse.csr_array(centres[None])
    else:
        table = table - centres
    filled = np.where(is_full, total, filled)
    with np.errstate(over="ignore"):
        sizes = np.sqrt((table * table).T @ weights / np.where(filled > 0, filled, 1.0))
    if not np.isfinite(sizes).all():
        raise ValueError("a feature's square overflows; scale the features down")
    # Small values of a rare feature are meant to count less, as under tf-idf.
    scales = np.where(is_full, sizes, np.maximum(sizes, 1.0))
    scales = np.where(sizes > _ROUNDING * np.abs(centres), scales, np.abs(centres) + 1)
    return table, centres, scales, np.square(sizes / scales) * filled / total


def _units(layout: WeightLayout, centres: Floats, scales: Floats) -> Units:
    leading = (layout.n_labels if layout.has_transitions else 1, 0)
    labels = np.append(np.arange(layout.first_pair) % layout.n_labels, layout.labels)
    centres, scales = np.pad(centres, leading), np.pad(scales, leading, constant_values=1.0)
    return Units(labels, centres[layout.features], scales[layout.features])
