"""What the linear classifier and regressor share."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, sparray, spmatrix
from sklearn.utils.validation import check_array

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.data.modelfile.container import StoredModel
from latticework.errors import InputError
from latticework.linear.columns import kept_columns, narrowed
from latticework.linear.loss import LinearLoss
from latticework.linear.model import LinearModel
from latticework.linear.objective.problem import LinearProblem
from latticework.linear.training import Targets, convergence_hint, linear_problem, weighty_examples
from latticework.models.base import USER_CODE, Estimator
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
from latticework.optim.regulariser import Regulariser
from latticework.settings import check_choice, check_switch, dev_pair
from latticework.threads import thread_count

Matrix: TypeAlias = ArrayLike | sparray | spmatrix  # a data frame counts as an array
Labelled: TypeAlias = tuple[Matrix, ArrayLike]

_DEFAULT_L2 = 0.5
_ACCEPTED: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


@dataclass(eq=False, repr=False, kw_only=True)
class LinearEstimator(Estimator[LinearModel]):
    _model_type = LinearModel
    _loss_names: ClassVar[Collection[str]]

    loss: str | LinearLoss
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
    def training_targets(self, y: NDArray[Any], weights: Floats) -> Targets: ...

    @abstractmethod
    def _dev_scores(self, model: LinearModel, matrix: Any, y: Any) -> Record: ...

    @property
    def sparse_coef_(self) -> csr_array:
        return self._fitted.sparse_coef()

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
        """Learn from labelled examples.

        Args:
            X: A dense or sparse matrix with a row for each example.
            y: A class or a number for each row.
            sample_weight: A factor for each example's loss.
            dev: A pair (X, y). It is scored in `history_`, and has no effect on the fit.

        Returns:
            This estimator.
        """
        fit = self.checked_settings()
        earlier, started = fit.earlier_model(self, **self._own_code()), clock()
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        problem, blank = self.training_problem(X, y, sample_weight, not is_warm, fit.regulariser)
        result = self._solve(fit, problem, blank, earlier, started, dev)
        fit.warn_if_short(result, lambda: convergence_hint(problem, blank.kept, blank.names))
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
        fit = replace(fit, regulariser=narrowed(fit.regulariser, blank.kept))
        return fit.solve(problem, start, keep, started, self._dev_scorer(dev, model_of))

    def _own_code(self) -> dict[str, LinearLoss]:
        """What `load` must be handed."""
        return {"loss": self.loss} if isinstance(self.loss, LinearLoss) else {}

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | dict.fromkeys(self._own_code(), USER_CODE)

    def _check_loss(self) -> None:
        if isinstance(self.loss, str):
            check_choice("loss", self.loss, self._loss_names)
        elif not isinstance(self.loss, LinearLoss):
            wanted = "a name, or an instance of a subclass of latticework.LinearLoss"
            raise ValueError(f"loss must be {wanted}, not {self.loss!r}")

    def checked_settings(self) -> Fit:
        self._check_loss()
        check_switch("fit_intercept", self.fit_intercept)
        has_default = not (self.l0 or self.l1 or self.loss == "perceptron")
        return Fit.of(self, default_l2=_DEFAULT_L2 if has_default else 0.0)

    def training_problem(
        self,
        X: Matrix,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        reset: bool,
        regulariser: Regulariser = Regulariser(),  # noqa: B008
    ) -> tuple[LinearProblem, LinearModel]:
        """The loss on the columns that `regulariser` needs, and the model with no weights."""
        matrix = self.checked_matrix(X, reset)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        n = matrix.shape[0]
        targets = self.training_targets(
            checked_labels(y, n, "y"), example_weights(sample_weight, n)
        )
        design, targets = weighty_examples(matrix, targets, thread_count(self.n_jobs))
        kept = kept_columns(design.used_columns(), design.shape[1], regulariser)
        problem = linear_problem(design, targets, kept, bool(self.fit_intercept))
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        coef = np.zeros((problem.n_outputs, problem.design.shape[1]))
        intercept = np.full(len(coef), targets.offset)
        return problem, LinearModel(coef, intercept, targets.classes, names, kept)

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
        if code and not estimator._own_code():
            problem = f"loss must be the LinearLoss of the fit, not {estimator.loss!r}"
            raise InputError(problem, stored.name)
        estimator._expect_features(estimator._model)
        return estimator

    def _expect_features(self, model: LinearModel) -> None:
        self._expect_columns(model.width, model.names)

    def _expect_columns(self, width: int, names: list[str] | None) -> None:
        self.n_features_in_ = width
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names_array(names)
