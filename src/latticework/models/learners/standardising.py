"""Rows as a structured learner trains on them: centred, on one scale, and with an intercept.

Only the fit sees those units. The model that it leaves applies to the rows as they were given.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import added
from latticework.features.matrix import TokenMatrix
from latticework.losses.problem import TrainingSet
from latticework.scoring.layout import WeightLayout

# The most that a row's squared norm is on average, so that one l2 suits narrow and wide tables.
_SQUARED_NORM = 10.0
_ROUNDING = 1e-12  # a spread this small beside the mean is that of a constant column


class Units(NamedTuple):
    """For each weight, its label and its feature's centre and scale."""

    intercepts: slice
    labels: Ints
    centres: Floats
    scales: Floats

    def given(self, weights: Floats) -> Floats:
        """The weights that score the given rows as these score the standardised ones."""
        weights = weights / self.scales
        shifts = np.bincount(self.labels, weights * self.centres)
        weights[self.intercepts] -= shifts
        return weights

    def standard(self, weights: Floats) -> Floats:
        """The inverse of `given`."""
        shifts, weights = np.bincount(self.labels, weights * self.centres), weights * self.scales
        weights[self.intercepts] += shifts
        return weights


class _Table(NamedTuple):
    data: TrainingSet
    blocks: list[Any]  # its dense columns, and its attributes as a sparse matrix


def standardised(
    cluster: Any, sets: list[Any], attributes: list[Ints], layout: WeightLayout
) -> tuple[list[Any], Units]:
    """The sets, with their attributes numbered as in the layout, and the units of their weights.

    A column that is mostly zero has a mean below its spread. It stays as sparse as it is.
    """
    n_attributes = len(layout.indptr) - 1
    tables = [
        cluster.map(_table, [each], cluster.hold(ids), n_attributes)[0]
        for each, ids in zip(sets, attributes, strict=True)
    ]
    total, filled, sums = added(*cluster.gather(cluster.map(_sums, tables)))
    is_full = 2 * filled > total
    centres, filled = np.where(is_full, sums / total, 0.0), np.where(is_full, total, filled)
    tables = cluster.map(_centred, tables, cluster.hold(centres))
    squares = sum(cluster.gather(cluster.map(_squares, tables)))
    sizes = np.sqrt(squares / np.where(filled > 0, filled, 1.0))
    if not np.isfinite(sizes).all():
        raise ValueError("a feature's square overflows; scale the features down")
    # Small values of a rare feature are meant to count less, as under tf-idf.
    scales = np.where(is_full, sizes, np.maximum(sizes, 1.0))
    scales = np.where(sizes > _ROUNDING * np.abs(centres), scales, np.abs(centres) + 1)
    squared_norm = (np.square(sizes / scales) * filled / total).sum()
    scales *= max(squared_norm / _SQUARED_NORM, 1.0) ** 0.5
    return cluster.map(_scaled, tables, cluster.hold(scales)), _units(layout, centres, scales)


def with_ones(data: TrainingSet) -> TrainingSet:
    """With a first dense column of ones, whose weights are the intercepts."""
    dense = data.matrix.dense
    dense = np.hstack([np.ones((len(dense), 1), dense.dtype), dense])
    return data._replace(matrix=data.matrix._replace(dense=np.ascontiguousarray(dense)))


def _table(data: TrainingSet, ids: Ints, n_attributes: int) -> _Table:
    matrix = data.matrix
    values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
    shape = len(matrix.dense), n_attributes
    listed = sparse.csr_array((values, ids[matrix.indices], matrix.indptr), shape, copy=True)
    listed.sum_duplicates()
    return _Table(data, [matrix.dense, listed])


def _column_sums(blocks: Iterable[Any], data: TrainingSet) -> Floats:
    return np.concatenate([block.T @ data.targets.weights for block in blocks])


def _sums(table: _Table) -> tuple[float, Floats, Floats]:
    """The total weight, that of the rows that fill each column, and each one's weighted sum."""
    data, blocks = table
    filled = _column_sums((block != 0 for block in blocks), data)
    return float(data.targets.weights.sum()), filled, _column_sums(blocks, data)


def _centred(table: _Table, centres: Floats) -> _Table:
    (dense, listed), n_dense = table.blocks, table.blocks[0].shape[1]
    shift = sparse.csr_array(np.ones((len(dense), 1))) @ sparse.csr_array(centres[None, n_dense:])
    return table._replace(blocks=[dense - centres[:n_dense], listed - shift])


def _squares(table: _Table) -> Floats:
    with np.errstate(over="ignore"):
        return _column_sums((block * block for block in table.blocks), table.data)


def _scaled(table: _Table, scales: Floats) -> TrainingSet:
    data, (dense, listed) = table
    values = listed.data / scales[dense.shape[1] :][listed.indices]
    indptr, indices = listed.indptr.astype(np.int64), listed.indices.astype(np.int32)
    rows = TokenMatrix(
        data.matrix.offsets, indptr, indices, values, dense / scales[: dense.shape[1]]
    )
    return data._replace(matrix=rows)


def _units(layout: WeightLayout, centres: Floats, scales: Floats) -> Units:
    leading = layout.shape.shared[0] + 1, 0  # the shared parts and the intercept
    dense = np.tile(np.arange(layout.n_labels), layout.n_dense)
    labels = np.concatenate([np.zeros(layout.n_shared, np.int64), dense, layout.labels])
    centres, scales = np.pad(centres, leading), np.pad(scales, leading, constant_values=1.0)
    intercepts = slice(layout.n_shared, layout.n_shared + layout.n_labels)
    return Units(intercepts, labels, centres[layout.features], scales[layout.features])
