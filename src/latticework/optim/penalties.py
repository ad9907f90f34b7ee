"""Penalties on the weights."""

from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats
from latticework.kernels.vectors import dot, squared_excess
from latticework.settings import check_number


def soft_threshold(point: Floats, level: float) -> Floats:
    return point - np.clip(point, -level, level) if level else point


@dataclass
class ElasticNet:
    """l1 * sum|w| + l2 * sum(w^2)"""

    l1: float = 0.0
    l2: float = 0.0
    convex = True
    separable = True

    def __post_init__(self) -> None:
        self.l1, self.l2 = check_number("l1", self.l1), check_number("l2", self.l2)

    def value(self, weights: Floats) -> float:
        sparse = self.l1 * float(np.abs(weights).sum()) if self.l1 else 0.0
        return sparse + self.l2 * dot(weights, weights)

    def prox(self, point: Floats, step: float) -> Floats:
        return soft_threshold(point, step * self.l1) / (1 + 2 * step * self.l2)

    def lower_bound(self, offset: float, slope: Floats) -> float | None:
        if self.l1 == self.l2 == 0:
            return None
        # Tilting the plane toward zero, until l1 can hold it, gives a bound that needs no l2.
        bound = 0.0
        if self.l1:
            steepest = max(slope.max(initial=self.l1), -slope.min(initial=0.0))
            bound = offset * self.l1 / float(steepest)
        if self.l2:
            exact = offset - squared_excess(slope, self.l1) / (4 * self.l2)
            bound = max(bound, exact) if self.l1 else exact
        return bound
