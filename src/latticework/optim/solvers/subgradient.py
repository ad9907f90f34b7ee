"""Subgradient descent on a batch, a minibatch or one example, with a prox for the penalty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.optim.driver import Diverged, Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.incremental import Stepper
from latticework.optim.solvers.method import Subproblem
from latticework.optim.step_sizes import StepSize, StepSizes, check_step_size, is_varying
from latticework.settings import check_choice, check_count, check_switch

_SNAPSHOTS = 16  # points of a pass that enter the average


@dataclass(kw_only=True)
class Subgradient(Solver):
    """Steps of falling size. They need no smoothness, and converge slowly.

    Args:
        batch_size: The examples in a step. None, or at least their number, means all.
        step_size: The first step, on the mean loss. By default it follows the data's scale, and is
            halved if the objective runs away. A sequence, whose last entry repeats, or a function
            of the step's number from 0 gives every step, in place of a schedule.
        schedule: What divides the step: "constant"; "sqrt", the root of 1 + the passes so far;
            "linear", 1 + the passes; or "auto", which is "sqrt" until l2 calls for 1 / steps.
        average: Also try the average of the iterates, with weights that grow with time.
        sampling: "shuffle" for a new order in each pass, "cyclic", or "random" with replacement.
        check_every: The passes between measurements. By default they thin out as the fit goes on.
    """

    batch_size: int | None = None
    step_size: StepSize = None
    schedule: str = "auto"
    average: bool = True
    sampling: str = "shuffle"
    check_every: int | None = None

    def __post_init__(self) -> None:
        for name in ("batch_size", "check_every"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_step_size(self.step_size)
        check_choice("schedule", self.schedule, ("auto", "constant", "sqrt", "linear"))
        if is_varying(self.step_size) and self.schedule != "auto":
            raise ValueError("step_size gives every step here, so leave schedule out")
        check_choice("sampling", self.sampling, ("shuffle", "cyclic", "random"))
        check_switch("average", self.average)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if self.batch_size is not None and not problem.has_examples:
            return "a loss that is a sum over examples"
        return regulariser.prox_refusal()

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        descent = _Descent(self, objective, rng)
        if objective.problem.keeps_last:
            start_value = math.inf
        else:
            start_value = objective.measure(objective.best_weights)[1]
        while True:
            for _ in range(self.check_every or 1 + descent.passes // 8):
                if objective.passes_left > 0:
                    with np.errstate(over="ignore", invalid="ignore"):
                        descent.take_pass()
            value = descent.measure()
            yield self.name
            runs_away = not value - start_value <= 10 * abs(start_value) or value == math.inf
            if runs_away and self.step_size is None:
                descent.restart()
            elif value == math.inf:
                raise Diverged


@dataclass(kw_only=True)
class SGD(Subgradient):
    """`Subgradient` with one example to a step.

    Args:
        batch_size: The examples in a step.
        step_size, schedule, average, sampling, check_every: As for `Subgradient`.
    """

    batch_size: int | None = 1


class _Descent:
    def __init__(
        self, settings: Subgradient, objective: Objective, rng: np.random.Generator
    ) -> None:
        self._settings, self._objective, self._rng = settings, objective, rng
        self._n = n = objective.problem.n_examples
        self._batch_size = min(settings.batch_size or n, n)
        self._steps_per_pass = -(-n // self._batch_size)
        self._stepper = None
        if self._batch_size < n:
            self._stepper = Stepper(Subproblem(objective), np.full(n, 1 / n), 0, self._batch_size)
        given: Any = settings.step_size
        self._given = StepSizes(given) if is_varying(given) else None
        self._first_size = 0.0 if self._given else 2 * (given or self._default_size())
        self.restart()

    def restart(self) -> None:
        """From the best point, with half the step."""
        self._weights = self._average = self._objective.best_weights
        self._first_size /= 2
        self.passes, self._total_weight = 0, 0.0

    def _default_size(self) -> float:
        if self._stepper is None:
            return self._polyak_size()
        smoothness = self._objective.problem.example_smoothness()
        size = float(smoothness.sum() / (dot(smoothness, smoothness) or 1.0)) or 1.0
        if self._batch_size == 1 or self._objective.passes_left < 5:
            return size
        # A batch averages its examples' noise, which allows a longer step, up to the full one.
        return min(max(self._polyak_size(), size), self._batch_size * size)

    def _polyak_size(self) -> float:
        """The full step that would reach the floor if the loss were linear."""
        problem = self._objective.problem
        _, loss, gradient, _ = self._objective.evaluate(self._objective.best_weights)
        fall = loss - problem.floor if problem.floor > -math.inf else abs(loss)
        return self._n * (fall or 1.0) / (dot(gradient, gradient) or 1.0)

    def _sizes(self) -> Floats:
        """The coming pass's steps, on the summed loss."""
        sizes = self._given.take(self._steps_per_pass) / self._n if self._given else self._falling()
        sizes[-1] *= ((self._n - 1) % self._batch_size + 1) / self._batch_size  # a short last batch
        return sizes

    def _falling(self) -> Floats:
        passes = self.passes + np.arange(self._steps_per_pass) / self._steps_per_pass
        exponent = {"constant": 0.0, "linear": 1.0}.get(self._settings.schedule, 0.5)
        divisors = (1 + passes) ** exponent
        if self._settings.schedule == "auto":
            # With strong convexity lambda, the step tends to 2 / (lambda * steps).
            rate = self._first_size * self._objective.regulariser.l2 / self._n
            divisors = np.maximum(divisors, 1 + rate * passes * self._steps_per_pass)
        return self._first_size / self._n / divisors

    def _order(self) -> Ints:
        if self._settings.sampling == "random":
            return self._rng.integers(self._n, size=self._n)
        if self._settings.sampling == "cyclic":
            return np.arange(self._n)
        return self._rng.permutation(self._n)

    def take_pass(self) -> None:
        objective, sizes = self._objective, self._sizes()
        self.passes += 1
        if self._stepper is None:
            gradient = objective.evaluate(self._weights).gradient
            self._move(objective.regulariser.prox(self._weights - sizes[0] * gradient, sizes[0]))
            return
        objective.spend_pass()
        order, n_parts = self._order(), min(_SNAPSHOTS if self._settings.average else 1, len(sizes))
        for part in np.array_split(np.arange(len(sizes)), n_parts):
            examples = order[part[0] * self._batch_size : (part[-1] + 1) * self._batch_size]
            self._move(self._stepper.run(self._weights, examples, sizes[part]))

    def _move(self, weights: Floats) -> None:
        self._weights = weights
        if self._settings.average:
            self._total_weight += self.passes
            self._average = self._average + (weights - self._average) * (
                self.passes / self._total_weight
            )

    def measure(self) -> float:
        """The value of the iterate, or of the average, which a perceptron then keeps."""
        objective = self._objective
        value = objective.measure(self._weights)[1]
        weights = self._average if self._settings.average else self._weights
        if objective.gap is not None and objective.passes_left > 0 and value < math.inf:
            return min(value, objective.evaluate(weights).value)
        return min(value, objective.measure(weights)[1]) if self._settings.average else value
