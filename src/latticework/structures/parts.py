"""Outputs, costs and partial labels as arrays over parts.

An example has rows of features. Each pair of a row and a label is a local part, with the number
row * labels + label. The shared parts follow those: they have no features, only a weight each.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths, ranges

NO_PART = -1


class ChosenItems(list[Any]):
    """Some of the inputs, which remember where they came from."""

    def __init__(self, items: Sequence[Any], sources: list[int]) -> None:
        super().__init__(items[i] for i in sources)
        self.sources = sources


class Inputs(NamedTuple):
    """Some examples, as a structure knows them."""

    items: Sequence[Any]  # each one's x
    offsets: Ints  # int64 (examples + 1,): each one's first row

    def number(self, i: int) -> int:
        """The position in X of example i, by which messages name it."""
        return self.items.sources[i] if isinstance(self.items, ChosenItems) else i


class Outputs(NamedTuple):
    """An output for each example. NO_PART fills each up to the most parts that one can have."""

    starts: Ints  # int64 (examples + 1,)
    parts: Ints  # int32

    def of(self, i: int) -> Ints:
        return self.parts[self.starts[i] : self.starts[i + 1]]

    def take(self, examples: Ints) -> "Outputs":
        sizes = np.diff(self.starts)[examples]
        return Outputs(
            offsets_from_lengths(sizes), self.parts[ranges(self.starts[examples], sizes)]
        )

    @property
    def owners(self) -> Ints:
        """The example of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def local(self, offsets: Ints, n_labels: int) -> tuple[Bools, Ints, Ints]:
        """Which entries are local parts, and the row among all rows and the label of those."""
        owners = self.owners
        is_local = (self.parts >= 0) & (self.parts < (np.diff(offsets) * n_labels)[owners])
        rows, labels = np.divmod(self.parts[is_local], n_labels)
        return is_local, offsets[owners[is_local]] + rows, labels


class RowValues(NamedTuple):
    """A number for each local part. Rows with the same numbers can share them."""

    choices: Ints  # (rows,): where in `values` each row's numbers are
    values: Floats  # (distinct rows, labels)


class Options(NamedTuple):
    """What a learner asks of a structure."""

    cost: Any = None  # None if mistakes have no cost
    class_weight: Any = None
    n_states: int = 1  # hidden variants of each label
    sums_unknown: bool = False  # whether its loss can sum over what an output leaves open
    has_pairs: bool = True  # False if a template turns the transitions off
    n_shards: int = 1


class Targets(NamedTuple):
    """The terms of a loss. Each is an input, or a window of its rows, with the gold output."""

    sources: Ints  # (terms,): the input
    starts: Ints  # (terms,): the first row, among the rows of all inputs
    stops: Ints
    weights: Floats  # above zero
    gold: Outputs  # a term whose gold output is known only in part has no parts here
    sightings: tuple[Ints, Ints]  # the rows and the labels of the inputs' gold local parts
    # These two cover the terms' rows end to end. Minus infinity forbids a part.
    costs: RowValues | None = None  # an output costs the sum over its parts, less the gold one's
    allowed: RowValues | None = None  # 0 for the parts that agree with a partly known output
    is_partial: Bools | None = None  # (terms,)
