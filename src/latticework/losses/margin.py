"""The structured hinge (Taskar et al. 2003; Tsochantaridis et al. 2005), on any structure."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.driver import Solver
from latticework.optim.problem import LowerBound
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.bcfw import BCFW, Blocks, MaxLoss
from latticework.optim.solvers.subgradient import SGD


class MarginLoss(MaxLoss):
    """The sum over examples of weight * max over outputs of (cost + score - the truth's score)."""

    has_examples = True
    temperature = 0.0  # above zero, the maximum is temperature * log(sum(exp(. / temperature)))
    _blocks: Blocks | None = None

    @abstractmethod
    def _sweep(self, weights: Floats, wanted: bool) -> tuple[float, LowerBound]:
        """The loss. If `wanted`, also its gradient, and at a temperature the expected cost."""

    @abstractmethod
    def _new_blocks(self, l2: float) -> Blocks: ...

    @abstractmethod
    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, lags: Floats
    ) -> tuple[float, int]:
        """As `kernels.perceptron.perceptron_pass`, on arrays from `as_point`."""

    @abstractmethod
    def impute(self, weights: Floats) -> Self:
        """Give the truth its best hidden part under these weights. The blocks follow."""

    def as_point(self, weights: Floats) -> Floats:
        """A new array of the weights, in the order that the oracle prefers."""
        return weights.copy()

    def as_weights(self, point: Floats) -> Floats:
        return point.copy()

    def value(self, weights: Floats) -> float:
        return self._sweep(weights, False)[0]

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        loss, plane = self._sweep(weights, True)
        return loss, plane.slope

    def blocks(self, l2: float) -> Blocks:
        self._blocks = self._blocks or self._new_blocks(l2)
        return self._blocks

    def smoothed(self, temperature: float) -> Self:
        smoothed = copy.copy(self)
        smoothed.temperature, smoothed.smooth = float(temperature), True
        return smoothed

    def hinge_bound(self, weights: Floats) -> LowerBound:
        """A smoothed loss's tangent less the entropy. As a mixture of outputs, it is a plane
        below the plain hinge."""
        return self._sweep(weights, True)[1]

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        return SGD() if BCFW().refusal(self, regulariser) else BCFW()


NO_GRADIENT = np.zeros(0)
