"""Tokens that bring their own features: python-crfsuite's lists and dicts, and dense vectors."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints, offsets_of
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import locate, show, wrong_token
from latticework.features.strings import Strings
from latticework.features.table import AttributeTable

_BLOCK = 1024  # tokens whose names exist as Python strings at one time


class ReadyMadeReader:
    """Reads one X. `sizes` gives the length of each dense vector, and grows with the table."""

    def __init__(self, sequences: list[Any], table: AttributeTable, sizes: dict[str, int]) -> None:
        sequences = [sequence if type(sequence) is list else [] for sequence in sequences]
        self.offsets = offsets_of(sequences)
        self.tokens = list(chain.from_iterable(sequences))
        self.table = table
        self.sizes = sizes
        self.vectors: dict[str, dict[int, Floats]] = {}

    def read(self) -> TokenMatrix:
        """Unknown attributes have the id -1."""
        ids, values, counts = [], [], []
        for start in range(0, len(self.tokens), _BLOCK):
            names, block_values, block_counts = self._read_block(start)
            ids.append(self.table.ids_of(names))
            values.append(block_values)
            counts.append(block_counts)
        indptr = np.cumsum(np.concatenate([[0], *counts]), dtype=np.int64)
        return TokenMatrix(
            self.offsets, indptr, np.concatenate(ids), np.concatenate(values), self._dense()
        )

    def _read_block(self, start: int) -> tuple[Strings, Floats, Ints]:
        names: list[str] = []
        values: list[float] = []
        ends = [0]
        for row, token in enumerate(self.tokens[start : start + _BLOCK], start):
            if not isinstance(token, list | Mapping):
                raise wrong_token(token, locate(self.offsets, row), self.tokens[0])
            self._flatten(token, "", row, names, values)
            ends.append(len(names))
        return Strings.pack(names), np.array(values, np.float64), np.diff(ends)

    def _flatten(
        self, features: Any, prefix: str, row: int, names: list[str], values: list[float]
    ) -> None:
        if not isinstance(features, Mapping):
            items = [self._text(item, prefix, row) for item in features]
            names += [
                prefix + item for item in (items if isinstance(features, list) else sorted(items))
            ]
            values += [1.0] * len(items)
            return
        for key, value in features.items():
            name = prefix + self._text(key, prefix, row)
            if isinstance(value, str | bytes):
                names.append(f"{name}:{self._text(value, prefix, row)}")
                values.append(1.0)
            elif isinstance(value, list | set | frozenset | Mapping):
                self._flatten(value, f"{name}:", row, names, values)
            elif isinstance(value, np.ndarray) and value.ndim:
                self._add_vector(name, value, row)
            else:
                names.append(name)
                values.append(self._number(name, value, row))

    def _text(self, item: object, prefix: str, row: int) -> str:
        if isinstance(item, bytes):
            return item.decode("utf-8", "surrogateescape")
        if isinstance(item, str):
            return item
        problem = f"{show(item)} is not a string. Give a vector as a NumPy array"
        raise self._error(row, prefix[:-1] if prefix else None, problem)

    def _number(self, name: str, value: Any, row: int) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            expected = "a string, a number, a list of strings, a dict or a 1-D array"
            raise self._error(row, name, f"{show(value)} is not {expected}") from None
        if not np.isfinite(number):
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
