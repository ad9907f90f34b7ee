"""Small problems for the linear models, and their objectives written out plainly."""

import warnings

import numpy as np
from scipy.special import huber, logsumexp
from sklearn.exceptions import ConvergenceWarning

import latticework as lw

# "multinomial" is the logistic loss on three classes.
SMOOTH = ["logistic", "multinomial", "squared-hinge", "squared", "huber"]
CONVEX = [*SMOOTH, "hinge"]


def case(loss, n=80, width=12, density=0.3, seed=0):
    """Uncentred columns, and targets that call for an intercept."""
    rng = np.random.default_rng(seed)
    X = rng.normal(0.3, 1, (n, width)) * (rng.random((n, width)) < density)
    scores = X[:, :8] @ rng.normal(size=(min(width, 8), 3)) + rng.normal(size=(n, 3))
    if loss in ("squared", "huber"):
        return X, scores[:, 0] + 2
    if loss == "multinomial":
        return X, (scores - scores.mean(axis=0) + [0.7, 0, 0]).argmax(axis=1)
    return X, 1 * (scores[:, 0] > np.quantile(scores[:, 0], 0.35))


def estimator(loss, **settings):
    if loss in ("squared", "huber"):
        return lw.LinearRegressor(loss=loss, **settings)
    return lw.LinearClassifier(loss=loss.replace("multinomial", "logistic"), **settings)


def objective(loss, model, X, y, l1=0.0, l2=0.0, weights=1.0):
    """Of any fitted model with `coef_` and `intercept_`."""
    coef = np.atleast_2d(model.coef_)
    scores = X @ coef.T + model.intercept_
    if loss in ("squared", "huber"):
        terms = huber(1.0 if loss == "huber" else 1e100, scores[:, 0] - y)
    elif loss == "multinomial":
        terms = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    else:
        margins = scores * np.where(y[:, None] == np.unique(y)[-len(coef) :], 1, -1)
        short = np.maximum(1 - margins, 0)
        by_loss = {"logistic": np.logaddexp(0, -margins), "hinge": short, "squared-hinge": short**2}
        terms = by_loss[loss].sum(axis=1)
    return np.sum(weights * terms) + l1 * np.abs(coef).sum() + l2 * np.square(coef).sum()


def fit_quietly(model, *data):
    """For a fit that may stop short."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(*data)
