"""The dual variables of a linear model, for SDCA."""

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.kernels.duals import improve_duals
from latticework.linear.objective.summed_loss import SummedLoss
from latticework.optim.penalties.norms import soft_threshold
from latticework.optim.problem import Duals, LowerBound

_COUPLING = 0.1  # the square of an intercept's feature, as a fraction of the mean squared norm
_STAGES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.0)  # the examples seen in the first pass


class LinearDuals(Duals):
    """An intercept asks that the duals sum to zero, which no single step could keep.

    So it is that constraint's multiplier, in an augmented Lagrangian. During a pass it moves like
    a penalised weight, and then the centre of its penalty is moved up to it.
    """

    def __init__(self, problem: SummedLoss, l1: float, l2: float) -> None:
        self._problem, self._l1, self._l2 = problem, float(l1), float(l2)
        self._data = problem.linear_sum(memory=True)
        self._point = np.zeros(problem.n_weights)
        self._n = problem.n_weights - problem.n_free
        self._shifted = np.zeros(self._n)
        self._coupling = 0.0
        if problem.n_free:
            self._coupling = _COUPLING * float(problem.design.norms.mean()) or 1.0
        self.distances = self._moves = np.zeros(problem.n_examples)

    def visit(self, order: Ints, damping: float) -> None:
        problem = self._problem
        if problem.n_free:
            step = self._coupling / (2 * self._l2) * len(order) / problem.n_examples
            self._point[self._n :] -= step * (problem.sample_weights @ self._data.memory)
        if len(order) < problem.n_examples or self._point.any():
            self._improve(order, 1.0)
        else:
            self._start(order)
        # Every term of a smooth loss drifts as the others move, so none may wait too long.
        self.distances = self._moves + problem.smooth * self._moves.mean()

    def _improve(self, order: Ints, share: float) -> None:
        """Under this share of the penalty."""
        settings = self._problem.design.norms, share * self._l1, share * self._l2, self._coupling
        improve_duals(self._data, order, self._point, *settings, self._moves)

    def _start(self, order: Ints) -> None:
        """A first pass in which the examples seen so far stand for all, under less of the penalty.

        Otherwise the early ones would meet far too small weights (Shalev-Shwartz and Zhang 2013,
        section 4). Where steps are stiff, each example fits itself, and the penalty stays.
        """
        power = 1 / (1 + self._problem.stiffness(self._l2))
        first, last_share = 0, 1.0
        for seen in _STAGES:
            stop, share = int(seen * len(order)), seen**power
            self._point[: self._n] *= last_share / share
            self._improve(order[first:stop], share)
            first, last_share = stop, share

    def weights(self) -> Floats:
        weights = self._point.copy()
        if self._l1:
            weights[: self._n] = soft_threshold(weights[: self._n], self._l1 / (2 * self._l2))
        return weights

    def shift(self, offset: Floats) -> None:
        self._point[: self._n] += offset[: self._n]
        self._shifted += offset[: self._n]

    def adopt(self, weights: Floats) -> Floats:
        problem, level, part = self._problem, self._l1 / (2 * self._l2), weights[: self._n]
        self._data.memory[:] = problem.multipliers(weights)
        implied = problem.value_and_gradient(weights)[1][: self._n] / (-2 * self._l2)
        # A zero weight stays zero anywhere below the threshold.
        point = np.where(part == 0, np.clip(implied, -level, level), part + level * np.sign(part))
        self._point[:] = np.r_[point, weights[self._n :]]
        self._shifted = point - implied
        return np.pad(-self._shifted, (0, problem.n_free))

    def variables(self) -> Floats:
        return self._data.memory.ravel()

    def lower_bound_from(self, variables: Floats) -> LowerBound:
        return self._problem.lower_bound_from(variables.reshape(self._data.memory.shape))

    def set_l2(self, l2: float) -> None:
        """For ADMM, which has no l1. The duals and the weights stay, so the shifts change."""
        point = self._point[: self._n]
        self._shifted = point + (self._shifted - point) * (self._l2 / l2)
        self._l2 = float(l2)

    def lower_bound(self) -> LowerBound:
        problem, duals = self._problem, self._data.memory
        if problem.n_free or self._shifted.any():
            return problem.lower_bound_from(duals)
        return LowerBound(problem.offset_of(duals), self._point * (-2 * self._l2))
