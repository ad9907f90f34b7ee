"""Many strings in two arrays, the form in which kernels and model files hold them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from latticework.arrays import Ints, offsets_from_lengths, offsets_of
from latticework.data.packed_strings import copy_strings, cut_at_nul, measure_strings
from latticework.features.kernels.hashing import hash_strings

_CODEC = ("utf-8", "surrogatepass")  # so that every Python string has an encoding
_NO_POWERS = np.empty(0, np.int64)


class Strings(NamedTuple):
    blob: Ints  # uint8: the strings in UTF-8, end to end
    offsets: Ints  # int64 (strings + 1,)

    @classmethod
    def pack(cls, strings: Sequence[str]) -> Self:
        """Raises TypeError if an item is not a string."""
        blob = np.frombuffer(bytearray("\0".join(strings), *_CODEC), np.uint8)
        offsets = np.empty(len(strings) + 1, np.int64)
        if cut_at_nul(blob, offsets):
            return cls(blob[: offsets[-1]], offsets)
        # Some string holds a NUL of its own.
        encoded = [string.encode(*_CODEC) for string in strings]
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), offsets_of(encoded))

    @classmethod
    def ended_by_nul(cls, text: str) -> Self:
        blob = np.frombuffer(bytearray(text, *_CODEC), np.uint8)
        offsets = np.empty(text.count("\0") + 2, np.int64)
        cut_at_nul(blob, offsets)
        return cls(blob[: offsets[-1]], offsets[:-1])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        parts = [cls.pack([]), *parts]
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.blob for part in parts]), offsets_from_lengths(lengths))

    @classmethod
    def checked(cls, blob: Ints, offsets: Ints) -> Self:
        """Arrays from outside. Raises ValueError unless they are well formed."""
        if blob.dtype != np.uint8 or offsets.dtype.kind != "i" or {blob.ndim, offsets.ndim} != {1}:
            raise ValueError("the attribute names have the wrong type or shape")
        ends_fit = len(offsets) and offsets[0] == 0 and offsets[-1] == len(blob)
        if not ends_fit or (offsets[1:] < offsets[:-1]).any():
            raise ValueError("the offsets of the attribute names are inconsistent")
        try:
            blob.tobytes().decode(*_CODEC)
        except UnicodeDecodeError:
            raise ValueError("an attribute name is not UTF-8") from None
        if (blob[offsets[offsets < len(blob)]] >> 6 == 0b10).any():
            raise ValueError("an attribute name starts in the middle of a character")
        return cls(np.require(blob, requirements=("C", "W")), offsets.astype(np.int64))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def unpack(self) -> list[str]:
        data = self.blob.tobytes()
        return [data[start:stop].decode(*_CODEC) for start, stop in pairwise(self.offsets.tolist())]

    def take(self, chosen: Ints) -> "Strings":
        offsets = np.empty(len(chosen) + 1, np.int64)
        measure_strings(self.offsets, chosen, offsets)
        blob = np.empty(offsets[-1], np.uint8)
        copy_strings(self.blob, self.offsets, chosen, blob)
        return Strings(blob, offsets)

    def hashes(self) -> tuple[Ints, Ints]:
        """Each string's key and power."""
        keys, powers = np.empty(self.size, np.int64), np.empty(self.size, np.int64)
        hash_strings(self.blob, self.offsets, keys, powers)
        return keys, powers

    def keys(self) -> Ints:
        keys = np.empty(self.size, np.int64)
        hash_strings(self.blob, self.offsets, keys, _NO_POWERS)
        return keys
