"""The solvers, on a user's own function."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.optim.driver import Callback, Result, Solver, solve, warn_if_short
from latticework.optim.penalties.base import Penalty
from latticework.optim.penalties.constraints import Constraint
from latticework.optim.problem import Problem
from latticework.optim.python_problem import PythonProblem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.cccp import concave_convex
from latticework.optim.solvers.choice import check_pairing, named_solver
from latticework.settings import check_count, check_number, check_seed, check_switch

Function: TypeAlias = Callable[[Floats], tuple[float, ArrayLike]]  # gives (value, gradient)


class WithGradient(Protocol):
    def value_and_gradient(self, weights: Floats, /) -> tuple[float, ArrayLike]: ...


class SumOfTerms(Protocol):
    n_examples: int

    def example(self, weights: Floats, i: int, /) -> tuple[float, ArrayLike]: ...


def minimize(
    problem: Function | WithGradient | SumOfTerms,
    start: ArrayLike,
    *,
    penalty: Penalty | None = None,
    constraint: Constraint | None = None,
    solver: str | Solver = "auto",
    tol: float = 1e-8,
    max_passes: int = 10_000,
    convex: bool = True,
    smooth: bool = True,
    floor: float = -math.inf,
    random_state: int | None = 0,
    callback: Callback | None = None,
) -> Result:
    """Minimise problem(w) + penalty(w), over the w that meet the constraint.

    Args:
        problem: A function from weights to (value, gradient), or an object with that as its
            method `value_and_gradient`. For a sum of terms, which SGD, SAGA and SVRG need, an
            object with `n_examples` and `example(weights, i)`, which returns one term's value
            and gradient. Its `smoothness`, if present, bounds each term's curvature.
        start: The first weights, as a vector.
        penalty: A `Penalty`, or a sum of them such as `L1(1) + GroupLasso(1, 3)`.
        constraint: A `Constraint`, or a sum of them for their intersection.
        solver: A name such as "fista", or an object such as `Catalyst(SAGA())`.
        tol: Stop when gap <= tol * |objective|. Where there is no gap, stop when ten
            measurements in a row lie within tol * max(|objective|, 1).
        max_passes: The most gradients of the whole function.
        convex: Whether the function is. A gap is reported only then.
        smooth: False if the function has kinks, where the gradient is any subgradient.
        floor: A value that the function never falls below, such as 0 for a loss. A penalty with
            no squared term needs it for a gap.
        random_state: The seed for the order of the terms.
        callback: Called with each record of the history, and the best weights so far.

    Returns:
        The best weights, with their objective and gap. Stopping short of `tol` also warns.

    Raises:
        ValueError: If the solver cannot take this problem, or the function contradicts `convex`
            or `floor`.

    Examples:
        >>> import latticework as lw
        >>> def distance(w):
        ...     return ((w - [3, -2, 0.2]) ** 2).sum(), 2 * (w - [3, -2, 0.2])
        >>> terms = {"penalty": lw.optim.L1(1), "constraint": lw.optim.Box(-1, 9)}
        >>> lw.optim.minimize(distance, [0, 0, 0], **terms).weights.round(3).tolist()
        [2.5, -1.0, 0.0]
    """
    weights = _checked_start(start)
    if not (isinstance(floor, Real) and floor < math.inf):
        raise ValueError(f"floor must be a number, not {floor!r}")
    claims = check_switch("convex", convex), check_switch("smooth", smooth), float(floor)
    loss = PythonProblem(problem, weights, *claims)
    regulariser = Regulariser.from_settings(penalty=penalty, constraint=constraint).on(loss)
    method = named_solver(solver)
    check_pairing(method, loss, regulariser)
    result = solve(
        loss,
        regulariser,
        method,
        weights,
        tol=check_number("tol", tol),
        max_passes=check_count("max_passes", max_passes),
        rng=check_seed(random_state),
        callback=callback,
    )
    warn_if_short(result, tol, stacklevel=3)
    return result


def cccp(
    f: Function,
    g: Function,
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

    Args:
        f, g: Functions from weights to (value, gradient). g may have kinks.
        smooth: False if f has kinks too.
        start, penalty, constraint, solver, random_state: As for `minimize`.
        tol: Stop when a round lowers the objective by at most this fraction.
        max_passes: The most gradients of f, in all rounds together.
        callback: Called after each round, with its record and the weights.

    Returns:
        The last weights, with no gap. The history has a record for each round.

    Raises:
        ValueError: If the solver cannot take this problem, or f or g is found not to be convex.
    """
    weights = _checked_start(start)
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


def _checked_start(start: ArrayLike) -> Floats:
    weights = np.array(start, np.float64)
    if weights.ndim != 1 or not weights.size or not np.isfinite(weights).all():
        raise ValueError(f"start must be a vector of finite numbers, not {start!r}")
    return weights
