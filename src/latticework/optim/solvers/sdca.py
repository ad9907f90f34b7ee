"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013), with adaptive sampling."""

import math
from dataclasses import dataclass

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.incremental import IncrementalMethod, mixed_probabilities
from latticework.optim.solvers.method import Run, Subproblem

_LONGEST_WAIT = 10  # passes between checks
_ADAPTIVE_FRACTION = 0.6  # of the draws; the rest are uniform
_FLOAT32_TOL = 1e-6  # float32 can certify relative gaps down to this
_MEMORY = 0.6  # of a block's rate of visits: one that many visits have settled may soon need more
_DRIFT = 3e-7


class DualsLost(Exception):
    """Some dual variables are gone, as with a worker of a cluster. The run makes them anew."""


@dataclass(kw_only=True)
class SDCA(IncrementalMethod):
    """Updates one example's dual variables at a time. It needs l2 > 0 and a convex loss.

    For a CRF it also runs on threads, on the shards of a Dask cluster, and from disk.

    Args:
        check_every: The passes between two measurements of the gap, each of which takes a pass.
            By default the gap is measured when the fit may be near its end, and every ten passes.
    """

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not problem.convex or problem.keeps_last:
            return "a convex loss with a certificate, so no unlabelled tokens"
        if problem.dual_bytes is None:
            return "a loss with a dual variable for each example"
        if regulariser.other is not None:
            return "a penalty given by l1 and l2"
        return None if regulariser.l2 else "l2 above 0"

    def catalyst_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        return objective.problem.dual_curvature() - mu

    def start(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        return _DualRun(problem, rng, self.check_every)


class _Visits:
    """How often each block is visited: partly alike, and partly by its distance from its best."""

    def __init__(self, n_blocks: int, rng: np.random.Generator) -> None:
        self._rng, self._owed = rng, rng.random(n_blocks)
        self._rates: Floats | None = None

    def draw(self, distances: Floats) -> Ints:
        """A pass, in random order. Fractions of a visit carry over, so that no block waits long."""
        n = len(distances)
        if not distances.any():
            return self._rng.permutation(n)
        wanted = n * mixed_probabilities(distances, _ADAPTIVE_FRACTION)
        self._rates = wanted if self._rates is None else wanted + _MEMORY * (self._rates - wanted)
        self._owed += self._rates
        counts = self._owed.astype(np.int64)
        self._owed -= counts
        return self._rng.permutation(np.repeat(np.arange(n), counts))


class _DualRun(Run):
    follows_start = False

    def __init__(self, problem: Subproblem, rng: np.random.Generator, every: int | None) -> None:
        super().__init__(problem)
        self._rng, self.check_every = rng, every
        self._l2 = self.objective.regulariser.l2 + problem.kappa / 2
        self._begin(self.objective.best_weights)
        self._is_exact = self._duals.lower_bound() is not None
        self._damping, self._due = 1.0, False
        self._size = self._rate = 1.0  # of the squared distances, with which the gap falls
        self._goal = 0.0  # the size at which the gap should meet the tolerance

    @property
    def _centre_weight(self) -> float:
        """The coefficient of the proximal term's centre in the primal point."""
        return self.problem.kappa / (2 * self._l2)

    def _begin(self, weights: Floats) -> None:
        """Make duals whose point is at these weights."""
        # Catalyst amplifies the point's rounding error by 1 / (1 - the centre's weight).
        objective, tol, centre_weight = self.objective, self.objective.tol, self._centre_weight
        precise = tol < _FLOAT32_TOL or tol * (1 - centre_weight) ** 2 < _DRIFT
        self._centre: Floats = np.zeros(len(weights))
        self._offset: Floats | None = None  # of a warm start, taken off during the first pass
        make = objective.problem.catalyst_duals if centre_weight else objective.problem.duals
        while True:
            try:
                self._duals = make(objective.regulariser.l1, self._l2, precise)
                if weights.any():
                    objective.spend_pass()
                    self._centre = self.problem.centre
                    self._offset = self._duals.adopt(weights) + centre_weight * self._centre
            except DualsLost:
                objective.spend_pass()
            else:
                self._visits = _Visits(len(self._duals.distances), self._rng)
                return

    def __call__(self, weights: Floats) -> Floats:
        self.objective.spend_pass()
        duals, offset, self._offset = self._duals, self._offset, None
        if self.problem.kappa:
            duals.shift(self._centre_weight * (self.problem.centre - self._centre))
            self._centre = self.problem.centre
        order = self._visits.draw(duals.distances)
        try:
            if offset is None:
                duals.visit(order, self._damping)
            else:
                duals.visit_and_shift(order, self._damping, offset)
        except DualsLost:
            self._due = False
            self._begin(weights)
            return weights
        size = dot(duals.distances, duals.distances)
        self._rate, self._size = size / self._size if self._size else 1.0, size
        return duals.weights()

    def plan_check(self) -> bool:
        self._due = super().plan_check() or (
            not self.check_every and self._size * self._rate < self._goal
        )
        if not (self._is_exact or self.check_every or self.objective.gap_evaluations):
            self._due = self._waited >= _LONGEST_WAIT or self.objective.passes_left <= 2
        return self._due

    def check(self, weights: Floats) -> float:
        if affine := self._duals.lower_bound():
            self.objective.certify(affine)
            return self.objective.measure(weights)[1]
        value = super().check(self._duals.average() if self._due else weights)
        if self.is_failing(weights, value):
            self._damping *= 1.5  # the steps are a heuristic, and short enough ones converge
        return value

    def checked(self) -> None:
        super().checked()
        self._wait = _LONGEST_WAIT
        self._goal = 0.7 * self._size / (self.objective.excess or math.inf)

    def error(self, weights: Floats) -> float:
        if affine := self._duals.lower_bound():
            self.objective.certify(affine)
            value = self.objective.measure(weights)[1] + self.problem.proximal_term(weights)
            return value - self.problem.minimum_with(affine)
        return super().error(weights)
