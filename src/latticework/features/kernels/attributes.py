"""Inner loops on sparse rows of attribute ids."""

from numpy import uint64

from latticework._jit import kernel
from latticework.arrays import Floats, Ints


@kernel
def drop_unknown(indptr: Ints, ids: Ints, values: Floats) -> tuple[int, bool]:
    """Remove each -1 from sparse rows, in place. `values` is empty if they are all 1.

    Returns the number of entries left, and whether any of their values is not 1.
    """
    n_kept, start, is_valued = 0, 0, False
    for row in range(1, len(indptr)):
        for at in range(uint64(start), uint64(indptr[row])):
            attribute = ids[uint64(n_kept)] = ids[at]
            if len(values):
                value = values[uint64(n_kept)] = values[at]
                is_valued |= (attribute >= 0) & (value != 1)
            n_kept += attribute >= 0
        start = indptr[row]
        indptr[row] = n_kept
    return n_kept, is_valued


@kernel
def count_sequences(offsets: Ints, indptr: Ints, ids: Ints, last: Ints, counts: Ints) -> None:
    """Add to `counts` the sequences that have each attribute. `last` is scratch, all -1."""
    for sequence in range(len(offsets) - 1):
        for at in range(uint64(indptr[offsets[sequence]]), uint64(indptr[offsets[sequence + 1]])):
            attribute = uint64(ids[at])
            counts[attribute] += last[attribute] != sequence
            last[attribute] = sequence
