"""Proximal SAGA (Defazio, Bach and Lacoste-Julien 2014) and SVRG (Xiao and Zhang 2014)."""

import math
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats
from latticework.optim.driver import Diverged
from latticework.optim.finite_sum import STORE, SUBTRACT
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.incremental import (
    IncrementalMethod,
    Stepper,
    draw,
    mixed_probabilities,
)
from latticework.optim.solvers.method import Run, Subproblem
from latticework.optim.step_sizes import StepSize, StepSizes, check_step_size

_WEIGHTED_FRACTION = 0.5  # of the draws follow the examples' smoothness; the rest are uniform


@dataclass(kw_only=True)
class _VarianceReduced(IncrementalMethod):
    step_size: StepSize = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_step_size(self.step_size)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not problem.has_examples:
            return "a loss that is a sum over examples"
        if not problem.smooth:
            return "a smooth loss"
        return regulariser.prox_refusal()


class SAGA(_VarianceReduced):
    """Corrects each stochastic gradient by the one that its example gave last time.

    Args:
        step_size: On the mean loss, with a step for each example drawn. It is a number, a sequence
            whose last entry repeats, or a function of the step's number from 0. By default it
            follows the examples' smoothness, and is halved if the objective rises.
        check_every: The passes between measurements of the gap. By default it adapts.
    """

    def start(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        return _SagaRun(problem, self, rng)


class SVRG(_VarianceReduced):
    """Corrects each stochastic gradient by the one at a snapshot, renewed after every pass.

    Args:
        step_size: As for `SAGA`.
        check_every: Unused, since the snapshot's pass gives the gap too.
    """

    def start(self, problem: Subproblem, rng: np.random.Generator) -> Run:
        return _SvrgRun(problem, self, rng)


class _SagaRun(Run):
    _mode, _step_divisor = SUBTRACT | STORE, 3.0

    def __init__(
        self, problem: Subproblem, settings: _VarianceReduced, rng: np.random.Generator
    ) -> None:
        super().__init__(problem)
        self._rng, self.check_every = rng, settings.check_every
        self._smoothness = self.objective.problem.example_smoothness()
        probabilities = mixed_probabilities(self._smoothness, _WEIGHTED_FRACTION)
        self._stepper = Stepper(problem, probabilities, self._mode, 1)
        self._given = None if settings.step_size is None else StepSizes(settings.step_size)
        self._size = 1 / (
            self._step_divisor * (float((self._smoothness / probabilities).max()) or 1.0)
        )
        self._restarts = bool(self.objective.best_weights.any())

    def __call__(self, weights: Floats) -> Floats:
        if self._restarts:
            weights, self._restarts = self.objective.best_weights, False
            self._refresh(weights)
        return self._pass(weights)

    def _pass(self, weights: Floats) -> Floats:
        self.objective.spend_pass()
        order = draw(self._smoothness, _WEIGHTED_FRACTION, self._rng)
        if self._given:
            return self._stepper.run(
                weights, order, self._given.take(len(order)) / len(self._smoothness)
            )
        return self._stepper.run(weights, order, np.full(len(order), self._size))

    def _refresh(self, weights: Floats) -> float:
        self.objective.spend_pass()
        return self.objective.observe(weights, *self._stepper.refresh(weights)).value

    def check(self, weights: Floats) -> float:
        value = super().check(weights)
        self._restarts = self._reacts_to(weights, value)
        return value

    def _reacts_to(self, weights: Floats, value: float) -> bool:
        """Halves the step if need be. Returns whether to go back to the best point."""
        if self._given:
            if value == math.inf:
                raise Diverged
            return False
        if failing := self.is_failing(weights, value):
            self._size /= 2
        return failing


class _SvrgRun(_SagaRun):
    _mode, _step_divisor = SUBTRACT, 1.5
    _snapshot: tuple[Floats, float] | None = None  # the weights, and their value

    def _refresh(self, weights: Floats) -> float:
        if self._snapshot is None or self._snapshot[0] is not weights:
            self._snapshot = weights, super()._refresh(weights)
        return self._snapshot[1]

    def error(self, weights: Floats) -> float:
        self._refresh(weights)  # one pass serves this bound and the next step
        return super().error(weights)

    def __call__(self, weights: Floats) -> Floats:
        if self._reacts_to(weights, self._refresh(weights)):
            weights = self.objective.best_weights
            self._refresh(weights)
        return self._pass(weights)
