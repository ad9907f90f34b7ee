"""Which weights a linear chain model has, and where the kernels keep them."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit.simd import LANES, padded
from latticework.arrays import Bools, Floats, Ints, aligned_zeros, offsets_from_lengths, ranges
from latticework.features.matrix import TokenMatrix
from latticework.limits import check_memory
from latticework.scoring.table import (
    PackedTokens,
    count_entries,
    list_dense,
    mark_pairs,
    pack,
)
from latticework.scoring.token_scores import count_rows

_MAX_PLACES = 2**32  # the kernels address the table, and a sequence's scores, with uint32
_BYTES_PER_WEIGHT, _BYTES_PER_SCORE = 64, 24  # the least that a fit takes
_MOSTLY_ZERO = 0.4  # dense columns that are filled less than this are quicker as lists


class WeightLayout:
    """The order of the weight vector, and its map to the kernels' table.

    The vector holds the transitions (labels, labels), the dense columns' weights (columns, labels),
    and then one weight per pair of attribute and label. Attribute a's labels are
    `labels[indptr[a]:indptr[a + 1]]`, in rising order.
    """

    def __init__(
        self, n_labels: int, has_transitions: bool, n_dense: int, indptr: Ints, labels: Ints
    ) -> None:
        self.n_labels, self.has_transitions, self.n_dense = n_labels, has_transitions, n_dense
        self.indptr, self.labels = indptr, labels
        self.width = padded(n_labels)
        self.first_pair = (n_labels * has_transitions + n_dense) * n_labels
        self.n_weights = self.first_pair + len(labels)
        # A padded row costs about as much as one single for each vector in it.
        self.most_singles = self.width // LANES
        self.n_rows = count_rows(indptr, labels, n_labels, self.most_singles)  # of attributes
        if self.n_rows < 0 or indptr[0] != 0 or indptr[-1] != len(labels):
            raise ValueError("the pairs of attribute and label are out of order or out of range")
        self._first_single = (n_labels + n_dense + self.n_rows) * self.width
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
        rows = self.n_labels + self.n_dense + np.cumsum(in_row) - 1
        singles = offsets_from_lengths(np.maximum(self._single_counts, 0))[:-1]
        return np.where(in_row, rows * self.width, self._first_single + singles).astype(np.uint32)

    @cached_property
    def table_size(self) -> int:
        return self._first_single + len(self._single_labels)

    @classmethod
    def from_data(
        cls,
        matrix: TokenMatrix,
        labels: Ints,
        n_labels: int,
        usable: Bools,
        *,
        all_pairs: bool,
        has_transitions: bool,
    ) -> Self:
        """Give each usable attribute a weight for the labels it occurs with, or for all labels."""
        n_rows = n_labels + matrix.dense.shape[1] + all_pairs * int(usable.sum())
        longest = int(np.diff(matrix.offsets).max(initial=0))
        check_memory(
            n_labels * (_BYTES_PER_WEIGHT * n_rows + _BYTES_PER_SCORE * longest + len(usable) // 8),
            f"{len(usable):,} attributes, {n_labels:,} labels and sequences of {longest:,} tokens",
            "Raise min_count, leave all_pairs off, or split the longest sequences",
        )
        seen = np.full((len(usable), -(-n_labels // 8)), 255 * all_pairs, np.uint8)
        if not all_pairs:
            mark_pairs(matrix.indptr, matrix.indices, labels, seen)
        seen[~usable] = 0
        # Only the bytes with a bit set are unpacked, since labels may number thousands.
        filled = np.flatnonzero(seen)
        bits = np.flatnonzero(np.unpackbits(seen.ravel()[filled], bitorder="little"))
        attributes, pair_labels = np.divmod(filled[bits >> 3] * 8 + (bits & 7), seen.shape[1] * 8)
        real = pair_labels < n_labels
        indptr = offsets_from_lengths(np.bincount(attributes[real], minlength=len(usable)))
        n_dense = matrix.dense.shape[1]
        return cls(n_labels, has_transitions, n_dense, indptr, pair_labels[real].astype(np.int32))

    def with_states(self, n_states: int) -> "WeightLayout":
        """The layout in which each label is a run of states, with a copy of its pairs for each."""
        labels = (self.labels[:, None] * n_states + np.arange(n_states, dtype=np.int32)).ravel()
        shape = self.n_labels * n_states, self.has_transitions, self.n_dense
        return WeightLayout(*shape, self.indptr * n_states, labels.astype(np.int32))

    def restricted(self, attributes: Ints) -> tuple["WeightLayout", Ints]:
        """The layout of these attributes, in this order, and the places here of its weights."""
        counts = np.diff(self.indptr)[attributes]
        pairs = ranges(self.indptr[attributes], counts)
        shape = self.n_labels, self.has_transitions, self.n_dense
        own = WeightLayout(*shape, offsets_from_lengths(counts), self.labels[pairs])
        return own, np.r_[np.arange(self.first_pair), self.first_pair + pairs]

    def keeping_transitions(self, kept: Bools) -> "WeightLayout":
        """The layout in which only these transitions, (labels, labels), can leave zero.

        The others share a spare slot, which no kernel reads or writes, and their lanes are masked.
        """
        shape = self.n_labels, self.has_transitions, self.n_dense
        layout = WeightLayout(*shape, self.indptr, self.labels)
        layout.slots[np.flatnonzero(~kept)] = layout.table_size
        layout.table_size += 1
        return layout

    @property
    def attributes(self) -> Ints:
        """The attribute of each pair."""
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    @property
    def features(self) -> Ints:
        """Each weight's feature: a previous label, then a dense column, then an attribute."""
        n_rows = self.first_pair // self.n_labels
        return np.append(np.repeat(np.arange(n_rows), self.n_labels), n_rows + self.attributes)

    def find(self, attributes: Ints, labels: Ints) -> Ints:
        """The position of each pair among the pairs, or -1. An id of -1 is never found."""
        keys = self.attributes * self.n_labels + self.labels
        wanted = attributes.astype(np.int64) * self.n_labels + labels
        places = np.searchsorted(keys, wanted)
        found = (attributes >= 0) & (labels >= 0) & (np.append(keys, -1)[places] == wanted)
        return np.where(found, places, -1)

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the transitions (no rows, in a model without them), dense weights and pairs."""
        rows = weights[: self.first_pair].reshape(-1, self.n_labels)
        first_dense = len(rows) - self.n_dense
        return rows[:first_dense], rows[first_dense:], weights[self.first_pair :]

    @cached_property
    def slots(self) -> Ints:
        """Each weight's place in the table."""
        first_row = 0 if self.has_transitions else self.n_labels
        rows = np.arange(first_row, self.n_labels + self.n_dense) * self.width
        counts = np.diff(self.indptr)
        in_row = np.repeat(self._single_counts < 0, counts)
        pairs = np.repeat(self._places, counts) + self.labels.astype(np.int64)
        pairs[~in_row] = np.arange(self._first_single, self.table_size)
        return np.concatenate([(rows[:, None] + np.arange(self.n_labels)).ravel(), pairs])

    @cached_property
    def _masks(self) -> Ints:
        used = np.zeros(self.table_size, bool)
        used[self.slots] = True
        return np.packbits(used[: self._first_single], bitorder="little").view("<u2")

    def table(self, weights: Floats, dtype: DTypeLike = np.float64) -> Floats:
        table = aligned_zeros(self.table_size, dtype)
        table[self.slots] = weights
        return table

    def pack(self, matrix: TokenMatrix) -> PackedTokens:
        if np.diff(matrix.offsets).max(initial=0) * self.width >= _MAX_PLACES:
            raise MemoryError(f"a sequence is too long for {self.n_labels} labels; split it")
        n_rows, n_singles = count_entries(matrix.indices, self._single_counts)
        valued = len(matrix.values) > 0
        tokens = PackedTokens(
            self.n_labels,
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
        pack(matrix.indptr, matrix.indices, matrix.values, self._places, *singles, tokens)
        return tokens


def run_of(tokens: PackedTokens, first: int, last: int) -> PackedTokens:
    """Sequences first to last, exclusive. Their tokens keep their numbers."""
    run = slice(first, last + 1)
    return tokens._replace(offsets=tokens.offsets[run], single_indptr=tokens.single_indptr[run])


def without_zeros(tokens: PackedTokens) -> PackedTokens:
    """The same tokens. Dense columns that are mostly zero, as pixels are, become attributes."""
    dense, n_filled = tokens.dense, np.count_nonzero(tokens.dense)
    if n_filled >= _MOSTLY_ZERO * dense.size:
        return tokens
    n_rows = len(tokens.rows) + n_filled
    valued = len(tokens.row_values) > 0 or np.count_nonzero(dense == 1) < n_filled
    listed = tokens._replace(
        row_indptr=np.zeros_like(tokens.row_indptr),
        rows=np.empty(n_rows, np.uint32),
        row_values=np.empty(n_rows * valued),
        dense=np.empty((len(dense), 0)),
    )
    list_dense(tokens, dense, listed)
    return listed
