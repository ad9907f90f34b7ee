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
    """The fraction of labelled tokens that are predicted correctly."""
    alignment = align(gold, predicted)
    return fraction(alignment.n_correct, alignment.n_labelled)


def confusion_matrix(gold: Sequences, predicted: Sequences) -> ConfusionMatrix:
    """The sorted labels, and token counts with a row per gold label and a column per prediction."""
    labels, gold_ids, predicted_ids, _ = align(gold, predicted)
    size = len(labels)
    cells = (gold_ids * size + predicted_ids)[gold_ids >= 0]
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    order = sorted(range(size), key=lambda index: (isinstance(labels[index], str), labels[index]))
    return ConfusionMatrix([labels[index] for index in order], counts[order][:, order])
