"""A linear model's losses, on arrays of shape (examples, outputs).

A classifier's targets are -1 and 1, one class against the rest. The multinomial's are 0 and 1.
A `dual` is a derivative in the scores, or any other point where the conjugate is finite.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats
from latticework.linear.kernels import examples as kinds

_TINY = 1e-300


class Loss(ABC):
    kind: int  # its name in the kernels
    bound: float = 1.0  # on its second derivative
    smooth = True
    flattens = False  # whether its curvature fades toward a minimum that is infinitely far
    delta = math.inf

    @abstractmethod
    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Terms whose sum along a row is the example's loss, and the derivatives."""

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        """Terms of the convex conjugate. `near` are scores whose derivatives are about these."""
        raise NotImplementedError

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        """Second derivatives. Where the loss is linear, `damping` of a parabola above it."""
        raise NotImplementedError

    def best_constants(self, targets: Floats, weights: Floats) -> Floats:
        """The scores that are best if every example must have the same, by bisection."""
        low, high = targets.min(axis=0, initial=0) - 50, targets.max(axis=0, initial=0) + 50
        for _ in range(64):
            middle = (low + high) / 2
            rises = weights @ self.evaluate(middle + 0 * targets, targets)[1] > 0
            low, high = np.where(rises, low, middle), np.where(rises, middle, high)
        return np.asarray(low)

    def dual_sums(self, duals: Floats, targets: Floats, weights: Floats) -> Floats:
        """The sums over the examples that `balanced` needs. Those of shards add up."""
        return np.stack([weights @ np.maximum(duals, 0.0), -(weights @ np.minimum(duals, 0.0))])

    def balanced(self, duals: Floats, targets: Floats, dual_sums: Floats) -> Floats:
        """Nearby duals whose weighted sum is zero, as an intercept demands.

        Shrinking toward zero never leaves the conjugate's domain, so the heavier side shrinks.
        """
        above, below = np.maximum(duals, 0.0), np.minimum(duals, 0.0)
        up, down = dual_sums
        least = np.minimum(up, down)
        return np.asarray(above * (least / (up + _TINY)) + below * (least / (down + _TINY)))


def _p_log_p(p: Floats) -> Floats:
    return p * np.log(np.maximum(p, _TINY))


class Logistic(Loss):
    kind, bound, flattens = kinds.LOGISTIC, 0.25, True

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        against = -scores * targets
        odds = np.minimum(against, 40.0)  # beyond this the loss is linear, to rounding
        against -= odds
        terms = np.log1p(np.exp(odds, out=odds))
        terms += against
        odds /= np.subtract(-1, odds, out=against)
        return terms, np.multiply(odds, targets, out=odds)

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        wrong = np.abs(duals)
        return _p_log_p(wrong) + _p_log_p(1 - wrong)

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        wrong = np.abs(duals)
        return np.asarray(wrong * np.maximum(1 - wrong, 0.01 * damping))


class Multinomial(Loss):
    """Its Hessian is diag(p) - p p'. `curvatures` gives p."""

    kind, bound, flattens = kinds.MULTINOMIAL, 0.5, True

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        shifted = scores - scores.max(axis=1, keepdims=True)
        p = np.exp(shifted)
        totals = np.einsum("ik->i", p)[:, None]
        p /= totals
        p -= targets
        return np.log(totals) - np.einsum("ik,ik->i", shifted, targets)[:, None], p

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        return _p_log_p(duals + targets)

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        return duals + targets

    def best_constants(self, targets: Floats, weights: Floats) -> Floats:
        return np.log(weights @ targets)

    def dual_sums(self, duals: Floats, targets: Floats, weights: Floats) -> Floats:
        between = np.maximum((targets * weights[:, None]).T @ duals, 0.0)
        return np.asarray(between + 1e-30 * weights.sum())

    def balanced(self, duals: Floats, targets: Floats, dual_sums: Floats) -> Floats:
        # Each class's examples shrink by one factor. The probability that moves from class to
        # class is a Markov chain, and the factors that balance it are its stationary distribution.
        factors = _stationary(dual_sums.copy())
        return np.asarray(duals * (targets @ (factors / factors.max()))[:, None])


def _stationary(rates: Floats) -> Floats:
    """By Grassmann, Taksar and Heyman's (1985) elimination, which never subtracts."""
    for k in range(len(rates) - 1, 0, -1):
        rates[:k, k] /= rates[k, :k].sum()
        rates[:k, :k] += np.outer(rates[:k, k], rates[k, :k])
    factors = np.ones(len(rates))
    for k in range(1, len(rates)):
        factors[k] = factors[:k] @ rates[:k, k]
    return factors


class Hinge(Loss):
    kind, smooth = kinds.HINGE, False

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        short = np.maximum(1 - scores * targets, 0.0)
        return short, -targets * (short > 0)

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        return duals * targets


@dataclass
class SmoothedHinge(Loss):
    """The hinge's augmented Lagrangian: its conjugate gains width / 2 * (dual - centre)^2."""

    centre: Floats
    width: float

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        unclipped = (1 - scores * targets) / self.width - self.centre * targets
        duals = -targets * np.clip(unclipped, 0.0, 1.0)
        return duals * scores - self.conjugate(duals, targets, scores), duals

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        # The constant keeps the loss above zero.
        away = np.square(duals - self.centre) - np.square(self.centre)
        return np.asarray(duals * targets + self.width / 2 * away)

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        distance = np.abs((1 - scores * targets) / self.width - self.centre * targets - 0.5)
        outside = 0.1 * damping / np.maximum(distance, 0.5)
        return np.where(distance < 0.5, 1.0, outside) / self.width


class SquaredHinge(Loss):
    kind, bound = kinds.SQUARED_HINGE, 2.0

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        short = np.maximum(1 - scores * targets, 0.0)
        return short * short, -2 * targets * short

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        return duals * (targets + duals / 4)

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        return np.where(duals != 0, 2.0, 0.01 * damping)


class Perceptron(Loss):
    kind, smooth = kinds.PERCEPTRON, False

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        margins = scores * targets
        return np.maximum(-margins, 0.0), -targets * (margins <= 0)


@dataclass
class Huber(Loss):
    """Half the squared error up to `delta`, and linear beyond. By default, the squared loss."""

    delta: float = math.inf
    kind = kinds.HUBER

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        errors = scores - targets
        duals = np.maximum(np.minimum(errors, self.delta), -self.delta)
        return duals * (errors - duals / 2), duals

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        return duals * (targets + duals / 2)

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        errors, curvatures = np.abs(scores - targets), np.ones_like(scores)
        return np.divide(damping * self.delta, errors, out=curvatures, where=errors > self.delta)
