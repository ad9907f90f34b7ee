"""A user's own function, penalty and oracle."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from latticework import optim
from latticework.optim import minimize
from tests.optim.least_squares import LeastSquares


class PositiveL1(optim.Penalty):
    def value(self, weights):
        return 3 * weights.sum() if weights.min() >= 0 else np.inf

    def prox(self, point, step):
        return np.maximum(point - 3 * step, 0)


class Cube(optim.Constraint):
    """Known through its oracle alone."""

    polytope = True

    def linear_oracle(self, gradient):
        return np.where(gradient > 0, -0.5, 0.5)


def test_a_plain_function_need_not_be_convex():
    result = minimize(lambda w: (rosen(w), rosen_der(w)), [-1.2, 1.0])
    assert result.weights == pytest.approx([1, 1], abs=1e-4)
    assert result.gap is None


@pytest.mark.parametrize("solver", ["auto", "ista", "saga", "catalyst-svrg"])
def test_a_users_penalty(solver):
    problem = LeastSquares()
    found = minimize(problem, problem.start, penalty=PositiveL1(), solver=solver, tol=1e-12).weights
    slope = problem.value_and_gradient(found)[1] + 3
    assert 0 < np.count_nonzero(found) < len(found)
    assert slope[found > 0] == pytest.approx(0, abs=1e-3)
    assert (slope[found == 0] > 0).all()


@pytest.mark.parametrize("solver", ["auto", "catalyst-afw"])
def test_a_set_with_an_oracle_and_no_projection(solver):
    problem, outside = LeastSquares(), np.full(8, 9.0)
    result = minimize(problem, outside, constraint=Cube(), solver=solver, tol=1e-7)
    box = minimize(problem, outside, constraint=optim.Box(-0.5, 0.5), solver="fista")
    assert np.abs(result.weights).max() <= 0.5 + 1e-12
    assert result.objective == pytest.approx(box.objective, rel=1e-7)


def test_a_sum_needs_only_its_terms():
    whole = LeastSquares()

    class Terms:
        n_examples, example, smoothness = 30, whole.example, np.square(whole.X).sum(axis=1)

    result = minimize(Terms(), whole.start, penalty=optim.SquaredL2(1), solver="svrg")
    assert result.objective == pytest.approx(whole.optimum(l2=1), rel=1e-8)


def test_neither_the_start_nor_the_solver_suffers_from_a_function_that_writes_to_its_input():
    def careless(w):
        w -= 1
        return w @ w, 2 * w

    start = np.zeros(2)
    assert minimize(careless, start).weights == pytest.approx([1, 1])
    assert not start.any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "sdca"}, r"sdca needs a loss with a dual variable.*can run: auto, .*lbfgs"),
        ({"solver": "saga"}, "a sum over examples"),
        ({"solver": "fw"}, "a bounded constraint"),
        ({"solver": "afw", "constraint": optim.L2Ball(1)}, "corners.*fw"),
        ({"solver": "ista", "constraint": Cube()}, "a projection. These can run: auto, fw, afw"),
        ({"solver": "fista", "smooth": False}, "a smooth loss"),
        ({"solver": "fista", "penalty": optim.L0(1)}, "a convex penalty.*ista"),
        ({"solver": "newtonian"}, "solver must be one of"),
        ({"penalty": "l1"}, "optim.Penalty"),
        ({"tol": -1}, "tol"),
        ({"floor": "0"}, "floor"),
    ],
)
def test_a_pairing_that_cannot_work_is_refused_before_any_call(settings, message):
    problem = LeastSquares()
    with pytest.raises(ValueError, match=message):
        minimize(problem.value_and_gradient, problem.start, **settings)
    assert problem.calls == 0


@pytest.mark.parametrize(
    ("function", "start", "message"),
    [
        (lambda w: w @ w, [1, 1], "must return a pair"),
        (lambda w: (w @ w, w[:1]), [1, 1], r"shape \(1,\)"),
        (lambda w: (np.nan, w), [1, 1], "not finite"),
        (lambda w: (w @ w, 2 * w), [1, np.inf], "start must be"),
        (lambda w: (w @ w, 2 * w), [[1, 1]], "start must be"),
        (lambda w: (w @ w - 9, 2 * w), [1, 1], "below floor"),
        (lambda w: (w @ w, 7 * w), [1, 1], "gradient is wrong"),
        (lambda w: (2 + np.cos(w).sum(), -np.sin(w)), [0.5, 0.1], "convex=False"),
        (3, [1, 1], "problem must be"),
    ],
)
def test_a_faulty_function_is_named_and_never_certified(function, start, message):
    with pytest.raises(ValueError, match=message):
        minimize(function, start, penalty=optim.SquaredL2(0.01), floor=0)
