"""What every kind of token becomes: one sparse matrix, with dense columns beside it."""

from typing import NamedTuple, Self

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths, ranges
from latticework.features.kernels.attributes import count_sequences, drop_unknown


class TokenMatrix(NamedTuple):
    """A row per token, with the sequences end to end. All arrays are C-contiguous and writable."""

    offsets: Ints  # int64 (sequences + 1,): each sequence's first row
    indptr: Ints  # int64 (tokens + 1,): each row's first entry in `indices`
    indices: Ints  # int32 (entries,): attribute ids, in any order; the values of a repeated id add
    values: Floats  # float64 (entries,), or empty when every value is 1
    dense: Floats  # float32 or float64 (tokens, dense columns); float64 when there is no column

    @classmethod
    def tidied(cls, offsets: Ints, indptr: Ints, ids: Ints, values: Floats, dense: Floats) -> Self:
        """Drop the entries whose id is -1, in place, and the values if they are all 1."""
        size, is_valued = drop_unknown(indptr, ids, values)
        return cls(offsets, indptr, ids[:size], values[:size] if is_valued else np.empty(0), dense)

    def nonzero(self) -> "TokenMatrix":
        """Without the entries whose value is 0. Dicts have many, as False, and then only ones."""
        if self.values.all():
            return self
        indices = np.where(self.values != 0, self.indices, np.int32(-1))
        return self.tidied(
            self.offsets, self.indptr.copy(), indices, self.values.copy(), self.dense
        )

    def windows(self, starts: Ints, stops: Ints) -> "TokenMatrix":
        """A matrix whose sequences are these ranges of rows."""
        rows = ranges(starts, stops - starts)
        counts = np.diff(self.indptr)[rows]
        entries = ranges(self.indptr[rows], counts)
        return TokenMatrix(
            offsets_from_lengths(stops - starts),
            offsets_from_lengths(counts),
            self.indices[entries],
            self.values[entries] if len(self.values) else self.values,
            self.dense[rows],
        )

    def part(self, first: int, last: int) -> "TokenMatrix":
        """Sequences first to last, exclusive, sharing this matrix's memory."""
        if last - first == len(self.offsets) - 1:
            return self
        start, stop = self.offsets[first], self.offsets[last]
        entries = slice(self.indptr[start], self.indptr[stop])
        return TokenMatrix(
            self.offsets[first : last + 1] - start,
            self.indptr[start : stop + 1] - entries.start,
            self.indices[entries],
            self.values[entries],
            self.dense[start:stop],
        )

    def sequence_counts(self, n_attributes: int) -> Ints:
        """How many sequences have each attribute."""
        last, counts = np.full(n_attributes, -1, np.int32), np.zeros(n_attributes, np.int32)
        count_sequences(self.offsets, self.indptr, self.indices, last, counts)
        return counts

    def renumbered(self, kept: Ints, n_attributes: int) -> "TokenMatrix":
        """With only these attributes, numbered by their positions in `kept`."""
        ids = np.full(n_attributes, -1, np.int32)
        ids[kept] = np.arange(len(kept))
        entries = self.indptr.copy(), ids[self.indices], self.values.copy()
        return self.tidied(self.offsets, *entries, self.dense)

    def squared_norms(self) -> Floats:
        """The sum of each row's squared values, without the dense columns."""
        counts = np.diff(self.indptr)
        if not len(self.values):
            return counts.astype(np.float64)
        rows = np.repeat(np.arange(len(counts)), counts)
        return np.bincount(rows, self.values**2, len(counts)).astype(np.float64)
