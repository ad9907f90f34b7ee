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
        self._slots: Ints = np.full((1, 2), FREE, np.int64)
        self._keys: list[Ints] = []
        self._names: list[Strings] = []
        if names is not None:
            self._add(names.keys(), np.empty(names.size, np.int32))
            if self.size != names.size:
                raise ValueError("an attribute name is repeated")
            self._keys, self._names = [], [names]

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_arrays, tuple(self.names)

    @property
    def names(self) -> Strings:
        return self._names[0]

    def freeze(self) -> None:
        self.learning = False
        self._keys, self._names = [], [Strings.concatenate(self._names)]

    def look_up(self, keys: Ints, ids: Ints, spell: Callable[[Ints], Strings]) -> None:
        """Write each key's id, or -1, to `ids`. `spell` names the keys at given positions."""
        if self.learning:
            self._names.append(spell(self._add(keys, ids)))
        else:
            find_keys(self._slots, keys, ids)

    def ids_of(self, names: Strings) -> Ints:
        ids = np.empty(names.size, np.int32)
        self.look_up(names.keys(), ids, names.take)
        return ids

    def _add(self, keys: Ints, ids: Ints) -> Ints:
        """Returns the positions of the keys that were new."""
        self._reserve(self.size + len(keys))
        new = np.empty(len(keys), np.int64)
        new = new[: add_keys(self._slots, self.size, keys, ids, new)]
        self._keys.append(keys[new])
        self.size += len(new)
        return new

    def _reserve(self, size: int) -> None:
        """Keep the table at most half full."""
        if 2 * size <= len(self._slots):
            return
        if size > _MAX_SIZE:
            raise ValueError(f"there are more than {_MAX_SIZE:,} attributes; use fewer features")
        self._slots = np.full((1 << (2 * size - 1).bit_length(), 2), FREE, np.int64)
        if self._keys:
            keys = np.concatenate(self._keys)
            add_keys(self._slots, 0, keys, np.empty(self.size, np.int32), np.empty_like(keys))


def _from_arrays(blob: Ints, offsets: Ints) -> AttributeTable:
    # Copied, because joblib may hand over read-only maps.
    return AttributeTable(Strings(np.array(blob), np.array(offsets)))
