"""L-BFGS (Liu and Nocedal 1989), orthant-wise under an L1 penalty (Andrew and Gao 2007)."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latticework._jit.vectors import add_scaled, dot, stay_in_orthant, steepest_subgradient
from latticework.arrays import Floats
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.settings import check_count

_SUFFICIENT_DECREASE = 1e-4
_ROUNDING = 1e-12  # relative changes of the objective below this are noise
_MAX_TRIALS = 30
_PATIENCE = 200  # steps that lower neither the objective nor the gradient, before giving up


@dataclass(kw_only=True)
class LBFGS(Solver):
    """Quasi-Newton steps on the full gradient.

    Args:
        memory: How many past steps estimate the curvature. By default that is 10 for a large
            model, and up to 100 for a small one, where it costs little.
    """

    memory: int | None = None

    def __post_init__(self) -> None:
        if self.memory is not None:
            check_count("memory", self.memory)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not problem.smooth:
            return "a smooth loss"
        return None if regulariser.other is None else "a penalty given by l1 and l2"

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        memory = self.memory or min(max(2_000_000 // (objective.problem.n_weights + 1), 10), 100)
        curvature = _Curvature(
            int(memory), objective.problem.preconditioner(objective.regulariser.l2)
        )
        point = _evaluate(objective, objective.best_weights)
        yield self.name
        idle, flattest = 0, math.inf
        while idle < _PATIENCE and math.isfinite(point.value):
            before = objective.best_value
            found = _line_search(objective, point, curvature.direction(point))
            yield self.name
            if found is not None:
                curvature.add(point, found)
                point = found
            elif not curvature.forget():
                return
            # Long after the value has settled, a falling gradient still tightens the gap.
            steepness = dot(point.slope, point.slope)
            idle = 0 if objective.best_value < before or steepness < flattest else idle + 1
            flattest = min(flattest, steepness)


class _Point(NamedTuple):
    weights: Floats
    value: float
    gradient: Floats  # of the loss and the squared penalty
    slope: Floats  # the shortest subgradient of the whole objective


def _evaluate(objective: Objective, weights: Floats) -> _Point:
    found, penalty = objective.evaluate(weights), objective.regulariser
    slope = gradient = found.gradient.copy()
    add_scaled(penalty.penalised(gradient), 2 * penalty.l2, weights)
    if penalty.l1:
        slope = gradient.copy()
        steepest_subgradient(weights, gradient, penalty.l1, penalty.penalised(slope))
    return _Point(weights, found.value, gradient, slope)


class _Curvature:
    """The last few steps and changes of the gradient, as an estimate of the inverse Hessian."""

    def __init__(self, memory: int, precondition: Callable[[Floats], Floats]) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)
        self._precondition = precondition
        self._scale = 1.0

    def add(self, old: _Point, new: _Point) -> None:
        step, change = new.weights - old.weights, new.gradient - old.gradient
        if new.slope is not new.gradient:
            change *= step != 0  # weights that L1 holds at zero are no part of the problem
        product, size = dot(step, change), dot(change, self._precondition(change))
        if product > 0 and size > 0:
            self._pairs.append((step, change, product))
            self._scale = product / size

    def forget(self) -> bool:
        """Returns whether there was anything to forget."""
        had_pairs = bool(self._pairs)
        self._pairs.clear()
        return had_pairs

    def direction(self, point: _Point) -> Floats:
        direction = -point.slope
        if not self._pairs:
            # A first step that would, on a straight line, remove a tenth of the objective.
            fall = dot(direction, self._precondition(direction))
            self._scale = 0.1 * (abs(point.value) or 1.0) / fall if fall > 0 else 0.0
        alphas = []  # of the two-loop recursion
        for step, change, product in reversed(self._pairs):
            alphas.append(dot(step, direction) / product)
            add_scaled(direction, -alphas[-1], change)
        direction = self._precondition(direction)
        direction *= self._scale
        for step, change, product in self._pairs:
            add_scaled(direction, alphas.pop() - dot(change, direction) / product, step)
        return direction


def _line_search(objective: Objective, point: _Point, direction: Floats) -> _Point | None:
    """Backtrack from a full step to one that descends."""
    step, penalty = 1.0, objective.regulariser
    for _ in range(_MAX_TRIALS):
        weights = point.weights + step * direction
        if penalty.l1:
            stay_in_orthant(penalty.penalised(weights), point.weights, point.slope)
        move = weights - point.weights
        promised = dot(point.slope, move)
        if not promised < 0:
            step /= 4
            continue
        trial = _evaluate(objective, weights)
        rise = trial.value - point.value
        if abs(rise) <= _ROUNDING * abs(point.value):
            # The values cannot tell, but the gradients still can (Hager and Zhang 2005).
            rise = promised + (dot(trial.gradient, move) - dot(point.gradient, move)) / 2
        if rise <= _SUFFICIENT_DECREASE * promised:
            return trial
        step *= min(max(promised / (2 * (promised - rise)), 0.02), 0.5)  # a parabola's minimum
    return None
