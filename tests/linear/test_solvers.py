"""Every solver on every linear loss, against optima that were found independently."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog, minimize
from scipy.special import huber
from sklearn.linear_model import ElasticNet, LogisticRegression, Perceptron
from sklearn.svm import SVC, LinearSVC

import latticework as lw
from latticework import optim
from latticework.optim.solvers.choice import SOLVERS
from tests.linear.cases import CONVEX, SMOOTH, case, estimator, fit_quietly, objective

SUBGRADIENT = ["sgd", "subgradient"]
DUAL = ["sdca", "catalyst-sdca"]
SECOND_ORDER = ["auto", "cd", "newton"]
GRADIENT = ["ista", "fista", "proximal-point", "lbfgs", "saga", "svrg"]
GRADIENT += ["catalyst-ista", "catalyst-saga", "catalyst-svrg"]


def able(loss, l1, l2):
    names = [*SECOND_ORDER, *SUBGRADIENT, *DUAL, *(GRADIENT if loss != "hinge" else ["admm"])]
    unable = {"newton": l1, "sdca": not l2, "catalyst-sdca": loss == "hinge" and not l2}
    return [name for name in names if not unable.get(name)]


def by_scipy(loss, X, y, l1, l2, intercept):
    """Where scikit-learn has no such model. Splitting the weights by sign makes l1 linear."""
    n, width = X.shape
    signed = np.c_[X, -X, np.full(n, float(intercept))]
    bounds = [(0, None)] * (2 * width) + [(None, None)]
    prices, sign = np.r_[np.full(2 * width, l1), 0], 2 * y - 1
    if loss == "hinge":
        limits = np.c_[-sign[:, None] * signed, -np.eye(n)], -np.ones(n)
        v = linprog(np.r_[prices, np.ones(n)], *limits, bounds=bounds + [(0, None)] * n).x
    else:

        def function(v):
            if loss == "huber":
                terms, slopes = huber(1, signed @ v - y), np.clip(signed @ v - y, -1, 1)
            else:
                short = np.maximum(1 - sign * (signed @ v), 0)
                terms, slopes = short**2, -2 * sign * short
            ridge = l2 * np.r_[v[:-1], 0]
            return terms.sum() + (prices + ridge) @ v, slopes @ signed + prices + 2 * ridge

        options = {"ftol": 0, "gtol": 1e-10}
        v = minimize(function, 0 * prices, jac=True, bounds=bounds, options=options).x
    return SimpleNamespace(coef_=v[:width] - v[width : 2 * width], intercept_=v[2 * width])


@cache
def optimum(loss, l1, l2, intercept):
    X, y = case(loss)
    total, shared = l1 + 2 * l2, {"fit_intercept": intercept, "tol": 1e-11, "max_iter": 10**5}
    if loss in ("logistic", "multinomial"):
        ratio = {"l1_ratio": l1 / total, "random_state": 0}
        peer = LogisticRegression(C=1 / total, solver="saga", **ratio, **shared)
        if peer.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
            peer.set_params(penalty="elasticnet")
    elif loss == "squared":
        peer = ElasticNet(alpha=total / len(y), l1_ratio=l1 / total, **shared)
    elif "hinge" in loss and not l1 and not intercept:
        peer = LinearSVC(loss=loss.replace("-", "_"), C=1 / total, dual=True, **shared)
    elif loss == "hinge" and not l1:
        peer = SVC(kernel="linear", C=1 / total, tol=1e-11)
    else:
        return objective(loss, by_scipy(loss, X, y, l1, l2, intercept), X, y, l1, l2)
    return objective(loss, peer.fit(X, y), X, y, l1, l2)


PROBLEMS = [(loss, 0.0, 0.5, intercept) for loss in CONVEX for intercept in (False, True)]
PROBLEMS += [(loss, 1.5, 0.0, True) for loss in CONVEX]
PROBLEMS += [(loss, 1.0, 0.3, False) for loss in SMOOTH]


def test_these_tests_cover_every_solver():
    covered = {*able("logistic", 0, 1), *able("hinge", 0, 1)}
    assert SOLVERS.keys() - {"fw", "afw", "catalyst-afw", "bcfw"} == covered


@pytest.mark.parametrize(("loss", "l1", "l2", "intercept"), PROBLEMS)
def test_each_solver_reaches_the_optimum_on_dense_and_sparse_input(loss, l1, l2, intercept):
    """Also B49: lazy sparse updates must lead to the optimum that dense ones do."""
    (X, y), best = case(loss), optimum(loss, l1, l2, intercept)
    for solver in able(loss, l1, l2):
        for matrix in X, sparse.csr_array(X):
            model = estimator(loss, l1=l1, l2=l2, fit_intercept=intercept, solver=solver)
            if solver in SUBGRADIENT:
                accuracy = 1e-2
                fit_quietly(model.set_params(max_passes=60 if solver == "sgd" else 300), matrix, y)
            else:
                accuracy = 1e-4 if loss == "hinge" and solver in DUAL else 1e-5
                accuracy = 3e-3 if solver == "admm" else accuracy  # its rate is sublinear
                model.set_params(tol=accuracy).fit(matrix, y)
            assert model.objective_ == pytest.approx(objective(loss, model, X, y, l1, l2)), solver
            assert model.objective_ == pytest.approx(best, rel=1.01 * accuracy), solver
            for record in model.history_:
                assert record["objective"] - record["gap"] <= best * (1 + 1e-12), solver


def test_the_hinge_without_a_penalty_reaches_the_linear_programmes_optimum():
    X, y = case("hinge", width=4)
    best = objective("hinge", by_scipy("hinge", X, y, 0.0, 0.0, True), X, y)
    assert estimator("hinge", l2=0).fit(X, y).objective_ == pytest.approx(best)


@pytest.mark.parametrize("loss", CONVEX)
@pytest.mark.parametrize("solver", ["auto", "sdca", "sgd"])
def test_a_gap_bounds_the_error_far_from_the_best_intercept(loss, solver):
    X, y = case(loss)
    X += 3  # moves the intercept, and leaves the optimum as it was
    for passes in 1, 2, 4, 9:
        model = fit_quietly(estimator(loss, solver=solver, max_passes=passes), X, y)
        assert model.n_passes_ <= passes
        assert model.objective_ - model.gap_ <= optimum(loss, 0.0, 0.5, True) * (1 + 1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("n", [49, 80, 107])
def test_steps_of_one_on_the_perceptron_loss_are_the_perceptron(layout, intercept, n):
    X, y = case("logistic", n=n)
    X = np.round(3 * X)  # whole numbers bring ties, at which rounding would change the course
    solver = optim.SGD(step_size=1, schedule="constant", average=False, sampling="cyclic")
    model = estimator("perceptron", fit_intercept=intercept, solver=solver, max_passes=7)
    fit_quietly(model, layout(X), y)
    peer = Perceptron(fit_intercept=intercept, shuffle=False, max_iter=7, tol=None).fit(X, y)
    assert np.array_equal(model.coef_, peer.coef_)
    assert np.array_equal(model.intercept_, peer.intercept_)
    assert model.gap_ is None


@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize(
    ("penalty", "ball", "order", "solvers"),
    [
        ({"l1": 2}, optim.L1Ball, 1, ["auto", "saga", "afw", "catalyst-afw"]),
        ({"l2": 3}, optim.L2Ball, 2, ["auto", "svrg", "fw"]),
    ],
)
def test_a_ball_of_the_penalised_norm_gives_the_same_weights(loss, penalty, ball, order, solvers):
    X, y = case(loss)
    penalised = estimator(loss, tol=1e-11, **penalty).fit(X, y)
    constraint = ball(np.linalg.norm(penalised.coef_.ravel(), order))
    for solver in solvers:
        model = estimator(loss, constraint=constraint, solver=solver, tol=1e-7).fit(X, y)
        assert model.coef_ == pytest.approx(penalised.coef_, abs=1e-3), solver
        assert model.intercept_ == pytest.approx(penalised.intercept_, abs=1e-3), solver


def test_a_group_is_a_feature_with_all_its_classes():
    X, y = case("multinomial")
    model = lw.LinearClassifier(penalty=optim.GroupLasso(3.0), tol=1e-8).fit(X, y)
    norms = np.linalg.norm(model.coef_, axis=0)
    assert 0 < np.count_nonzero(norms) < len(norms)
    gradient = (model.predict_proba(X) - np.eye(3)[y]).T @ X
    kept = norms > 0
    assert gradient[:, kept] == pytest.approx(-3 * model.coef_[:, kept] / norms[kept], abs=1e-3)
    assert np.linalg.norm(gradient[:, ~kept], axis=0).max() <= 3


@pytest.mark.parametrize("seed", range(8))
def test_b46_saga_does_not_stop_at_zero(seed):
    X, y = np.array([[-1.0], [0], [1]]), np.array([-1.0, 0, 1])
    model = lw.LinearRegressor(l1=0.3, l2=0.2, solver="saga", tol=1e-9, random_state=seed).fit(X, y)
    assert model.coef_[0] == pytest.approx((2 - 0.3) / (2 + 0.4), abs=1e-4)


@pytest.mark.parametrize("loss", ["multinomial", "huber"])
@pytest.mark.parametrize("solver", ["auto", "cd", "saga", "svrg", "sdca", "catalyst-saga"])
def test_b47_uneven_whole_weights_are_repeated_rows(loss, solver):
    X, y = case(loss)
    weights = np.r_[60, 0, 25, np.arange(77) % 3]
    repeated = estimator(loss, tol=1e-10).fit(np.repeat(X, weights, 0), np.repeat(y, weights))
    model = estimator(loss, solver=solver).fit(sparse.csr_array(X), y, weights)
    assert model.objective_ == pytest.approx(repeated.objective_, rel=1.1e-6)


@pytest.mark.parametrize("solver", ["catalyst-sdca", "catalyst-saga", "catalyst-svrg"])
def test_b51_catalyst_converges_on_a_weakly_penalised_multiclass_problem(solver):
    X, y = case("multinomial", width=40)
    model = lw.LinearClassifier(l2=0.003, solver=solver, tol=1e-4).fit(X, y)
    peer = LogisticRegression(C=1 / 0.006, solver="newton-cg", tol=1e-10).fit(X, y)
    assert model.objective_ == pytest.approx(objective("multinomial", peer, X, y, 0, 0.003), 1e-4)


@pytest.mark.parametrize("loss", ["multinomial", "squared"])
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "saga", "svrg", "sdca", "catalyst-sdca"])
def test_b52_a_warm_start_ends_where_a_cold_one_does(loss, solver):
    X, y = case(loss)
    model = estimator(loss, l1=4, l2=2, solver=solver, warm_start=True).fit(X, y)
    model.set_params(l1=1.0, l2=0.3).fit(X, y)
    cold = estimator(loss, l1=1.0, l2=0.3, tol=1e-10).fit(X, y)
    assert model.objective_ == pytest.approx(cold.objective_, rel=1.1e-6)
    assert cold.set_params(warm_start=True, solver=solver, tol=1e-6).fit(X, y).n_passes_ <= 1


@pytest.mark.parametrize(
    ("settings", "need"),
    [
        ({"loss": "hinge", "solver": "saga"}, "a smooth loss. These can run: auto.*sdca"),
        ({"l1": 1, "solver": "newton"}, "l1 = 0. These can run: .*cd"),
        ({"l0": 1, "solver": "cd"}, "a penalty given by l1 and l2. These can run: auto.*ista"),
        ({"loss": "perceptron", "solver": "cd"}, "a loss other than the perceptron's.*sgd"),
    ],
)
def test_a_pairing_that_cannot_work_names_those_that_can(settings, need):
    with pytest.raises(ValueError, match=f"needs {need}"):
        lw.LinearClassifier(**settings).fit(*case("logistic"))
