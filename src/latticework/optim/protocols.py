"""What a problem and a penalty supply to the solvers."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from latticework.arrays import Floats, Ints


class Problem(Protocol):
    """A loss that is never negative, as a function of a float64 weight vector."""

    n_weights: int
    convex: bool

    def value(self, weights: Floats) -> float: ...

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]: ...

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        """Multiplies by a positive definite guess at the inverse Hessian, up to a factor."""


class Duals(Protocol):
    """Dual variables, one block per example, and the primal point that they imply."""

    @property
    def distances(self) -> Floats:
        """How far each block was from its best value when it was last visited."""

    def visit(self, order: Ints, damping: float) -> None:
        """Improve these blocks in turn. More damping gives shorter steps."""

    def shift(self, offset: Floats) -> None:
        """Add to the point, before its soft threshold."""

    def adopt(self, weights: Floats) -> Floats:
        """Set every block to its best value at `weights`, which takes a pass.

        The point stays at `weights`. Returns the shift that takes it to the implied one.
        """

    def remember(self) -> None:
        """Add the current point to an average."""

    def average(self) -> Floats:
        """The weights at the average of the remembered points, which are then forgotten."""


@runtime_checkable
class DualProblem(Problem, Protocol):
    """A problem that is a sum over examples, with a dual block for each."""

    n_examples: int
    dual_bytes: int  # about how much memory `duals` takes

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        """Blocks whose point is zero. `precise` asks for float64, where float32 is quicker."""


class Penalty(Protocol):
    convex: bool
    separable: bool

    def value(self, weights: Floats) -> float: ...

    def prox(self, point: Floats, step: float) -> Floats:
        """The minimiser of value(w) + |w - point|^2 / (2 step)."""

    def lower_bound(self, offset: float, slope: Floats) -> float | None:
        """A lower bound on the minimum of value(w) + max(0, offset + slope . w), if it has one."""
