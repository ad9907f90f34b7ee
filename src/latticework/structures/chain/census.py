"""The runs of two and of three labels that occur in training data."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.structures.labels import Label
from latticework.structures.one_label import Truth


class Runs(NamedTuple):
    codes: Ints  # rising. A run's labels are the digits, and the number of labels is the base
    totals: Floats  # of their weights

    @classmethod
    def of(cls, runs: Ints, weights: Floats, n_labels: int) -> Self:
        """From a matrix (size of a run, runs)."""
        codes = np.ravel_multi_index(tuple(runs), (n_labels,) * len(runs))
        distinct, which = np.unique(codes, return_inverse=True)
        return cls(distinct, np.bincount(which, weights, len(distinct)).astype(np.float64))


class Census(NamedTuple):
    classes: list[Label]
    runs: list[Runs]  # of one label, of two, and of three
    unit: float  # the weight that counts as one occurrence
    is_complete: bool  # whether every token has a label

    @classmethod
    def of(cls, truth: Truth, offsets: Ints, weights: Floats, order: int) -> Self:
        (classes, ids), by_row = truth.counted(offsets, weights)
        positions, runs = np.arange(len(ids)) - np.repeat(offsets[:-1], np.diff(offsets)), []
        for size in 1, 2, 3:
            lasts = np.flatnonzero(positions >= size - 1)[: None if size <= order + 1 else 0]
            labels = ids[lasts - np.arange(size)[::-1, None]]
            known = (labels >= 0).all(axis=0)
            runs.append(Runs.of(labels[:, known], by_row[lasts[known]], max(len(classes), 1)))
        unit = float(weights.min(initial=1.0, where=weights > 0))
        return cls(classes, runs, unit, bool((ids[by_row > 0] >= 0).all()))

    @classmethod
    def joined(cls, shards: Sequence["Census"], classes: list[Label]) -> Self:
        ids = [Truth(each.classes, np.arange(len(each.classes))).among(classes) for each in shards]
        runs = []
        for k in range(3):
            labels = [
                own[np.array(np.unravel_index(each.runs[k].codes, (max(len(own), 1),) * (k + 1)))]
                for each, own in zip(shards, ids, strict=True)
            ]
            totals = np.concatenate([each.runs[k].totals for each in shards])
            runs.append(Runs.of(np.hstack(labels), totals, len(classes)))
        units, are_complete = zip(*(each[2:] for each in shards), strict=True)
        return cls(classes, runs, min(units), all(are_complete))

    def totals(self) -> Floats:
        """Of each label."""
        codes, totals = self.runs[0]
        return np.bincount(codes, totals, len(self.classes)).astype(np.float64)

    def frequent(self, totals: Floats, times: float, most: int) -> Ints:
        """The positions of the `most` highest totals that stand for so many occurrences, rising."""
        highest = np.argsort(-totals.round(6), kind="stable")[:most]
        return np.sort(highest[totals[highest] >= times * self.unit * (1 - 1e-9)])
