"""The negative log-likelihood of a linear-chain CRF (Lafferty, McCallum and Pereira 2001)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.kernels.chain import ChainWork, chain_work
from latticework.kernels.crf import (
    ChainTargets,
    LossWork,
    loss_and_gradient,
    loss_work,
)
from latticework.kernels.crf_duals import ChainDuals, dual_sweep
from latticework.objectives.examples import ChainExamples
from latticework.objectives.layout import WeightLayout
from latticework.objectives.preconditioner import ChainPreconditioner
from latticework.optim.penalties import soft_threshold


class ChainLikelihood:
    """The sum over sequences of weight * -log p(known labels | tokens, given labels)."""

    def __init__(self, examples: ChainExamples, layout: WeightLayout) -> None:
        self.examples, self.layout = examples, layout
        self.n_weights, self.n_examples = layout.n_weights, len(examples.weights)
        self.convex = bool((examples.labels >= 0).all())
        self.dual_bytes = (
            4 * layout.width * (len(examples.labels) + self.n_examples * layout.n_labels)
        )
        self.tokens = layout.pack(examples.matrix)
        self.targets = ChainTargets(
            examples.labels, examples.given, examples.weights, layout.has_transitions
        )
        self._buffers = self.buffers(np.float64)
        self._table = aligned_zeros(layout.table_size, np.float64)
        self._gradient = aligned_zeros(layout.table_size, np.float64)

    def buffers(self, dtype: DTypeLike) -> tuple[ChainWork, LossWork]:
        longest = int(np.diff(self.tokens.offsets).max())
        chain = chain_work(self.layout.n_labels, longest, dtype)
        return chain, loss_work(self.tokens, longest, dtype)

    def _loss(self, weights: Floats, gradient: Floats) -> float:
        self._table[self.layout.slots] = weights
        return loss_and_gradient(self.tokens, self.targets, self._table, *self._buffers, gradient)

    def value(self, weights: Floats) -> float:
        return self._loss(weights, np.zeros(0))

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        self._gradient.fill(0.0)
        return self._loss(weights, self._gradient), self._gradient[self.layout.slots]

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return ChainPreconditioner(self.examples, self.layout, l2)

    def duals(self, l1: float, l2: float, precise: bool) -> "_Duals":
        return _Duals(self, l1, l2, np.float64 if precise else np.float32)


class _Duals:
    def __init__(self, problem: ChainLikelihood, l1: float, l2: float, dtype: DTypeLike) -> None:
        layout, matrix = problem.layout, problem.examples.matrix
        self._problem, self._l1, self._l2 = problem, l1, l2
        self._buffers = problem.buffers(dtype)
        self._table = aligned_zeros(layout.table_size, dtype)
        self._sum, self._count = np.zeros_like(self._table), 0
        masses = matrix.squared_norms()
        self._state = ChainDuals(
            nodes=aligned_zeros(len(masses) * layout.width, dtype),
            edges=aligned_zeros(problem.n_examples * layout.n_labels * layout.width, dtype),
            masses=masses + 1.0,  # a transition counts as one more attribute
            distances=np.zeros(problem.n_examples),
            dampings=np.ones(problem.n_examples),
            trail=np.zeros(len(masses)),
        )

    @property
    def distances(self) -> Floats:
        return self._state.distances * self._problem.examples.weights

    def visit(self, order: Ints, damping: float) -> None:
        self._sweep(order, damping, self._table)

    def _sweep(self, order: Ints, damping: float, target: Floats) -> None:
        data = self._problem.tokens, self._problem.targets, self._state
        dual_sweep(*data, order, self._table, target, self._l1, self._l2, damping, *self._buffers)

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
        point = self._sum[self._problem.layout.slots].astype(np.float64) / self._count
        self._sum.fill(0)
        self._count = 0
        return soft_threshold(point, self._l1 / (2 * self._l2))
