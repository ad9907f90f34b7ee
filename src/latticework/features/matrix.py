"""What every kind of token becomes: one sparse matrix, with dense columns beside it."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths, ranges
from latticework.kernels.attributes import drop_unknown


class TokenMatrix(NamedTuple):
    """A row per token, with the sequences end to end. All arrays are C-contiguous and writable."""

    offsets: Ints  # int64 (sequences + 1,): each sequence's first row
    indptr: Ints  # int64 (tokens + 1,): each row's first entry in `indices`
    indices: Ints  # int32 (entries,): attribute ids, in any order; the values of a repeated id add
    values: Floats  # float64 (entries,), or empty when every value is 1
    dense: Floats  # float32 or float64 (tokens, dense columns); float64 when there is no column

    def nonzero(self) -> "TokenMatrix":
        """Without the entries whose value is 0. Dicts have many, as False, and then only ones."""
        if self.values.all():
            return self
        indices = np.where(self.values != 0, self.indices, np.int32(-1))
        return self._replace(indptr=self.indptr.copy(), indices=indices).tidied()

    def tidied(self) -> "TokenMatrix":
        """Drop the entries whose id is -1, in place, and the values if they are all 1."""
        known = self.indices >= 0
        values = self.values if known.all() else self.values[known]
        indices = self.indices[: drop_unknown(self.indptr, self.indices)]
        return self._replace(indices=indices, values=np.empty(0) if (values == 1).all() else values)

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
        start, stop = self.offsets[first], self.offsets[last]
        entries = slice(self.indptr[start], self.indptr[stop])
        return TokenMatrix(
            self.offsets[first : last + 1] - start,
            self.indptr[start : stop + 1] - entries.start,
            self.indices[entries],
            self.values[entries],
            self.dense[start:stop],
        )

    def squared_norms(self) -> Floats:
        """The sum of each row's squared values, without the dense columns."""
        counts = np.diff(self.indptr)
        if not len(self.values):
            return counts.astype(np.float64)
        rows = np.repeat(np.arange(len(counts)), counts)
        return np.bincount(rows, self.values**2, len(counts)).astype(np.float64)
