"""The minimax concave penalty (Zhang 2010)."""

import math
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats
from latticework.optim.penalties.base import Scaled
from latticework.settings import check_number


@dataclass
class MCP(Scaled):
    """For each weight, strength * |w| - w^2 / (2 gamma) up to |w| = gamma * strength, then flat.

    It selects as `L1` does, and leaves large weights unshrunk. It is not convex, so a fit ends at a
    local minimum and has no gap.

    Args:
        strength: The slope at zero.
        gamma: A large one tends to `L1`, and a small one to `L0`. The loss is a sum, so a paper's
            lambda and gamma, on the mean of n examples, are `MCP(n * lambda, gamma / n)` here.
    """

    gamma: float = 3.0
    convex = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.gamma = check_number("gamma", self.gamma, positive=True)

    def value(self, weights: Floats) -> float:
        sizes = np.minimum(np.abs(weights), self.gamma * self.strength)
        return float((sizes * (self.strength - sizes / (2 * self.gamma))).sum())

    def prox(self, point: Floats, step: float) -> Floats:
        sizes = np.abs(point)
        if step >= self.gamma:  # the prox's own problem is concave up to the flat part
            return np.where(sizes > self.strength * math.sqrt(step * self.gamma), point, 0.0)
        firm = np.maximum(sizes - step * self.strength, 0.0) / (1 - step / self.gamma)
        return np.asarray(np.sign(point) * np.minimum(firm, sizes))
