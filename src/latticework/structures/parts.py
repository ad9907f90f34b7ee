"""Outputs, costs and partial labels as arrays over parts.

An example has rows of features. Each pair of a row and a label is a local part, with the number
row * labels + label. Any further blocks of local parts follow, and then the shared parts:
they have no features, only a weight each.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths, ranges

NO_PART = -1


class _Chosen(list[Any]):
    numbers: list[int]  # in X


class Inputs(NamedTuple):
    """Some examples, as a structure knows them."""

    items: Sequence[Any]  # each one's x
    offsets: Ints  # int64 (examples + 1,): each one's first row

    def take(self, examples: Ints) -> "Inputs":
        offsets = offsets_from_lengths(np.diff(self.offsets)[examples])
        items = _Chosen(self.items[i] for i in examples.tolist())
        items.numbers = list(map(self.number, examples.tolist()))
        return Inputs(items, offsets)

    def number(self, i: int) -> int:
        """By which a message names an example: its position in X."""
        return self.items.numbers[i] if isinstance(self.items, _Chosen) else i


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


class Block(NamedTuple):
    """A further block of local parts, such as a graph's edges. It has its own rows and labels."""

    name: str
    labels: list[Any]  # a name for each
    # For `AnchoredRows`, from `anchored_recipe`. Only the attributes of gold parts get weights.
    recipe: str | None = None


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
    columns: Sequence[int] = ()  # that the features of words read. The first is the word
    pair_recipe: str | None = None  # of a template's B lines with macros, anchored at a token
    all_pairs: bool = False  # whether an attribute gets a weight for every label


class Targets(NamedTuple):
    """The terms of a loss. Each is an input, or a window of its rows, with the gold output.

    A further block is cut to a window too, so with windows it must have the first block's rows.
    """

    sources: Ints  # (terms,): the input
    starts: Ints  # (terms,): the first row, among the rows of all inputs
    stops: Ints
    weights: Floats  # above zero
    gold: Outputs  # a term whose gold output is known only in part has no parts here
    # For each block, the rows and the labels of the inputs' gold parts.
    sightings: Sequence[tuple[Ints, Ints]]
    # For the first blocks, these cover the terms' rows end to end. Minus infinity forbids a part.
    costs: Sequence[RowValues] = ()  # an output costs the sum over its parts, less the gold one's
    allowed: Sequence[RowValues] = ()  # 0 for the parts that agree with a partly known output
    is_partial: Bools | None = None  # (terms,)
