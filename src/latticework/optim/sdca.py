"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013), with adaptive sampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.kernels.vectors import dot
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.penalties import ElasticNet
from latticework.optim.protocols import DualProblem, Duals, Penalty, Problem
from latticework.settings import check_count

_SNAPSHOTS = 16  # points of a pass that are averaged
_DAMPING = 1.2
_LONGEST_WAIT = 10  # passes between checks
_ADAPTIVE_SHARE = 0.6  # of the draws; the rest are uniform
_FLOAT32_TOL = 1e-6  # float32 can certify relative gaps down to this


@dataclass
class SDCA(Solver):
    """Updates one example's dual variables at a time. It needs l2 > 0 and a convex loss.

    Measuring the objective and the gap takes a pass of its own, so by default it is done only when
    the fit may be near its end. `check_every` asks for it after a fixed number of passes.
    """

    check_every: int | None = None
    name = "sdca"

    def __post_init__(self) -> None:
        if self.check_every is not None:
            check_count("check_every", self.check_every)

    def refusal(self, problem: Problem, penalty: Penalty) -> str | None:
        if not (isinstance(problem, DualProblem) and problem.convex):
            return "a convex loss, so no unlabelled tokens"
        if not (isinstance(penalty, ElasticNet) and penalty.l2 > 0):
            return "l2 above 0"
        return None

    def run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        problem, penalty = cast(DualProblem, objective.problem), cast(ElasticNet, objective.penalty)
        start = objective.best_weights
        if start.any() or objective.passes_left < 2:
            objective.evaluate(start)
            yield self.name
        duals = problem.duals(penalty.l1, penalty.l2, precise=objective.tol < _FLOAT32_TOL)
        offset = None
        if start.any() and objective.passes_left > 2:
            objective.passes += 1
            offset = duals.adopt(start)
        schedule, damping, last_value = _Schedule(self.check_every), _DAMPING, math.inf
        while True:
            due = False
            while not due and objective.passes_left > 1:
                due = schedule.is_due() or objective.passes_left == 2
                _sweep(duals, _draw(duals.distances, rng), damping, offset, remember=due)
                objective.passes, offset = objective.passes + 1, None
                schedule.swept(duals.distances)
            if not due:
                duals.remember()
            value, _ = objective.evaluate(duals.average())
            yield self.name
            schedule.checked(objective)
            if not value < last_value * (1 + objective.tol):
                damping *= 1.5  # the steps are a heuristic, and short enough ones always converge
            last_value = value


class _Schedule:
    """Foresees when the gap will be small enough: it falls with the duals' squared distances."""

    def __init__(self, every: int | None) -> None:
        self._every, self._sweeps = every, 0
        self._size = self._rate = 1.0
        self._goal = 0.0  # the size at which the gap should meet the tolerance

    def is_due(self) -> bool:
        """Whether to check after the coming sweep."""
        if self._every is not None:
            return self._sweeps + 1 >= self._every
        return self._sweeps + 1 >= _LONGEST_WAIT or self._size * self._rate < self._goal

    def swept(self, distances: Floats) -> None:
        size = dot(distances, distances)
        self._rate, self._size = size / self._size if self._size else 1.0, size
        self._sweeps += 1

    def checked(self, objective: Objective) -> None:
        self._sweeps = 0
        if objective.gap:
            self._goal = 0.7 * self._size * objective.tol * objective.best_value / objective.gap


def _draw(distances: Floats, rng: np.random.Generator) -> Ints:
    """A pass's worth of examples, in proportion to their distances, by systematic sampling."""
    n, total = len(distances), distances.sum()
    if not 0 < total < math.inf:
        return rng.permutation(n)
    expected = np.cumsum(distances * (_ADAPTIVE_SHARE * n / total) + (1 - _ADAPTIVE_SHARE))
    counts = np.diff(np.floor(expected + rng.random()).astype(np.int64), prepend=0)
    return rng.permutation(np.repeat(np.arange(n), counts))


def _sweep(
    duals: Duals, order: Ints, damping: float, offset: Floats | None, remember: bool
) -> None:
    for part in np.array_split(order, _SNAPSHOTS):
        if offset is not None:
            duals.shift(offset / _SNAPSHOTS)
        duals.visit(part, damping)
        if remember:
            duals.remember()
