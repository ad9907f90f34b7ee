"""A problem and its regulariser as a solver sees them, with the record of the search so far."""

import math
from typing import NamedTuple

import numpy as np

from latticework.arrays import Floats
from latticework.optim.certificate import certificate_of
from latticework.optim.problem import LowerBound, Problem
from latticework.optim.regulariser import Regulariser
from latticework.progress.passes import note_pass


class OutOfPasses(Exception):
    """Ends a solver, wherever it is, when it asks for a pass too many."""


class Evaluation(NamedTuple):
    """Solvers share these arrays, and must not change them."""

    weights: Floats
    loss: float
    gradient: Floats  # of the loss alone
    value: float  # with the regulariser. Infinite on overflow, and outside a constraint


class Objective:
    """Counts passes, and keeps the best point and the best lower bound of all evaluations.

    So no solver computes a gap, and none can end on a worse point than it has seen.
    """

    def __init__(
        self, problem: Problem, regulariser: Regulariser, start: Floats, tol: float, max_passes: int
    ) -> None:
        self.problem, self.regulariser = problem, regulariser
        self.tol, self.max_passes = tol, max_passes
        self.passes, self.interrupted = 0, False
        self.reason = ""  # for the user: why the solver at work was chosen, if it was not asked for
        self.gap_evaluations = 0  # how often the gap has been brought up to date
        self.best_weights, self.best_value = start, math.inf
        self._last: Evaluation | None = None
        self._best_slack = self._last_slack = math.inf
        self._certificate = None
        if problem.convex and regulariser.convex and not problem.keeps_last:
            n_penalised = problem.n_weights - problem.n_free
            self._certificate = certificate_of(regulariser, n_penalised, problem.floor)

    @property
    def passes_left(self) -> int:
        return self.max_passes - self.passes

    @property
    def gap(self) -> float | None:
        """An upper bound on best_value minus the optimum, where one exists."""
        return self.apparent_gap if self.problem.is_exact or self._is_tight else None

    @property
    def _is_tight(self) -> bool:
        """Whether a relaxed oracle leaves the gap room to meet the tolerance."""
        slack = max(self._best_slack, self._last_slack)
        return slack < math.inf and (not slack or slack <= self.tol * abs(self.best_value) / 2)

    @property
    def apparent_gap(self) -> float | None:
        """The gap if the loss's values were exact. It may steer a solver, but never stop one."""
        if self._certificate is None or self._certificate.bound is None:
            return None
        return max(self.best_value - self._certificate.bound, 0.0)

    @property
    def excess(self) -> float | None:
        """The gap, as a multiple of the gap that would end the fit."""
        if (gap := self.gap) is None:
            return None
        wanted = self.tol * abs(self.best_value)
        return gap / wanted if 0 < wanted < math.inf else math.inf

    def interrupt(self) -> None:
        """Make the pass under way the last. Every solver already knows how to end there."""
        self.interrupted, self.max_passes = True, self.passes

    def spend_pass(self) -> None:
        """Call before a sweep that computes gradients outside `evaluate`."""
        if self.passes_left <= 0:
            raise OutOfPasses
        self.passes += 1
        note_pass()

    def evaluate(self, weights: Floats) -> Evaluation:
        """The loss and its gradient, at the cost of a pass unless this was the last point too."""
        if known := self._known(weights):
            return known
        self.spend_pass()
        self._last = None  # which frees two vectors for the pass
        return self.observe(weights, *self.problem.value_and_gradient(weights))

    def _known(self, weights: Floats) -> Evaluation | None:
        if self._last is None or not np.array_equal(weights, self._last.weights):
            return None
        if self._certificate is not None:
            self._certificate.refresh()
        return self._last

    def observe(self, weights: Floats, loss: float, gradient: Floats) -> Evaluation:
        """Take in a loss and gradient that were computed elsewhere."""
        self.gap_evaluations += 1
        if not (math.isfinite(loss) and np.isfinite(gradient).all()):
            return Evaluation(weights, math.inf, gradient, math.inf)
        best, value = self.best_weights, self.record(weights, loss)
        weights = weights.copy() if self.best_weights is best else self.best_weights
        del best  # before the certificate takes its own memory
        self._last = Evaluation(weights, loss, gradient, value)
        has_gap, height = self.apparent_gap is not None, loss - (self.problem.slack or 0.0)
        affine = self.problem.lower_bound(weights, height, gradient) if has_gap else None
        if affine and self._certificate:
            self._certificate.add(affine)
        return self._last

    def measure(self, weights: Floats) -> tuple[float, float]:
        """The loss and the value. Without a gradient, this is not counted as a pass."""
        if known := self._known(weights):
            return known.loss, known.value
        loss = self.problem.value(weights)
        may_be_low = not self.problem.is_exact and self.problem.slack is None
        if may_be_low and math.isfinite(self.best_value):
            # Otherwise the point at which the oracle missed most would stay the best for good.
            best = self.best_weights
            self.best_value = self.problem.value(best) + self.regulariser.value(best)
        return (loss, self.record(weights, loss)) if math.isfinite(loss) else (math.inf, math.inf)

    def record(self, weights: Floats, loss: float) -> float:
        """Take in a loss that was computed elsewhere, and return the value."""
        with np.errstate(over="ignore", invalid="ignore"):
            value = loss + self.regulariser.value(weights)
        if not math.isfinite(value):
            return math.inf
        self._last_slack = math.inf if self.problem.slack is None else self.problem.slack
        if value < self.best_value or self.problem.keeps_last:
            self.best_weights, self.best_value = weights.copy(), value
            self._best_slack = self._last_slack
        return value

    def certify(self, affine: LowerBound, mix: bool = False) -> None:
        """Take in the affine lower bound that a solver's dual variables give."""
        self.gap_evaluations += 1
        if self._certificate is not None:
            self._certificate.add(affine, mix)
