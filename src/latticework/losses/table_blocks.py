"""The dual variables of the built-in structures: a few labellings for each example."""

from typing import Any

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints, aligned_zeros, offsets_from_lengths, ranges
from latticework.losses.kernels.margin import Margins
from latticework.losses.kernels.margin_blocks import ActiveSets, follow_truth, visit_blocks
from latticework.optim.solvers.bcfw import Blocks
from latticework.scoring.layout import WeightLayout

_SPARE_SLOTS = 4


class TableBlocks(Blocks):
    def __init__(self, data: Margins, layout: WeightLayout, l2: float) -> None:
        self._data, self._layout, self._l2 = data, layout, l2
        self.point, self._scratch = (aligned_zeros(layout.table_size, np.float64) for _ in range(2))
        n = len(data.weights)
        self.gaps, self._crowded, self._visits = np.zeros(n), 0, 0
        # All the share starts on the truth.
        steps, ones, zeros = np.arange(n + 1), np.ones(n), np.zeros(n)
        starts = steps, data.outputs.starts, steps
        contents: Any = ones, zeros, data.outputs.truth, zeros, zeros, zeros
        self._sets = ActiveSets(np.ones(n, np.int64), *starts, *contents)
        self._make_room()

    def _make_room(self) -> None:
        """Give every example some slots beyond those it uses."""
        old, lengths = self._sets, np.diff(self._data.outputs.starts)
        counts = old.counts
        room = counts + counts // 2 + _SPARE_SLOTS
        slots, shares = _spread(old.shares, old.slot_starts, counts, room)
        costs = _spread(old.costs, old.slot_starts, counts, room)[1]
        nodes, paths = _spread(old.paths, old.path_starts, counts * lengths, room * lengths)
        cells, grams = _spread(old.grams, old.gram_starts, _triangle(counts), _triangle(room))
        scratch = np.zeros((2, room.max()))
        self._sets = ActiveSets(counts, slots, nodes, cells, shares, costs, paths, grams, *scratch)
        self._visits = self._crowded = 0

    def visit(self, order: Ints) -> None:
        state = self._l2, self.point, self._scratch, self.gaps
        self._crowded += visit_blocks(self._data, self._sets, order, *state)
        self._visits += len(order)
        # Moving costs about a pass, so it waits until enough visits have been wasted.
        if self._crowded * self._visits > len(self.gaps) ** 2 / 4:
            self._make_room()

    def offset(self) -> float:
        sets = self._sets
        costs = np.add.reduceat(sets.shares * sets.costs, sets.slot_starts[:-1])
        return dot(costs, self._data.weights)

    def weights(self, point: Floats) -> Floats:
        return point[self._layout.slots]

    def as_point(self, weights: Floats) -> Floats:
        return self._layout.table(weights)

    def follow_truth(self, old_truth: Ints) -> None:
        self.point.fill(0.0)
        follow_truth(self._data, self._sets, old_truth, self._l2, self.point, self._scratch)
        self.gaps.fill(0.0)


def _triangle(side: Ints) -> Ints:
    return side * (side + 1) // 2


def _spread(values: Any, starts: Ints, used: Ints, sizes: Ints) -> tuple[Ints, Any]:
    """Move the used part of each piece into pieces of new sizes. Returns their starts too."""
    new_starts = offsets_from_lengths(sizes)
    spread = np.zeros(new_starts[-1], values.dtype)
    spread[ranges(new_starts[:-1], used)] = values[ranges(starts[:-1], used)]
    return new_starts, spread
