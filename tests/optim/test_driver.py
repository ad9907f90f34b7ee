"""The driver, the certificate and L-BFGS, on least squares, whose optimum is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet as Reference

from latticework.optim import LBFGS, SDCA
from latticework.optim.choice import check_pairing
from latticework.optim.driver import solve
from latticework.optim.penalties import ElasticNet


class LeastSquares:
    convex, n_weights = True, 8

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.X, self.y, self.calls = rng.normal(1, 1, (30, 8)), rng.normal(size=30), 0

    def value(self, weights):
        return float(((self.X @ weights - self.y) ** 2).sum() / 2)

    def value_and_gradient(self, weights):
        self.calls += 1
        return self.value(weights), self.X.T @ (self.X @ weights - self.y)

    def preconditioner(self, l2):
        return np.copy

    def optimum(self, penalty):
        alpha = (penalty.l1 + 2 * penalty.l2) / 30
        if penalty.l1:
            ratio = penalty.l1 / 30 / alpha
            fit = Reference(alpha, l1_ratio=ratio, fit_intercept=False, tol=1e-13, max_iter=10**5)
            weights = fit.fit(self.X, self.y).coef_
        else:
            weights = np.linalg.solve(self.X.T @ self.X + 30 * alpha * np.eye(8), self.X.T @ self.y)
        return self.value(weights) + penalty.value(weights)


def run(problem, penalty, tol=1e-7, max_passes=2000):
    rng = np.random.default_rng(0)
    return solve(problem, penalty, LBFGS(), np.zeros(8), tol=tol, max_passes=max_passes, rng=rng)


@settings(max_examples=40)
@given(
    st.integers(0, 999), st.sampled_from([(0, 1), (0, 1e-3), (2, 0), (0.1, 0), (1, 0.5), (99, 0)])
)
def test_every_gap_bounds_the_true_error_and_the_last_is_small(seed, strengths):
    problem, penalty = LeastSquares(seed), ElasticNet(*strengths)
    result, optimum = run(problem, penalty), problem.optimum(penalty)
    assert result.status == "converged"
    assert result.gap <= 1e-7 * result.objective
    assert result.passes == problem.calls
    for record in result.history:
        assert -1e-10 <= record["objective"] - optimum <= record["gap"] + 1e-10


def test_without_a_penalty_there_is_no_gap_but_the_optimum_is_reached():
    problem = LeastSquares(0)
    result = run(problem, ElasticNet())
    assert (result.gap, result.status) == (None, "converged")
    assert result.objective == pytest.approx(problem.optimum(ElasticNet()))


def test_the_pass_limit_holds_and_the_best_point_is_returned():
    problem, penalty = LeastSquares(0), ElasticNet(l2=1)
    result = run(problem, penalty, max_passes=3)
    assert (result.status, problem.calls) == ("out of passes", 3)
    assert result.objective == problem.value(result.weights) + penalty.value(result.weights)


def test_a_solver_that_cannot_work_names_those_that_can():
    with pytest.raises(ValueError, match=r"sdca needs .*lbfgs"):
        check_pairing(SDCA(), LeastSquares(0), ElasticNet(l2=1))
