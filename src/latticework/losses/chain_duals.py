"""The dual blocks of a CRF, for dual-free SDCA."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.losses.kernels.crf_duals import ChainDuals, dual_sweep
from latticework.optim.penalties.norms import soft_threshold
from latticework.optim.problem import Duals

if TYPE_CHECKING:
    from latticework.losses.chain_likelihood import ChainLikelihood


class RunningGradients(Duals):
    def __init__(self, problem: "ChainLikelihood", l1: float, l2: float, dtype: DTypeLike) -> None:
        layout, masses = problem.layout, problem.masses
        self._problem, self._l1, self._l2 = problem, l1, l2
        self._buffers = problem.buffers(dtype)
        self._table = aligned_zeros(layout.table_size, dtype)
        self._sum, self._count = np.zeros_like(self._table), 0
        self._state = ChainDuals(
            nodes=aligned_zeros(len(masses) * layout.width, dtype),
            edges=aligned_zeros(problem.n_examples * layout.n_labels * layout.width, dtype),
            masses=masses,
            distances=np.zeros(problem.n_examples),
            dampings=np.full(problem.n_examples, 1.2),
            trail=np.zeros(len(masses)),
        )
        self.distances = np.zeros(problem.n_examples)

    def visit(self, order: Ints, damping: float) -> None:
        self._sweep(order, damping, self._table)

    def _sweep(self, order: Ints, damping: float, target: Floats) -> None:
        data = self._problem.tokens, self._problem.targets, self._state
        dual_sweep(*data, order, self._table, target, self._l1, self._l2, damping, *self._buffers)
        self.distances = self._state.distances * self._problem.targets.weights

    def shift(self, offset: Floats) -> None:
        self._table[self._problem.layout.slots] += offset

    def adopt(self, weights: Floats) -> Floats:
        slots, level = self._problem.layout.slots, self._l1 / (2 * self._l2)
        self._table[slots] = point = weights + level * np.sign(weights)
        implied = np.zeros_like(self._table)
        self._sweep(np.arange(self._problem.n_examples), 0.0, implied)
        # A zero weight stays zero anywhere below the threshold.
        point = np.where(weights == 0, np.clip(implied[slots], -level, level), point)
        self._table[slots] = point
        offset: Floats = implied[slots] - point
        return offset

    def remember(self) -> None:
        self._sum += self._table
        self._count += 1

    def average(self) -> Floats:
        weights = self._weights_of(self._sum, self._count)
        self._sum.fill(0)
        self._count = 0
        return weights

    def weights(self) -> Floats:
        return self._weights_of(self._table, 1)

    def _weights_of(self, table: Floats, count: int) -> Floats:
        point = np.divide(table.take(self._problem.layout.slots), count, dtype=np.float64)
        return soft_threshold(point, self._l1 / (2 * self._l2))
