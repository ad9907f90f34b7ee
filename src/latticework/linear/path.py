"""Warm-started regularisation paths of the linear models, with cross-validation."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import _safe_indexing, indexable

from latticework.arrays import Floats
from latticework.linear.base import LinearEstimator, Matrix
from latticework.models.inputs.array_checks import example_weights
from latticework.settings import check_choice, check_count, check_number, refuse_checkpoint


@dataclass(frozen=True)
class RegularisationPath:
    values: Floats  # of the penalty, from the strongest to the weakest
    models: list[LinearEstimator]  # an estimator fitted on all the data, for each value
    scores: Floats | None  # (values, folds), if there was a `cv`

    @property
    def coefs(self) -> Floats:
        """Each model's `coef_`, along a new first axis."""
        return np.array([model.coef_ for model in self.models])

    @property
    def best(self) -> LinearEstimator:
        """The model with the highest mean score. A tie goes to the stronger penalty."""
        if self.scores is None:
            raise ValueError("the best model needs cross-validation; pass cv, such as cv=5")
        return self.models[int(np.argmax(self.scores.mean(axis=1)))]


def regularisation_path(
    estimator: LinearEstimator,
    X: Matrix,
    y: ArrayLike,
    *,
    parameter: str = "l1",
    values: int | ArrayLike = 20,
    cv: int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    scoring: str | Callable[..., float] | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> RegularisationPath:
    """Fit a linear model for many strengths of one penalty, each from the one before.

    Args:
        estimator: A `LinearClassifier` or `LinearRegressor`, with the other settings.
        X, y: The examples and their labels, as `fit` takes them.
        parameter: "l0", "l1" or "l2".
        values: The strengths, or how many to spread on a log scale over the useful range.
        cv, scoring, groups: As for scikit-learn's `cross_val_score`. The loss is a sum, so in a
            fold l0, l1 and l2 shrink with its fraction of the examples' weight.
        sample_weight: For fitting and for scoring.

    Returns:
        The strengths, a fitted model for each, and with `cv` their scores and the best model.
    """
    if not isinstance(estimator, LinearEstimator):
        raise ValueError(f"a path needs a LinearClassifier or LinearRegressor, not {estimator!r}")
    refuse_checkpoint(estimator, "a path")
    check_choice("parameter", parameter, ("l0", "l1", "l2"))
    if isinstance(values, Integral):
        grid = _grid(estimator, X, y, sample_weight, parameter, check_count("values", values))
    else:
        grid = np.sort([check_number("each of values", value) for value in np.ravel(values)])[::-1]
        check_count("the number of values", len(grid))
    # The default l2 must not come and go along the path.
    l2 = clone(estimator).set_params(**{parameter: grid[0]}).checked_settings().regulariser.l2
    base = clone(estimator).set_params(l2=l2 if estimator.penalty is None else estimator.l2)
    scores = None
    if cv is not None:
        folds = check_cv(cv, y, classifier=is_classifier(base)).split(X, y, groups)
        scorer = check_scoring(base, scoring)
        data = indexable(X, y, sample_weight)
        scores = np.transpose([_fold_scores(base, parameter, grid, data, f, scorer) for f in folds])
    models = [deepcopy(model) for model in _fits(base, parameter, grid, X, y, sample_weight)]
    for model in models:
        model.set_params(warm_start=estimator.warm_start)
    return RegularisationPath(grid, models, scores)


def _fits(base: Any, parameter: str, grid: Floats, *data: Any) -> Iterator[Any]:
    model = clone(base).set_params(warm_start=True)
    for value in grid.tolist():
        yield model.set_params(**{parameter: value}).fit(*data)


def _fold_scores(
    base: Any, parameter: str, grid: Floats, data: list[Any], fold: Any, scorer: Any
) -> list[float]:
    train, (X, y, held_weights) = (
        [None if part is None else _safe_indexing(part, rows) for part in data] for rows in fold
    )
    weights = example_weights(data[2], len(data[1]))
    fraction = float(weights[fold[0]].sum() / weights.sum())
    fixed = {
        name: fraction * value for name in ("l0", "l1", "l2") if (value := getattr(base, name))
    }
    extra = {} if held_weights is None else {"sample_weight": held_weights}
    models = _fits(clone(base).set_params(**fixed), parameter, fraction * grid, *train)
    return [scorer(model, X, y, **extra) for model in models]


def _grid(estimator: Any, X: Any, y: Any, weights: Any, parameter: str, count: int) -> Floats:
    """From where the weights vanish, or nearly so under l2, down to a weak penalty."""
    problem, blank = clone(estimator).training_problem(X, y, weights, reset=True)
    gradient = problem.lower_bound_from(problem.multipliers(problem.null_weights())).slope
    depth = 1e-3 if problem.n_examples > blank.width else 1e-2
    if parameter == "l1":
        top = np.abs(gradient).max()
    else:
        curvatures = problem.bounding_hessian().diagonal()
        gains = np.square(gradient) / np.where(curvatures > 0, 2 * curvatures, np.inf)
        top, depth = (
            (2 * gains.max(), depth) if parameter == "l0" else (10 * curvatures.max(), 1e-7)
        )
    return float(top or 1.0) * np.geomspace(1, depth, count)
