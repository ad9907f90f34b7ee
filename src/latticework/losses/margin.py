"""The structured hinge, as solvers see it (Taskar et al. 2003; Tsochantaridis et al. 2005)."""

import copy
import warnings
from abc import abstractmethod
from typing import Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.losses.blocks import ActiveSets
from latticework.optim.driver import Solver
from latticework.optim.problem import LowerBound, Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.admm import ADMM
from latticework.optim.solvers.bcfw import BCFW, MaxLoss


class MarginLoss(Problem):
    """The sum over examples of weight * max over outputs of (cost + score - the gold score)."""

    smooth = False
    can_be_smoothed = True
    temperature = 0.0  # above zero, the maximum is temperature * log(sum(exp(. / temperature)))

    @abstractmethod
    def sweep(self, weights: Floats, wanted: bool) -> tuple[float, float, Floats]:
        """The loss. If `wanted`, also the expected cost at a temperature, and the gradient."""

    @abstractmethod
    def guess_hidden(self, rng: np.random.Generator) -> Self:
        """Give each gold output of a new loss a first hidden part."""

    @abstractmethod
    def impute(self, weights: Floats) -> Self:
        """Give each gold output its best hidden part under these weights. The blocks follow."""

    def value(self, weights: Floats) -> float:
        return self.sweep(weights, False)[0]

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        loss, _, gradient = self.sweep(weights, True)
        return loss, gradient

    def smoothed(self, temperature: float) -> Self:
        smoothed = copy.copy(self)
        smoothed.temperature, smoothed.smooth = float(temperature), True
        return smoothed

    def hinge_bound(self, weights: Floats) -> LowerBound:
        """A smoothed loss's tangent less the entropy. As a mixture of outputs, it lies below the
        plain hinge."""
        _, cost, gradient = self.sweep(weights, True)
        return LowerBound(cost - (self.slack or 0.0), gradient)


class LocalMarginLoss(MarginLoss, MaxLoss):
    """One whose examples are all at hand, so that a solver can visit them one at a time."""

    has_examples = True
    _blocks: ActiveSets | None = None

    @abstractmethod
    def _new_blocks(self, l2: float) -> ActiveSets: ...

    @abstractmethod
    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, accumulator: Floats
    ) -> tuple[float, int]:
        """As `losses.hard.perceptron_pass`, on arrays from `as_point`."""

    def as_point(self, weights: Floats) -> Floats:
        """A new array of the weights, in the order that the oracle prefers."""
        return weights.copy()

    def as_weights(self, point: Floats) -> Floats:
        return point.copy()

    def blocks(self, l2: float) -> ActiveSets:
        self._blocks = self._blocks or self._new_blocks(l2)
        return self._blocks

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        able = (each for each in (BCFW(), ADMM()) if not each.refusal(self, regulariser))
        return next(able, None)


def warn_of_miss(i: int, method: str, better: str) -> None:
    message = (
        f"example {i}: {method} returned an output that scores below {better}, so it is "
        "not exact, or y is none of its outputs. The fit goes on, but its objective may be too "
        "low, and it has no gap. If that is by design, give the structure exact = False"
    )
    warnings.warn(message, RuntimeWarning, stacklevel=3)
