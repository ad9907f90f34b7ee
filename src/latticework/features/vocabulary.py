"""The attributes that an encoder knows: their names, and a hash table from keys to ids."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.features.kernels.hashing import FREE, add_keys, find_keys, index_keys
from latticework.features.strings import Strings

_MAX_SIZE = 2**30  # ids are int32
_NO_KEYS = np.empty(0, np.int64)


class AttributeTable:
    """Without `names`, the table learns each attribute that it meets. With them, it is fixed.

    The attributes of `bare_keys` come after those with names, and are known by their keys alone.
    Keys that are known to be `distinct` are not indexed until one is looked up, which a table that
    is only saved never does.
    """

    def __init__(
        self, names: Strings | None = None, bare_keys: Ints = _NO_KEYS, *, distinct: bool = False
    ) -> None:
        self.learning = names is None
        self._names = [] if names is None else [names]
        keys = _NO_KEYS if names is None else np.concatenate([names.keys(), bare_keys])
        self.size = len(keys)
        self._use(keys if self.size else np.zeros(1, np.int64))
        if not distinct:
            self._slots = self._index()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_arrays, (*self.names, self.bare_keys)

    @property
    def names(self) -> Strings:
        return self._names[0]

    @property
    def keys(self) -> Ints:
        return self._keys[: self.size]

    @property
    def bare_keys(self) -> Ints:
        return self.keys[self.names.size :]

    def freeze(self) -> None:
        self.learning = False
        self._names = [Strings.concatenate(self._names)]

    def take(self, named: Ints, bare: Ints) -> "AttributeTable":
        """The table of these attributes, of which only the first kind keep their names."""
        return AttributeTable(self.names.take(named), self.keys[bare], distinct=True)

    def find(self, keys: Ints) -> Ints:
        """Each key's id, or -1."""
        ids = np.empty(len(keys), np.int32)
        find_keys(self._slots, self._keys, keys, ids, np.empty_like(ids))
        return ids

    def look_up(self, keys: Ints, spell: Callable[[Ints], Strings]) -> Ints:
        """As `find`, but learns if it may. `spell` gives the names of keys by their positions."""
        if not self.learning:
            return self.find(keys)
        if (room := self.size + len(keys)) > len(self._keys):
            self._use(np.pad(self.keys, (0, (1 << (room - 1).bit_length()) - self.size)))
            self._slots = self._index()
        ids, new = _add(self._slots, self._keys, self.size, keys)
        self.size += len(new)
        self._names.append(spell(new))
        return ids

    def ids_of(self, names: Strings) -> Ints:
        return self.look_up(names.keys(), names.take)

    def _use(self, keys: Ints) -> None:
        """`keys` may have room after the first `size`, and has at least one element."""
        if len(keys) > _MAX_SIZE:
            raise ValueError(f"there are more than {_MAX_SIZE:,} attributes; use fewer features")
        self._keys = keys

    def _index(self) -> Ints:
        slots = _empty_slots(len(self._keys))
        if not index_keys(slots, self.keys):
            raise ValueError("an attribute name is repeated")
        return slots

    _slots = cached_property(_index)


def number_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Codes for keys in order of first appearance, and the position of each code's first key."""
    return _add(_empty_slots(len(keys)), np.empty_like(keys), 0, keys)


def _add(slots: Ints, known: Ints, size: int, keys: Ints) -> tuple[Ints, Ints]:
    """Each key's id, and the positions of the keys that were new."""
    ids, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    return ids, new[: add_keys(slots, known, size, keys, ids, new)]


def _empty_slots(size: int) -> Ints:
    """A table that so many keys fill at most by half."""
    slots = np.empty(1 << (2 * size - 1).bit_length(), np.int32)
    slots.fill(FREE)
    return slots


def _from_arrays(blob: Ints, offsets: Ints, bare_keys: Ints = _NO_KEYS) -> AttributeTable:
    # joblib may hand over read-only maps, which are copied.
    blob, offsets = (np.require(each, requirements=["W", "E"]) for each in (blob, offsets))
    return AttributeTable(Strings(blob, offsets), bare_keys)
