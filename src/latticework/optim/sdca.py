"""Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013), with adaptive sampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.penalties import ElasticNet
from latticework.optim.protocols import DualProblem, Duals, Penalty, Problem
from latticework.settings import check_count

_SNAPSHOTS = 16  # points of a pass that are averaged
_ADAPTIVE_SHARE = 0.8  # of the draws; the rest are uniform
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
        damping, sweeps, last_value = 2.0, 6, math.inf
        while True:
            sweeps = min(self.check_every or sweeps, objective.passes_left - 1)
            for left in reversed(range(sweeps)):
                _sweep(duals, _draw(duals.distances, rng), damping, offset, remember=left == 0)
                objective.passes, offset = objective.passes + 1, None
            if sweeps == 0:
                duals.remember()
            value, _ = objective.evaluate(duals.average())
            yield self.name
            if not value < last_value:
                damping *= 1.5
            last_value = value
            excess = cast(float, objective.gap) / (objective.tol * objective.best_value)
            sweeps = int(min(max(math.log(excess) / math.log(2.5), 2), 10))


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
