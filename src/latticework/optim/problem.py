"""What a loss supplies to the solvers. Beyond its value and gradient, everything is optional."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.optim.finite_sum import Steps, Touched
from latticework.optim.penalties.prox import NONE, Prox
from latticework.optim.regulariser import Regulariser

_NOTHING = np.zeros(0)
_NO_BLOCKS = Touched(np.zeros(1, np.int64), np.zeros(0, np.int32), 1, np.zeros(0, np.int64))


class LowerBound(NamedTuple):
    """offset + slope . w, over the penalised weights. It lies below the loss everywhere."""

    offset: float
    slope: Floats


def summing(weights: Floats, change: Floats) -> Steps:
    """Steps that leave the weights alone, and only add the examples' gradients to `change`."""
    return Steps(
        weights=weights,
        change=change,
        total=_NOTHING,
        mode=0,
        batch_size=1,
        sizes=_NOTHING,
        importance_weights=_NOTHING,
        touched=_NO_BLOCKS,
        inverse_probabilities=_NOTHING,
        n_penalised=0,
        l1=0.0,
        l2=0.0,
        kappa=0.0,
        centre=_NOTHING,
        prox=Prox(NONE),
    )


class ExampleSteps(NamedTuple):
    """A loss as the incremental solvers see it."""

    run: Callable[[Steps, Ints], float]  # `finite_sum.take_steps`, on the loss's data
    touched: Touched | None  # None for Python code, whose `run` is only asked to sum changes

    def value_and_gradient(self, weights: Floats, i: int) -> tuple[float, Floats]:
        """Of one weighted example."""
        gradient = np.zeros(len(weights))
        return self.run(summing(weights, gradient), np.array([i], np.int64)), gradient


class Duals(ABC):
    """Dual variables, one block per example, and the weights that they imply.

    The point is -(the sum of the blocks' gradients) / (2 l2) plus any shifts, and the weights are
    its soft threshold. The blocks update any free weights, and shifts do not move those.
    """

    # How far each block was from its best value when last visited, to sample by. Zeros: uniformly.
    distances: Floats

    @abstractmethod
    def visit(self, order: Ints, damping: float) -> None:
        """Improve these blocks in turn. More damping shortens steps that are not exact."""

    def visit_and_shift(self, order: Ints, damping: float, offset: Floats) -> None:
        """As `visit`, with a `shift` that comes bit by bit, so that the blocks can keep up."""
        for part in np.array_split(order, 16):
            self.shift(offset / 16)
            self.visit(part, damping)

    @abstractmethod
    def weights(self) -> Floats:
        """A new array of all the weights."""

    @abstractmethod
    def shift(self, offset: Floats) -> None:
        """Add to the point. `offset` has an entry for every weight."""

    @abstractmethod
    def adopt(self, weights: Floats) -> Floats:
        """Set every block to its best value at `weights`, which takes a pass.

        The weights stay as given. Returns the shift that takes them to the implied ones.
        """

    def lower_bound(self) -> LowerBound | None:
        """The dual variables' affine bound, for blocks that know their own conjugate."""
        return None

    def average(self) -> Floats:
        """The weights at the average of the last pass, where the gap is smaller than at its end."""
        return self.weights()


class SolverLike(Protocol):
    """What `auto` calls on the solver that a problem prefers. Every `driver.Solver` has it."""

    def refusal(self, problem: "Problem", regulariser: Regulariser) -> str | None: ...

    def _run(self, objective: Any, rng: np.random.Generator) -> Iterator[str]: ...


class Problem(ABC):
    """A loss, as a function of a float64 weight vector."""

    n_weights: int
    n_free = 0  # the last weights, such as intercepts, which no penalty or constraint touches
    n_outputs = 1  # above 1, the penalised weights are a table of (features, outputs), row by row
    n_examples = 1  # the terms of the sum
    floor = 0.0  # the loss is never below this
    convex = True
    smooth = True
    keeps_last = False  # the perceptron's loss is smallest at zero, so its best point is useless
    has_examples = False  # whether `examples` and `example_smoothness` work
    dual_bytes: int | None = None  # about how much memory `duals` takes, if it works
    # Under a relaxed oracle, values are upper bounds. This is how far the last one lies above its
    # gradient's affine function, or infinity if inference was left unsolved.
    slack: float | None = None

    @property
    def is_exact(self) -> bool:
        """Whether its values can be trusted. Those of an inexact oracle are too low."""
        return True

    @abstractmethod
    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """The loss, and a new array of its gradient or of a subgradient."""

    def value(self, weights: Floats) -> float:
        return self.value_and_gradient(weights)[0]

    def lower_bound(self, weights: Floats, loss: float, gradient: Floats) -> LowerBound | None:
        """An affine lower bound from this tangent. Its slope along free weights must be zero."""
        return None if self.n_free else LowerBound(loss - dot(gradient, weights), gradient)

    def features(self) -> Ints:
        """The feature that each penalised weight belongs to, for groups and bounds."""
        return np.arange(self.n_weights - self.n_free)

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        """Multiplies by a positive definite guess at the inverse Hessian, up to a factor."""
        return np.copy

    def automatic(self, regulariser: Regulariser) -> SolverLike | None:
        """The solver that `auto` stands for, if the problem knows better than the general rule."""
        return None

    def example_smoothness(self) -> Floats:
        """Each weighted example's largest curvature, or a guess. For a hinge, weight * |x|^2."""
        raise NotImplementedError

    def dual_curvature(self) -> float:
        """What a dual step typically meets near the optimum. It sets Catalyst's weight for SDCA."""
        return float(self.example_smoothness().mean())

    def example_steps(self, memory: bool) -> ExampleSteps:
        """`memory` says whether gradients will be stored."""
        raise NotImplementedError

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        """Blocks whose point is zero. `precise` asks for float64, where float32 is quicker."""
        raise NotImplementedError

    def catalyst_duals(self, l1: float, l2: float, precise: bool) -> Duals:
        """As `duals`, for a point that momentum shifts before every pass."""
        return self.duals(l1, l2, precise)
