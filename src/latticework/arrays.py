"""Array types and small array helpers that every layer shares."""

from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

T = TypeVar("T")

_CACHE_LINE = 64


def offsets_from_lengths(lengths: Ints) -> Ints:
    """Where each piece starts when pieces lie end to end, followed by the total: (n + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def offsets_of(pieces: Sequence[Sized]) -> Ints:
    return offsets_from_lengths(np.fromiter(map(len, pieces), np.int64, len(pieces)))


def split(items: list[T], offsets: Ints) -> list[list[T]]:
    """The offsets run from 0 to the number of items."""
    if len(offsets) == 2:
        return [items]
    return [items[start:stop] for start, stop in pairwise(offsets.tolist())]


def locate(offsets: Ints, row: int) -> str:
    """For a message: where a row of sequences that lie end to end is."""
    sequence = int(np.searchsorted(offsets, row, "right")) - 1
    return f"sequence {sequence}, token {row - offsets[sequence]}"


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), concatenated."""
    offsets = offsets_from_lengths(lengths)
    indices: Ints = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return indices


def narrowed(counts: Ints) -> Ints:
    """Numbers that are not negative, in the smallest signed type that holds them."""
    return counts.astype(np.min_scalar_type(-1 - int(counts.max(initial=0))))


def aligned_zeros(size: int, dtype: DTypeLike) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + n_bytes].view(dtype)
