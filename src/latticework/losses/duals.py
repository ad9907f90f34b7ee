"""A block of SDCA on the log loss: the duals of some examples, and a copy of their weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.limits import check_memory
from latticework.losses.dual_sum import add_duals
from latticework.losses.dual_sweep import DualState, dual_sweep
from latticework.losses.problem import PartsLoss

_SMALL = 1 << 24  # shared duals that are not worth saving


class Setting(NamedTuple):
    """What a block must know of the whole fit. The arrays are over the block's own weights."""

    l1: float
    l2: float
    dtype: DTypeLike
    gains: Floats  # float32: by how much the block's copy of a weight multiplies each change
    overlaps: Floats  # float32: the part of that factor which stands for other blocks' changes
    frequent: Ints  # the weights that are merged after every round


class Changes(NamedTuple):
    """How far a block's steps move the weights."""

    distances: Floats  # of the groups just visited, in their order
    frequent: Floats  # since the last round
    others: Floats | None  # since all weights were given. It is zero at the frequent ones


def group_starts(loss: PartsLoss) -> Ints:
    """The first example of each group, and then the number of examples.

    Each example is its own group, unless the shared parts would take most of a large memory. Then
    a group has about as many local places as there are shared ones.
    """
    n, size = loss.n_examples, loss.numbering.first_local
    starts = loss.numbering.widths @ loss.numbering.offsets
    if n * size <= max(2 * starts[-1], _SMALL):
        return np.arange(n + 1)
    return np.append(np.unique(starts[:-1] // size, return_index=True)[1], n)


def dual_bytes(loss: PartsLoss) -> int:
    """In float32."""
    n_shared = (len(group_starts(loss)) - 1) * loss.numbering.first_local
    return 4 * (loss.n_local + n_shared + len(loss.gold.parts))


def new_state(loss: PartsLoss, setting: Setting) -> DualState:
    groups, size, dtype = group_starts(loss), loss.numbering.first_local, setting.dtype
    n_bytes = dual_bytes(loss) // 4 * np.dtype(dtype).itemsize
    check_memory(n_bytes, "SDCA's duals", 'Use the solver "auto" or "lbfgs"')
    return DualState(
        groups=groups,
        local=aligned_zeros(loss.n_local, dtype),
        shared=aligned_zeros((len(groups) - 1) * size, dtype),
        dampings=loss.dampings,
        trail=np.zeros(len(loss.gold.parts), dtype),
        squared_norms=loss.squared_norms(setting.gains),
        one_label_per_row=loss.data.structure.one_label_per_row and not loss.data.further,
    )


class DualBlock:
    """Several may share one state, if no two visit the same group at once."""

    def __init__(self, loss: PartsLoss, setting: Setting, state: DualState) -> None:
        self._setting, self._state, self._slots = setting, state, loss.layout.slots
        self._loss, self._data = loss, loss.workspace(setting.dtype, setting.gains)
        self._table = aligned_zeros(loss.layout.table_size, setting.dtype)
        self._pooled = aligned_zeros(2 * loss.numbering.first_local, setting.dtype)
        self._frequent = self._slots[setting.frequent], setting.overlaps[setting.frequent]
        self._start: Floats = self._table[:0]

    def __sizeof__(self) -> int:
        return self._state.local.nbytes + self._state.shared.nbytes  # Dask then leaves it in place.

    def step(
        self, order: Ints, damping: float, frequent: Floats, point: Floats | None, is_last: bool
    ) -> Changes:
        """Visit some groups. The first round has the whole `point`, and the last reports on it."""
        table, (slots, overlaps) = self._table, self._frequent
        if point is not None:
            table[self._slots] = self._start = point
        table[slots] = frequent
        distances, others = self._sweep(order, damping, table), None
        if is_last:
            others = table.take(self._slots)
            others -= self._start
            others /= self._setting.overlaps
            others[self._setting.frequent] = 0
        return Changes(distances, (table.take(slots) - frequent) / overlaps, others)

    def adopt(self, order: Ints, point: Floats) -> tuple[Floats, Floats]:
        """Set new duals to their best at a point. Returns the distances, and the duals' sum."""
        self._table[self._slots], implied = point, np.zeros_like(self._table)
        return self._sweep(order, 0.0, implied), implied.take(self._slots) / self._setting.gains

    def implied(self, groups: Ints) -> Floats:
        """What these groups add to the point, summed afresh in float64."""
        loss, work = self._loss, self._loss.workspace(np.float64)
        table = aligned_zeros(loss.layout.table_size, np.float64)
        sizes = loss.numbering.first_local, any(each.n_dense for each in loss.layout.blocks)
        add_duals(
            work.scorer, self._state, np.array(groups), work.weights, *sizes, work.scores, table
        )
        return table.take(self._slots) / (-2 * self._setting.l2)

    def _sweep(self, order: Ints, damping: float, target: Floats) -> Floats:
        distances, (l1, l2) = np.empty(len(order)), self._setting[:2]
        arrays = self._table, target, self._pooled, distances
        dual_sweep(self._data, self._state, np.array(order), *arrays, l1, l2, damping)
        return distances
