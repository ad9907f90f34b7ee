import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LassoCV, LogisticRegression, lasso_path

import latticework as lw
from tests.linear.cases import case, estimator


def test_the_path_is_scikit_learns_lasso_path():
    X, y = case("squared")
    path = lw.regularisation_path(lw.LinearRegressor(fit_intercept=False, tol=1e-11), X, y)
    alphas = np.abs(X.T @ y).max() / len(y) * np.geomspace(1, 1e-3, 20)
    assert path.values == pytest.approx(alphas * len(y))
    assert path.coefs == pytest.approx(lasso_path(X, y, alphas=alphas, tol=1e-13)[1].T, abs=1e-6)
    with pytest.raises(ValueError, match="pass cv"):
        _ = path.best


@pytest.mark.parametrize("weights", [None, np.linspace(0.2, 3, 80)])
def test_cross_validation_is_that_of_lasso_cv(weights):
    X, y = case("squared")
    values, total = np.geomspace(0.1, 30, 8), 80 if weights is None else weights.sum()
    settings = {"cv": 4, "scoring": "neg_mean_squared_error", "sample_weight": weights}
    model = lw.LinearRegressor(tol=1e-11)
    path = lw.regularisation_path(model, sparse.coo_array(X), y, values=values, **settings)
    peer = LassoCV(alphas=values / total, cv=4, tol=1e-13).fit(X, y, weights)
    assert -path.scores == pytest.approx(peer.mse_path_, rel=1e-6)
    assert path.best.l1 == pytest.approx(peer.alpha_ * total)
    assert path.best.coef_ == pytest.approx(peer.coef_, abs=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "squared-hinge", "huber"])
def test_the_default_grid_starts_where_the_weights_vanish(loss):
    X, y = case(loss)
    top = lw.regularisation_path(estimator(loss), X, y, values=1).values[0]
    path = lw.regularisation_path(estimator(loss), X, y, values=[0.99 * top, 1.01 * top])
    assert [model.coef_.any() for model in path.models] == [False, True]


@pytest.mark.parametrize("parameter", ["l0", "l1", "l2"])
def test_an_elastic_net_path_keeps_the_other_penalties_and_starts_warm(parameter):
    X, y = case("logistic")
    base = lw.LinearClassifier(l1=0.2, l2=0.1)
    path = lw.regularisation_path(base, X, y, parameter=parameter, values=8, cv=3)
    assert np.abs(path.coefs[0]).max() < 0.05 * np.abs(path.coefs[-1]).max()
    assert path.best.score(X, y) > 0.75
    assert not hasattr(base, "coef_")
    cold = [base.set_params(**{parameter: value}).fit(X, y).n_passes_ for value in path.values]
    assert path.models[-1].objective_ == pytest.approx(base.objective_, rel=1e-5)
    assert sum(model.n_passes_ for model in path.models) < sum(cold)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (LogisticRegression(), {}, "needs a LinearClassifier"),
        (lw.LinearClassifier(), {"parameter": "C"}, "parameter must be"),
        (lw.LinearClassifier(), {"values": [1, -1]}, "each of values must be"),
        (lw.LinearClassifier(), {"values": []}, "number of values"),
    ],
)
def test_bad_arguments_are_named(model, settings, message):
    with pytest.raises(ValueError, match=message):
        lw.regularisation_path(model, *case("logistic"), **settings)
