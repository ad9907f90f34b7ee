"""Scores for sets of labels, given as 0/1 matrices with a row per example."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latticework.arrays import Bools

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

LabelMatrix: TypeAlias = "ArrayLike | sparray | spmatrix"


def multilabel_scores(gold: LabelMatrix, predicted: LabelMatrix) -> dict[str, float]:
    """Scores of sets of labels. An empty set scores 1 against another, and 0 against any other set.

    Args:
        gold, predicted: 0/1 matrices, dense or sparse, with a row for each example.

    Returns:
        `precision`, `recall` and `f1`, each a mean over the `examples`; `accuracy`, the fraction of
        sets that are exactly right; and `hamming_loss`, the fraction of wrong cells.

    Raises:
        ValueError: If the matrices differ in shape, or hold other values.
    """
    truth, guess = label_matrix(gold, "gold"), label_matrix(predicted, "predicted")
    if truth.shape != guess.shape:
        raise ValueError(f"gold has shape {truth.shape}, but predicted has {guess.shape}")
    n_true, n_guessed, n_right = truth.sum(axis=1), guess.sum(axis=1), (truth & guess).sum(axis=1)
    both_empty = n_true + n_guessed == 0
    per_example = {
        "accuracy": (truth == guess).all(axis=1),
        "precision": n_right / np.maximum(n_guessed, 1) + both_empty,
        "recall": n_right / np.maximum(n_true, 1) + both_empty,
        "f1": 2 * n_right / np.maximum(n_true + n_guessed, 1) + both_empty,
        "hamming_loss": (n_true + n_guessed - 2 * n_right) / max(truth.shape[1], 1),
    }
    means = {name: float(each.sum()) / max(len(truth), 1) for name, each in per_example.items()}
    return means | {"examples": len(truth)}


def label_matrix(labels: LabelMatrix, name: str) -> Bools:
    """A dense or sparse 0/1 matrix (examples, labels), checked."""
    expected = f"{name} must be a 0/1 matrix with a row per example and a column per label"
    try:
        matrix = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
    except ValueError:
        raise ValueError(f"{expected}, but its rows differ in length") from None
    if matrix.ndim != 2:
        raise ValueError(f"{expected}, but its shape is {matrix.shape}")
    on: Bools = matrix == 1
    for row, column in np.argwhere(~on & (matrix != 0))[:1]:
        raise ValueError(f"{expected}, but row {row} holds {matrix.item(row, column)!r}")
    return on
