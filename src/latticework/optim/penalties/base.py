"""What a penalty is, and how penalties add up."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.penalties.prox import Prox, apply_prox
from latticework.optim.penalties.splitting import Splitting
from latticework.settings import check_number


class Penalty(ABC):
    """A term of the objective that has a cheap proximal operator. Subclass it to add your own.

    The methods get the weights without intercepts. Those of a linear model with three classes or
    more are a matrix of (classes, features), as in `coef_`. All others are a vector.
    Penalties add up with `+`.

    Attributes:
        convex: Set it to False if the penalty is not, since the gap would then be wrong.
        least_value: A value that it never falls below. In a sum without l2, the gap needs that.
            With `dual_norm` it is 0.
    """

    convex = True
    least_value = -math.inf

    @abstractmethod
    def value(self, weights: Floats) -> float:
        """Evaluate the penalty.

        Args:
            weights: In the shape that the class describes. Leave them unchanged.

        Returns:
            A number, which is infinite for weights that the penalty forbids.
        """

    @abstractmethod
    def prox(self, point: Floats, step: float) -> Floats:
        """Apply the proximal operator.

        Args:
            point: An array shaped like the weights.
            step: A number of at least 0. At 0 the result is the nearest point of finite value.

        Returns:
            The w that minimises value(w) + |w - point|^2 / (2 step), as a new array.
        """

    def dual_norm(self, vector: Floats) -> float | None:
        """Define this if the penalty is a norm. It gives a gap without l2.

        Args:
            vector: An array shaped like the weights.

        Returns:
            The largest sum(vector * w) with value(w) <= 1, or None if there is no such bound.
        """
        return None

    @property
    def has_prox(self) -> bool:
        return True

    def on_features(self, features: Ints) -> "Penalty":
        """The penalty to use in a fit. `features` is shaped like the weights, with each one's
        feature number."""
        return self

    def compiled_prox(self, n_weights: int) -> Prox | None:
        return None

    def __add__(self, other: "Penalty") -> "Sum":
        return Sum([self, other]) if isinstance(other, Penalty) else NotImplemented


@dataclass
class Sum(Penalty):
    """Several penalties and constraints together, as `a + b` gives them.

    Args:
        terms: Convex penalties, or one that is not convex with `L1`, `SquaredL2` or `ElasticNet`.
    """

    terms: Sequence[Penalty]

    def __post_init__(self) -> None:
        terms = self.terms if isinstance(self.terms, list | tuple) else ()
        if not (terms and all(isinstance(term, Penalty) for term in terms)):
            example = "[optim.L1(1), optim.GroupLasso(1)]"
            raise ValueError(f"a sum needs penalties, such as {example}, not {self.terms!r}")
        self.terms = [part for t in terms for part in (t.terms if isinstance(t, Sum) else [t])]

    def value(self, weights: Floats) -> float:
        return sum(term.value(weights) for term in self.terms)

    def prox(self, point: Floats, step: float) -> Floats:
        """By splitting, and so only approximate where that converges slowly."""
        return Splitting(self.terms, np.shape(point)).converged_prox(np.asarray(point), step)


class Compiled(Penalty):
    """A penalty whose prox is one of the kernels'."""

    @abstractmethod
    def compiled_prox(self, n_weights: int) -> Prox: ...

    def prox(self, point: Floats, step: float) -> Floats:
        result = np.array(point, np.float64)
        apply_prox(self.compiled_prox(result.size), result.reshape(-1), float(step))
        return result


@dataclass
class Scaled(Penalty):
    """A penalty that is never negative, times a factor."""

    strength: float
    least_value = 0.0

    def __post_init__(self) -> None:
        self.strength = check_number(f"{type(self).__name__}'s strength", self.strength)
