"""Solvers by name, and the automatic choice among them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem, SolverLike
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.admm import ADMM
from latticework.optim.solvers.bcfw import BCFW
from latticework.optim.solvers.catalyst import Catalyst, ProximalPoint
from latticework.optim.solvers.coordinate import CoordinateDescent
from latticework.optim.solvers.frank_wolfe import AwayFrankWolfe, FrankWolfe
from latticework.optim.solvers.lbfgs import LBFGS
from latticework.optim.solvers.method import Method
from latticework.optim.solvers.multipliers import Multipliers
from latticework.optim.solvers.newton import Newton
from latticework.optim.solvers.proximal import FISTA, ISTA
from latticework.optim.solvers.sdca import SDCA
from latticework.optim.solvers.subgradient import SGD, Subgradient
from latticework.optim.solvers.variance_reduced import SAGA, SVRG
from latticework.settings import check_choice

# An objective has settled if it falls by less than this share in so many passes, which is as long
# as SDCA waits between two gap evaluations.
_SETTLED, _SETTLING_PASSES = 0.02, 11

# In the order of preference.
FOR_SMOOTH_LOSSES = (LBFGS(), FISTA(), ISTA(), AwayFrankWolfe(), FrankWolfe())


@dataclass
class Auto(Solver):
    """The problem's own choice, or else the first general solver that can run."""

    def _choice(self, problem: Problem, regulariser: Regulariser) -> SolverLike:
        # ADMM gets a hinge's first digits soonest, and the multipliers its last ones.
        general = (*FOR_SMOOTH_LOSSES, Fallback(ADMM(), Multipliers(FISTA())), SGD())
        able = (solver for solver in general if not solver.refusal(problem, regulariser))
        return problem.automatic(regulariser) or next(able, Subgradient())

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return self._choice(problem, regulariser).refusal(problem, regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        return self._choice(objective.problem, objective.regulariser)._run(objective, rng)


@dataclass
class Because(Solver):
    """A solver, with the reason for choosing it, which the fit reports."""

    solver: Solver
    reason: str

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return self.solver.refusal(problem, regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        objective.reason = self.reason
        return self.solver._run(objective, rng)


@dataclass
class Fallback(Solver):
    """The first solver until its gap has not halved for `patience` passes, and then the second.

    With `settles`, it also gives way once its objective has settled and its gap lags behind.
    """

    first: Solver
    second: Solver
    patience: int = 40
    settles: bool = False

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return self.first.refusal(problem, regulariser) or self.second.refusal(problem, regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        # No name holds the first solver's rounds, so its state is freed before the second starts.
        yield from while_falling(
            self._first_rounds(objective, rng), objective, lambda: objective.gap, 0.5, self.patience
        )
        objective.reason = f"the first solver had stalled after {objective.passes} passes"
        yield from self.second._run(objective, rng)

    def _first_rounds(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        gap = value = math.inf
        due = objective.passes + _SETTLING_PASSES
        for name in self.first._run(objective, rng):
            yield name
            if self.settles and objective.gap is not None and objective.passes >= due:
                if objective.gap > gap / 2 and objective.best_value > (1 - _SETTLED) * value:
                    return
                gap, value = objective.gap, objective.best_value
                due = objective.passes + _SETTLING_PASSES


def while_falling(
    rounds: Iterator[str],
    objective: Objective,
    measure: Callable[[], float | None],
    factor: float,
    patience: int,
) -> Iterator[str]:
    """A solver's rounds, until `measure` has not shrunk by `factor` for `patience` passes."""
    goal, deadline = math.inf, objective.passes + patience
    for name in rounds:
        yield name
        if (value := measure()) is not None and value < goal:
            goal, deadline = factor * value, objective.passes + patience
        elif objective.passes >= deadline:
            return


def _catalyst(inner: Callable[[], Method]) -> Solver:
    return Catalyst(inner())


_METHODS: list[type[Method]] = [ISTA, SAGA, SVRG, SDCA, AwayFrankWolfe]
_MAKERS: list[Callable[[], Solver]] = [
    *(Auto, Subgradient, SGD, FISTA, ProximalPoint, LBFGS, Newton, CoordinateDescent, FrankWolfe),
    *(BCFW, ADMM),
    *_METHODS,
    *(partial(_catalyst, method) for method in _METHODS),
]
SOLVERS = {make().name: make for make in _MAKERS}


def named_solver(solver: object) -> Solver:
    """The solver that a `solver` argument stands for."""
    if isinstance(solver, Solver):
        return solver
    name = solver.lower() if isinstance(solver, str) else solver
    return SOLVERS[check_choice("solver", name, SOLVERS)]()


def check_pairing(
    solver: Solver,
    problem: Problem,
    regulariser: Regulariser,
    adapted: Callable[[Solver], Solver] = lambda solver: solver,
) -> None:
    """Refuse a solver that cannot work here, even when `adapted`, and name those that can."""
    if need := adapted(solver).refusal(problem, regulariser):
        able = [
            n for n, make in SOLVERS.items() if not adapted(make()).refusal(problem, regulariser)
        ]
        remedy = (
            f"These can run: {', '.join(able)}" if able else "No solver can run on this pairing"
        )
        raise ValueError(f"the solver {solver.name} needs {need}. {remedy}")
