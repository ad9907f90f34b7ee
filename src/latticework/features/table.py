"""The attributes that an encoder knows: their names, and a hash table from keys to ids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.features.strings import Strings
from latticework.kernels.hashing import FREE, add_keys, find_keys

_MAX_SIZE = 2**31 - 1  # ids are int32


class AttributeTable:
    """Without `names`, the table learns each attribute that it meets. With them, it is fixed."""

    def __init__(self, names: Strings | None = None) -> None:
        self.learning = names is None
        self.size = 0
        self._slots = _empty_slots(1)
        self._keys: list[Ints] = []
        self._names: list[Strings] = []
        if names is not None:
            self._add(names.keys())
            if self.size != names.size:
                raise ValueError("an attribute name is repeated")
            self._names = [names]

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_arrays, tuple(self.names)

    @property
    def names(self) -> Strings:
        return self._names[0]

    def freeze(self) -> None:
        self.learning = False
        self._keys, self._names = [], [Strings.concatenate(self._names)]

    def find(self, keys: Ints) -> Ints:
        """Each key's id, or -1."""
        ids = np.empty(len(keys), np.int32)
        find_keys(self._slots, keys, ids)
        return ids

    def look_up(self, keys: Ints, spell: Callable[[Ints], Strings]) -> Ints:
        """As `find`, but learns if it may. `spell` gives the names of keys by their positions."""
        if not self.learning:
            return self.find(keys)
        ids, new = self._add(keys)
        self._keys.append(keys[new])
        self._names.append(spell(new))
        return ids

    def ids_of(self, names: Strings) -> Ints:
        return self.look_up(names.keys(), names.take)

    def _add(self, keys: Ints) -> tuple[Ints, Ints]:
        """Each key's id, and the positions of the keys that were new."""
        self._reserve(self.size + len(keys))
        ids, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        n_new = add_keys(self._slots, self.size, keys, ids, new)
        self.size += n_new
        return ids, new[:n_new]

    def _reserve(self, size: int) -> None:
        if 2 * size <= len(self._slots):
            return
        if size > _MAX_SIZE:
            raise ValueError(f"there are more than {_MAX_SIZE:,} attributes; use fewer features")
        self._slots = _empty_slots(size)
        if self._keys:
            keys = np.concatenate(self._keys)
            add_keys(self._slots, 0, keys, np.empty(self.size, np.int32), np.empty_like(keys))


def number_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Codes for keys in order of first appearance, and the position of each code's first key."""
    codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    n_distinct = add_keys(_empty_slots(len(keys)), 0, keys, codes, firsts)
    return codes, firsts[:n_distinct]


def _empty_slots(size: int) -> Ints:
    """A table that so many keys fill at most by half."""
    slots = np.empty((1 << (2 * size - 1).bit_length(), 2), np.int64)
    slots.fill(FREE)
    return slots


def _from_arrays(blob: Ints, offsets: Ints) -> AttributeTable:
    # Copied, because joblib may hand over read-only maps.
    return AttributeTable(Strings(np.array(blob), np.array(offsets)))
