"""Step sizes that the user gives, and a user's solver that takes one example at a time."""

from itertools import cycle

import numpy as np
import pytest

import latticework as lw
from latticework import optim
from latticework.optim import minimize
from tests.optim.least_squares import LeastSquares

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def falling(t):
    return 0.02 / (1 + min(t, 40))


@pytest.mark.parametrize("sizes", [falling, np.array([falling(t) for t in range(41)])])
def test_sgd_takes_the_given_steps(sizes):
    problem, expected = LeastSquares(), np.zeros(8)
    for t in range(60):
        expected -= falling(t) * problem.example(expected, t % 30)[1]
    solver = optim.SGD(step_size=sizes, sampling="cyclic", average=False)
    found = minimize(problem, problem.start, solver=solver, max_passes=2)
    assert found.weights == pytest.approx(expected)


def test_ista_takes_the_given_steps_and_repeats_the_last():
    problem, expected = LeastSquares(), np.zeros(8)
    for size in 0.004, 0.002, 0.001, 0.001:
        expected -= size * problem.value_and_gradient(expected)[1]
    solver = optim.ISTA(step_size=[0.004, 0.002, 0.001])
    found = minimize(problem, problem.start, solver=solver, max_passes=5)
    assert found.weights == pytest.approx(expected)


@pytest.mark.parametrize("make", [optim.SAGA, optim.SVRG, optim.FISTA])
def test_a_constant_function_equals_the_number(make):
    problem = LeastSquares()
    first, second = (
        minimize(problem, problem.start, solver=make(step_size=size), max_passes=4).weights
        for size in (0.002, lambda t: 0.002)
    )
    assert first.any()
    assert (first == second).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"step_size": []}, "step_size must be"),
        ({"step_size": [0.1, 0]}, "above 0, not 0"),
        ({"step_size": "0.1"}, "step_size must be"),
        ({"step_size": lambda t: 1e-3 * (3 - t)}, r"step_size\(3\) must be"),
        ({"step_size": [0.1], "schedule": "sqrt"}, "leave schedule out"),
    ],
)
def test_a_bad_step_size_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        minimize(LeastSquares(), np.zeros(8), solver=optim.SGD(**settings))


def test_a_step_of_one_example_is_repeated_for_a_pass_before_the_gap_is_measured():
    class Cyclic(optim.Method):
        def start(self, problem, rng):
            order = cycle(range(problem.n_examples))
            return lambda w: w - 0.01 * problem.example(w, next(order))[1]

    problem, built_in = (
        LeastSquares(),
        optim.SGD(step_size=[0.01], sampling="cyclic", average=False),
    )
    own = minimize(problem, problem.start, solver=Cyclic(), max_passes=4)  # two of them measure
    assert own.weights == pytest.approx(
        minimize(problem, problem.start, solver=built_in, max_passes=2).weights
    )


class Summing(optim.Method):
    """Descends along the sum of the examples' gradients, which it holds against the whole one."""

    def start(self, problem, rng):
        def step(weights):
            terms = [problem.example(weights, i) for i in range(problem.n_examples)]
            value, gradient = map(sum, zip(*terms, strict=True))
            assert np.r_[value, gradient] == pytest.approx(
                np.hstack(problem.value_and_gradient(weights))
            )
            with pytest.raises(ValueError, match="from 0 to 2, not 3"):
                problem.example(weights, 3)
            return problem.prox(weights - 0.01 * gradient, 0.01)

        return step


@pytest.mark.parametrize(
    ("make", "X", "y"),
    [
        (lw.LinearClassifier, np.array([[1.0, 2], [0, 1], [3, 0]]), [0, 1, 2]),
        (lw.CRF, [["a", "b"], ["b"], ["c", "a"]], [["A", "B"], ["B"], ["B", "A"]]),
    ],
)
def test_a_users_solver_gets_examples_that_add_up_to_the_loss(make, X, y):
    model = make(solver=Summing(), max_passes=6).fit(X, y, sample_weight=[1, 2, 3])
    assert [record["passes"] for record in model.history_] == [2, 4, 6]
    assert model.history_[-1]["objective"] < model.history_[0]["objective"]
