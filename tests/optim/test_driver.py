"""Stopping, the history and the certificate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from latticework.optim import ISTA, SAGA, SGD, Box, ElasticNet, SquaredL2, minimize
from tests.optim.least_squares import LeastSquares


@settings(max_examples=30)
@given(
    st.integers(0, 999), st.sampled_from([(0, 1), (0, 1e-3), (2, 0), (0.1, 0), (1, 0.5), (999, 0)])
)
def test_every_gap_bounds_the_true_error_and_the_last_is_small(seed, strengths):
    problem = LeastSquares(seed)
    result = minimize(problem, problem.start, penalty=ElasticNet(*strengths), floor=0, tol=1e-7)
    optimum = problem.optimum(*strengths)
    assert result.status == "converged"
    assert result.gap <= 1e-7 * result.objective
    assert result.passes == problem.calls
    for record in result.history:
        assert -1e-10 <= record["objective"] - optimum <= record["gap"] + 1e-10


def test_without_a_penalty_there_is_no_gap_but_the_optimum_is_reached():
    problem = LeastSquares()
    result = minimize(problem, problem.start)
    assert (result.gap, result.status) == (None, "converged")
    assert result.objective == pytest.approx(problem.optimum())


def test_a_fit_whose_optimum_is_zero_ends():
    target = np.array([0.1, -0.3, 0.7])

    def distance(w):
        return ((w - target) ** 4 + (w - target) ** 2).sum(), 4 * (w - target) ** 3 + 2 * (
            w - target
        )

    result = minimize(distance, np.zeros(3), constraint=Box(-1, 1), floor=0)
    assert result.converged
    assert result.weights == pytest.approx(target, abs=1e-6)


@pytest.mark.parametrize("solver", ["lbfgs", "fista", "sgd", "saga", "svrg", "catalyst-saga"])
@pytest.mark.parametrize("limit", [1, 2, 5])
def test_the_pass_limit_holds_and_the_best_point_is_returned(solver, limit):
    problem, penalty = LeastSquares(), SquaredL2(0.01)
    with pytest.warns(ConvergenceWarning, match="Raise max_passes") as caught:
        result = minimize(problem, problem.start, penalty=penalty, solver=solver, max_passes=limit)
    assert caught[0].filename == __file__
    assert (result.status, result.passes) == ("out of passes", limit)
    value = problem.value(result.weights) + penalty.value(result.weights)
    assert result.objective == pytest.approx(value, rel=1e-12)
    assert result.objective == min(record["objective"] for record in result.history)


@pytest.mark.parametrize("solver", [ISTA, SAGA, SGD])
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")  # in the test's function
def test_too_long_a_step_gives_a_warning_and_finite_weights(solver):
    problem = LeastSquares()
    with pytest.warns(ConvergenceWarning, match="lower its step_size"):
        result = minimize(
            problem, problem.start, penalty=SquaredL2(1e-9), solver=solver(step_size=50)
        )
    assert result.objective <= problem.value(problem.start)
