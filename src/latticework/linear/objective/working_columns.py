"""The columns of X that coordinate descent works on, each copied out once."""

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.linear.kernels.rows import Rows, add_transposed, rows_of
from latticework.linear.objective.design import Design


class WorkingColumns:
    """The intercept's column of ones, and then the features in the order they were first needed.

    Attributes:
        places: Each feature's row, or -1. The intercept counts as one more feature.
        means: What was taken off each row, to decorrelate it from the intercept.
    """

    def __init__(self, design: Design, centred: bool) -> None:
        self._design, self._centred = design, centred
        self._most = int(design.column_lengths(np.arange(design.shape[1])).sum())
        self._clear(0)

    @property
    def rows(self) -> Rows:
        """These columns, as rows."""
        return rows_of(self._indptr, self._indices, self._values, self._design.shape[0])

    def _clear(self, room: int) -> None:
        """Keep only the ones, with room for so many more entries."""
        n, width = self._design.shape
        self._values: Floats = np.zeros(0)  # frees the old ones first
        self._indices: Ints = np.empty((n + room) * self._design.is_sparse, np.int32)
        self._indptr, self._values = np.array([0, n]), np.zeros(n + room)
        self._values[:n] = 1.0
        self.places, self.means = np.append(np.full(width, -1), 0), np.zeros(1)

    def fetch(self, features: Ints) -> None:
        """Have these distinct columns too. When the room runs out, all the others are dropped."""
        new = features[self.places[features] < 0]
        if not len(new):
            return
        design, n = self._design, self._design.shape[0]
        if self._indptr[-1] + design.column_lengths(new).sum() > len(self._values):
            new = features
            self._clear(min(2 * int(design.column_lengths(new).sum()), self._most))
        lengths = design.column_lengths(new)
        starts = self._indptr[-1] + offsets_from_lengths(lengths)
        design.copy_columns(new, starts, self._indices, self._values)
        self.places[new] = len(self.means) + np.arange(len(new))
        means = np.zeros(len(new))
        for j in np.flatnonzero(lengths == n) if self._centred else ():
            whole = self._values[starts[j] : starts[j + 1]]
            means[j] = whole.sum() / n
            whole -= means[j]
        self._indptr = np.append(self._indptr, starts[1:])
        self.means = np.append(self.means, means)

    def times(self, table: Floats) -> Floats | None:
        """X table, if these columns have all its non-zero rows, and are much less than X."""
        if 2 * self._indptr[-1] > self._design.size:
            return None
        support = np.flatnonzero(table != 0) // table.shape[1]
        places = self.places[support]
        if places.min(initial=0) < 0:
            return None
        factors = np.zeros((len(self.means), table.shape[1]))
        factors[places] = table[support]
        factors[0] = self.means @ factors
        scores = np.zeros((self._design.shape[0], table.shape[1]))
        add_transposed(self.rows, factors, scores.reshape(-1))
        return scores
