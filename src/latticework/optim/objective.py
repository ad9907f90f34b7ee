"""A problem and its penalty as a solver sees them, with the record of the search so far."""

import math

import numpy as np

from latticework.arrays import Floats
from latticework.optim.certificate import Certificate
from latticework.optim.protocols import Penalty, Problem


class Objective:
    """Counts passes, and keeps the best point and the best lower bound of all evaluations.

    So no solver computes a gap, and none can end on a worse point than it has seen.
    """

    def __init__(
        self, problem: Problem, penalty: Penalty, start: Floats, tol: float, max_passes: int
    ) -> None:
        self.problem, self.penalty, self.tol, self.max_passes = problem, penalty, tol, max_passes
        self.passes = 0
        self.best_weights, self.best_value = start, math.inf
        convex = problem.convex and penalty.convex
        self._certificate = Certificate(penalty, problem.n_weights) if convex else None

    @property
    def passes_left(self) -> int:
        return self.max_passes - self.passes

    @property
    def gap(self) -> float | None:
        """An upper bound on best_value minus the optimum, where one exists."""
        if self._certificate is None or self._certificate.bound is None:
            return None
        return max(self.best_value - self._certificate.bound, 0.0)

    def evaluate(self, weights: Floats) -> tuple[float, Floats]:
        """The penalised value, infinite on overflow, and the gradient of the loss alone.

        `weights` may be kept, so the caller must not change it afterwards.
        """
        self.passes += 1
        loss, gradient = self.problem.value_and_gradient(weights)
        value = loss + self.penalty.value(weights)
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            return math.inf, gradient
        if value < self.best_value:
            self.best_weights, self.best_value = weights, value
        if self._certificate is not None:
            self._certificate.add(weights, loss, gradient)
        return value, gradient
