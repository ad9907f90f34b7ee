"""Newton's method, with conjugate gradients where the Hessian is too dear to factorise."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np

from latticework._jit.vectors import add_scaled, dot
from latticework.arrays import Floats
from latticework.optim.curvature import CurvedProblem, Hessian, Inverse
from latticework.optim.driver import Solver
from latticework.optim.objective import Evaluation, Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.multipliers import with_multipliers

# From a point and its Hessian to the minimum of the quadratic model there, roughly.
Proposer: TypeAlias = Callable[[Evaluation, Hessian], Floats]

_ROUNDING = 1e-13  # relative changes of the objective below this are noise
_PATIENCE = 4  # steps within that noise that do not lower the gap either, before giving up
_FIRST_BUDGET = 10  # passes that a preconditioner may cost before any have been seen to be needed
_MOST_PRODUCTS = 250  # in one step
_FLATTENING = 0.53  # a step that falls by more of its linear model's fall may well be longer


class SecondOrder(Solver):
    """Steps toward the minimum of a quadratic model of the loss, plus the penalty."""

    @abstractmethod
    def _proposer(self, objective: Objective, rng: np.random.Generator) -> Proposer: ...

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not isinstance(problem, CurvedProblem):
            return "a linear model"
        if problem.keeps_last:
            return "a loss other than the perceptron's"
        if not (problem.smooth or problem.convex):
            return "a loss that is smooth or convex"
        return None if regulariser.other is None else "a penalty given by l1 and l2"

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        def steps(smooth: Objective, damping: float) -> Iterator[Evaluation]:
            return descend(smooth, smooth.best_weights, self._proposer(smooth, rng), damping)

        is_smooth = objective.problem.smooth
        rounds = steps(objective, 1.0) if is_smooth else with_multipliers(objective, steps)
        return (self.name for _ in rounds)


def descend(
    objective: Objective, start: Floats, propose: Proposer, damping: float = 1.0
) -> Iterator[Evaluation]:
    """Yields the start, and the point after each step."""
    problem, idle = cast(CurvedProblem, objective.problem), 0
    here = objective.evaluate(start)
    yield here
    while idle < _PATIENCE and math.isfinite(here.value) and objective.passes_left > 0:
        gap = objective.gap
        with np.errstate(over="ignore", invalid="ignore"):
            target = propose(here, problem.hessian(here.weights, damping))
            weights, step = _line_search(objective, here, target)
        if objective.passes_left <= 0:
            return
        before, here = here, objective.evaluate(weights)
        yield here
        damping = max(damping / 5, 1e-8) if step >= 1 else min(damping * 2 / max(step, 0.1), 1.0)
        fell = before.value - here.value > _ROUNDING * abs(here.value)
        idle = 0 if fell or (gap and (objective.gap or 0.0) < 0.9 * gap) else idle + 1


def _line_search(objective: Objective, here: Evaluation, target: Floats) -> tuple[Floats, float]:
    move, step, trial = target - here.weights, 1.0, target
    # Under L0 the support is settled elsewhere, so only the convex terms judge a step.
    penalty = replace(objective.regulariser, other=None).value
    held, noise = penalty(here.weights), _ROUNDING * abs(here.value)
    promised = min(dot(here.gradient, move) + penalty(target) - held, 0.0)
    for _ in range(40):
        rise = objective.measure(trial)[0] - here.loss + (penalty(trial) - held)
        if rise <= 0.01 * step * promised + noise:
            if step == 1 and cast(CurvedProblem, objective.problem).flattens:
                part = objective.regulariser.penalised(move)
                linear = promised - objective.regulariser.l2 * dot(part, part)
                if rise + noise < _FLATTENING * linear < 0:
                    trial = _lengthened(objective, here, target, rise / linear)
            return trial, step
        parabola = step * promised / (2 * (step * promised - rise))
        step *= min(parabola, 0.5) if parabola > 0.1 else 0.1
        trial = here.weights + step * move
    return here.weights, 0.0


def _lengthened(objective: Objective, here: Evaluation, target: Floats, ratio: float) -> Floats:
    """A point beyond the target, if that is lower. `ratio` is the fall over the linear model's.

    On a quadratic it is a half. More shows that the curvature decays along the step, and the new
    length is about the best one if that decay is exponential.
    """
    beyond = here.weights + (target - here.weights) / (3 - 4 * min(ratio, 0.63))
    if objective.regulariser.l1:  # a weight stops at zero
        part = objective.regulariser.penalised(beyond)
        part[part * objective.regulariser.penalised(target) <= 0] = 0.0
    value = objective.measure(target)[1]
    return beyond if objective.measure(beyond)[1] < value else target


@dataclass(kw_only=True)
class Newton(SecondOrder):
    """Newton's method for a linear model under l2. It does not mind the scale of the features."""

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return super().refusal(problem, regulariser) or ("l1 = 0" if regulariser.l1 else None)

    def _proposer(self, objective: Objective, rng: np.random.Generator) -> Proposer:
        return _NewtonSteps(objective)


class _NewtonSteps:
    """Buys a better preconditioner once the products spent without it would have paid for it."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._regulariser = objective, objective.regulariser
        self._inverse: Inverse | None = None
        self._budget, self._spent = float(_FIRST_BUDGET), 0  # products on the present inverse

    def __call__(self, here: Evaluation, hessian: Hessian) -> Floats:
        l2, descent = self._regulariser.l2, -here.gradient
        add_scaled(self._regulariser.penalised(descent), -2 * l2, here.weights)
        inverse = self._inverse
        if inverse is None or inverse.cost <= max(self._spent, _FIRST_BUDGET):
            self._objective.spend_pass()
            inverse = self._inverse = hessian.inverse(l2, self._budget)
            self._spent = 0
            if inverse.is_exact:
                return here.weights + inverse.apply(descent)
        return here.weights + self._solve(hessian, inverse, descent, abs(here.value))

    def _solve(self, hessian: Hessian, inverse: Inverse, residual: Floats, value: float) -> Floats:
        """Preconditioned conjugate gradients, to an accuracy that grows as the optimum nears."""
        objective, l2 = self._objective, self._regulariser.l2
        move, direction = np.zeros_like(residual), inverse.apply(residual)
        size = first_size = dot(residual, direction)
        fall = 0.0
        for _ in range(min(_MOST_PRODUCTS, objective.passes_left - 1)):
            objective.spend_pass()
            self._spent, self._budget = self._spent + 1, self._budget + 1
            product = hessian.times(direction)
            add_scaled(self._regulariser.penalised(product), 2 * l2, direction)
            if not (curvature := dot(direction, product)) > 0:
                break
            add_scaled(move, size / curvature, direction)
            add_scaled(residual, -size / curvature, product)
            fall += size * size / curvature / 2
            guess = inverse.apply(residual)
            last, size = size, dot(residual, guess)
            if size <= first_size * min(0.03, max(math.sqrt(fall / (value or 1.0)), 1e-4)):
                break
            if dot(residual, residual) < l2 * objective.tol * (value - fall):  # a quarter of tol
                break
            add_scaled(guess, size / last, direction)
            direction = guess
        return move if move.any() else direction
