"""What the linear classifier and regressor share."""

import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from latticework.arrays import Floats
from latticework.data.container import StoredModel
from latticework.models.base import Estimator
from latticework.models.fitting import Fit
from latticework.models.linear_input import (
    check_values,
    checked_labels,
    example_weights,
    scaling_hint,
)
from latticework.objectives.linear import LinearProblem
from latticework.objectives.linear_design import design_of
from latticework.objectives.linear_losses import Loss
from latticework.optim.driver import Record
from latticework.settings import check_switch

_DEFAULT_L2 = 0.5
_ACCEPTED: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


@dataclass(frozen=True)
class LinearModel:
    coef: Floats  # (outputs, features)
    intercept: Floats  # (outputs,)
    classes: Any = None  # a classifier's, as an array
    names: list[str] | None = None  # of a data frame's columns

    def scores(self, matrix: Any) -> Floats:
        return np.asarray(matrix @ self.coef.T + self.intercept)

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header: dict[str, Any] = {"names": self.names}
        arrays = {"coef": self.coef, "intercept": self.intercept}
        if self.classes is not None and self.classes.dtype == object:
            header["classes"] = [c.item() if isinstance(c, np.generic) else c for c in self.classes]
        elif self.classes is not None:
            arrays["classes"] = self.classes
        return header, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        coef, intercept, classes = arrays["coef"], arrays["intercept"], arrays.get("classes")
        if "classes" in header:
            classes = np.array(header["classes"], object)
        n_outputs = 1 if classes is None or len(classes) == 2 else len(classes)
        if coef.ndim != 2 or (len(coef), *intercept.shape) != (n_outputs, n_outputs):
            raise ValueError("its arrays disagree in shape")
        return cls(coef, intercept, classes, header["names"])


@dataclass(frozen=True)
class Targets:
    loss: Loss
    values: Floats  # (examples, outputs)
    weights: Floats  # (examples,)
    classes: Any = None
    offset: float = 0.0  # taken off the values, and owed to the intercept


class LinearEstimator(Estimator[LinearModel]):
    _model_type = LinearModel

    @abstractmethod
    def _check_loss(self) -> None: ...

    @abstractmethod
    def _targets(self, y: Any, weights: Floats) -> Targets: ...

    @abstractmethod
    def _dev_scores(self, model: LinearModel, matrix: Any, y: Any) -> Record: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: Any = None) -> Self:
        """Learn from a dense or sparse matrix with a row for each example.

        `dev` is a pair (X, y). It is scored in `history_`, and has no effect on the fit.
        """
        fit = self._fit_settings()
        is_warm = check_switch("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        started = time.perf_counter()
        problem, targets = self._problem(X, y, sample_weight, reset=not is_warm)
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        width = problem.design.shape[1]

        def model_of(weights: Floats) -> LinearModel:
            table = weights.reshape(-1, problem.n_outputs)
            intercept = table[width:].sum(axis=0) + targets.offset
            return LinearModel(table[:width].T.copy(), intercept, targets.classes, names)

        start = self._last_weights(problem, targets) if is_warm else np.zeros(problem.n_weights)
        result = fit.solve(problem, start, started, self._dev_scorer(dev, model_of))
        self._finish(model_of(result.weights), result)
        fit.warn_if_short(result, lambda: scaling_hint(problem.design, names))
        return self

    def _fit_settings(self) -> Fit:
        has_default = not (self.l0 or self.l1 or self.loss == "perceptron")
        return Fit.of(self, default_l2=_DEFAULT_L2 if has_default else 0.0)

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, reset: bool
    ) -> tuple[LinearProblem, Targets]:
        self._check_loss()
        intercept = check_switch("fit_intercept", self.fit_intercept)
        matrix = self._matrix(X, reset)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        n = matrix.shape[0]
        targets = self._targets(checked_labels(y, n, "y"), example_weights(sample_weight, n))
        design = design_of(matrix)
        if not targets.weights.all():
            kept = np.flatnonzero(targets.weights)
            design = design_of(matrix[kept])
            targets = replace(targets, values=targets.values[kept], weights=targets.weights[kept])
        problem = LinearProblem(design, targets.loss, targets.values, targets.weights, intercept)
        return problem, targets

    def _matrix(self, X: Any, reset: bool = False) -> Any:
        matrix = validate_data(self, X, reset=reset, **_ACCEPTED)
        check_values("X", matrix)
        return matrix

    def _scores(self, X: Any) -> Floats:
        return self._fitted.scores(self._matrix(X))

    def _last_weights(self, problem: LinearProblem, targets: Targets) -> Floats:
        model = self._model
        if not np.array_equal(model.classes, targets.classes):
            raise ValueError("a warm start needs the classes of the last fit; set warm_start=False")
        table = model.coef.T
        if problem.n_free:
            table = np.vstack([table, model.intercept - targets.offset])
        return table.flatten()

    def _dev_scorer(
        self, dev: Any, model_of: Callable[[Floats], LinearModel]
    ) -> Callable[[Floats], Record]:
        if dev is None:
            return lambda weights: {}
        if not (isinstance(dev, tuple | list) and len(dev) == 2):
            raise ValueError("dev must be a pair (X, y)")
        matrix = self._matrix(dev[0])
        y = checked_labels(dev[1], matrix.shape[0], "dev's y")
        return lambda weights: self._dev_scores(model_of(weights), matrix, y)

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        estimator = super()._restore(stored, code)
        estimator.n_features_in_ = estimator._model.coef.shape[1]
        if estimator._model.names is not None:
            estimator.feature_names_in_ = np.array(estimator._model.names, object)
        return estimator
