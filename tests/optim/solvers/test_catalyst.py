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
