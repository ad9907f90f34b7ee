from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

import latticework as lw
from latticework.linear.objective import inverses as linear_inverses

SUPPORT = [3, 17, 18, 90, 140]


def planted(n, correlation, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 200))
    for j in range(1, 200):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X, X[:, SUPPORT] @ [2, -2, -1.5, 1.5, 3], rng


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_l0_recovers_a_support_among_correlated_unscaled_columns(seed, layout, loss):
    X, scores, rng = planted(80, 0.7, seed)
    X = (X + 5) * 10 ** rng.uniform(-2, 2, 200)
    model = lw.LinearRegressor(loss=loss, l0=1).fit(layout(X), scores + rng.normal(0, 0.2, 80))
    assert np.flatnonzero(model.coef_).tolist() == SUPPORT
    assert model.gap_ is None


@pytest.mark.parametrize("settings", [{}, {"l2": 0.1}, {"l1": 0.1}])
def test_l0_recovers_a_classifiers_support(settings):
    X, scores, rng = planted(500, 0.5)
    model = lw.LinearClassifier(l0=8, **settings).fit(X, scores + rng.logistic(size=500) > 1)
    assert np.flatnonzero(model.coef_).tolist() == SUPPORT


@pytest.mark.parametrize("seed", range(5))
def test_l0_finds_the_best_subset_of_a_small_problem(seed):
    X, _, rng = planted(40, 0.5, seed)
    X = X[:, :8]
    y = X @ rng.normal(0, 0.5, 8) + rng.normal(size=40)
    subsets = [list(subset) for size in range(9) for subset in combinations(range(8), size)]
    errors = [np.linalg.lstsq(np.c_[X[:, s], np.ones(40)], y)[1][0] / 2 for s in subsets]
    best = min(error + 2 * len(subset) for error, subset in zip(errors, subsets, strict=True))
    assert lw.LinearRegressor(l0=2).fit(X, y).objective_ == pytest.approx(best)


def test_hard_thresholding_recovers_an_easy_support_and_takes_over_a_large_one(monkeypatch):
    X, scores, _ = planted(400, 0.0)
    model = lw.LinearRegressor(l0=10, solver="ista").fit(X, scores)
    assert np.flatnonzero(model.coef_).tolist() == SUPPORT
    monkeypatch.setattr(linear_inverses, "_cost", lambda *arguments: np.inf)
    model.set_params(solver="auto").fit(X, scores)
    assert model.history_[-1]["solver"] == "ista"
    assert np.flatnonzero(model.coef_).tolist() == SUPPORT
