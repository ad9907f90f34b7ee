"""Kernels on packed strings: UTF-8 bytes end to end, with the offset at which each begins."""

from numpy import uint64

from latticework._jit import kernel
from latticework.arrays import Ints


@kernel
def cut_at_nul(blob: Ints, offsets: Ints) -> bool:
    """Squeeze the NULs out of `blob`, noting where they were. False if there are too many."""
    n_bytes, n_cuts, last = 0, 0, len(offsets) - 1
    offsets[0] = 0
    for at in range(len(blob)):
        byte = blob[at]
        blob[uint64(n_bytes)] = byte
        offsets[uint64(min(n_cuts + 1, last))] = n_bytes
        n_cuts += byte == 0
        n_bytes += byte != 0
    offsets[last] = n_bytes
    return n_cuts < last


@kernel
def measure_strings(offsets: Ints, chosen: Ints, out: Ints) -> None:
    """Write the offsets that the chosen strings have when they lie end to end."""
    out[0] = 0
    for i in range(len(chosen)):
        out[i + 1] = out[i] + offsets[chosen[i] + 1] - offsets[chosen[i]]


@kernel
def copy_strings(blob: Ints, offsets: Ints, chosen: Ints, out: Ints) -> None:
    """Write the chosen strings end to end."""
    n_bytes = 0
    for i in chosen:
        for at in range(offsets[i], offsets[i + 1]):
            out[uint64(n_bytes)] = blob[uint64(at)]
            n_bytes += 1
