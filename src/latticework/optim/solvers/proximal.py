"""Proximal gradient descent and its accelerated form, FISTA (Beck and Teboulle 2009).

Under a constraint these are projected gradient methods, and under L0 iterative hard thresholding.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats
from latticework.optim.driver import Diverged, Solver
from latticework.optim.objective import Objective
from latticework.optim.penalties.norms import L0
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.method import Method, Run, Subproblem
from latticework.optim.step_sizes import StepSize, StepSizes, check_step_size
from latticework.settings import check_switch

_ROUNDING = 1e-13  # relative changes of the loss below this are noise
_GROWTH = 1.15  # of the step after a success, since curvature tends to fall near the optimum


@dataclass(kw_only=True)
class _ProximalGradient(Solver):
    step_size: StepSize = None

    def __post_init__(self) -> None:
        check_step_size(self.step_size)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return regulariser.prox_refusal(convex=False) if problem.smooth else "a smooth loss"


class ISTA(_ProximalGradient, Method):
    """A gradient step on the loss, and then the penalty's prox.

    Args:
        step_size: On the summed loss, where 1 / L is safe. It is a number, a sequence whose last
            entry repeats, or a function of the step's number from 0. By default it is found by
            backtracking.
    """

    def start(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        return _IstaRun(problem, self.step_size)


@dataclass(kw_only=True)
class FISTA(_ProximalGradient):
    """ISTA with Nesterov's momentum. Under a penalty such as MCP, a step that fails is undone.

    Args:
        step_size: As for `ISTA`.
        restart: Drop the momentum when it points uphill (O'Donoghue and Candes 2015).
    """

    restart: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_switch("restart", self.restart)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        jumps = isinstance(regulariser.other, L0)  # momentum would undo each threshold
        return super().refusal(problem, regulariser) or regulariser.prox_refusal(convex=jumps)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        # A growing step would void the guarantee that momentum has without restarts.
        search = _Search(Subproblem(objective), self.step_size, _GROWTH if self.restart else 1.0)
        ahead = weights = objective.best_weights
        t = 1.0
        while True:
            best = objective.best_value
            new = search.step(ahead, lambda trial: objective.measure(trial)[0])
            yield self.name
            if t > 1 and not objective.regulariser.convex and objective.best_value >= best:
                # Without convexity only descent is safe (Li and Lin 2015), so the momentum goes.
                ahead = weights = objective.best_weights
                t = 1.0
                continue
            if np.array_equal(new, ahead):
                return
            move = new - weights
            if self.restart and dot(ahead - new, move) > 0:
                t = 1.0
            t_next = (1 + math.sqrt(1 + 4 * t * t)) / 2
            ahead, weights, t = new + (t - 1) / t_next * move, new, t_next


class _IstaRun(Run):
    def __init__(self, problem: Subproblem, step_size: StepSize) -> None:
        super().__init__(problem)
        self._search = _Search(problem, step_size, _GROWTH)

    def __call__(self, weights: Floats) -> Floats:
        if self.problem.kappa:  # the next step starts elsewhere, so a gradient here would be lost
            return self._search.step(weights, lambda trial: self.objective.measure(trial)[0])
        return self._search.step(weights, lambda trial: self.objective.evaluate(trial).loss)


class _Search:
    """Proximal gradient steps, of given sizes or of one that keeps the loss below its model."""

    def __init__(self, problem: Subproblem, given: StepSize, growth: float) -> None:
        self._problem, self._growth, self._size = problem, growth, 0.0
        self._given = None if given is None else StepSizes(given)

    def step(self, weights: Floats, loss_at: Callable[[Floats], float]) -> Floats:
        _, loss, gradient, _ = self._problem.objective.evaluate(weights)
        if loss == math.inf:
            raise Diverged
        if self._given:
            self._size = float(self._given.take(1)[0])
        self._size = self._size or (abs(loss) or 1.0) / (dot(gradient, gradient) or 1.0)
        while True:
            with np.errstate(over="ignore", invalid="ignore"):
                trial = self._problem.prox(weights - self._size * gradient, self._size)
                move = trial - weights
                excess = loss_at(trial) - loss - dot(gradient, move)  # over the tangent
            allowed, noise = dot(move, move) / (2 * self._size), _ROUNDING * abs(loss)
            if self._given or excess <= allowed + noise < math.inf:
                if allowed > 100 * noise:
                    self._size *= self._growth
                return trial
            self._size *= min(max(allowed / excess, 0.05), 0.6) if excess < math.inf else 0.05
            if not self._size > 0:
                raise Diverged
