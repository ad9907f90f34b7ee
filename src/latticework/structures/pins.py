"""The labels that a caller allows at each token."""

from collections.abc import Sequence, Set
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.arrays import Bools, Ints, locate
from latticework.structures.labels import Label, flat_labels, label_ids

_CHOICES = (Set, list, tuple)


class PinnedLabels(NamedTuple):
    """A token's code is a label's position, -1 for any label, or below -1 for a set of them."""

    codes: Ints  # (tokens,)
    sets: Bools  # (sets, labels): row k is for the code -2 - k

    @classmethod
    def read(cls, pinned: Any, classes: Sequence[Label], offsets: Ints) -> Self:
        """From a list for each sequence, with a label, a collection of labels or None per token."""
        rows = [_listed(row) for row in pinned] if _is_row(pinned) else pinned
        codes = label_ids(
            flat_labels(_without_sets(rows), offsets, "pinned"), classes, offsets, "pinned"
        )
        numbers, sets = {label: k for k, label in enumerate(classes)}, dict[frozenset[int], int]()
        for at, pin in enumerate(chain.from_iterable(rows)):
            if isinstance(pin, _CHOICES):
                if problem := _problem(pin, numbers):
                    raise ValueError(f"pinned, {locate(offsets, at)}: {problem}")
                codes[at] = -2 - sets.setdefault(
                    frozenset(map(numbers.__getitem__, pin)), len(sets)
                )
        table = np.zeros((len(sets), len(classes)), bool)
        for row, members in zip(table, sets, strict=True):
            row[list(members)] = True
        return cls(codes, table)

    def allowed(self, start: int, n_tokens: int) -> Bools:
        """(tokens, labels), for a run of the tokens."""
        codes = self.codes[start : start + n_tokens]
        allowed: Bools = (codes[:, None] == np.arange(self.sets.shape[1])) | (codes[:, None] == -1)
        allowed[codes < -1] = self.sets[-2 - codes[codes < -1]]
        return allowed


def _is_row(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes | dict | Set)


def _listed(row: Any) -> Any:
    return list(row) if _is_row(row) else row


def _without_sets(rows: Any) -> Any:
    """What is no list stays, for `flat_labels` to refuse."""
    if type(rows) is not list:
        return rows
    return [
        [None if isinstance(pin, _CHOICES) else pin for pin in row] if type(row) is list else row
        for row in rows
    ]


def _problem(labels: Any, numbers: dict[Label, int]) -> str | None:
    for label in labels:
        if not isinstance(label, str | int | np.integer) or label not in numbers:
            return f"the model has no label {label!r}"
    return None if labels else "the set of labels is empty. None allows every label"
