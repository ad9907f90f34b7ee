"""What a loss supplies to the second-order solvers, beyond what every problem does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from latticework.arrays import Floats, Ints
from latticework.optim.problem import LowerBound, Problem


class Inverse(NamedTuple):
    """A guess at the inverse of the Hessian, with the squared penalty."""

    apply: Callable[[Floats], Floats]
    is_exact: bool
    cost: float  # of making it, in passes


class Sweeper(ABC):
    """Coordinate descent on chosen weights that never forms their Hessian."""

    cost: float  # of a sweep, in passes
    fall: float  # of the model in the last sweep, at least

    @abstractmethod
    def sweep(self, order: Ints) -> float:
        """Minimise along each of these chosen weights. Returns the largest subgradient met."""

    @abstractmethod
    def extrapolate(self) -> None:
        """Call after each sweep. Now and then it jumps ahead, if that lowers the model."""

    @abstractmethod
    def conjugate_steps(self) -> Iterator[float]:
        """Conjugate gradients on the weights that are not zero, which keep their signs.

        A step costs as much as a sweep, and yields the largest subgradient among those weights.
        """

    @abstractmethod
    def weights(self) -> Floats:
        """The chosen weights."""


class Hessian(ABC):
    """The loss's second derivative at a point. `chosen` is sorted, and has the free weights."""

    @abstractmethod
    def times(self, vector: Floats) -> Floats:
        """A new array. It takes a pass."""

    @abstractmethod
    def inverse(self, l2: float, budget: float) -> Inverse:
        """The best guess that about `budget` passes buy."""

    @abstractmethod
    def diagonal(self) -> Floats:
        """Each penalised weight's curvature, once the free weights are minimised out."""

    @abstractmethod
    def matrix(self, chosen: Ints) -> Floats: ...

    @abstractmethod
    def matrix_cost(self, chosen: Ints) -> float:
        """In passes, with a factorisation. Infinite if the matrix would take too much memory."""

    @abstractmethod
    def sweeper(
        self, chosen: Ints, weights: Floats, gradient: Floats, l1: float, l2: float
    ) -> Sweeper:
        """`weights` and `gradient` are those of the chosen weights."""


class CurvedProblem(Problem):
    flattens = False  # whether its curvature fades as the fit improves, so that steps fall short

    @abstractmethod
    def hessian(self, weights: Floats, damping: float) -> Hessian:
        """`damping`, from 0 to 1, adds curvature where the loss has little."""

    @abstractmethod
    def smoothed(self, centre: Floats | None, width: float) -> "CurvedProblem":
        """For a loss with kinks, its augmented Lagrangian about these multipliers, or about 0."""

    @abstractmethod
    def multipliers(self, weights: Floats) -> Floats:
        """The loss's derivatives in the examples' scores."""

    @abstractmethod
    def lower_bound_from(self, multipliers: Floats) -> LowerBound: ...


def factorise(matrix: Floats) -> Callable[[Floats], Floats]:
    """Solves with a positive semi-definite matrix, plus the least ridge that makes it regular."""
    if not len(matrix):
        return np.copy
    diagonal = matrix.diagonal()
    ridge = np.where(diagonal > 0, diagonal, 1.0)
    for exponent in range(-14, 3, 2):
        damped = matrix.copy()
        damped.flat[:: len(matrix) + 1] += 10.0**exponent * ridge
        factor, failure = lapack.dpotrf(damped.T, lower=True, overwrite_a=True, clean=False)
        if not failure:
            break
    return lambda vector: np.asarray(lapack.dpotrs(factor, vector, lower=True)[0])
