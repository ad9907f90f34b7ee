"""The linear problem's hooks, against finite differences and plain linear algebra."""

import tracemalloc
from itertools import islice

import numpy as np
import pytest
from scipy import sparse

import latticework as lw
from latticework.linear.objective import inverses
from latticework.linear.objective.design import design_of
from latticework.linear.objective.working_columns import WorkingColumns
from tests.linear.cases import CONVEX, SMOOTH, case, estimator

LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])


def posed(loss, layout, intercept=True, **shape):
    X, y = case(loss, **shape)
    rng = np.random.default_rng(1)
    model = estimator(loss, fit_intercept=intercept)
    problem = model.training_problem(layout(X), y, rng.uniform(0.2, 3, len(y)), reset=True)[0]
    return problem, rng.normal(0, 0.3, problem.n_weights), rng


@LAYOUTS
@pytest.mark.parametrize("loss", SMOOTH)
def test_derivatives_match_finite_differences(loss, layout):
    problem, w, rng = posed(loss, layout)
    steps = 1e-6 * np.eye(len(w))
    ahead, behind = ([problem.value_and_gradient(w + s * step) for step in steps] for s in (1, -1))
    slopes, curvatures = (
        np.array([(a[k] - b[k]) / 2e-6 for a, b in zip(ahead, behind, strict=True)]) for k in (0, 1)
    )
    assert problem.value_and_gradient(w)[1] == pytest.approx(slopes, abs=1e-5)
    hessian, vector = problem.hessian(w, 0.0), rng.normal(size=len(w))
    assert hessian.times(vector) == pytest.approx(curvatures @ vector, abs=1e-5)
    for chosen in np.arange(len(w)), np.r_[1, 5, 6, len(w) - problem.n_free : len(w)]:
        assert hessian.matrix(chosen) == pytest.approx(curvatures[np.ix_(chosen, chosen)], abs=1e-5)


@pytest.mark.parametrize("loss", CONVEX)
def test_the_affine_bound_lies_below_the_loss_whatever_the_intercept(loss):
    problem, w, rng = posed(loss, np.asarray)
    offset, slope = problem.lower_bound(w, *problem.value_and_gradient(w))
    duals = problem.multipliers(w)
    dual_sums = problem.loss.dual_sums(duals, problem.targets, problem.sample_weights)
    duals = problem.loss.balanced(duals, problem.targets, dual_sums)
    assert problem.sample_weights @ duals == pytest.approx(0, abs=1e-12)
    for shift in np.linspace(-3, 3, 61):
        other = w + np.r_[0 * slope, shift * rng.random(problem.n_free)]
        assert offset + slope @ other[: len(slope)] <= problem.value(other) + 1e-10


@LAYOUTS
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [{}, {"n": 20, "width": 1500}])
def test_a_generous_budget_inverts_tall_and_wide_hessians(layout, intercept, shape):
    problem, w, rng = posed("logistic", layout, intercept, **shape)
    hessian, vector = problem.hessian(w / 10, 0.0), rng.normal(size=len(w))
    found = hessian.inverse(0.25, 1000).apply(vector)
    ridge = 0.5 * found * (np.arange(len(w)) < len(w) - intercept)
    assert hessian.times(found) + ridge == pytest.approx(vector)


@LAYOUTS
@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_conjugate_steps_solve_the_quadratic_model(loss, layout):
    problem, w, _ = posed(loss, layout)
    hessian, gradient = problem.hessian(w, 0.0), problem.value_and_gradient(w)[1]
    chosen = np.arange(len(w))
    sweeper = hessian.sweeper(chosen, w, gradient, 0.0, 0.3)
    sweeper.sweep(chosen)
    assert any(slope < 1e-9 for slope in islice(sweeper.conjugate_steps(), 2 * len(w)))
    found, ridge = sweeper.weights(), 0.6 * (chosen < len(w) - problem.n_free)
    assert gradient + hessian.times(found - w) + ridge * found == pytest.approx(0, abs=1e-7)


@LAYOUTS
@pytest.mark.parametrize("centred", [False, True])
def test_working_columns_stay_those_of_x_as_the_set_changes(layout, centred):
    rng = np.random.default_rng(0)
    X = rng.normal(1, 1, (30, 200)) * (rng.random((30, 200)) < rng.random(200))
    columns, table = WorkingColumns(design_of(layout(X)), centred), np.zeros((200, 2))
    for size in 3, 1, 1, 4, 2, 12, 2, 0, 5:
        features = np.sort(rng.choice(200, size, replace=False))
        columns.fetch(features)
        table[:], table[features] = 0, rng.normal(size=(size, 2))
        assert columns.times(table) == pytest.approx(X @ table)
    table[np.flatnonzero(columns.places < 0)[0], 1] = 1
    assert columns.times(table) is None


@pytest.mark.parametrize("l2", [1e-4, 0.05, 20])
def test_a_dual_step_of_the_logistic_loss_makes_its_example_nearly_optimal(l2):
    problem, _, rng = posed("logistic", sparse.csr_array, intercept=False)
    duals = problem.duals(0.0, l2, True)
    duals.visit(rng.permutation(80), 1.0)
    for i in rng.integers(80, size=200):
        for _ in range(3):
            duals.visit(np.array([i]), 1.0)
        best = problem.multipliers(duals.weights())[i]
        assert duals._data.memory[i] == pytest.approx(best, abs=1e-6)
    slope = problem.lower_bound_from(duals._data.memory).slope
    assert duals.lower_bound().slope == pytest.approx(slope, abs=1e-9)


@LAYOUTS
@pytest.mark.parametrize("loss", CONVEX)
@pytest.mark.parametrize("settings", [{"solver": "newton"}, {"l1": 0.7}, {"l1": 0.3, "l2": 0.2}])
def test_solvers_need_no_matrix(loss, layout, settings, monkeypatch):
    """As on a large problem: conjugate gradients, and sweeps along the columns."""
    X, y = case(loss, n=150, width=130, density=0.1)
    X[:, 3] += 50
    X[:, 5] *= 300
    expected = estimator(loss, tol=1e-8, **settings).fit(X, y)
    monkeypatch.setattr(inverses, "_cost", lambda *arguments: np.inf)
    model = estimator(loss, tol=1e-4, **settings).fit(layout(X), y)
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-4)
    assert model.objective_ - model.gap_ <= expected.objective_


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_hinge_under_l1_needs_no_luck(seed, monkeypatch):
    """Its last steps solve a nearly square system, on which sweeps alone crawl."""
    X, y = case("hinge", n=150, width=130, density=0.1, seed=seed)
    X[:, 3] += 50
    X[:, 5] *= 300
    monkeypatch.setattr(inverses, "_cost", lambda *arguments: np.inf)
    assert estimator("hinge", l1=0.7, tol=1e-4, max_passes=5000).fit(X, y).converged_


@pytest.mark.parametrize("settings", [{}, {"l1": 1}, {"solver": "saga"}, {"solver": "newton"}])
def test_memory_follows_the_non_zeros_and_the_weights(settings):
    rng = np.random.default_rng(0)
    n, width = 3000, 20_000
    columns = (width * rng.random(10 * n) ** 4).astype(int)
    X = sparse.csr_array((np.ones(10 * n), (np.arange(10 * n) // 10, columns)), (n, width))
    y = X @ rng.normal(size=width) > 0
    model = lw.LinearClassifier(tol=1e-3, **settings).fit(X, y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * width / 4  # a 32nd of the dense matrix
