"""Sets of labels on a complete graph, where loopy belief propagation misses the best output."""

from itertools import combinations, product

import numpy as np
import pytest

import latticework as lw

N = 6
FIRST, SECOND = np.array(list(combinations(range(N), 2))).T
ALL = np.array(list(product((0, 1), repeat=N)))
RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 3))
Y = [tuple(y) for y in 1 * (X @ RNG.normal(size=(3, N)) + 2 * RNG.normal(size=(20, 1)) > 0)]


class Enumerated:
    def joint_features(self, x, y):
        y = np.array(y)
        return np.r_[np.outer(2 * y - 1, x).ravel(), y[FIRST] == y[SECOND]]

    def cost(self, y_true, y):
        return int(np.sum(np.array(y_true) != y))

    def argmax(self, x, weights, costs=0):
        return self.best(2 * weights[: 3 * N].reshape(N, 3) @ x + costs, weights[3 * N :])

    def loss_augmented_argmax(self, x, y_true, weights):
        return self.argmax(x, weights, 1 - 2 * np.array(y_true))

    def best(self, gains, agreements):
        return tuple(ALL[np.argmax(ALL @ gains + (ALL[:, FIRST] == ALL[:, SECOND]) @ agreements)])


class Loopy(Enumerated):
    def best(self, gains, agreements):
        pairs, messages = np.zeros((2, N, N))
        pairs[FIRST, SECOND] = pairs[SECOND, FIRST] = agreements
        for _ in range(5):
            fields = (gains + messages.sum(axis=0))[:, None] - messages.T
            messages = np.maximum(fields + pairs, 0) - np.maximum(fields, pairs)
        return tuple(1 * (gains + messages.sum(axis=0) > 0))


class Declared(Loopy):
    exact = False


def true_objective(weights):
    exact, total = Enumerated(), 0.5 * weights @ weights
    for x, y in zip(X, Y, strict=True):
        rival = exact.loss_augmented_argmax(x, y, weights)
        lead = weights @ (exact.joint_features(x, rival) - exact.joint_features(x, y))
        total += exact.cost(y, rival) + lead
    return total


@pytest.fixture(scope="module")
def lower_bound():
    exact = lw.StructuredSVM(structure=Enumerated(), l2=0.5, tol=1e-3).fit(X, Y)
    return exact.objective_ - exact.gap_


def check_settled(model, lower_bound):
    assert model.converged_
    assert model.gap_ is None
    assert {record["gap"] for record in model.history_} == {None}
    assert model.history_[-5]["objective"] == pytest.approx(model.objective_, rel=0.01)
    assert true_objective(model.weights_) < 1.01 * lower_bound


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_an_oracle_that_is_caught_out_runs_until_the_objective_settles(solver, lower_bound):
    with pytest.warns(RuntimeWarning, match="give the structure exact = False"):
        model = lw.StructuredSVM(structure=Loopy(), l2=0.5, solver=solver).fit(X, Y)
    check_settled(model, lower_bound)


def test_a_declared_one_does_so_without_a_warning_and_resumes(lower_bound, tmp_path):
    model = lw.StructuredSVM(structure=Declared(), l2=0.5, checkpoint=tmp_path / "kept.lw")
    check_settled(model.fit(X, Y), lower_bound)
    reached = model.objective_
    assert model.fit(X, Y).history_[0]["objective"] == pytest.approx(reached, rel=0.05)


def test_the_score_is_minus_the_mean_cost():
    model = lw.StructuredPerceptron(structure=Enumerated(), max_passes=2).fit(X, Y)
    wrong = np.not_equal(model.predict(X), Y).sum(axis=1)
    assert wrong.max() > 1
    assert model.score(X, Y) == pytest.approx(-wrong.mean())
