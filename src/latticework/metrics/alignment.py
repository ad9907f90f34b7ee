"""Checks nested gold and predicted labels against each other, and turns them into flat ids."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from latticework.arrays import Ints, locate, offsets_of

Label: TypeAlias = str | int
Sequences: TypeAlias = Iterable[Iterable[Label | None]]

UNLABELLED = -100  # among integer tags, as PyTorch's losses and Hugging Face's data sets have it

_LABEL_TYPES = (str, int, np.integer, np.bool_, type(None))


class Alignment(NamedTuple):
    """Flat positions in `labels`, which lists gold labels first. Unlabelled is -1 on both sides."""

    labels: list[Label]
    gold: Ints
    predicted: Ints
    offsets: Ints

    @property
    def gold_labels(self) -> list[Label]:
        return self.labels[: self.gold.max(initial=-1) + 1]

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.gold >= 0))

    @property
    def n_correct(self) -> int:
        return int(np.count_nonzero((self.gold == self.predicted) & (self.gold >= 0)))


def align(gold: Sequences, predicted: Sequences) -> Alignment:
    gold_rows, predicted_rows, offsets = matched_rows(gold, predicted)
    numbers: dict[Any, int] = defaultdict(count().__next__, {None: -1})
    gold_ids = _encode(gold_rows, numbers, "gold")
    if UNLABELLED in numbers:
        gold_ids[gold_ids == numbers[UNLABELLED]] = -1
    predicted_ids = _encode(predicted_rows, numbers, "predicted")
    predicted_ids[gold_ids < 0] = -1
    if len(missing := np.flatnonzero((predicted_ids < 0) & (gold_ids >= 0))):
        place = locate(offsets, missing[0])
        raise ValueError(f"predicted {place} is None; only gold labels may be missing")
    labels = [label.item() if isinstance(label, np.generic) else label for label in numbers][1:]
    return _without_unused(Alignment(labels, gold_ids, predicted_ids, offsets))


def matched_rows(
    gold: Iterable[Iterable[object]], predicted: Iterable[Iterable[object]]
) -> tuple[list[Sequence[Any]], list[Sequence[Any]], Ints]:
    """Both sides as lists, and the offsets of their sequences, whose lengths must agree."""
    truths, guesses = _rows(gold, "gold"), _rows(predicted, "predicted")
    if len(truths) != len(guesses):
        raise ValueError(f"there are {len(truths)} gold sequences but {len(guesses)} predicted")
    offsets = offsets_of(truths)
    if len(differing := np.flatnonzero(offsets != offsets_of(guesses))):
        i = differing[0] - 1
        raise ValueError(
            f"sequence {i} has {len(truths[i])} gold labels but {len(guesses[i])} predicted"
        )
    return truths, guesses, offsets


def _rows(sequences: Iterable[Iterable[object]], side: str) -> list[Sequence[Any]]:
    expected = f"{side} must hold one list of labels per sequence, such as [['B-PER', 'O'], ['O']]"
    if not _is_ordered(sequences):
        raise TypeError(f"{expected}, but it is of type {type(sequences).__name__}")
    rows: list[Sequence[Any]] = []
    for row in sequences:
        if isinstance(row, list):
            rows.append(row)
        elif _is_ordered(row):
            rows.append(row.tolist() if isinstance(row, np.ndarray) else list(row))
        else:
            raise TypeError(f"{expected}, but item {len(rows)} is {row!r:.60}")
    return rows


def _is_ordered(items: object) -> bool:
    return isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping | Set)


def _encode(rows: list[Sequence[Any]], numbers: dict[Any, int], side: str) -> Ints:
    try:
        ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.int64)
    except TypeError:  # a label that cannot be hashed
        _refuse_other_types(rows, side)
        raise
    if not all(isinstance(label, _LABEL_TYPES) for label in numbers):
        _refuse_other_types(rows, side)
    return ids


def _refuse_other_types(rows: list[Sequence[Any]], side: str) -> None:
    for index, row in enumerate(rows):
        for position, label in enumerate(row):
            if not isinstance(label, _LABEL_TYPES):
                raise TypeError(
                    f"{side} sequence {index}, token {position}: "
                    f"a label must be a string or an integer, not {label!r:.60}"
                ) from None


def _without_unused(alignment: Alignment) -> Alignment:
    """A label predicted only for unlabelled tokens must not show in any result."""
    labels, gold, predicted, offsets = alignment
    used = np.zeros(len(labels) + 1, np.bool_)
    used[gold] = used[predicted] = True
    renumbered = np.append(np.cumsum(used[:-1]) - 1, -1)
    kept = [labels[index] for index in np.flatnonzero(used[:-1])]
    return Alignment(kept, renumbered[gold], renumbered[predicted], offsets)
