"""Linear classification."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.limits import check_labels, check_memory
from latticework.linear.base import Labelled, LinearEstimator, Matrix
from latticework.linear.loss import LinearLoss
from latticework.linear.model import LinearModel
from latticework.linear.objective import losses
from latticework.linear.training import Targets
from latticework.optim.driver import Record
from latticework.structures.labels import class_weights

if TYPE_CHECKING:
    from distributed import Client, Future

Shard: TypeAlias = "str | os.PathLike[str] | tuple[Matrix, ...] | Callable[[], object] | Future"

_LOSSES: dict[str, losses.Loss] = {
    "logistic": losses.Logistic(),
    "hinge": losses.Hinge(),
    "squared-hinge": losses.SquaredHinge(),
    "perceptron": losses.Perceptron(),
}


def _has_probabilities(classifier: "LinearClassifier") -> bool:
    if isinstance(loss := classifier.loss, LinearLoss):
        if type(loss).probability is LinearLoss.probability:
            raise AttributeError(f"probabilities need {type(loss).__name__} to define probability")
    elif loss != "logistic":
        raise AttributeError(f"probabilities need the logistic loss, not {loss!r}")
    return True


@dataclass(eq=False, repr=False, kw_only=True)
class LinearClassifier(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    """Minimises sum(weight * loss) + l0 * count(w != 0) + l1 * sum|w| + l2 * sum(w^2).

    Args:
        loss: "logistic", "hinge", "squared-hinge", "perceptron" or a `LinearLoss` of your own.
            With more than two classes the first is multinomial, and the others set each class
            against the rest.
        l0, l1, l2: The penalties. scikit-learn's C is 1 / (2 * l2). An l2 of None is 0.5, or 0
            beside another penalty, a constraint or the perceptron loss.
        penalty: An object from `latticework.optim`, or a sum of them. It adds to l0, l1 and l2.
        constraint: An object from `latticework.optim`, such as `L1Ball(radius)`.
        fit_intercept: Add an intercept, which no penalty or constraint touches.
        solver: A name such as "auto", "cd" or "saga", or an object from `latticework.optim`.
        tol: Stop when `gap_ <= tol * objective_`.
        max_passes: The most passes over the data.
        class_weight: A weight for each class, as a dict, or "balanced".
        warm_start: Start from the last fit's weights.
        random_state: The seed for the order of the examples or the features.
        n_jobs: Threads for products with a sparse X. None is one, and -1 is all cores.
        checkpoint: A model file that follows the fit. A fit that finds it goes on from there.
        verbose: Show progress on standard error.

    Attributes:
        classes_: The labels of the examples whose weight is above zero, in order.
        coef_: (classes, features), or (1, features) for the second of two classes.
        sparse_coef_: The same as a CSR array, which takes no memory for the zeros.
        intercept_: One number for each row of `coef_`.
        objective_: The value reached.
        gap_: An upper bound on `objective_` minus the optimum. None with no penalty, with a loss
            or a penalty that is not convex, or with the perceptron loss.
        converged_, n_passes_, seconds_: Whether the solver met `tol`, and what that took.
        history_: A dict for each time that the objective was measured.
        metadata_: A dict of JSON values that is saved with the model.

    Examples:
        >>> import latticework as lw
        >>> model = lw.LinearClassifier().fit([[0, 1], [0, 2], [3, 0]], ["low", "low", "high"])
        >>> model.predict([[4, 0], [0, 3]]).tolist()
        ['high', 'low']
    """

    _loss_names = _LOSSES

    loss: str | LinearLoss = "logistic"
    class_weight: Mapping[Any, float] | str | None = None

    @property
    def classes_(self) -> NDArray[Any]:
        return np.asarray(self._fitted.classes)

    @property
    def coef_(self) -> Floats:
        return self._fitted.whole_coef

    @property
    def intercept_(self) -> Floats:
        return self._fitted.intercept

    def decision_function(self, X: Matrix) -> Floats:
        """The scores, of which the highest wins.

        Args:
            X: A dense or sparse matrix with a row for each example.

        Returns:
            (examples, classes), or with two classes the second one's: (examples,).
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The class with the highest score.

        Args:
            X: A dense or sparse matrix with a row for each example.

        Returns:
            One of `classes_` for each row.
        """
        return _best_classes(self._fitted, self._scores(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of `predict_proba`, which keeps the digits of tiny probabilities.

        Args:
            X: A dense or sparse matrix with a row for each example.

        Returns:
            (examples, classes), in the order of `classes_`.
        """
        scores = self._scores(X)
        if isinstance(self.loss, LinearLoss):
            return _own_log_probabilities(self.loss, scores)
        return np.asarray(log_softmax(_per_class(scores), axis=1))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Floats:
        """Each class's probability. It needs the logistic loss, or your own with `probability`.

        Args:
            X: A dense or sparse matrix with a row for each example.

        Returns:
            (examples, classes), in the order of `classes_`.
        """
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def fit_shards(
        self, client: "Client", shards: Sequence[Shard], dev: Labelled | None = None
    ) -> Self:
        """As `fit`, on data that the workers of a cluster read and keep.

        The solver must be one that takes whole passes, such as "lbfgs".

        Args:
            client: A `distributed.Client`.
            shards: Each is a file's path, a tuple (X, y) or (X, y, sample_weight), or a function
                or future that gives such a tuple.
            dev: A pair (X, y) on this machine, which is scored in `history_`.

        Returns:
            This estimator.
        """
        from latticework.distributed.cluster import Cluster
        from latticework.linear.shards import sharded_linear

        fit = self.checked_settings()
        earlier, cluster = fit.earlier_model(self, **self._own_code()), Cluster(client)
        blank, problem, schema = sharded_linear(cluster, shards, self, fit)
        self._expect_features(blank)
        with self._remembering({} if schema is None else {"table": schema._asdict()}):
            result = self._solve(fit, problem, blank, earlier, clock(), dev)
        fit.warn_if_short(result)
        return self

    def predict_shards(
        self, client: "Client", shards: Sequence["Shard | Matrix"]
    ) -> list["Future"]:
        """As `predict`, on the workers of a cluster.

        Args:
            client: A `distributed.Client`.
            shards: Each is a file's path, a matrix, or a function or future that gives one.

        Returns:
            A future of each shard's predictions.
        """
        from latticework.models.shards import predict_shards, read_features

        return predict_shards(self, client, shards, read_features)

    def training_targets(self, y: NDArray[Any], weights: Floats) -> Targets:
        classes = _distinct(y)
        ids = np.searchsorted(classes, y)
        if self.class_weight is not None:
            weights = (
                weights * class_weights(self.class_weight, classes.tolist(), ids, weights)[ids]
            )
        # A class of no weight is as good as absent. Its intercept would have no optimum.
        present = np.flatnonzero(np.bincount(ids, weights))
        if len(present) < 2:
            found = "only one class" if len(present) else "no class"
            raise ValueError(f"y has {found} with a weight above zero, and a classifier needs two")
        subject = f"{len(ids):,} examples and {len(present):,} classes"
        check_memory(32 * len(ids) * len(present), subject, "Check that y holds the labels")
        is_target = ids[:, None] == (present[1:] if len(present) == 2 else present)
        if self.loss == "logistic" and len(present) > 2:
            return Targets(losses.Multinomial(), 1.0 * is_target, weights, classes[present])
        loss = _LOSSES[self.loss] if isinstance(self.loss, str) else self.loss
        return Targets(loss, 2.0 * is_target - 1, weights, classes[present])

    def _dev_scores(self, model: LinearModel, matrix: Any, y: Any) -> Record:
        return {"dev_accuracy": float(np.mean(_best_classes(model, model.scores(matrix)) == y))}


def _distinct(y: Any) -> Any:
    try:
        classes = np.unique(y)
    except TypeError as error:
        problem = "y mixes labels of different types, or has missing ones"
        raise ValueError(f"Unknown label type: {problem} ({error})") from None
    for label in classes.tolist():
        if isinstance(label, float) and not label.is_integer():
            problem = f"y holds continuous values such as {label}"
            problem += ". Use LinearRegressor, or give such classes as strings"
            raise ValueError(f"Unknown label type: {problem}")
    check_labels(len(classes), "classes")
    return classes


def _per_class(scores: Floats) -> Floats:
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def _own_log_probabilities(loss: LinearLoss, scores: Floats) -> Floats:
    """Those of the classes, each against the rest, are scaled to sum to one."""
    chances = np.asarray(loss.probability(scores.flatten()), np.float64)
    if chances.shape != (scores.size,) or not ((chances >= 0) & (chances <= 1)).all():
        name = type(loss).__name__
        raise ValueError(f"{name}.probability must return a number from 0 to 1 for every score")
    chances = chances.reshape(scores.shape)
    chances = np.hstack([1 - chances, chances]) if scores.shape[1] == 1 else chances
    return np.asarray(log_softmax(np.log(np.maximum(chances, 1e-300)), axis=1))


def _best_classes(model: LinearModel, scores: Floats) -> NDArray[Any]:
    return np.asarray(model.classes[_per_class(scores).argmax(axis=1)])
