"""Inner loops that turn tokens into attribute names, keys and rows of ids."""

from numba import uint64

from latticework.arrays import Ints
from latticework.kernels.hashing import extend
from latticework.kernels.jit import kernel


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
def copy_strings(blob: Ints, offsets: Ints, chosen: Ints, out: Ints) -> None:
    """Write the chosen strings end to end."""
    n_bytes = 0
    for i in chosen:
        for at in range(offsets[i], offsets[i + 1]):
            out[uint64(n_bytes)] = blob[uint64(at)]
            n_bytes += 1


@kernel
def line_keys(
    lines: Ints, macros: Ints, hashes: Ints, cells: Ints, places: Ints, keys: Ints
) -> None:
    """Fill `keys` (tokens, lines) with the key of each template line at each token.

    A line is (its leading string, its first macro, its last macro + 1). A macro is (shift, base,
    the string after it), and stands for string `base + cells[place + shift]`.
    """
    for line in range(len(lines)):
        for token in range(len(places)):
            keys[token, line] = hashes[lines[line, 0], 0]
        for macro in range(lines[line, 1], lines[line, 2]):
            shift, base, after = macros[macro, 0], macros[macro, 1], macros[macro, 2]
            after_key, after_power = hashes[after, 0], hashes[after, 1]
            for token in range(len(places)):
                string = uint64(base + cells[uint64(places[token] + shift)])
                key = extend(keys[token, line], hashes[string, 1], hashes[string, 0])
                keys[token, line] = extend(key, after_power, after_key) if after_power != 1 else key


@kernel
def drop_unknown(indptr: Ints, ids: Ints) -> int:
    """Remove each -1 from sparse rows, in place. Returns the number of entries left."""
    n_kept, start = 0, 0
    for row in range(1, len(indptr)):
        for at in range(start, indptr[row]):
            attribute = ids[uint64(at)]
            ids[uint64(n_kept)] = attribute
            n_kept += attribute >= 0
        start = indptr[row]
        indptr[row] = n_kept
    return n_kept
