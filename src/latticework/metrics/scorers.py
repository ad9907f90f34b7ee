"""Cross-validation with scikit-learn. The values for `scoring=` are functions, so they pickle."""

from collections.abc import Iterable
from typing import Any, Protocol

from latticework.metrics.alignment import Sequences
from latticework.metrics.label_names import all_named, checked_names
from latticework.metrics.scores import span_f1
from latticework.metrics.tokens import accuracy


class SupportsPredict(Protocol):
    def predict(self, X: Any, /) -> Sequences: ...


def accuracy_scorer(estimator: SupportsPredict, X: Iterable[object], y: Sequences) -> float:
    """The token accuracy of `estimator.predict(X)`.

    Args:
        estimator: A fitted tagger.
        X, y: Sequences, and their true labels.

    Returns:
        The fraction of labelled tokens that are right.
    """
    return accuracy(y, estimator.predict(X))


def span_f1_scorer(
    estimator: SupportsPredict,
    X: Iterable[object],
    y: Sequences,
    *,
    mode: str = "conlleval",
    scheme: str | None = None,
) -> float:
    """The span F1 of `estimator.predict(X)`. Set the options with `functools.partial`.

    Args:
        estimator: A fitted tagger.
        X, y: Sequences, and their true labels.
        mode, scheme: As for `evaluate`.

    Returns:
        The F1, from 0 to 1.
    """
    predicted = estimator.predict(X)
    if (names := getattr(estimator, "label_names", None)) is not None:
        y, predicted = (all_named(side, checked_names(names)) for side in (y, predicted))
    return span_f1(y, predicted, mode=mode, scheme=scheme)


def cross_val_predict(
    estimator: SupportsPredict,
    X: Iterable[object],
    y: Iterable[object],
    *,
    method: str = "predict",
    **options: object,
) -> list[Any]:
    """For each sequence, what `method` gives when the sequence's fold is left out of training.

    This is scikit-learn's function, which fails on sequences of several lengths.

    Args:
        estimator: A tagger, of which copies are fitted.
        X, y: Sequences, and their labels.
        method: The name of the method to call, such as "predict_marginals".
        **options: scikit-learn's own, such as `cv`, `groups`, `params` and `n_jobs`.

    Returns:
        A result for each sequence, in their order.
    """
    from sklearn import model_selection

    from latticework.metrics.folds import OneObjectEach

    if not hasattr(estimator, method):
        raise ValueError(f"{type(estimator).__name__} has no method {method!r}")
    found = model_selection.cross_val_predict(OneObjectEach(estimator, method), X, y, **options)
    return list(found)
