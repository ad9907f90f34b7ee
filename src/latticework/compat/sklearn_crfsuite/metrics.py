"""scikit-learn's scores over the tokens of sequences. For entities, use `latticework.metrics`.

Keyword arguments go to scikit-learn's function of the same name.
"""

from typing import Any

import numpy as np
from sklearn import metrics

from latticework.metrics.alignment import Sequences, align
from latticework.metrics.report import fraction
from latticework.metrics.tokens import accuracy

__all__ = [
    "flat_accuracy_score",
    "flat_classification_report",
    "flat_f1_score",
    "flat_fbeta_score",
    "flat_precision_score",
    "flat_recall_score",
    "sequence_accuracy_score",
]


def _flat(y_true: Sequences, y_pred: Sequences) -> tuple[Any, Any]:
    """Both sides end to end, once each sequence is known to have the same length in both."""
    labels, true, predicted, _ = align(y_true, y_pred)
    names = np.array(labels)
    return names[true[true >= 0]], names[predicted[true >= 0]]


def flat_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    return accuracy(y_true, y_pred)


def flat_precision_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.precision_score(*_flat(y_true, y_pred), **kwargs)


def flat_recall_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.recall_score(*_flat(y_true, y_pred), **kwargs)


def flat_f1_score(y_true: Sequences, y_pred: Sequences, **kwargs: Any) -> Any:
    return metrics.f1_score(*_flat(y_true, y_pred), **kwargs)


def flat_fbeta_score(y_true: Sequences, y_pred: Sequences, beta: float, **kwargs: Any) -> Any:
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **kwargs)


def flat_classification_report(
    y_true: Sequences, y_pred: Sequences, labels: Any = None, **kwargs: Any
) -> Any:
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **kwargs)


def sequence_accuracy_score(y_true: Sequences, y_pred: Sequences) -> float:
    """The fraction of sequences in which every label is right."""
    _, true, predicted, offsets = align(y_true, y_pred)
    mistakes = np.diff(np.r_[0, np.cumsum(true != predicted)][offsets])
    return fraction(int(np.count_nonzero(mistakes == 0)), len(mistakes))
