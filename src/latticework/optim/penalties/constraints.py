"""Convex sets to keep the weights in."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from latticework.arrays import Floats, Ints
from latticework.optim.penalties import prox as kinds
from latticework.optim.penalties.base import Compiled, Penalty
from latticework.optim.penalties.prox import Prox
from latticework.settings import check_number

_SLACK = 1e-11  # what rounding may leave of a projection, relative to the set's size


class Constraint(Penalty):
    """A convex set, as the penalty that is 0 inside it and infinite outside.

    A subclass defines `project`, `linear_oracle` or both. Frank-Wolfe needs the oracle alone, and
    starts from one of its points. The other solvers project, and have a gap from the oracle or l2.

    Attributes:
        polytope: Set it to True if the oracle has finitely many answers, as away steps need.
    """

    polytope = False
    least_value = 0.0

    def project(self, point: Floats) -> Floats:
        """Project on the set.

        Args:
            point: An array shaped like the weights.

        Returns:
            The nearest point of the set, as a new array.
        """
        raise NotImplementedError

    @property
    def has_prox(self) -> bool:
        return type(self).project is not Constraint.project

    def linear_oracle(self, gradient: Floats) -> Floats | None:
        """Minimise a linear function over the set.

        Args:
            gradient: An array shaped like the weights.

        Returns:
            A point of the set that minimises sum(gradient * w), or None if the set offers none.
        """
        return None

    def prox(self, point: Floats, step: float) -> Floats:
        return self.project(point)

    def value(self, weights: Floats) -> float:
        if not self.has_prox:
            return 0.0  # Frank-Wolfe never leaves the set
        miss = np.linalg.norm(self.project(weights) - weights)
        return 0.0 if miss <= _SLACK * np.linalg.norm(weights) else math.inf


class _BuiltIn(Constraint, Compiled):
    def project(self, point: Floats) -> Floats:
        return Compiled.prox(self, point, 1.0)


@dataclass
class _Ball(_BuiltIn):
    radius: float

    def __post_init__(self) -> None:
        self.radius = check_number("radius", self.radius, positive=True)


def _corner(size: int, axis: np.intp, value: float) -> Floats:
    vertex = np.zeros(size)
    vertex[axis] = value
    return vertex


class L1Ball(_Ball):
    """sum|w| <= radius

    Args:
        radius: A number above 0. The smaller it is, the fewer weights leave zero.
    """

    polytope = True

    def linear_oracle(self, gradient: Floats) -> Floats:
        axis = np.abs(gradient).argmax()
        return _corner(len(gradient), axis, -math.copysign(self.radius, gradient[axis]))

    def compiled_prox(self, n_weights: int) -> Prox:
        return Prox(kinds.L1_BALL, self.radius)


class L2Ball(_Ball):
    """sqrt(sum(w^2)) <= radius

    Args:
        radius: A number above 0.
    """

    def linear_oracle(self, gradient: Floats) -> Floats:
        return np.asarray(gradient) * (-self.radius / (float(np.linalg.norm(gradient)) or 1.0))

    def compiled_prox(self, n_weights: int) -> Prox:
        return Prox(kinds.L2_BALL, self.radius)


@dataclass
class Simplex(_BuiltIn):
    """w >= 0, and sum(w) = total

    Args:
        total: A number above 0.
    """

    total: float = 1.0
    polytope = True

    def __post_init__(self) -> None:
        self.total = check_number("total", self.total, positive=True)

    def linear_oracle(self, gradient: Floats) -> Floats:
        return _corner(len(gradient), np.argmin(gradient), self.total)

    def compiled_prox(self, n_weights: int) -> Prox:
        return Prox(kinds.SIMPLEX, self.total)


@dataclass
class Box(_BuiltIn):
    """lower <= w <= upper

    Args:
        lower, upper: One number, or one for each feature. They may be infinite.
    """

    lower: ArrayLike = -math.inf
    upper: ArrayLike = math.inf
    polytope = True

    def __post_init__(self) -> None:
        lower, upper = np.asarray(self.lower, float), np.asarray(self.upper, float)
        if not ((lower <= upper) & (lower < math.inf) & (upper > -math.inf)).all():
            raise ValueError(f"a Box needs lower <= upper, not {self.lower!r} and {self.upper!r}")

    def linear_oracle(self, gradient: Floats) -> Floats | None:
        lower, upper = self.bounds(len(gradient))
        bounded = np.isfinite(lower).all() and np.isfinite(upper).all()
        return np.where(np.asarray(gradient) > 0, lower, upper) if bounded else None

    def bounds(self, n_features: int) -> list[Floats]:
        for bound in self.lower, self.upper:
            if np.shape(bound) not in ((), (n_features,)):
                raise ValueError(f"the Box has {np.size(bound)} bounds for {n_features} features")
        return [np.full(n_features, bound, np.float64) for bound in (self.lower, self.upper)]

    def on_features(self, features: Ints) -> Self:
        lower, upper = self.bounds(int(features.max(initial=-1)) + 1)
        return replace(self, lower=lower[features], upper=upper[features])

    def compiled_prox(self, n_weights: int) -> Prox:
        lower, upper = self.bounds(n_weights)
        return Prox(kinds.BOX, first=lower, second=upper)
