"""Sums of penalties, against SciPy on formulas that share no code with ours."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize

from latticework import optim
from latticework.optim import minimize
from tests.optim.least_squares import LeastSquares

PROBLEM = LeastSquares(seed=1, columns=6)


class NotNegative(optim.Penalty):
    least_value = 0

    def value(self, weights):
        return 0 if weights.min() >= 0 else np.inf

    def prox(self, point, step):
        return np.maximum(point, 0)


def singular_values(w, e):
    return np.sqrt(np.linalg.eigvalsh(w.reshape(2, 3) @ w.reshape(2, 3).T).clip(0) + e)


# Each has a formula whose corners are rounded by e, or else what must not be negative.
PENALTIES = {
    "l1": (optim.L1(5), lambda w, e: 5 * np.sqrt(w**2 + e).sum()),
    "l2": (optim.SquaredL2(0.5), lambda w, e: w @ w / 2),
    "groups": (
        optim.GroupLasso(9, 2),
        lambda w, e: 9 * np.sqrt(w[::2] ** 2 + w[1::2] ** 2 + e).sum(),
    ),
    "fused": (optim.FusedLasso(6), lambda w, e: 6 * np.sqrt((w[1:] - w[:-1]) ** 2 + e).sum()),
    "nuclear": (optim.NuclearNorm(15, (2, 3)), lambda w, e: 15 * singular_values(w, e).sum()),
}
SIGNS = np.array(list(np.ndindex((2,) * 6))) * 2 - 1
SETS = {
    "box": (optim.Box([0.1, -1, -1, -1, -1, -1], 0.3), lambda w: np.r_[w[0] - 0.1, w + 1, 0.3 - w]),
    "orthant": (optim.Box(0), lambda w: w),
    "own": (NotNegative(), lambda w: w),
    "l1ball": (optim.L1Ball(0.7), lambda w: 0.7 - SIGNS @ w),
    "l2ball": (optim.L2Ball(0.4), lambda w: 0.16 - w @ w),
    "simplex": (optim.Simplex(1), lambda w: np.r_[w, 1 - w.sum(), w.sum() - 1]),
}
SUMS = ["nuclear", "fused l2", "l1 groups", "l1 groups l2", "l1 fused", "l1 nuclear"]
SUMS += [f"l1 {name}" for name in SETS] + ["l1 box l2", "groups fused", "groups orthant"]
SUMS += ["fused box", "nuclear fused l2", "l1 fused groups l2ball", "orthant l1ball"]


def value(names, w, e=0.0):
    return PROBLEM.value(w) + sum(PENALTIES[n][1](w, e) for n in names.split() if n in PENALTIES)


@cache
def optimum(names):
    sets = [{"type": "ineq", "fun": SETS[n][1]} for n in names.split() if n in SETS]
    w, settings = np.full(6, 0.1), {"method": "SLSQP", "constraints": sets, "tol": 1e-11}
    for e in 1e-4, 1e-8, 1e-12:
        w = optimize.minimize(lambda w, e=e: value(names, w, e), w, **settings).x
    return value(names, w)


def check(names, solver, tol):
    terms = [(PENALTIES | SETS)[name][0] for name in names.split()]
    result = minimize(PROBLEM, PROBLEM.start, penalty=terms, solver=solver, floor=0, tol=tol)
    assert result.objective == pytest.approx(value(names, result.weights), rel=1e-7)
    assert all(np.min(SETS[n][1](result.weights)) > -1e-9 for n in names.split() if n in SETS)
    assert result.objective == pytest.approx(optimum(names), rel=max(tol, 1e-5))
    assert result.gap <= tol * result.objective
    bounds = [record["objective"] - record["gap"] for record in result.history]
    assert max(np.nan_to_num(bounds, nan=0)) <= optimum(names) + 1e-7
    return result


@pytest.mark.parametrize("names", SUMS)
def test_a_sum_reaches_scipys_optimum_and_no_bound_on_the_way_lies_above_it(names):
    assert check(names, "auto", 1e-7).passes < 150


@pytest.mark.parametrize("solver", ["ista", "saga", "catalyst-ista", "catalyst-svrg"])
@pytest.mark.parametrize("names", ["l1 orthant", "l1 groups l2", "fused box"])
def test_the_other_proximal_solvers_take_sums_too(names, solver):
    check(names, solver, 1e-3)


def test_l1_leaves_exact_zeros_in_a_sum():
    weights = check("l1 fused", "auto", 1e-7).weights
    assert 0 < np.count_nonzero(weights) == np.count_nonzero(np.abs(weights) > 1e-4) < 6


def test_the_prox_of_a_sum_is_the_known_one():
    point, fused, l1 = (
        np.random.default_rng(0).normal(size=30),
        optim.FusedLasso(0.4),
        optim.L1(0.3),
    )
    expected = l1.prox(fused.prox(point, 1), 1)  # Friedman, Hastie, Hoefling and Tibshirani 2007
    assert (l1 + fused).prox(point, 1) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": optim.MCP(1) + optim.GroupLasso(1)}, "MCP is not convex.*only with l1 and l2"),
        ({"penalty": optim.L0(1), "constraint": optim.Box(0)}, "L0 is not convex"),
        ({"penalty": [optim.L1(1), "l2"]}, "a sum needs penalties"),
        ({"constraint": optim.Box(0) + optim.L1(1)}, "constraint must be"),
        ({"constraint": [optim.Box(1), optim.L2Ball(1)]}, "no point in common"),
        ({"penalty": optim.L1(1), "constraint": optim.L2Ball(1), "solver": "fw"}, "but l2.*fista"),
        ({"penalty": optim.NuclearNorm(1)}, "needs a matrix"),
        ({"penalty": optim.NuclearNorm(1, (2, 2))}, r"shape is \(2, 2\)"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        minimize(PROBLEM, PROBLEM.start, **settings)


@pytest.mark.parametrize("solver", ["auto", "ista", "saga"])
def test_zero_is_certified_where_only_the_terms_together_hold_the_weights_there(solver):
    slope = np.array([1.5, -1.5, 1.5, -1.5, 0, 0])

    class Tilted:
        n_examples = 1

        def example(self, w, i):
            return (w + slope) @ (w + slope) / 2, w + slope

    penalty = optim.L1(1) + optim.FusedLasso(0.51)
    result = minimize(Tilted(), np.zeros(6), penalty=penalty, solver=solver, floor=0)
    assert (result.converged, result.weights.any(), result.passes < 9) == (True, False, True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_step_that_rounding_swallows_proves_nothing():
    start, penalty = PROBLEM.solution(l1=5), [PENALTIES[name][0] for name in ("l1", "fused")]
    settings = {"solver": optim.SAGA(step_size=1e-19), "floor": 0, "max_passes": 9}
    result = minimize(PROBLEM, start * (1 + 1e-3), penalty=penalty, **settings)
    assert result.objective - result.gap <= optimum("l1 fused")
