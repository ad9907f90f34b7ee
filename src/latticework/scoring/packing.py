"""Resolving the attributes of a training set to places in the table, once for all passes."""

from typing import NamedTuple

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints

_MOSTLY_ZERO = 0.4  # dense columns that are filled less than this are quicker as lists


class PackedRows(NamedTuple):
    """Rows of features whose attributes are resolved to places in a table."""

    first_dense: int  # in the table, after the shared parts
    width: int
    offsets: Ints  # (examples + 1,): each example's first row
    row_indptr: Ints  # (rows + 1,): each row's first entry in `rows`
    rows: Ints  # uint32: where an attribute's padded row of weights starts in the table
    row_values: Floats  # empty when every value is 1
    # An example's singles are one flat list, because short inner loops are mispredicted.
    single_indptr: Ints  # (examples + 1,)
    singles: Ints  # uint32 (entries, 2): the place in the table, and in the example's scores
    single_values: Floats  # empty when every value is 1
    dense: Floats  # (rows, dense columns)
    masks: Ints  # uint16 per vector of the padded rows: a bit for each lane that holds a weight


@kernel
def count_entries(indices: Ints, single_counts: Ints) -> tuple[int, int]:
    """How many rows and singles `pack` will write."""
    n_rows = n_singles = 0
    for attribute in indices:
        count = single_counts[attribute]
        n_rows += count < 0
        n_singles += max(count, 0)
    return n_rows, n_singles


@kernel
def pack(
    indptr: Ints,
    indices: Ints,
    values: Floats,
    places: Ints,  # (attributes,): where an attribute's weights start in the table
    single_counts: Ints,  # (attributes,): how many singles it has, or -1 for a padded row
    single_labels: Ints,  # the label of each single, which lie at the table's end
    first_single: int,
    out: PackedRows,
) -> None:
    n_rows = n_singles = 0
    for i in range(len(out.offsets) - 1):
        for t in range(out.offsets[i], out.offsets[i + 1]):
            cell = (t - out.offsets[i]) * out.width
            for k in range(indptr[t], indptr[t + 1]):
                place, count = places[indices[k]], single_counts[indices[k]]
                if count < 0:
                    out.rows[n_rows] = place
                    if len(values):
                        out.row_values[n_rows] = values[k]
                    n_rows += 1
                    continue
                for single in range(place, place + count):
                    out.singles[n_singles, 0] = single
                    out.singles[n_singles, 1] = cell + single_labels[single - first_single]
                    if len(values):
                        out.single_values[n_singles] = values[k]
                    n_singles += 1
            out.row_indptr[t + 1] = n_rows
        out.single_indptr[i + 1] = n_singles


@kernel
def _list_dense(packed: PackedRows, dense: Floats, out: PackedRows) -> None:
    """Copy each row's rows, and add a row for each of its dense columns that is not zero."""
    n_rows, valued = 0, len(out.row_values) > 0
    for t in range(len(dense)):
        for k in range(packed.row_indptr[t], packed.row_indptr[t + 1]):
            out.rows[n_rows] = packed.rows[k]
            if valued:
                out.row_values[n_rows] = packed.row_values[k] if len(packed.row_values) else 1.0
            n_rows += 1
        for column in range(dense.shape[1]):
            if dense[t, column] != 0:
                out.rows[n_rows] = packed.first_dense + column * packed.width
                if valued:
                    out.row_values[n_rows] = dense[t, column]
                n_rows += 1
        out.row_indptr[t + 1] = n_rows


def without_zeros(packed: PackedRows) -> PackedRows:
    """The same rows. Dense columns that are mostly zero, as pixels are, become attributes."""
    dense, n_filled = packed.dense, np.count_nonzero(packed.dense)
    if n_filled >= _MOSTLY_ZERO * dense.size:
        return packed
    n_rows = len(packed.rows) + n_filled
    valued = len(packed.row_values) > 0 or np.count_nonzero(dense == 1) < n_filled
    listed = packed._replace(
        row_indptr=np.zeros_like(packed.row_indptr),
        rows=np.empty(n_rows, np.uint32),
        row_values=np.empty(n_rows * valued),
        dense=np.empty((len(dense), 0)),
    )
    _list_dense(packed, dense, listed)
    return listed
