"""Scores that take each token on its own."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Ints
from latticework.metrics.alignment import Label, Sequences, align
from latticework.metrics.report import fraction


class ConfusionMatrix(NamedTuple):
    """`counts[g, p]` tokens have the gold label `labels[g]` and the prediction `labels[p]`."""

    labels: list[Label]
    counts: Ints


def accuracy(gold: Sequences, predicted: Sequences) -> float:
    """The fraction of labelled tokens that are predicted correctly.

    Args:
        gold, predicted: For each sequence, its labels. A gold label of None is not scored.

    Returns:
        A number from 0 to 1.

    Raises:
        ValueError: If the two sides differ in their lengths.
    """
    alignment = align(gold, predicted)
    return fraction(alignment.n_correct, alignment.n_labelled)


def confusion_matrix(gold: Sequences, predicted: Sequences) -> ConfusionMatrix:
    """How often each label was taken for each other.

    Args:
        gold, predicted: For each sequence, its labels. A gold label of None is not scored.

    Returns:
        The sorted labels, and counts with a row for each gold label and a
        column for each prediction.

    Raises:
        ValueError: If the two sides differ in their lengths.
    """
    labels, gold_ids, predicted_ids, _ = align(gold, predicted)
    size = len(labels)
    cells = (gold_ids * size + predicted_ids)[gold_ids >= 0]
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    order = sorted(range(size), key=lambda index: (isinstance(labels[index], str), labels[index]))
    return ConfusionMatrix([labels[index] for index in order], counts[order][:, order])
