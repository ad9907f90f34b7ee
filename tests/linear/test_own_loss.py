"""A user's loss, against scikit-learn's models and the built-in losses."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor
from sklearn.multiclass import OneVsRestClassifier

import latticework as lw
from latticework import optim
from latticework.linear.objective import tangents
from latticework.report.overview import Overview
from tests.linear.cases import case, fit_quietly
from tests.linear.own import Cauchy, Hinge, Logistic, Pinball, Poisson


def counts():
    X, y = case("squared")
    return X, np.random.default_rng(0).poisson(np.exp(y / 2))


def value(loss, model, X, y, l1=0.0, l2=0.0):
    terms = loss.value_and_derivative(X @ model.coef_ + model.intercept_, y)[0]
    return terms.sum() + l1 * np.abs(model.coef_).sum() + l2 * model.coef_ @ model.coef_


def assert_certified(model, best):
    assert model.objective_ == pytest.approx(best, rel=1.01 * model.tol)
    for record in model.history_:
        assert record["objective"] - record["gap"] <= best + 1e-10 * abs(best)


@pytest.mark.parametrize(
    ("solver", "intercept"),
    [("auto", True), ("cd", False), ("lbfgs", True), ("saga", True), ("svrg", False)],
)
def test_poisson_regression_is_scikit_learns(solver, intercept):
    X, y = counts()
    peer = PoissonRegressor(alpha=6 / len(y), fit_intercept=intercept, tol=1e-12).fit(X, y)
    settings = {"l2": 3, "solver": solver, "fit_intercept": intercept, "tol": 1e-4}
    model = lw.LinearRegressor(loss=Poisson(), **settings)
    model.fit(sparse.csr_array(X) if intercept else X, y, dev=(X, y))
    assert_certified(model, value(Poisson(), peer, X, y, l2=3))
    assert model.predict(X) == pytest.approx(peer.predict(X), rel=0.1)
    assert model.history_[-1]["dev_rmse"] ** 2 == pytest.approx(
        np.mean((model.predict(X) - y) ** 2)
    )


def test_a_loss_below_zero_has_a_true_gap_under_l1():
    X, y = counts()
    model = lw.LinearRegressor(loss=Poisson(), l1=20, tol=1e-9).fit(X, y)
    errors = model.predict(X) - y
    slopes, signs = errors @ X, np.sign(model.coef_)
    assert errors.sum() == pytest.approx(0, abs=1e-4)
    assert slopes[signs != 0] == pytest.approx(-20 * signs[signs != 0], abs=1e-4)
    assert np.abs(slopes[signs == 0]).max() <= 20
    assert model.objective_ < 0
    assert_certified(model, value(Poisson(), model, X, y, l1=20))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e5, 1e7), (1e-5, 0)])
def test_quantile_regression_is_scikit_learns_in_any_unit(scale, shift):
    X, y = case("squared")
    weights = np.arange(len(y)) % 3
    peer = QuantileRegressor(quantile=0.8, alpha=1 / weights.sum()).fit(X, y, weights)
    best = value(Pinball(), peer, X.repeat(weights, 0), y.repeat(weights), l1=1)
    model = lw.LinearRegressor(loss=Pinball(), l1=1).fit(X, scale * y + shift, weights)
    assert_certified(model, scale * best)


def test_quantile_regression_needs_no_penalty_and_takes_a_constraint():
    X, y = case("squared")
    free = value(Pinball(), QuantileRegressor(quantile=0.8, alpha=0).fit(X, y), X, y)
    assert lw.LinearRegressor(loss=Pinball(), l2=0).fit(X, y).objective_ == pytest.approx(free)
    peer = QuantileRegressor(quantile=0.8, alpha=2 / len(y)).fit(X, y)
    ball = optim.L1Ball(np.abs(peer.coef_).sum())
    model = lw.LinearRegressor(loss=Pinball(), constraint=ball, tol=1e-4).fit(X, y)
    assert_certified(model, value(Pinball(), peer, X, y))


@pytest.mark.parametrize(
    ("own", "name", "settings"),
    [
        (Hinge(), "hinge", {}),
        (Hinge(), "hinge", {"l1": 1}),
        (Logistic(), "logistic", {"l1": 1, "class_weight": "balanced"}),
        (Logistic(), "logistic", {"constraint": optim.L1Ball(2)}),
        (Logistic(), "logistic", {"penalty": optim.GroupLasso(1, 3)}),
    ],
)
def test_a_copy_of_a_built_in_loss_gives_its_optimum(own, name, settings):
    X, y = case("multinomial" if name == "hinge" and not settings else "logistic")
    best = lw.LinearClassifier(loss=name, tol=1e-10, **settings).fit(X, y).objective_
    assert_certified(lw.LinearClassifier(loss=own, **settings).fit(X, y), best * (1 + 1e-10))


@pytest.mark.parametrize("classes", ["logistic", "multinomial"])
def test_probabilities_are_those_of_one_against_the_rest(classes):
    X, y = case(classes)
    peer = OneVsRestClassifier(LogisticRegression(tol=1e-10)).fit(X, y)
    model = lw.LinearClassifier(loss=Logistic(), tol=1e-12).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-5)
    assert not hasattr(lw.LinearClassifier(loss=Hinge()), "predict_proba")


def test_a_path_starts_where_the_weights_vanish():
    X, y = counts()
    top = lw.regularisation_path(lw.LinearRegressor(loss=Poisson()), X, y + 100, values=1).values
    assert top == pytest.approx(np.abs((y - y.mean()) @ X).max())


def test_a_loss_that_is_not_convex_has_no_gap_and_ignores_outliers():
    X, y = case("squared")
    clean = lw.LinearRegressor().fit(X, y)
    y[:4] += 1000
    model = lw.LinearRegressor(loss=Cauchy()).fit(X, y)
    assert model.gap_ is None
    assert model.coef_ == pytest.approx(clean.coef_, abs=0.6)
    slopes = Cauchy().value_and_derivative(model.predict(X), y)[1]
    assert slopes @ X + model.coef_ == pytest.approx(0, abs=1e-4)


def test_an_undeclared_kink_leaves_the_gap_true_and_is_named():
    X, y = case("squared")
    best = lw.LinearRegressor(loss=Pinball()).fit(X, y).objective_
    loss = Pinball()
    loss.smooth = True
    with pytest.warns(ConvergenceWarning, match="smooth = False"):
        model = lw.LinearRegressor(loss=loss, max_passes=10).fit(X, y)
    assert model.objective_ - model.gap_ <= best


def loss_of(function):
    return type("Mine", (lw.LinearLoss,), {"value_and_derivative": staticmethod(function)})()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": loss_of(Cauchy().value_and_derivative)}, "Mine dips .* convex = False"),
        ({"loss": loss_of(lambda s, y: ((s - y) ** 2, s - y))}, "derivative is wrong"),
        ({"loss": loss_of(lambda s, y: (((s - y) ** 2).sum(), s - y))}, "two arrays"),
        ({"loss": loss_of(lambda s, y: s - y)}, "two arrays"),
        ({"loss": loss_of(lambda s, y: (s - np.log(s), 1 - 1 / s))}, "not finite at a score of 0"),
        ({"loss": Poisson}, "an instance of"),
        ({"loss": Poisson(), "solver": "sdca"}, "These can run: auto"),
        ({"loss": Poisson(), "huber_delta": 2}, "no effect on your own loss"),
    ],
)
def test_a_fault_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        lw.LinearRegressor(**settings).fit(*counts())


def test_a_saved_model_needs_its_loss_back(tmp_path):
    X, y = counts()
    model = lw.LinearRegressor(loss=Poisson(), checkpoint=tmp_path / "fit.lw", max_passes=3)
    fit_quietly(model, X, y).set_params(max_passes=100).fit(X, y).save(file := io.BytesIO())
    assert model.history_[0]["objective"] < len(y)  # which is the value without weights
    for copy in lw.load(file.getvalue(), loss=Poisson()), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(X), model.predict(X))
    with pytest.raises(lw.InputError, match=r"load\(path, loss=\.\.\.\)"):
        lw.load(file.getvalue())
    with pytest.raises(lw.InputError, match="must be the LinearLoss"):
        lw.load(file.getvalue(), loss="squared")
    assert Overview(file.getvalue(), "model").weights.features.names[-1] == "(intercept)"


@pytest.mark.parametrize("accuracy", [0.5, 1e-9])
def test_the_numerical_conjugate_lies_just_above_the_true_one(accuracy):
    rng = np.random.default_rng(0)
    y, means, near = rng.poisson(3, 200) * 1.0, rng.exponential(3, 200), rng.normal(0, 3, 200)
    function = Poisson().value_and_derivative
    true, found = (
        xlogy(means, means) - means,
        tangents.conjugate(function, means - y, y, near, accuracy),
    )
    gain = true - ((means - y) * near - function(near, y)[0])
    assert (found >= true - 1e-12).all()
    assert (found <= true + accuracy * gain + 1e-12).all()
    assert np.isposinf(tangents.conjugate(function, -y - 0.1, y, near, accuracy)).all()


def test_the_numerical_prox_is_the_elastic_nets():
    points = np.random.default_rng(0).normal(0, 2, 200)

    def net(z, _):
        return np.abs(z) + z**2, np.sign(z) + 2 * z

    slopes = tangents.proximal_slopes(net, points, points, 0.7)[0]
    assert points - 0.7 * slopes == pytest.approx(
        optim.ElasticNet(1, 1).prox(points, 0.7), abs=1e-6
    )


def test_a_model_of_an_earlier_release_predicts_as_it_did():
    sample = Path(__file__).parents[1] / "models" / "samples" / "regressor-own-v2.lw"
    expected = json.loads(sample.with_suffix(".json").read_text())
    found = lw.load(sample, loss=Poisson()).predict(expected["inputs"])
    assert found == pytest.approx(expected["outputs"])
