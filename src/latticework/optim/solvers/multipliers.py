"""The method of multipliers (Rockafellar 1976): a loss with kinks, as a series of smoothed ones."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np

from latticework.optim.curvature import CurvedProblem
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective, OutOfPasses
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser

_SOLVED = 0.2  # a smoothed problem is left when its gap is this fraction of the true one's
_ROUNDS_WITHOUT_GAP = 50  # or else after these
_NARROWING = 1.5  # of the smoothing, each time. A narrow one makes the steps ill conditioned
_PATIENCE = 20  # smoothed problems that bring no progress, before giving up


def with_multipliers(
    objective: Objective, minimise: Callable[[Objective, float], Iterator[object]]
) -> Iterator[None]:
    """Yields after each smoothed problem. `minimise` gives rounds on one, of a given width."""
    problem, weights = cast(CurvedProblem, objective.problem), objective.best_weights
    centre, width, idle = None, 1.0, 0
    objective.measure(weights)
    while idle < _PATIENCE:
        gap, before = objective.gap, _progress(objective)
        smoothed = problem.smoothed(centre, width)
        objective.spend_pass()
        inner = Objective(smoothed, objective.regulariser, weights, 0.0, objective.passes_left)
        _solve(inner, minimise(inner, width), gap)
        objective.passes, weights = objective.passes + inner.passes, inner.best_weights
        centre = smoothed.multipliers(weights)
        objective.measure(weights)
        objective.certify(problem.lower_bound_from(centre))
        yield
        width = max(width / _NARROWING, 1e-4)
        idle = 0 if _progress(objective) < before else idle + 1


def _progress(objective: Objective) -> float:
    return objective.best_value if objective.gap is None else objective.gap


def _solve(inner: Objective, rounds: Iterator[object], gap: float | None) -> None:
    with suppress(OutOfPasses):
        for number, _ in enumerate(rounds):
            is_solved = (inner.gap or 0.0) < _SOLVED * gap if gap else number >= _ROUNDS_WITHOUT_GAP
            if inner.passes_left <= 0 or (number and is_solved):
                return


@dataclass
class Multipliers(Solver):
    """Lets a solver for smooth losses take a linear model's convex loss with kinks."""

    inner: Solver

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not (isinstance(problem, CurvedProblem) and problem.convex and not problem.smooth):
            return "a linear model whose loss is convex, with kinks"
        return self.inner.refusal(problem.smoothed(None, 1.0), regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        rounds = with_multipliers(objective, lambda smoothed, _: self.inner._run(smoothed, rng))
        return (self.inner.name for _ in rounds)
