"""Solvers that advance a pass at a time, and so can run inside Catalyst."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import TypeAlias

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats
from latticework.optim.driver import Diverged, Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import ExampleSteps, LowerBound

Step: TypeAlias = Callable[[Floats], Floats]


class Subproblem:
    """loss(w) + penalty(w) + kappa / 2 * |w - centre|^2, as a `Method` sees it.

    Outside Catalyst kappa is 0. Inside, the centre moves between steps. `prox` covers both of the
    last two terms, so a method that uses it need not know which.

    Attributes:
        objective: The record of the search, which belongs to the driver.
        kappa, centre: Those of the last term.
        n_examples: The terms of the loss. It is 1 for a plain function, and on a cluster.
    """

    def __init__(self, objective: Objective, kappa: float = 0.0) -> None:
        self.objective, self.kappa, self.centre = objective, kappa, objective.best_weights
        self.n_examples = objective.problem.n_examples if objective.problem.has_examples else 1
        self._examples: ExampleSteps | None = None
        self.examples_taken = 0

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Evaluate the loss alone, which counts as a pass.

        Args:
            weights: A vector of all the weights.

        Returns:
            The value, and a new array of the gradient.
        """
        found = self.objective.evaluate(np.ascontiguousarray(weights, np.float64))
        return found.loss, found.gradient.copy()

    def example(self, weights: Floats, i: int) -> tuple[float, Floats]:
        """Evaluate one term of the loss. Every `n_examples` calls count as a pass.

        Args:
            weights: A vector of all the weights.
            i: The term's number, from 0 to `n_examples - 1`.

        Returns:
            Its value and a new array of its gradient, both times the example's sample weight.
        """
        problem, weights = self.objective.problem, np.array(weights, np.float64)
        if not (isinstance(i, Integral) and 0 <= i < self.n_examples):
            raise ValueError(f"i must be a whole number from 0 to {self.n_examples - 1}, not {i!r}")
        if weights.shape != self.centre.shape:
            raise ValueError(f"weights must have shape {self.centre.shape}, not {weights.shape}")
        if not problem.has_examples:
            return self.value_and_gradient(weights)
        if self.examples_taken % self.n_examples == 0:
            self.objective.spend_pass()
        self.examples_taken += 1
        self._examples = self._examples or problem.example_steps(memory=False)
        return self._examples.value_and_gradient(weights, i)

    def prox(self, point: Floats, step: float) -> Floats:
        """Apply the proximal operator of everything but the loss.

        Args:
            point: A vector of all the weights.
            step: The size of the gradient step that led there, on the summed loss.

        Returns:
            The w that minimises those terms plus |w - point|^2 / (2 step).
        """
        if self.kappa:
            point = (point + step * self.kappa * self.centre) / (1 + step * self.kappa)
        return self.objective.regulariser.prox(point, step / (1 + step * self.kappa))

    def proximal_term(self, weights: Floats) -> float:
        away = weights - self.centre
        return self.kappa / 2 * dot(away, away)

    def minimum_with(self, affine: LowerBound) -> float:
        """The optimum with this lower bound in place of the loss. It needs kappa above 0."""
        regulariser = self.objective.regulariser
        slope = np.pad(affine.slope, (0, len(self.centre) - len(affine.slope)))
        best = regulariser.prox(self.centre - slope / self.kappa, 1 / self.kappa)
        return affine.offset + dot(slope, best) + regulariser.value(best) + self.proximal_term(best)


class Run:
    """A method at work on one subproblem. The defaults suit one that evaluates as it goes."""

    follows_start = True  # False where the weights follow from a state, such as dual variables
    check_every: int | None = None
    inner_steps = 1  # that Catalyst gives a subproblem by default
    # For a method that finds them on its way: the objective's value after the last step, and its
    # typical curvature along the recent ones, which is 0 until there has been one.
    value: float | None = None
    curvature: float | None = None

    def __init__(self, problem: Subproblem) -> None:
        self.problem, self.objective = problem, problem.objective
        self._waited, self._wait = 0, 1
        self._last_excess = self._last_best = math.inf
        self._failures = 0

    def __call__(self, weights: Floats) -> Floats:
        """One step. It must not change `weights`."""
        raise NotImplementedError

    def follow_centre(self, beta: float) -> None:
        """Catalyst has moved the centre, with this momentum. A state may now move with it."""

    def plan_check(self) -> bool:
        """Whether the coming step is to be followed by `check`."""
        self._waited += 1
        return self._waited >= (self.check_every or self._wait) or self.objective.passes_left <= 2

    def check(self, weights: Floats) -> float:
        """Bring the gap up to date, and return the objective's value."""
        return self.objective.evaluate(weights).value

    def checked(self) -> None:
        """Wait for most of the steps that the gap, at its recent rate, still needs."""
        excess, longest = self.objective.excess, max(3, self.objective.passes // 4)
        self._wait = min(self._wait + 1, 3 if excess is None else longest)
        if excess is not None and 0 < excess < self._last_excess < math.inf:
            rate = math.log(self._last_excess / excess) / self._waited
            self._wait = min(max(int(0.7 * math.log(excess) / rate), 1), longest)
        self._waited, self._last_excess = 0, math.inf if excess is None else excess

    def is_failing(self, weights: Floats, value: float) -> bool:
        """Whether the steps seem too long: the value is far above the best, or that stays put."""
        objective, proximal = self.objective, self.problem.proximal_term
        best, rise = objective.best_value, value - objective.best_value
        if self.problem.kappa:  # momentum may lift the objective, but not the subproblem's value
            rise += min(proximal(weights) - proximal(objective.best_weights), 0.0)
        is_stuck = best >= self._last_best and rise > 1e-3 * objective.tol * abs(best)
        self._failures, self._last_best = self._failures + 1 if is_stuck else 0, best
        if self._failures < 3 and rise <= 0.2 * abs(best):
            return False
        self._failures = 0
        return True

    def error(self, weights: Floats) -> float:
        """An upper bound on the subproblem's value at `weights` minus its optimum."""
        _, loss, gradient, value = self.objective.evaluate(weights)
        tangent = LowerBound(loss - dot(gradient, weights), gradient)
        return value + self.problem.proximal_term(weights) - self.problem.minimum_with(tangent)


class _FunctionRun(Run):
    check_every = 1

    def __init__(self, problem: Subproblem, step: Step) -> None:
        super().__init__(problem)
        self._step = step

    def __call__(self, weights: Floats) -> Floats:
        """A step that takes only some examples is repeated, since a whole pass measures it."""
        problem = self.problem
        enough = problem.examples_taken + problem.n_examples
        while True:
            taken, weights = problem.examples_taken, self._checked_step(weights)
            if not taken < problem.examples_taken < enough:
                return weights

    def _checked_step(self, weights: Floats) -> Floats:
        result = np.array(self._step(weights.copy()), np.float64)
        if result.shape != weights.shape:
            raise ValueError(
                f"the solver's step returned shape {result.shape}, not {weights.shape}"
            )
        if not np.isfinite(result).all():
            raise Diverged
        return result


class Method(Solver):
    """The base of your own solver: define `start`."""

    @abstractmethod
    def start(self, problem: Subproblem, rng: np.random.Generator) -> Step:
        """Set up a run.

        Args:
            problem: What to minimise.
            rng: The fit's random numbers.

        Returns:
            A function that takes a vector of weights and returns a better one.
        """

    def catalyst_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        """Catalyst's best weight for this method. The default is that of a batch method."""
        gradient = objective.evaluate(objective.best_weights).gradient
        direction = gradient if gradient.any() else rng.normal(size=len(gradient))
        return estimate_smoothness(objective, direction, 10) - 2 * mu

    def begin(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        step = self.start(problem, rng)
        return step if isinstance(step, Run) else _FunctionRun(problem, step)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        weights = objective.best_weights
        if weights.any():  # a warm start may be good enough already
            objective.evaluate(weights)
            yield self.name
        run = self.begin(Subproblem(objective), rng)
        while True:
            passes = objective.passes
            before, (weights, _, gap_updated) = weights, advance(run, weights)
            if gap_updated:
                yield self.name
            if objective.passes == passes and np.array_equal(before, weights):
                return


def advance(run: Run, weights: Floats) -> tuple[Floats, float | None, bool]:
    """One step, and a check if it is due.

    Returns the new weights, their value if it was checked, and whether the gap was updated.
    """
    objective, before, due = run.objective, run.objective.gap_evaluations, run.plan_check()
    with np.errstate(over="ignore", invalid="ignore"):
        weights = run(weights)
    value = None
    if objective.passes_left <= 0:
        objective.measure(weights)
    elif objective.gap_evaluations == before and (due or not np.isfinite(weights).all()):
        value = run.check(weights)
        run.checked()
    gap_updated = objective.gap_evaluations > before or value is not None
    return weights, value, gap_updated or objective.passes_left <= 0


def estimate_smoothness(objective: Objective, direction: Floats, rounds: int) -> float:
    """The loss's curvature at the start, by rounds of the power method on gradient differences."""
    here = objective.evaluate(objective.best_weights)
    length, curvature = 1e-6 * (1 + float(np.linalg.norm(here.weights))), 0.0
    for _ in range(min(rounds, objective.passes_left // 4) if direction.any() else 0):
        moved = here.weights + direction * (length / math.sqrt(dot(direction, direction)))
        objective.spend_pass()  # not `evaluate`: the point may lie outside a constraint
        direction = objective.problem.value_and_gradient(moved)[1] - here.gradient
        previous, curvature = curvature, math.sqrt(dot(direction, direction)) / length
        if not 1.05 * previous < curvature < math.inf:
            break
    return curvature if math.isfinite(curvature) else 0.0
