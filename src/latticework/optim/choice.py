"""Solvers by name, and the automatic choice among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from latticework.optim.driver import Solver
from latticework.optim.lbfgs import LBFGS
from latticework.optim.objective import Objective
from latticework.optim.protocols import DualProblem, Penalty, Problem
from latticework.optim.sdca import SDCA

_PATIENCE = 40  # passes
_FEWEST_EXAMPLES = 50
_MOST_DUAL_BYTES = 2 << 30


@dataclass
class Auto(Solver):
    """SDCA where it applies and for as long as it gains ground, and then L-BFGS."""

    name = "auto"

    def refusal(self, problem: Problem, penalty: Penalty) -> str | None:
        return LBFGS().refusal(problem, penalty)

    def run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        if _suits_sdca(objective.problem, objective.penalty):
            yield from _while_gaining(SDCA().run(objective, rng), objective)
        yield from LBFGS().run(objective, rng)


def _while_gaining(steps: Iterator[str], objective: Objective) -> Iterator[str]:
    """Ends when the gap has not halved for a long time."""
    goal, deadline = math.inf, _PATIENCE
    for name in steps:
        yield name
        if (gap := cast(float, objective.gap)) < goal:
            goal, deadline = gap / 2, objective.passes + _PATIENCE
        elif objective.passes >= deadline:
            return


def _suits_sdca(problem: Problem, penalty: Penalty) -> bool:
    if SDCA().refusal(problem, penalty):
        return False
    problem = cast(DualProblem, problem)
    return problem.n_examples >= _FEWEST_EXAMPLES and problem.dual_bytes <= _MOST_DUAL_BYTES


_SOLVERS: dict[str, type[Solver]] = {solver.name: solver for solver in (Auto, LBFGS, SDCA)}


def named_solver(solver: object) -> Solver:
    """The solver that a `solver` argument stands for."""
    if isinstance(solver, Solver):
        return solver
    if isinstance(solver, str) and solver.lower() in _SOLVERS:
        return _SOLVERS[solver.lower()]()
    raise ValueError(f"solver must be one of {', '.join(_SOLVERS)}, not {solver!r}")


def check_pairing(solver: Solver, problem: Problem, penalty: Penalty) -> None:
    """Refuse a solver that cannot work here, and name those that can."""
    if need := solver.refusal(problem, penalty):
        able = [name for name, other in _SOLVERS.items() if not other().refusal(problem, penalty)]
        raise ValueError(f"the solver {solver.name} needs {need}; use {' or '.join(able)}")
