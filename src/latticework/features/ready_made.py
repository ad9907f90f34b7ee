"""Tokens that bring their own features: python-crfsuite's lists and dicts, and dense vectors."""

from collections.abc import Mapping
from math import inf, isfinite
from numbers import Complex, Number, Real
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints, locate, offsets_from_lengths
from latticework.errors import InputError
from latticework.features.entries import Entries, read_plain
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import flatten, show, wrong_token
from latticework.features.strings import Strings
from latticework.features.vocabulary import AttributeTable
from latticework.limits import check_nesting

_BLOCK = 1024  # tokens whose names are held at one time


class ReadyMadeReader:
    """Reads one X. `sizes` gives the length of each dense vector, and grows with the table."""

    def __init__(self, sequences: list[Any], table: AttributeTable, sizes: dict[str, int]) -> None:
        self.tokens, self.offsets = flatten(sequences)
        self.table = table
        self.sizes = sizes
        self.vectors: dict[str, dict[int, Floats]] = {}
        self._depth = 1

    def read(self) -> TokenMatrix:
        """Unknown attributes have the id -1, and every entry has a value."""
        ids, values, indptr = self._look_up(0)
        if len(self.tokens) > _BLOCK:
            others = map(self._look_up, range(_BLOCK, len(self.tokens), _BLOCK))
            all_ids, all_values, indptrs = zip((ids, values, indptr), *others, strict=True)
            ids, values = np.concatenate(all_ids), np.concatenate(all_values)
            indptr = offsets_from_lengths(np.concatenate(list(map(np.diff, indptrs))))
        dense = self._dense() if self.sizes else np.empty((len(self.tokens), 0))
        return TokenMatrix(self.offsets, indptr, ids, values, dense)

    def _look_up(self, start: int) -> tuple[Ints, Floats, Ints]:
        strings, values, indptr, _ = self._read_block(start)
        return self.table.ids_of(strings), values.copy(), indptr  # or it would hold its spare room

    def _read_block(self, start: int) -> Entries:
        tokens = self.tokens[start : start + _BLOCK]
        if isinstance(tokens[0], (list, dict)) and (entries := read_plain(tokens)):
            return entries
        names: list[str] = []
        values: dict[int, float] = {}  # by position in `names`; the rest are 1
        ends = [0]
        for row, token in enumerate(tokens, start):
            if type(token) is dict or isinstance(token, Mapping):
                self._add_dict(token, "", row, names, values)
            elif isinstance(token, list):
                names += [self._text(item, "", row) for item in token]
            else:
                raise wrong_token(token, locate(self.offsets, row), self.tokens[0])
            ends.append(len(names))
        array = np.ones(len(names))
        array[np.fromiter(values, np.int64)] = np.fromiter(values.values(), np.float64)
        return Entries(Strings.pack(names), array, np.array(ends, np.int64))

    def _add_dict(
        self, features: Any, prefix: str, row: int, names: list[str], values: dict[int, float]
    ) -> None:
        # The common cases come first, and call no method.
        for key, value in features.items():
            if prefix or type(key) is not str:
                key = prefix + self._text(key, prefix, row)
            if type(value) is str:
                names.append(f"{key}:{value}")
            elif value is False:
                values[len(names)] = 0.0
                names.append(key)
            elif value is True:
                names.append(key)
            elif type(value) is float and isfinite(value):
                values[len(names)] = value
                names.append(key)
            else:
                self._add_other(key, value, row, names, values)

    def _add_other(
        self, key: str, value: Any, row: int, names: list[str], values: dict[int, float]
    ) -> None:
        if isinstance(value, np.ndarray) and value.ndim:
            self._add_vector(key, value, row)
        elif isinstance(value, str | bytes):
            names.append(key + ":" + self._text(value, "", row))
        elif isinstance(value, list | set | frozenset):
            items = [key + ":" + self._text(item, f"{key}:", row) for item in value]
            names += items if isinstance(value, list) else sorted(items)
        elif isinstance(value, Mapping):
            self._depth += 1
            try:
                check_nesting(self._depth)
            except InputError as error:
                raise InputError(str(error), locate(self.offsets, row)) from None
            self._add_dict(value, f"{key}:", row, names, values)
            self._depth -= 1
        else:
            values[len(names)] = self._number(key, value, row)
            names.append(key)

    def _text(self, item: object, prefix: str, row: int) -> str:
        if isinstance(item, bytes):
            return item.decode("utf-8", "surrogateescape")
        if isinstance(item, str):
            return item
        problem = f"{show(item)} is not a string. Give a vector as a NumPy array"
        raise self._error(row, prefix[:-1] if prefix else None, problem)

    def _number(self, name: str, value: Any, row: int) -> float:
        if not _is_real(value):
            expected = "a string, a real number, a list of strings, a dict or a 1-D array"
            raise self._error(row, name, f"{show(value)} is not {expected}")
        try:
            number = float(value)
        except OverflowError:
            number = inf
        if not isfinite(number):
            raise self._error(row, name, f"the value is {number}, but must be finite")
        return number

    def _add_vector(self, name: str, vector: Floats, row: int) -> None:
        if vector.ndim != 1 or vector.dtype.kind not in "biuf":
            found = f"shape {vector.shape} and type {vector.dtype}"
            raise self._error(row, name, f"a vector is a 1-D array of numbers, not one of {found}")
        if self.table.learning:
            self.sizes.setdefault(name, len(vector))
        if name not in self.sizes:
            raise self._error(row, name, "the training data had no vector of this name")
        if len(vector) != self.sizes[name]:
            raise self._error(row, name, f"expected {self.sizes[name]} values, not {len(vector)}")
        vectors = self.vectors.setdefault(name, {})
        vectors[row] = vectors[row] + vector if row in vectors else vector

    def _dense(self) -> Floats:
        types = {vector.dtype for rows in self.vectors.values() for vector in rows.values()}
        is_single = any(self.sizes.values()) and types == {np.dtype(np.float32)}
        shape = len(self.tokens), sum(self.sizes.values())
        dense = np.zeros(shape, np.float32 if is_single else np.float64)
        start = 0
        for name, size in self.sizes.items():
            part = dense[:, start : start + size]
            for row, vector in self.vectors.get(name, {}).items():
                part[row] = vector
            if not np.isfinite(part).all():
                row, at = np.argwhere(~np.isfinite(part))[0]
                raise self._error(row, name, f"value {at} is {part[row, at]}, but must be finite")
            start += size
        return dense

    def _error(self, row: int, key: str | None, problem: str) -> ValueError:
        place = locate(self.offsets, row) + ("" if key is None else f", key {key!r}")
        return ValueError(f"{place}: {problem}")


def _is_real(value: object) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    # A Decimal is a Number, and registers as nothing more.
    return isinstance(value, Real) or (isinstance(value, Number) and not isinstance(value, Complex))
