"""Fits of one training set under one penalty after another, each from the weights before."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from latticework.arrays import Floats
from latticework.models.learners.crf import CRF
from latticework.models.learners.estimator import StructuredEstimator
from latticework.optim.regulariser import Regulariser
from latticework.review.examples import Examples
from latticework.review.scores import Metric

_TOL = 5e-3  # Held-out scores have settled by this relative gap.
_BLOCKS, _LEAST_BLOCK = 20, 4  # of the held-out examples, whose scores show how much is chance


class Outcome(NamedTuple):
    score: float
    block_scores: Floats
    n_weights: int  # that are not zero
    passes: int
    converged: bool


def penalty_of(estimator: Any) -> Regulariser:
    """With the default in place of an l2 of None."""
    is_structured = isinstance(estimator, StructuredEstimator)
    fit = estimator._checked_fit() if is_structured else estimator.checked_settings()
    return fit.regulariser  # type: ignore[no-any-return]


class PenaltyPath:
    """`share` is the part of all training data that it has. The loss is a sum over the examples,
    so the same balance takes that share of the penalty."""

    def __init__(
        self, blank: Any, training: Examples, held_out: Examples, metric: Metric, share: float = 1.0
    ) -> None:
        self.held_out, self._metric, self._share = held_out, metric, share
        self._model = clone(blank).set_params(tol=max(blank.tol, _TOL), warm_start=True)
        self._refit = _refitter(self._model, training)

    def outcome(self, l1: float, l2: float) -> Outcome:
        model, held_out = self._model, self.held_out
        model.set_params(l1=self._share * l1, l2=self._share * l2)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The table says it.
            self._refit()
        predicted, everything = held_out.predict(model), np.arange(len(held_out))
        blocks = np.array_split(everything, np.clip(len(held_out) // _LEAST_BLOCK, 1, _BLOCKS))
        score, *own = (
            self._metric.of(model, held_out, predicted, at) for at in [everything, *blocks]
        )
        weights = model.coef_ if hasattr(model, "coef_") else model._fitted.all_weights
        n_weights = int(np.count_nonzero(weights))
        return Outcome(score, np.array(own), n_weights, model.n_passes_, model.converged_)


def _refitter(model: Any, training: Examples) -> Callable[[], Any]:
    """A structured learner encodes the data once, here. A linear model has nothing to encode."""
    if not isinstance(model, StructuredEstimator):
        return lambda: training.fit(model)
    setup = model._set_up(model._begin()[0], training.X, training.y, training.weights)
    if isinstance(model, CRF):  # Its loss also keeps the step sizes that SDCA has found.
        setup = setup._replace(new_loss=cache(setup.new_loss))

    def refit() -> None:
        fit, earlier = model._begin()
        model._run(fit, setup, earlier, None)

    return refit
