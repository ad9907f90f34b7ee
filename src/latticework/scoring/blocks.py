"""Several blocks of local parts, such as nodes and edges, each with its own rows and weights.

The weight vector and the table hold one block after the other, and so do an example's scores.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit.simd import padded
from latticework.arrays import Floats, Ints, aligned_zeros, offsets_from_lengths
from latticework.scoring.layout import WeightLayout
from latticework.scoring.packing import PackedRows
from latticework.scoring.preconditioner import Moments, Preconditioner
from latticework.scoring.table import TableScorer, table_scorer


class Layouts:
    """Only the first block has shared parts."""

    def __init__(self, *blocks: WeightLayout) -> None:
        self.blocks = blocks
        self.bounds = offsets_from_lengths(np.array([each.n_weights for each in blocks]))
        self._tables = offsets_from_lengths(np.array([padded(each.table_size) for each in blocks]))
        self.n_weights, self.table_size = int(self.bounds[-1]), int(self._tables[-1])

    @cached_property
    def slots(self) -> Ints:
        """Each weight's place in the table."""
        first, *others = self.blocks
        moved = [each.slots + start for each, start in zip(others, self._tables[1:], strict=False)]
        return np.concatenate([first.slots, *moved]) if others else first.slots

    @property
    def features(self) -> Ints:
        """Each weight's feature. Those of a further block follow those of the one before."""
        found = (each.features for each in self.blocks)
        return reduce(lambda known, new: np.append(known, new + known.max(initial=-1) + 1), found)

    def table(self, weights: Floats) -> Floats:
        table = aligned_zeros(self.table_size, np.float64)
        table[self.slots] = weights
        return table

    def restricted(self, attributes: Ints) -> tuple["Layouts", Ints]:
        """As `WeightLayout.restricted`, on the first block."""
        first, places = self.blocks[0].restricted(attributes)
        others = np.arange(self.bounds[1], self.n_weights)
        return Layouts(first, *self.blocks[1:]), np.append(places, others)

    def scorer(self, packed: Sequence[PackedRows], dtype: DTypeLike, gains: Floats) -> Any:
        """`gains` has one for each weight, or is empty."""
        triples = zip(packed, self.blocks, np.split(gains, self.bounds[1:-1]), strict=True)
        *scorers, stack = (
            table_scorer(rows, layout.n_labels, dtype, layout.gain_table(own))
            for rows, layout, own in triples
        )
        joined: Any = stack
        for scorer, layout in zip(scorers[::-1], self.blocks[-2::-1], strict=True):
            joined = Stacked(scorer, joined, padded(layout.table_size))
        return joined

    def preconditioner(self, moments: Sequence[Moments], l2: float) -> Callable[[Floats], Floats]:
        each = [Preconditioner(*pair, l2) for pair in zip(moments, self.blocks, strict=True)]

        def joined(vector: Floats) -> Floats:
            pieces = np.split(vector, self.bounds[1:-1])
            return np.concatenate([own(piece) for own, piece in zip(each, pieces, strict=True)])

        return joined if len(each) > 1 else each[0]


class Stacked(NamedTuple):
    """The methods of `TableScorer`, for one block and then the rest."""

    first: TableScorer
    rest: Any
    split: int  # where the table of the rest starts

    def start(self, i: int) -> Any:
        return self.first.start(i) + self.rest.start(i)

    def size(self, i: int) -> Any:
        return self.first.size(i) + self.rest.size(i)

    def prefetch(self, i: int) -> None:
        self.first.prefetch(i)
        self.rest.prefetch(i)

    def score(self, i: int, table: Floats, threshold: float, scores: Floats) -> None:
        self.first.score(i, table, threshold, scores)
        self.rest.score(i, table[self.split :], threshold, scores[self.first.size(i) :])

    def project(self, i: int, residuals: Floats) -> None:
        self.first.project(i, residuals)
        self.rest.project(i, residuals[self.first.size(i) :])

    def projected_norm(self) -> Any:
        return self.first.projected_norm() + self.rest.projected_norm()

    def gain(self, at: int) -> Any:
        return self.first.gain(at)

    def add(self, i: int, residuals: Floats, factor: float, table: Floats) -> None:
        self.add_shared(residuals, factor, table)
        self.add_local(i, residuals, factor, table)

    def add_shared(self, residuals: Floats, factor: float, table: Floats) -> None:
        self.first.add_shared(residuals, factor, table)

    def add_local(self, i: int, residuals: Floats, factor: float, table: Floats) -> None:
        self.first.add_local(i, residuals, factor, table)
        self.rest.add_local(i, residuals[self.first.size(i) :], factor, table[self.split :])

    def add_part(self, place: int, amount: float, residuals: Floats, table: Floats) -> None:
        self.first.add_part(place, amount, residuals, table)

    def flush(self, i: int, residuals: Floats, table: Floats) -> None:
        self.first.flush(i, residuals, table)
        self.rest.flush(i, residuals[self.first.size(i) :], table[self.split :])
