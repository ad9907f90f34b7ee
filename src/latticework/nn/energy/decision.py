"""From relaxed labels in [0, 1] to a set, by a rule that is chosen for its F1."""

from typing import NamedTuple

import numpy as np

from latticework.arrays import Bools, Floats

_THRESHOLDS = np.arange(1, 100) / 100
_SMOOTHING = 0.04  # the best single threshold on a few hundred examples is mostly luck


class ThresholdRule(NamedTuple):
    """A label is on if it reaches `threshold` times the root of its example's highest value.

    For F1, the less sure an example is, the lower its best threshold.
    """

    threshold: float
    keeps_top: bool  # always predict the highest label, since no training set was empty

    def apply(self, relaxed: Floats) -> Bools:
        chosen: Bools = _levels(relaxed, self.keeps_top) >= self.threshold
        return chosen


def best_rule(relaxed: Floats, gold: Bools, keeps_top: bool) -> tuple[ThresholdRule, float]:
    """The rule with the best example-averaged F1, and that F1."""
    n, n_bins = len(gold), len(_THRESHOLDS) + 1
    bins = np.searchsorted(_THRESHOLDS, _levels(relaxed, keeps_top), "right")
    bins += n_bins * np.arange(n)[:, None]
    counts = (
        np.bincount(b, minlength=n * n_bins).reshape(n, -1) for b in (bins.ravel(), bins[gold])
    )
    n_chosen, n_right = (each[:, ::-1].cumsum(axis=1)[:, -2::-1] for each in counts)
    total = n_chosen + gold.sum(axis=1, keepdims=True)
    f1 = (2 * n_right / np.maximum(total, 1) + (total == 0)).mean(axis=0)
    near = np.exp(-0.5 * ((_THRESHOLDS[:, None] - _THRESHOLDS) / _SMOOTHING) ** 2)
    best = int(np.argmax(near @ f1 / near.sum(axis=1)))
    return ThresholdRule(float(_THRESHOLDS[best]), keeps_top), float(f1[best])


def _levels(relaxed: Floats, keeps_top: bool) -> Floats:
    top = relaxed.max(axis=1, keepdims=True)
    levels: Floats = relaxed / np.sqrt(np.maximum(top, 1e-30), dtype=np.float64)
    if keeps_top:
        levels[np.arange(len(levels)), relaxed.argmax(axis=1)] = 1
    return levels
