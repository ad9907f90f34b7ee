"""The fused lasso (Tibshirani et al. 2005)."""

from dataclasses import dataclass

import numpy as np

from latticework._jit import kernel
from latticework.arrays import Floats, Ints
from latticework.optim.penalties.base import Penalty, Scaled


@dataclass
class FusedLasso(Scaled):
    """strength * sum|w[j + 1] - w[j]|, which makes neighbouring features share a weight.

    Each class of a linear model has its own run of weights. Add `l1` for runs of zeros. A fit has
    a gap only beside `l1`, `l2`, another norm or a bounded constraint.

    Args:
        strength: The factor.
    """

    def value(self, weights: Floats) -> float:
        return self.strength * float(np.abs(np.diff(weights)).sum())

    def prox(self, point: Floats, step: float) -> Floats:
        rows = np.array(point, np.float64, order="C", ndmin=2)
        if rows.size:
            scratch = np.empty((5, 2 * rows.shape[1]))
            denoise_rows(rows, float(step * self.strength), scratch)
        return rows.reshape(np.shape(point))

    def on_features(self, features: Ints) -> Penalty:
        if (np.diff(features) != 1).any():
            raise ValueError(
                "FusedLasso needs features in a row, which a structured model does not have. "
                "Use LinearClassifier or LinearRegressor"
            )
        return self


@kernel
def denoise_rows(rows: Floats, level: float, scratch: Floats) -> None:
    """In place, the w that minimises |w - row|^2 / 2 + level * sum|w[j + 1] - w[j]|.

    This is the dynamic programme of Johnson (2013), in linear time. The derivative of the best
    cost so far, in the last weight, is piecewise linear and rising. `knots[first:last]` are its
    corners, each with the change of its slope and its offset there.
    """
    knots, slopes, offsets, lows, highs = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    n = rows.shape[1]
    for r in range(len(rows)):
        row, first, last, edge = rows[r], n, n, 0.0
        for j in range(n):
            # Find where it reaches -level, or at the end 0. Beyond that, a jump is cheaper.
            slope, offset, goal = 1.0, -edge - row[j], -level if j < n - 1 else 0.0
            while first < last and slope * knots[first] + offset < goal:
                slope, offset, first = slope + slopes[first], offset + offsets[first], first + 1
            lows[j] = (goal - offset) / slope
            if j == n - 1:
                break
            low_slope, low_offset, slope, offset = slope, offset, 1.0, edge - row[j]
            while first < last and slope * knots[last - 1] + offset > level:
                last -= 1
                slope, offset = slope - slopes[last], offset - offsets[last]
            highs[j], first = (level - offset) / slope, first - 1
            knots[first], slopes[first], offsets[first] = lows[j], low_slope, low_offset + level
            knots[last], slopes[last], offsets[last] = highs[j], -slope, level - offset
            last, edge = last + 1, level
        row[n - 1] = lows[n - 1]
        for j in range(n - 2, -1, -1):
            row[j] = min(max(row[j + 1], lows[j]), highs[j])
