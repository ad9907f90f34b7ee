"""The general solvers against known optima and their textbook rates."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from latticework import LinearRegressor, optim
from latticework.optim import minimize
from tests.optim.least_squares import LeastSquares

PROXIMAL = ["ista", "fista", "proximal-point", "saga", "svrg"]
PROXIMAL += ["catalyst-ista", "catalyst-saga", "catalyst-svrg"]
short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("solver", ["auto", "lbfgs", *PROXIMAL])
@pytest.mark.parametrize("strengths", [(0, 0.5), (3, 0), (1, 0.1)])
def test_each_solver_reaches_scikit_learns_objective_within_its_gap(solver, strengths):
    problem, penalty = LeastSquares(), optim.ElasticNet(*strengths)
    result = minimize(problem, problem.start, penalty=penalty, solver=solver, floor=0, tol=1e-6)
    assert -1e-10 <= result.objective - problem.optimum(*strengths) <= result.gap + 1e-10
    assert result.gap <= 1e-6 * result.objective


@short
@pytest.mark.parametrize("batch_size", [None, 1, 7, 30])
@pytest.mark.parametrize("schedule", ["auto", "sqrt"])
def test_subgradient_descent_comes_within_one_percent(batch_size, schedule):
    problem, solver = LeastSquares(), optim.Subgradient(batch_size=batch_size, schedule=schedule)
    penalty, passes = optim.ElasticNet(1, 0.5), 100 if batch_size in (1, 7) else 500
    result = minimize(
        problem, problem.start, penalty=penalty, solver=solver, floor=0, max_passes=passes
    )
    assert result.objective == pytest.approx(problem.optimum(1, 0.5), rel=0.01)


@short
def test_a_function_with_kinks_gets_subgradient_steps():
    points = np.random.default_rng(0).normal(size=(31, 2))

    def deviations(w):
        return np.abs(points - w).sum(), np.sign(w - points).sum(axis=0)

    result = minimize(deviations, [3, 3], smooth=False, floor=0, max_passes=2000)
    assert result.objective == pytest.approx(deviations(np.median(points, axis=0))[0], rel=0.01)


@pytest.mark.parametrize("solver", ["fista", "saga", "afw", "catalyst-afw", "catalyst-ista"])
def test_an_l1_ball_of_the_lassos_norm_gives_the_lasso_back(solver):
    problem = LeastSquares()
    best = problem.solution(l1=8)
    ball = optim.L1Ball(np.abs(best).sum())
    result = minimize(problem, problem.start, constraint=ball, solver=solver, tol=1e-9)
    assert result.weights == pytest.approx(best, abs=1e-4)
    assert result.objective - problem.value(best) <= result.gap + 1e-9


@pytest.mark.parametrize("solver", ["ista", "svrg", "fw"])
def test_an_l2_ball_of_the_ridges_norm_gives_the_ridge_back(solver):
    problem = LeastSquares()
    best = problem.solution(l2=8)
    ball = optim.L2Ball(np.linalg.norm(best))
    result = minimize(problem, problem.start, constraint=ball, solver=solver, tol=1e-9)
    assert result.weights == pytest.approx(best, abs=1e-4)


def test_a_half_open_box_gives_non_negative_least_squares():
    problem = LeastSquares()
    result = minimize(problem, -np.ones(8), constraint=optim.Box(0), tol=1e-12)
    assert result.weights == pytest.approx(nnls(problem.X, problem.y)[0], abs=1e-5)


@pytest.mark.parametrize("penalty", [optim.GroupLasso(20, 2), optim.L2Norm(20)], ids=repr)
def test_norm_penalties_end_at_a_fixed_point_of_the_proximal_step(penalty):
    problem = LeastSquares()
    weights = minimize(problem, problem.start, penalty=penalty, floor=0).weights
    gradient = problem.value_and_gradient(weights)[1]
    assert penalty.prox(weights - gradient / 99, 1 / 99) == pytest.approx(weights, abs=1e-5)
    assert weights.any()


def errors(problem, solver, l1):
    """The objective's error at the best of the first t iterates, for t = 1, 2, ..."""
    result = minimize(
        problem, problem.start, penalty=optim.L1(l1), solver=solver, tol=0, max_passes=80
    )
    values = np.array([record["objective"] for record in result.history[:60]])
    return values - problem.optimum(l1), np.arange(1, len(values) + 1)


@short
@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([1, 30]))
def test_errors_at_a_step_of_one_over_l_obey_the_textbook_bounds(seed, spread):
    problem = LeastSquares(seed, spread=spread)
    L, mu, reach = problem.L, problem.mu, np.square(problem.solution(0.1)).sum()
    plain, t = errors(problem, optim.ISTA(step_size=1 / L), 0.1)
    assert (plain <= L * reach / (2 * t) + 1e-9).all()
    assert (plain <= L * reach / 2 * (1 - mu / (mu + L)) ** (t - 1) + 1e-9).all()
    fast, t = errors(problem, optim.FISTA(step_size=1 / L, restart=False), 0.1)
    assert (fast <= 2 * L * reach / (t + 1) ** 2 + 1e-9).all()
    assert fast[-1] < plain[-1] or spread == 1


def test_restarts_speed_fista_up_on_a_strongly_convex_problem():
    problem, penalty = LeastSquares(spread=10), optim.L1(0.1)
    passes = [
        minimize(problem, problem.start, penalty=penalty, solver=solver, floor=0).passes
        for solver in (optim.FISTA(step_size=1 / problem.L, restart=on) for on in (True, False))
    ]
    assert passes[0] < passes[1] / 1.5


@short
def test_away_steps_beat_plain_frank_wolfe_when_the_solution_lies_on_a_face():
    problem, simplex = LeastSquares(3), optim.Simplex(4)
    plain, away = (
        minimize(problem, problem.start, constraint=simplex, solver=solver, max_passes=400)
        for solver in ("fw", "afw")
    )
    assert away.converged
    assert plain.gap > 1000 * away.gap


def test_the_same_seed_gives_the_same_weights():
    problem, penalty = LeastSquares(), optim.SquaredL2(1)
    first, again, other = (
        minimize(
            problem, problem.start, penalty=penalty, solver="saga", tol=1e-3, random_state=seed
        )
        for seed in (1, 1, 2)
    )
    assert (first.weights == again.weights).all()
    assert (first.weights != other.weights).any()


def test_momentum_speeds_up_mcp_and_ends_at_the_unshrunk_fit_on_its_support():
    problem, penalty = LeastSquares(spread=10), optim.MCP(2, gamma=0.05)
    fast, plain = (
        minimize(problem, problem.start, penalty=penalty, solver=solver, tol=1e-12)
        for solver in ("auto", "ista")
    )
    kept = fast.weights != 0
    assert (fast.gap, 0 < kept.sum() < 8) == (None, True)
    expected = np.linalg.lstsq(problem.X[:, kept], problem.y, rcond=None)[0]
    assert fast.weights[kept] == pytest.approx(expected, abs=1e-4)
    assert np.abs(problem.value_and_gradient(fast.weights)[1]).max() <= 2
    assert fast.passes < plain.passes / 2


@short
def test_svrg_keeps_its_step_under_catalysts_momentum():
    """Its snapshots lie above the best point there, which is no sign of a step too long."""
    rng = np.random.default_rng(0)
    X = np.linalg.qr(rng.normal(size=(200, 40)))[0] * np.geomspace(1, 1e-4, 40)
    settings = {"l2": 0, "fit_intercept": False, "tol": 0, "max_passes": 1200}
    plain, fast = (
        LinearRegressor(solver=solver, **settings).fit(X, X.sum(axis=1)).objective_
        for solver in ("svrg", "catalyst-svrg")
    )
    assert fast < plain / 4
