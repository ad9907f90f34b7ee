"""Sequences that are given as dense arrays or sparse matrices, with a row per token."""

from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints, locate, offsets_from_lengths
from latticework.features.matrix import TokenMatrix
from latticework.features.strings import Strings
from latticework.features.vocabulary import AttributeTable


def shared_width(sequences: list[Any]) -> int:
    """The number of columns, which all sequences with a token must share."""
    width = None
    for index, sequence in enumerate(sequences):
        if not _length(sequence):
            continue
        if sequence.dtype.kind not in "biuf":
            raise ValueError(
                f"sequence {index} is an array of {sequence.dtype}, not of real numbers. "
                "Give columns of text as a list of tuples"
            )
        width = sequence.shape[1] if width is None else width
        if sequence.shape[1] != width:
            raise ValueError(
                f"sequence {index} has {sequence.shape[1]} column(s), but the first has {width}"
            )
    return width or 0


def read_dense(sequences: list[Any]) -> TokenMatrix:
    offsets, arrays = _offsets_and_arrays(sequences)
    is_single = arrays[0].shape[1] and all(array.dtype == np.float32 for array in arrays)
    dense: Floats = np.empty((offsets[-1], arrays[0].shape[1]), "f4" if is_single else "f8")
    np.concatenate(arrays, out=dense)
    if not np.isfinite(dense).all():
        row, column = np.argwhere(~np.isfinite(dense))[0]
        raise _not_finite(offsets, row, column, dense[row, column])
    indptr = np.zeros(len(dense) + 1, np.int64)
    return TokenMatrix(offsets, indptr, np.empty(0, np.int32), np.empty(0), dense)


def read_sparse(sequences: list[Any], table: AttributeTable) -> TokenMatrix:
    """Column 7 is the attribute "7". Unknown attributes have the id -1."""
    from scipy import sparse

    offsets, matrices = _offsets_and_arrays(sequences)
    stacked = sparse.vstack([matrix.tocsr() for matrix in matrices], "csr", np.float64)
    # Equal matrices give equal attributes, however they are stored.
    stacked.sum_duplicates()
    stacked.eliminate_zeros()
    indptr, values = stacked.indptr.astype(np.int64), stacked.data
    if not np.isfinite(values).all():
        at = np.argmin(np.isfinite(values))
        row = int(np.searchsorted(indptr, at, "right")) - 1
        raise _not_finite(offsets, row, stacked.indices[at], values[at])
    ids = _column_ids(stacked.indices, table)
    return TokenMatrix(offsets, indptr, ids, values, np.empty((offsets[-1], 0)))


def _column_ids(columns: Ints, table: AttributeTable) -> Ints:
    distinct, firsts, codes = np.unique(columns, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    ids = np.empty(len(distinct), np.int32)
    ids[order] = table.ids_of(Strings.pack(list(map(str, distinct[order].tolist()))))
    return ids[codes]


def _length(sequence: Any) -> int:
    return len(sequence) if type(sequence) is list else int(sequence.shape[0])


def _offsets_and_arrays(sequences: list[Any]) -> tuple[Ints, list[Any]]:
    lengths = np.array([_length(sequence) for sequence in sequences], np.int64)
    return offsets_from_lengths(lengths), [sequences[i] for i in np.flatnonzero(lengths)]


def _not_finite(offsets: Ints, row: int, column: int, value: float) -> ValueError:
    place = f"{locate(offsets, row)}, column {column}"
    return ValueError(f"{place}: the value is {value}, but must be finite")
