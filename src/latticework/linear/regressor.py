"""Linear regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from latticework.arrays import Floats
from latticework.linear.base import LinearEstimator, Matrix
from latticework.linear.loss import LinearLoss
from latticework.linear.model import LinearModel
from latticework.linear.objective.losses import Huber
from latticework.linear.training import Targets
from latticework.models.inputs.array_checks import check_values
from latticework.optim.driver import Record
from latticework.settings import check_number, refuse_idle


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegressor(RegressorMixin, LinearEstimator):  # type: ignore[misc]
    """Minimises sum(weight * loss) + l0 * count(w != 0) + l1 * sum|w| + l2 * sum(w^2).

    Args:
        loss: "squared", which is (y - score)^2 / 2, "huber", or a `LinearLoss` of your own.
        huber_delta: The error, in the units of y, beyond which Huber's loss is linear.
        l0, l1, l2: The penalties. Ridge's alpha is 2 * l2, and the lasso's is l1 / examples. An l2
            of None is 0.5, or 0 beside another penalty or a constraint.
        penalty, constraint, fit_intercept, solver, tol, max_passes: As for `LinearClassifier`.
        warm_start, random_state, n_jobs, checkpoint, verbose: As for `LinearClassifier`.

    Attributes:
        coef_: (features,)
        sparse_coef_: The same as a CSR array of one row.
        intercept_: A number.
        objective_, gap_, converged_, n_passes_, seconds_, history_, metadata_: As for
            `LinearClassifier`.

    Examples:
        >>> import latticework as lw
        >>> model = lw.LinearRegressor(l1=1).fit([[0, 1], [1, 0], [2, 1]], [0, 2, 4])
        >>> model.coef_.round(2).tolist()
        [1.5, 0.0]
    """

    _loss_names = ("squared", "huber")

    loss: str | LinearLoss = "squared"
    huber_delta: float = 1.0

    @property
    def coef_(self) -> Floats:
        return np.asarray(self._fitted.whole_coef[0])

    @property
    def intercept_(self) -> float:
        return float(self._fitted.intercept[0])

    def predict(self, X: Matrix) -> Floats:
        """Each example's score, or what your own loss's `prediction` makes of it.

        Args:
            X: A dense or sparse matrix with a row for each example.

        Returns:
            A number for each row.
        """
        return self._predictions(self._scores(X))

    def _predictions(self, scores: Floats) -> Floats:
        if not isinstance(self.loss, LinearLoss):
            return scores[:, 0]
        found = np.asarray(self.loss.prediction(scores[:, 0]), np.float64)
        if found.shape != (len(scores),):
            name = type(self.loss).__name__
            raise ValueError(f"{name}.prediction must return a number for every score")
        return found

    def _check_loss(self) -> None:
        super()._check_loss()
        check_number("huber_delta", self.huber_delta, positive=True)
        refuse_idle(self)

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        loss = "your own loss" if self._own_code() else "the squared loss"
        advice = f'on {loss}. Set loss to "huber"'
        return {} if self.loss == "huber" else {"huber_delta": advice}

    def training_targets(self, y: NDArray[Any], weights: Floats) -> Targets:
        values, offset = _numbers(y), 0.0
        if isinstance(self.loss, LinearLoss):  # which may need more of y than the error
            return Targets(self.loss, values[:, None], weights)
        if self.fit_intercept:  # the median is a good start for either loss, and is exact
            offset = float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
        loss = Huber(float(self.huber_delta)) if self.loss == "huber" else Huber()
        return Targets(loss, (values - offset)[:, None], weights, offset=offset)

    def _dev_scores(self, model: LinearModel, matrix: Any, y: Any) -> Record:
        errors = self._predictions(model.scores(matrix)) - _numbers(y)
        return {"dev_rmse": float(np.sqrt(np.mean(np.square(errors))))}


def _numbers(y: Any) -> Floats:
    try:
        values: Floats = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must hold numbers ({error}). Use LinearClassifier for labels"
        ) from None
    check_values("y", values)
    return values
