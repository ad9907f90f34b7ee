from itertools import islice

import numpy as np
import pytest

from latticework import optim
from latticework.optim import Catalyst, minimize
from latticework.optim.solvers.catalyst import momenta
from tests.optim.least_squares import LeastSquares

RULES = ["one-pass", "absolute", "relative"]


class Descent(optim.Method):
    """A user's solver, as the manual writes one."""

    def __init__(self, size):
        self.size = size

    def start(self, problem, rng):
        def step(weights):
            _, gradient = problem.value_and_gradient(weights)
            return problem.prox(weights - self.size * gradient, self.size)

        return step


def test_the_coefficients_are_the_published_ones():
    assert list(islice(momenta(0.01), 3)) == pytest.approx([0.81818] * 3, abs=1e-5)
    assert list(islice(momenta(0.0), 3)) == pytest.approx([0, 0.28175, 0.43404], abs=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("strengths", [(0, 0.02), (0.3, 0)], ids=["strongly", "merely convex"])
@pytest.mark.parametrize(
    "inner", [optim.ISTA(), optim.SVRG(), Descent(0.01)], ids=["ista", "svrg", "own"]
)
def test_every_rule_reaches_the_optimum(inner, strengths, rule):
    problem, penalty = LeastSquares(rows=12, columns=5, spread=5), optim.ElasticNet(*strengths)
    solver = Catalyst(inner, rule=rule)
    result = minimize(problem, problem.start, penalty=penalty, solver=solver, floor=0, tol=1e-4)
    assert -1e-10 <= result.objective - problem.optimum(*strengths) <= result.gap + 1e-10
    assert result.history[-1]["solver"].startswith("catalyst-")


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_works_around_away_steps(rule):
    problem, solver = LeastSquares(), Catalyst(optim.AwayFrankWolfe(), rule=rule)
    best = problem.solution(l1=20)
    ball = optim.L1Ball(np.abs(best).sum())
    result = minimize(problem, problem.start, constraint=ball, solver=solver, tol=1e-6)
    assert result.objective == pytest.approx(problem.value(best), rel=1e-6)


@pytest.mark.parametrize("own", [False, True])
def test_it_accelerates_an_ill_conditioned_lasso(own):
    problem, penalty = LeastSquares(spread=40), optim.L1(0.003)
    inner = Descent(1 / problem.L) if own else optim.ISTA()
    plain, fast = (
        minimize(problem, problem.start, penalty=penalty, solver=solver, tol=1e-7, max_passes=10**5)
        for solver in (inner, Catalyst(inner))
    )
    assert fast.objective <= plain.objective
    assert fast.passes < plain.passes / 2


class CountingBall(optim.Constraint):
    """An L1 ball as a user would give it to Frank-Wolfe."""

    polytope, calls = True, 0

    def linear_oracle(self, gradient):
        self.calls += 1
        axis = np.abs(gradient).argmax()
        return -9 * np.sign(gradient[axis]) * np.eye(len(gradient))[axis]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("knows_mu", [True, False])
def test_it_takes_away_steps_further_on_a_third_of_the_oracle_calls(knows_mu):
    problem, plain_ball, ball = LeastSquares(columns=4, spread=30), CountingBall(), CountingBall()
    solver = Catalyst(optim.AwayFrankWolfe(), mu=problem.mu if knows_mu else None)
    fast = minimize(problem, problem.start, constraint=ball, solver=solver, tol=1e-4)
    limit = {"tol": 1e-4, "max_passes": 3 * fast.passes}
    plain = minimize(problem, problem.start, constraint=plain_ball, solver="afw", **limit)
    assert (fast.converged, plain.converged) == (True, False)
    assert ball.calls < plain_ball.calls / 2.9
    exact = minimize(problem, problem.start, constraint=optim.L1Ball(9), solver="fista")
    assert fast.objective - fast.gap <= exact.objective <= fast.objective + 1e-6


class Recording(Descent):
    def start(self, problem, rng):
        self.centres, self.weights, step = [], [], super().start(problem, rng)

        def recorded(weights):
            self.centres.append(problem.centre)
            self.weights.append(step(weights))
            return self.weights[-1]

        return recorded


def test_mu_sets_the_momentum_and_inner_steps_the_budget():
    problem, inner = LeastSquares(), Recording(0.005)
    solver = Catalyst(inner, kappa=99, mu=1, inner_steps=4)
    result = minimize(problem, problem.start, solver=solver, tol=1e-12)
    assert result.objective == pytest.approx(problem.optimum())
    assert not np.any(inner.centres[:4])
    assert inner.centres[4] == pytest.approx(1.81818 * inner.weights[3], rel=1e-5)


@pytest.mark.parametrize("name", ["mu", "inner_steps", "kappa"])
def test_a_negative_setting_is_named(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        Catalyst(**{name: -1})


def test_a_well_conditioned_problem_runs_without_it():
    problem, penalty = LeastSquares(), optim.SquaredL2(50)
    result = minimize(problem, problem.start, penalty=penalty, solver="catalyst-saga")
    assert {record["solver"] for record in result.history} == {"saga"}


class Lagging(optim.Method):
    """Follows the centre a step late. That converges alone, and resonates with momentum."""

    def start(self, problem, rng):
        state = {"centre": problem.centre, "gradient": 1.0}

        def step(weights):
            centre, gradient = state["centre"], state["gradient"]
            state.update(centre=problem.centre, gradient=problem.value_and_gradient(weights)[1])
            return problem.prox(weights - 0.004 * gradient + 30 * (problem.centre - centre), 0.004)

        return step


def test_a_runaway_is_caught_and_reported():
    """B51: a peer's objective rose twentyfold, and the fit ended there without a word."""
    problem, penalty = LeastSquares(), optim.SquaredL2(0.01)
    with pytest.warns() as caught:
        result = minimize(
            problem, problem.start, penalty=penalty, solver=Catalyst(Lagging()), max_passes=300
        )
    assert "Catalyst's objective ran away" in str(caught[0].message)
    assert result.objective < problem.value(problem.start)


@pytest.mark.parametrize(
    "inner", [optim.FrankWolfe(), optim.SGD(), optim.FISTA(), "saga"], ids=repr
)
def test_a_solver_that_does_not_converge_linearly_is_refused(inner):
    with pytest.raises(ValueError, match="converges linearly"):
        Catalyst(inner)
