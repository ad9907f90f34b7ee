"""What the linear classifier and regressor share."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix
from sklearn.utils.validation import check_array

from latticework._jit import clock
from latticework._pickles import pickled_model
from latticework.arrays import Floats
from latticework.data.modelfile.container import StoredModel
from latticework.limits import check_memory
from latticework.linear.objective.design import Design, design_of
from latticework.linear.objective.losses import Loss
from latticework.linear.objective.problem import LinearProblem
from latticework.models.base import Estimator
from latticework.models.fitting import Fit
from latticework.models.inputs.array_checks import check_values, checked_labels, example_weights
from latticework.models.inputs.column_names import (
    as_in_training,
    check_width,
    column_names,
    names_array,
)
from latticework.optim import Constraint, Penalty
from latticework.optim.driver import Record, Result, Solver
from latticework.optim.problem import Problem
from latticework.settings import check_switch, dev_pair
from latticework.threads import thread_count

Matrix: TypeAlias = ArrayLike | sparray | spmatrix  # a data frame counts as an array
Labelled: TypeAlias = tuple[Matrix, ArrayLike]

_DEFAULT_L2 = 0.5
_BYTES_PER_WEIGHT = 64  # the least that a fit takes
_UNEVEN = 30  # a ratio of the features' sizes that slows a first-order solver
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

    def weights_above(self, blank: "LinearModel") -> Floats:
        """As a solver's weights, with the intercepts last and measured from the blank model's."""
        if self.coef.shape != blank.coef.shape or not np.array_equal(self.classes, blank.classes):
            raise ValueError(
                "a warm start needs the classes and the features of the last fit, and so does a "
                "checkpoint. Set warm_start=False, or delete the checkpoint"
            )
        return np.vstack([self.coef.T, self.intercept - blank.intercept]).ravel()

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
        if (names := header["names"]) is not None and len(names) != coef.shape[1]:
            raise ValueError("it does not have a name for each feature")
        return cls(coef, intercept, classes, names)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_model(self)


@dataclass(frozen=True)
class Targets:
    loss: Loss
    values: Floats  # (examples, outputs)
    weights: Floats  # (examples,)
    classes: Any = None
    offset: float = 0.0  # taken off the values, and owed to the intercept


def linear_problem(matrix: Any, targets: Targets, intercept: bool, n_threads: int) -> LinearProblem:
    values, weights = targets.values, targets.weights
    subject = f"{matrix.shape[1]:,} features and {values.shape[1]:,} outputs"
    check_memory(_BYTES_PER_WEIGHT * matrix.shape[1] * values.shape[1], subject, "Use fewer")
    if not weights.all():
        kept = np.flatnonzero(weights)
        matrix, values, weights = matrix[kept], values[kept], weights[kept]
    return LinearProblem(design_of(matrix, n_threads), targets.loss, values, weights, intercept)


@dataclass(eq=False, repr=False, kw_only=True)
class LinearEstimator(Estimator[LinearModel]):
    _model_type = LinearModel

    loss: str
    l0: float = 0.0
    l1: float = 0.0
    l2: float | None = None
    penalty: Penalty | None = None
    constraint: Constraint | None = None
    fit_intercept: bool = True
    solver: str | Solver = "auto"
    tol: float = 1e-6
    max_passes: int = 10_000
    warm_start: bool = False
    random_state: int | None = 0
    n_jobs: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    verbose: bool = False

    @abstractmethod
    def _check_loss(self) -> None: ...

    @abstractmethod
    def training_targets(self, y: NDArray[Any], weights: Floats) -> Targets: ...

    @abstractmethod
    def _dev_scores(self, model: LinearModel, matrix: Any, y: Any) -> Record: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        dev: Labelled | None = None,
    ) -> Self:
        """Learn from a dense or sparse matrix with a row for each example.

        `dev` is a pair (X, y). It is scored in `history_`, and has no effect on the fit.
        """
        fit = self.checked_settings()
        earlier, started = fit.earlier_model(self), clock()
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        problem, targets = self.training_problem(X, y, sample_weight, reset=not is_warm)
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        coef = np.zeros((problem.n_outputs, problem.design.shape[1]))
        blank = LinearModel(coef, np.full(len(coef), targets.offset), targets.classes, names)
        result = self._solve(fit, problem, blank, earlier, started, dev)
        fit.warn_if_short(result, lambda: _scaling_hint(problem.design, names))
        return self

    def _solve(
        self,
        fit: Fit,
        problem: Problem,
        blank: LinearModel,
        earlier: LinearModel | None,
        started: float,
        dev: Labelled | None,
    ) -> Result:
        """`blank` is the model whose weights are zero."""
        n_outputs, width = blank.coef.shape

        def model_of(weights: Floats) -> LinearModel:
            table = weights.reshape(-1, n_outputs)
            intercept = table[width:].sum(axis=0) + blank.intercept
            return replace(blank, coef=table[:width].T.copy(), intercept=intercept)

        def keep(result: Result) -> None:
            self._finish(model_of(result.weights), result)

        start: Floats = np.zeros(problem.n_weights)
        if earlier is not None:
            start = earlier.weights_above(blank)[: problem.n_weights]
        return fit.solve(problem, start, keep, started, self._dev_scorer(dev, model_of))

    def checked_settings(self) -> Fit:
        self._check_loss()
        check_switch("fit_intercept", self.fit_intercept)
        has_default = not (self.l0 or self.l1 or self.loss == "perceptron")
        return Fit.of(self, default_l2=_DEFAULT_L2 if has_default else 0.0)

    def training_problem(
        self, X: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None, reset: bool
    ) -> tuple[LinearProblem, Targets]:
        matrix = self.checked_matrix(X, reset)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        n = matrix.shape[0]
        targets = self.training_targets(
            checked_labels(y, n, "y"), example_weights(sample_weight, n)
        )
        intercept, n_threads = bool(self.fit_intercept), thread_count(self.n_jobs)
        return linear_problem(matrix, targets, intercept, n_threads), targets

    def checked_matrix(self, X: Matrix, reset: bool = False) -> Any:
        X = X if reset else as_in_training(self, X)
        matrix = check_array(X, input_name="X", estimator=self, **_ACCEPTED)
        if reset:
            self._expect_columns(matrix.shape[1], column_names(X))
        check_width(self, matrix)
        check_values("X", matrix)
        return matrix

    def _scores(self, X: Matrix) -> Floats:
        return self._fitted.scores(self.checked_matrix(X))

    def _dev_scorer(
        self, dev: Labelled | None, model_of: Callable[[Floats], LinearModel]
    ) -> Callable[[Floats], Record]:
        if dev is None:
            return lambda weights: {}
        X, y = dev_pair(dev)
        matrix = self.checked_matrix(X)
        y = checked_labels(y, matrix.shape[0], "dev's y")
        return lambda weights: self._dev_scores(model_of(weights), matrix, y)

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        estimator = super()._restore(stored, code)
        estimator._expect_features(estimator._model)
        return estimator

    def _expect_features(self, model: LinearModel) -> None:
        self._expect_columns(model.coef.shape[1], model.names)

    def _expect_columns(self, width: int, names: list[str] | None) -> None:
        self.n_features_in_ = width
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names_array(names)


def _scaling_hint(design: Design, names: list[str] | None) -> str:
    """Names the largest feature, if it is so much larger than most that it slows a solver."""
    counts = design.counts(np.arange(design.shape[1]))
    sizes = np.sqrt(design.squares(np.ones(design.shape[0])) / np.maximum(counts, 1))
    if not sizes.any() or sizes.max() < _UNEVEN * min(float(np.median(sizes[sizes > 0])), 1.0):
        return ""
    name = repr(names[sizes.argmax()]) if names else sizes.argmax()
    return f" Feature {name} has a size of {sizes.max():.3g}; scaling the features will help."
