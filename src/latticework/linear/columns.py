"""The columns of a sparse X that a model needs, where most are empty, as with hashed features."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework import optim
from latticework.arrays import Ints
from latticework.optim.regulariser import Regulariser

_NARROWEST = 1024  # X that is worth narrowing
_TABLE_GAIN = 30  # entries of a lookup table that cost as much as one binary search

# Each is least where an unused column's weights are zero, and is then as if that were absent.
_BLIND_TO_ZEROS = (optim.L0, optim.L1, optim.MCP, optim.L2Norm, optim.L1Ball, optim.L2Ball)


class KeptColumns(NamedTuple):
    """The columns that have weights. Those of all the others are zero."""

    numbers: Ints  # rising
    width: int  # of X

    def places(self, columns: Ints) -> Ints:
        """Where these columns are among the kept ones, or their count for one that is not."""
        count = len(self.numbers)
        if self.width <= _TABLE_GAIN * len(columns):
            table = np.full(self.width, count, np.int32)
            table[self.numbers] = np.arange(count)
            return table.take(columns)
        places = np.searchsorted(self.numbers, columns).astype(np.int32)
        places[np.append(self.numbers, -1)[places] != columns] = count
        return places

    def of(self, matrix: Any) -> Any:
        """These columns of an array or a CSR matrix."""
        if isinstance(matrix, np.ndarray):
            return matrix[:, self.numbers]
        values, indptr, count = matrix.data, matrix.indptr, len(self.numbers)
        places = self.places(matrix.indices)
        if places.max(initial=0) == count:
            found = np.flatnonzero(places < count)
            values, places, indptr = values[found], places[found], np.searchsorted(found, indptr)
        return sparse.csr_array((values, places, indptr), (matrix.shape[0], count))


def kept_columns(used: Ints, width: int, regulariser: Regulariser) -> KeptColumns | None:
    """The columns on which the optimum is the same as on all. None where all are to be kept."""
    if max(2 * len(used), _NARROWEST) > width:
        return None
    kept = KeptColumns(used if len(used) else np.zeros(1, np.int64), width)
    if regulariser.other is not None and _on_columns(regulariser.other, kept) is None:
        return None
    return kept


def narrowed(regulariser: Regulariser, kept: KeptColumns | None) -> Regulariser:
    if kept is None or regulariser.other is None:
        return regulariser
    return replace(regulariser, other=_on_columns(regulariser.other, kept))


def _on_columns(term: optim.Penalty, kept: KeptColumns) -> optim.Penalty | None:
    """The term on these columns alone, or None if it may want weights on the others.

    A subclass may have changed the value, so only the built-in classes count.
    """
    if type(term) is optim.Sum:
        terms = [found for each in term.terms if (found := _on_columns(each, kept)) is not None]
        return optim.Sum(terms) if len(terms) == len(term.terms) else None
    if type(term) is optim.NuclearNorm:
        return term if term.shape is None else None
    if type(term) is optim.GroupLasso:
        if term.groups is None or isinstance(term.groups, Integral):
            return replace(term, groups=kept.numbers // int(term.groups or 1))
        return replace(term, groups=term._ids(kept.width)[kept.numbers])
    if type(term) is optim.Box:
        if np.ndim(term.lower) == np.ndim(term.upper) == 0:
            return term if term.value(np.zeros(1)) == 0 else None
        lower, upper = term.bounds(kept.width)
        if np.delete((lower > 0) | (upper < 0), kept.numbers).any():
            return None
        return optim.Box(lower[kept.numbers], upper[kept.numbers])
    return term if type(term) in _BLIND_TO_ZEROS else None
