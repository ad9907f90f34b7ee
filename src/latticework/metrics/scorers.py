"""Values for scikit-learn's `scoring=`. They are plain functions, so they pickle."""

from typing import Any, Protocol

from latticework.metrics.alignment import Sequences
from latticework.metrics.scores import span_f1
from latticework.metrics.tokens import accuracy


class Predictor(Protocol):
    def predict(self, X: Any, /) -> Sequences: ...


def accuracy_scorer(estimator: Predictor, X: Any, y: Sequences) -> float:
    """The token accuracy of `estimator.predict(X)`."""
    return accuracy(y, estimator.predict(X))


def span_f1_scorer(
    estimator: Predictor,
    X: Any,
    y: Sequences,
    *,
    mode: str = "conlleval",
    scheme: str | None = None,
) -> float:
    """The span F1 of `estimator.predict(X)`. Set the options with `functools.partial`."""
    return span_f1(y, estimator.predict(X), mode=mode, scheme=scheme)
