"""A user's Python function or object, as a problem for the solvers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.finite_sum import STORE, SUBTRACT, Steps
from latticework.optim.problem import ExampleSteps, LowerBound, Problem
from latticework.settings import check_count

_ROUNDING = 1e-5  # relative, and wide enough for a function that computes in float32


class PythonProblem(Problem):
    """Checks everything that the user's code returns. `minimize` describes what it may be."""

    def __init__(self, code: Any, start: Floats, convex: bool, smooth: bool, floor: float) -> None:
        self.n_weights, self.convex, self.smooth, self.floor = len(start), convex, smooth, floor
        self._start = start
        self._whole = code if callable(code) else getattr(code, "value_and_gradient", None)
        self._example: Any = getattr(code, "example", None)
        self._smoothness = getattr(code, "smoothness", None)
        self._tangent: tuple[Floats, float, Floats] | None = None
        self.has_examples = self._example is not None
        if self.has_examples:
            self.n_examples = check_count("n_examples", getattr(code, "n_examples", None))
        elif self._whole is None:
            raise ValueError(
                "problem must be a function that returns (value, gradient), or an object with "
                f"value_and_gradient(weights) or example(weights, i), not {code!r}"
            )

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        if self._whole is not None:
            return self._call("the function", self._whole, weights)
        loss, gradient = 0.0, np.zeros(self.n_weights)
        for i in range(self.n_examples):
            term, slope = self._term(weights, i)
            loss += term
            gradient += slope
        return loss, gradient

    def _term(self, weights: Floats, i: int) -> tuple[float, Floats]:
        return self._call(f"example {i}", self._example, weights, i)

    def _call(
        self, name: str, function: Callable[..., Any], weights: Floats, *rest: int
    ) -> tuple[float, Floats]:
        found = function(weights.copy(), *rest)
        if not (isinstance(found, tuple | list) and len(found) == 2 and np.ndim(found[0]) == 0):
            raise ValueError(f"{name} must return a pair: a number, and its gradient")
        gradient = found[1]
        if np.shape(gradient) != weights.shape:
            shapes = f"shape {np.shape(gradient)} for weights of shape {weights.shape}"
            raise ValueError(f"{name} returned a gradient of {shapes}")
        return float(found[0]), np.array(gradient, np.float64)

    def lower_bound(self, weights: Floats, loss: float, gradient: Floats) -> LowerBound | None:
        """The gap rests on the user's claims, so each new tangent is held against the last."""
        if loss < self.floor - _ROUNDING * max(abs(self.floor), 1):
            raise ValueError(f"the function returned {loss:g}, below floor={self.floor:g}")
        if self._tangent is not None:
            old_weights, old_loss, old_gradient = self._tangent
            move, rise = weights - old_weights, loss - old_loss
            slopes = np.abs(gradient) + np.abs(old_gradient)
            noise = _ROUNDING * (abs(loss) + abs(old_loss) + slopes @ np.abs(move) + 1e-6)
            if not old_gradient @ move - noise <= rise <= gradient @ move + noise:
                raise ValueError(
                    "the function dips below a tangent, so its gradient is wrong or it is not "
                    "convex. Correct the gradient, or pass convex=False"
                )
        self._tangent = weights, loss, gradient
        return super().lower_bound(weights, loss, gradient)

    def example_smoothness(self) -> Floats:
        if self._smoothness is None:
            self._smoothness = list(map(self._curvature, range(self.n_examples)))
        found = np.asarray(self._smoothness, np.float64)
        is_valid = (found >= 0) & (found < math.inf)
        if found.shape not in ((), (self.n_examples,)) or not is_valid.all():
            raise ValueError("smoothness must be a number of at least 0, or one for each example")
        return np.broadcast_to(found, self.n_examples).copy()

    def _curvature(self, i: int) -> float:
        """Along the example's gradient at the start. Without curvature, the squared gradient."""
        slope = self._term(self._start, i)[1]
        size = float(np.linalg.norm(slope))
        if not (self.smooth and size):
            return size**2
        length = 1e-4 * (1 + float(np.linalg.norm(self._start)))
        change = self._term(self._start - slope * (length / size), i)[1] - slope
        return float(np.linalg.norm(change)) / length or size**2

    def example_steps(self, memory: bool) -> ExampleSteps:
        remembered: dict[int, tuple[Ints, Floats]] = {}  # the non-zeros of each gradient

        def run(steps: Steps, order: Ints) -> float:
            loss = 0.0
            for i in order.tolist():
                term, slope = self._term(steps.weights, i)
                loss += term
                steps.change[:] += slope
                if steps.mode & SUBTRACT and i in remembered:
                    steps.change[remembered[i][0]] -= remembered[i][1]
                if steps.mode & STORE:
                    remembered[i] = np.flatnonzero(slope), slope[slope != 0]
            return loss

        return ExampleSteps(run, None)
