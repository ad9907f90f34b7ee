"""The concave-convex procedure (Yuille and Rangarajan 2003)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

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
)
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import check_pairing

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
