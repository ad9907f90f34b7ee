"""The concave-convex procedure (Yuille and Rangarajan 2003)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.optim.driver import (
    Callback,
    Interrupted,
    Record,
    Result,
    Solver,
    Status,
    solve,
    warn_if_short,
)
from latticework.optim.penalties.constraints import Constraint
from latticework.optim.penalties.norms import Penalty
from latticework.optim.problem import Problem
from latticework.optim.python_problem import PythonProblem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import check_pairing, named_solver
from latticework.settings import check_count, check_number, check_seed, check_switch

_ROUNDING = 1e-12


def concave_convex(
    bound: Problem,
    bound_at: Callable[[Floats], Problem],
    regulariser: Regulariser,
    solver: Solver,
    weights: Floats,
    *,
    tol: float,
    max_passes: int,
    rng: np.random.Generator,
    callback: Callback | None,
    started: float,
) -> Result:
    """Minimise convex upper bounds on a loss in turn, each from the last solution.

    `bound` is the first, and `bound_at` gives one that touches the loss at the given weights.
    It stops when a round lowers the objective by at most `tol` of it, or leaves the bound tight.
    """
    check_pairing(solver, bound, regulariser)
    history: list[Record] = []
    passes, previous = 0, math.inf
    status: Status | None = None
    reached: Result | None = None
    try:
        while status is None:
            limits: dict[str, Any] = {"tol": tol, "max_passes": max_passes - passes}
            try:
                inner = solve(bound, regulariser, solver, weights, **limits, rng=rng)
            except Interrupted as stop:
                inner, status = stop.result, "interrupted"
            weights, passes = inner.weights, passes + max(inner.passes, 1)
            bound = bound_at(weights)
            value = bound.value(weights) + regulariser.value(weights)
            seconds = clock() - started
            record = {"passes": passes, "seconds": seconds, "objective": value, "gap": None}
            history.append(record | _of_round(inner, solver))
            reached = Result(weights, value, None, passes, seconds, "interrupted", history)
            if callback is not None:
                callback(history[-1], weights)
            is_tight = inner.objective - value <= _ROUNDING * abs(value)
            if is_tight or previous - value <= tol * abs(value):
                status = status or inner.status
            elif passes >= max_passes:
                status = status or "out of passes"
            previous = value
    except KeyboardInterrupt:  # between two solves
        status = "interrupted"
    if reached is None:
        raise KeyboardInterrupt
    if status == "interrupted":
        raise Interrupted(reached)
    return replace(reached, status=status, seconds=clock() - started)


def _of_round(inner: Result, solver: Solver) -> Record:
    name = inner.history[-1]["solver"] if inner.history else solver.name
    return {"solver": name, "inner_objective": inner.objective, "inner_gap": inner.gap}


def cccp(
    f: Callable[[Floats], tuple[float, Any]],
    g: Callable[[Floats], tuple[float, Any]],
    start: ArrayLike,
    *,
    penalty: Penalty | None = None,
    constraint: Constraint | None = None,
    solver: str | Solver = "auto",
    tol: float = 1e-8,
    max_passes: int = 10_000,
    smooth: bool = True,
    random_state: int | None = 0,
    callback: Callback | None = None,
) -> Result:
    """Descend on f(w) - g(w) + penalty(w), where f and g are convex, to a stationary point.

    Each round replaces g by its tangent and solves what is left, so the objective never rises.
    Both functions return (value, gradient), and g may have kinks. `smooth` refers to f, and the
    other arguments are those of `minimize`. The history has a record for each round.
    """
    weights = np.array(start, np.float64)
    if weights.ndim != 1 or not weights.size or not np.isfinite(weights).all():
        raise ValueError(f"start must be a vector of finite numbers, not {start!r}")
    claims = True, check_switch("smooth", smooth), -math.inf
    kept, subtracted = (PythonProblem(function, weights, *claims) for function in (f, g))
    regulariser = Regulariser.from_settings(penalty=penalty, constraint=constraint).on(kept)

    def bound_at(point: Floats) -> Problem:
        height, slope = subtracted.value_and_gradient(point)
        subtracted.lower_bound(point, height, slope)  # which refuses a g that is not convex

        def bound(trial: Floats) -> tuple[float, Floats]:
            value, gradient = kept.value_and_gradient(trial)
            return value - height - float(slope @ (trial - point)), gradient - slope

        return PythonProblem(bound, point, *claims)

    result = concave_convex(
        bound_at(weights),
        bound_at,
        regulariser,
        named_solver(solver),
        weights,
        tol=check_number("tol", tol),
        max_passes=check_count("max_passes", max_passes),
        rng=check_seed(random_state),
        callback=callback,
        started=clock(),
    )
    warn_if_short(result, tol, stacklevel=3)
    return result
