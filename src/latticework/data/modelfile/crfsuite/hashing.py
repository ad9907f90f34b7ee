"""The hash tables in which a CRFsuite model keeps its names."""

from latticework._jit import inline, kernel
from latticework.arrays import Ints

_WORD = 0xFFFFFFFF
_MIX = (4, 6, 8, 16, 19, 4)
_FINAL = (14, 11, 25, 16, 4, 14, 24)


@inline
def _rotated(word: int, bits: int) -> int:
    return ((word << bits) | (word >> (32 - bits))) & _WORD


@inline
def _plus_word(total: int, content: Ints, at: int, stop: int) -> int:
    """Add the little-endian word at `at`, whose bytes are zero from `stop` on."""
    for k in range(min(4, stop - at)):
        total += content[at + k] << 8 * k
    return total & _WORD


@kernel
def hash_names(content: Ints, starts: Ints, lengths: Ints, hashes: Ints) -> None:
    """Jenkins's lookup3 `hashlittle`, with seed 0, of ranges of bytes that are not empty."""
    for i in range(len(starts)):
        stop = starts[i] + lengths[i]
        a = b = c = (0xDEADBEEF + lengths[i]) & _WORD
        for at in range(starts[i], stop, 12):
            a = _plus_word(a, content, at, stop)
            b = _plus_word(b, content, at + 4, stop)
            c = _plus_word(c, content, at + 8, stop)
            if at + 12 < stop:
                for bits in _MIX:
                    a, b, c = b, (c + b) & _WORD, ((a - c) & _WORD) ^ _rotated(c, bits)
        for bits in _FINAL:
            a, b, c = b, ((c ^ b) - _rotated(b, bits)) & _WORD, a
        hashes[i] = b


@kernel
def place_names(hashes: Ints, bounds: Ints, owners: Ints) -> None:
    """Give each name a slot, by linear probing in the one of 256 tables that its hash picks.

    Table k is `owners[bounds[k]:bounds[k + 1]]`, where -1 marks a free slot.
    """
    for i, key in enumerate(hashes):
        first, size = bounds[key & 255], bounds[(key & 255) + 1] - bounds[key & 255]
        slot = (key >> 8) % size
        while owners[first + slot] >= 0:
            slot = (slot + 1) % size
        owners[first + slot] = i
