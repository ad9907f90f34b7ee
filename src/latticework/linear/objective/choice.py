"""What `auto` stands for on a linear model."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from latticework.linear.objective.inverses import matrix_cost, row_matrix_cost
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.penalties.norms import L0
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import Fallback
from latticework.optim.solvers.coordinate import CoordinateDescent
from latticework.optim.solvers.newton import Newton
from latticework.optim.solvers.sdca import SDCA
from latticework.optim.solvers.stepwise import Stepwise
from latticework.optim.solvers.subgradient import SGD

if TYPE_CHECKING:
    from latticework.linear.objective.problem import LinearProblem

_CHEAP_HESSIAN = 10  # passes
_MOST_STIFFNESS = 100  # SDCA needs about this many passes per digit, at worst
_PATIENCE = 10


def automatic_solver(problem: "LinearProblem", regulariser: Regulariser) -> Solver | None:
    if problem.keeps_last:
        return _AveragedPerceptron()
    if type(regulariser.other) is L0 and problem.smooth:
        return Stepwise()
    second_order = CoordinateDescent() if regulariser.l1 else Newton()
    if second_order.refusal(problem, regulariser):
        return None
    if regulariser.l1 or not regulariser.l2:
        return second_order
    if min(matrix_cost(problem, None, coupled=False), row_matrix_cost(problem)) <= _CHEAP_HESSIAN:
        return second_order
    stiffness = float(problem.example_smoothness().mean()) / (2 * regulariser.l2)
    if stiffness > _MOST_STIFFNESS:
        return second_order
    return Fallback(SDCA(), second_order, _PATIENCE)


class _AveragedPerceptron(Solver):
    """Its loss need never settle, so it stops when that has not fallen by 1% for some passes."""

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return SGD().refusal(problem, regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        goal, deadline = math.inf, _PATIENCE
        for name in SGD(step_size=1, schedule="constant", check_every=1)._run(objective, rng):
            yield name
            if objective.best_value < goal:
                goal, deadline = 0.99 * objective.best_value, objective.passes + _PATIENCE
            elif objective.passes >= deadline:
                return
