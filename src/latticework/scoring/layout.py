"""Which weights a model has, and where the kernels keep them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from latticework._jit.simd import LANES, padded
from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths, ranges
from latticework.features.matrix import TokenMatrix
from latticework.scoring.packing import PackedRows, count_entries, pack
from latticework.scoring.row_scores import count_rows

_MAX_PLACES = 2**32  # the kernels address the table, and an example's scores, with uint32
_AT_ONCE = 1 << 16  # attributes, so that saving a large model takes little memory


class Shape(NamedTuple):
    """The weights that a model has whatever its attributes."""

    n_labels: int  # the scores of a row, so with hidden states their number
    shared: tuple[int, int]  # the shared parts, as a matrix
    n_dense: int = 0  # the dense columns
    has_intercept: bool = False  # whether the first of those is a column of ones


class WeightLayout:
    """The order of the weight vector, and its map to the kernels' table.

    The vector holds the shared parts' weights, the dense columns' weights (columns, labels), and
    then one weight per pair of attribute and label. Attribute a's labels are
    `labels[indptr[a]:indptr[a + 1]]`, in rising order.
    """

    def __init__(self, shape: Shape, indptr: Ints, labels: Ints) -> None:
        self.shape, self.indptr, self.labels = shape, indptr, labels
        self.n_labels, self.n_dense, self.width = (
            shape.n_labels,
            shape.n_dense,
            padded(shape.n_labels),
        )
        self.n_shared = shape.shared[0] * shape.shared[1]
        self.first_pair = self.n_shared + self.n_dense * self.n_labels
        self.n_weights = self.first_pair + len(labels)
        # A padded row costs about as much as one single for each vector in it.
        self.most_singles = self.width // LANES
        self.n_rows = count_rows(indptr, labels, self.n_labels, self.most_singles)  # of attributes
        if self.n_rows < 0 or indptr[0] != 0 or indptr[-1] != len(labels):
            raise ValueError("the pairs of attribute and label are out of order or out of range")
        self._first_dense = shape.shared[0] * padded(shape.shared[1])
        self._first_single = self._first_dense + (self.n_dense + self.n_rows) * self.width
        if self._first_single + len(labels) >= _MAX_PLACES:
            raise MemoryError(f"{self.n_weights:,} weights are too many; raise min_count")

    @cached_property
    def _single_counts(self) -> Ints:
        """For each attribute, or -1 if it has a padded row."""
        counts = np.diff(self.indptr)
        return np.where(counts > self.most_singles, -1, counts).astype(np.int16)

    @cached_property
    def _single_labels(self) -> Ints:
        return self.labels[np.repeat(self._single_counts >= 0, np.diff(self.indptr))]

    @cached_property
    def _places(self) -> Ints:
        """Where each attribute's weights start in the table."""
        in_row = self._single_counts < 0
        rows = self._first_dense + (self.n_dense + np.cumsum(in_row) - 1) * self.width
        singles = offsets_from_lengths(np.maximum(self._single_counts, 0))[:-1]
        return np.where(in_row, rows, self._first_single + singles).astype(np.uint32)

    @cached_property
    def table_size(self) -> int:
        return self._first_single + len(self._single_labels)

    def restricted(self, attributes: Ints) -> tuple["WeightLayout", Ints]:
        """The layout of these attributes, in this order, and the places here of its weights."""
        indptr = offsets_from_lengths(np.diff(self.indptr)[attributes])
        places = np.arange(self.first_pair + indptr[-1])
        pairs = places[self.first_pair :]
        for first in range(0, len(attributes), _AT_ONCE):
            bounds = indptr[first : first + _AT_ONCE + 1]
            starts = self.indptr[attributes[first : first + _AT_ONCE]]
            pairs[bounds[0] : bounds[-1]] = ranges(starts, np.diff(bounds))
        own = WeightLayout(self.shape, indptr, self.labels[pairs])
        pairs += self.first_pair
        return own, places

    def keeping_shared(self, kept: Bools) -> "WeightLayout":
        """The layout in which only these shared parts can leave zero.

        The others share a spare slot, which no kernel reads or writes, and their lanes are masked.
        """
        layout = WeightLayout(self.shape, self.indptr, self.labels)
        layout.slots[np.flatnonzero(~kept)] = layout.table_size
        layout.table_size += 1
        return layout

    @property
    def attributes(self) -> Ints:
        """The attribute of each pair."""
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    @property
    def features(self) -> Ints:
        """Each weight's feature: a row of shared parts, then a dense column, then an attribute."""
        n_rows, n_columns = self.shape.shared
        sizes = np.r_[[n_columns] * n_rows, [self.n_labels] * self.n_dense, np.diff(self.indptr)]
        return np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))

    def find(self, attributes: Ints, labels: Ints) -> Ints:
        """The position of each pair among the pairs, or -1. An id of -1 is never found."""
        keys = self.attributes * self.n_labels + self.labels
        wanted = attributes.astype(np.int64) * self.n_labels + labels
        places = np.searchsorted(keys, wanted)
        found = (attributes >= 0) & (labels >= 0) & (np.append(keys, -1)[places] == wanted)
        return np.where(found, places, -1)

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the shared parts' weights, the dense weights and the pairs' weights."""
        dense = weights[self.n_shared : self.first_pair].reshape(-1, self.n_labels)
        return (
            weights[: self.n_shared].reshape(self.shape.shared),
            dense,
            weights[self.first_pair :],
        )

    @cached_property
    def slots(self) -> Ints:
        """Each weight's place in the table."""
        n_rows, n_columns = self.shape.shared
        shared = np.arange(n_rows)[:, None] * padded(n_columns) + np.arange(n_columns)
        rows = self._first_dense + np.arange(self.n_dense) * self.width
        counts = np.diff(self.indptr)
        in_row = np.repeat(self._single_counts < 0, counts)
        pairs = np.repeat(self._places, counts) + self.labels.astype(np.int64)
        pairs[~in_row] = np.arange(self._first_single, self.table_size)
        return np.concatenate([shared, rows[:, None] + np.arange(self.n_labels), pairs], axis=None)

    @cached_property
    def _masks(self) -> Ints:
        used = np.zeros(self.table_size, bool)
        used[self.slots] = True
        return np.packbits(used[: self._first_single], bitorder="little").view("<u2")

    def gain_table(self, gains: Floats) -> Floats:
        """As `TableScorer.gains`. The weights of one padded vector must have the same gain."""
        if not len(gains):
            return np.zeros(0, np.float32)
        n_vectors, slots = self._first_single // LANES, self.slots
        table = np.ones(n_vectors + self.table_size - self._first_single, np.float32)
        table[np.maximum(slots // LANES, slots - self._first_single + n_vectors)] = gains
        return table

    def pack(self, matrix: TokenMatrix) -> PackedRows:
        if np.diff(matrix.offsets).max(initial=0) * self.width >= _MAX_PLACES:
            raise MemoryError(f"an example is too long for {self.n_labels} labels; split it")
        n_rows, n_singles = count_entries(matrix.indices, self._single_counts)
        valued = len(matrix.values) > 0
        packed = PackedRows(
            self._first_dense,
            self.width,
            matrix.offsets,
            np.zeros(len(matrix.indptr), np.int64),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows * valued),
            np.zeros(len(matrix.offsets), np.int64),
            np.empty((n_singles, 2), np.uint32),
            np.empty(n_singles * valued),
            matrix.dense,
            self._masks,
        )
        singles = (self._single_counts, self._single_labels, self._first_single)
        pack(matrix.indptr, matrix.indices, matrix.values, self._places, *singles, packed)
        return packed
