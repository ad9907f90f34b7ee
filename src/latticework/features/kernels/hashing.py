"""Keys for strings, and a table from keys to ids.

A string's key is a polynomial in its bytes modulo the prime 2^61 - 1. With power(b) = BASE^len(b),
key(a + b) = key(a) * power(b) + key(b), so a name's key follows from its parts without the name
being built. Saved models hold keys, so PRIME and BASE never change.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numpy import uint64

from latticework._jit import inline, kernel
from latticework._jit.registry import Builder, Int, intrinsic
from latticework._jit.simd import prefetch
from latticework.arrays import Ints

PRIME = 2**61 - 1
BASE = 0x0B7E151628AED2A7
FREE = -1  # the id in an empty slot

_RUN = 64
_POWERS = np.array([pow(BASE, n, PRIME) for n in range(_RUN + 1)], np.int64)
_SCATTER = 0x1E3779B97F4A7C15
_LOOK_AHEAD = 64  # probes that are in flight, to hide the wait for memory


@intrinsic
def _multiply(builder: Builder, a: Int, b: Int) -> Int:
    """A number congruent to a * b. It is below 3 * PRIME, if they are not far above PRIME."""
    word, wide = ir.IntType(64), ir.IntType(128)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    high = builder.trunc(builder.lshr(product, wide(61)), word)
    return builder.add(high, builder.and_(builder.trunc(product, word), word(PRIME)))


@inline
def extend(key: int, power: int, suffix_key: int) -> int:
    """For a string followed by a suffix with this power and key, a number that is `reduced` to
    its key. It is below PRIME + 8, and can be extended in turn."""
    total: int = _multiply(key, power) + suffix_key
    return (total & PRIME) + (total >> 61)


@inline
def reduced(number: int) -> int:
    return number - PRIME if number >= PRIME else number


@kernel
def hash_strings(blob: Ints, offsets: Ints, keys: Ints, powers: Ints) -> None:
    """Write each string's key and, unless `powers` is empty, its power."""
    for i in range(len(keys)):
        key, power = 0, 1
        for start in range(offsets[i], offsets[i + 1], _RUN):
            stop = min(start + _RUN, offsets[i + 1])
            # Over a short run, sums of half words need no reduction.
            high, low = 0, 0
            for at in range(start, stop):
                digit = blob[uint64(at)] + 1  # or leading NULs would not count
                weight = _POWERS[uint64(stop - 1 - at)]
                high += digit * (weight >> 32)
                low += digit * (weight & 0xFFFFFFFF)
            run_power = _POWERS[uint64(stop - start)]
            run_key = extend(high, 1 << 32, low)
            if start == offsets[i]:
                key, power = run_key, run_power
            else:
                key, power = extend(key, run_power, run_key), extend(power, run_power, 0)
        keys[i] = reduced(key)
        if len(powers):
            powers[i] = reduced(power)


@inline
def _home(slots: Ints, key: int) -> Any:
    # Similar strings have nearby keys, which would crowd together under linear probing.
    return uint64((key * _SCATTER >> 30) & (len(slots) - 1))


@inline
def _probe(slots: Ints, known: Ints, key: int) -> Any:
    """The slot that holds the id of `key`, or the free one where it belongs."""
    slot = _home(slots, key)
    while slots[slot] != FREE and known[uint64(slots[slot])] != key:
        slot = (slot + uint64(1)) & uint64(len(slots) - 1)
    return slot


@kernel
def find_keys(slots: Ints, known: Ints, keys: Ints, ids: Ints, others: Ints) -> None:
    """Each key's position in `known`, or -1. `slots`, a power of two, is a hash table of those.

    The first two loops have no branch, so that many of their loads wait for memory together. They
    leave in `others`, scratch like `ids`, the few keys whose first slot holds another key.
    """
    for i in range(len(keys)):
        prefetch(slots, _home(slots, keys[uint64(min(i + 4 * _LOOK_AHEAD, len(keys) - 1))]))
        ids[uint64(i)] = slots[_home(slots, keys[uint64(i)])]
    n_others = 0
    for i in range(len(keys)):
        prefetch(known, ids[uint64(min(i + 4 * _LOOK_AHEAD, len(keys) - 1))])
        first, others[uint64(n_others)] = ids[uint64(i)], i
        n_others += (first != FREE) & (known[uint64(max(first, 0))] != keys[uint64(i)])
    for k in range(n_others):
        coming = _home(slots, keys[others[min(k + _LOOK_AHEAD, n_others - 1)]])
        prefetch(known, slots[(coming + uint64(1)) & uint64(len(slots) - 1)])
        ids[others[k]] = slots[_probe(slots, known, keys[others[k]])]


@kernel
def add_keys(slots: Ints, known: Ints, size: int, keys: Ints, ids: Ints, new: Ints) -> int:
    """As `find_keys`, but absent keys are appended to known[:size]. Both tables must have room.

    Writes the positions of those keys to `new`, and returns their number.
    """
    n_new = 0
    for i in range(len(keys)):
        prefetch(slots, _home(slots, keys[uint64(min(i + _LOOK_AHEAD, len(keys) - 1))]))
        slot = _probe(slots, known, keys[i])
        if slots[slot] == FREE:
            slots[slot], known[size + n_new], new[n_new] = size + n_new, keys[i], i
            n_new += 1
        ids[i] = slots[slot]
    return n_new


@kernel
def index_keys(slots: Ints, known: Ints) -> bool:
    """Fill empty `slots` with the positions in `known`. False if a key is repeated."""
    for i in range(len(known)):
        prefetch(slots, _home(slots, known[uint64(min(i + _LOOK_AHEAD, len(known) - 1))]))
        slot = _probe(slots, known, known[i])
        if slots[slot] != FREE:
            return False
        slots[slot] = i
    return True
