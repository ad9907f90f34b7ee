"""Two ways to learn that need more of a margin loss than the general solvers know."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from latticework.losses.margin import MarginLoss
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective, OutOfPasses
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.bcfw import BCFW
from latticework.optim.solvers.choice import Auto
from latticework.optim.solvers.lbfgs import LBFGS

_FIRST_TEMPERATURE = 0.5  # in units of cost
_COOLING = 0.5
_SOLVED = 0.3  # a smoothed problem is left when its gap is this share of the hinge's
_COLDEST = 1e-9


@dataclass
class Perceptron(Solver):
    """Shuffled passes, until one has no mistake. The objective is the loss met during a pass."""

    average: bool

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        loss = objective.problem
        assert isinstance(loss, MarginLoss)
        point, clock, mistakes = loss.as_point(objective.best_weights), 0, 1
        lags = np.zeros(len(point) * self.average)
        while mistakes:
            objective.spend_pass()
            order = rng.permutation(loss.n_examples)
            met, mistakes = loss.perceptron_pass(order, clock, point, lags)
            clock += len(order)
            weights = loss.as_weights(point)
            if self.average:
                weights -= loss.as_weights(lags) / clock
            if not (math.isfinite(met) and np.isfinite(weights).all()):
                raise ValueError("the scores overflow; scale the features and the weights down")
            objective.record(weights, met)
            yield self.name


@dataclass
class Smoothing(Solver):
    """Runs a solver for smooth losses on ever sharper smoothings of the hinge.

    The objective and the gap are those of the hinge itself.
    """

    inner: Solver

    @property
    def name(self) -> str:
        return self.inner.name

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        assert isinstance(problem, MarginLoss)
        return self.inner.refusal(problem.smoothed(1.0), regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        assert isinstance(objective.problem, MarginLoss)
        temperature, weights = _FIRST_TEMPERATURE, objective.best_weights
        while temperature > _COLDEST:
            loss = objective.problem.smoothed(temperature)
            stage = Objective(loss, objective.regulariser, weights, objective.tol, 0)
            for _ in self._rounds(objective, stage, rng):
                weights = stage.best_weights
                objective.measure(weights)
                if objective.apparent_gap is not None and objective.passes_left > 0:
                    objective.spend_pass()
                    objective.certify(loss.hinge_bound(weights), mix=True)
                yield self.name
                if (stage.apparent_gap or 0.0) <= _SOLVED * (objective.apparent_gap or 0.0):
                    break
            temperature *= _COOLING

    def _rounds(
        self, objective: Objective, stage: Objective, rng: np.random.Generator
    ) -> Iterator[None]:
        """Advance the stage on the fit's passes, and pause whenever a measurement is due."""
        rounds, running = self.inner._run(stage, rng), True
        while running:
            before = stage.passes
            stage.max_passes = before + objective.passes_left
            try:
                while running and stage.passes < before + 4 + objective.passes // 16:
                    running = next(rounds, None) is not None and stage.passes_left > 0
            except OutOfPasses:
                running = False
            objective.passes += stage.passes - before
            yield


def for_hinge(solver: Solver, loss: MarginLoss, regulariser: Regulariser) -> Solver:
    """The solver, with smoothing if it cannot do without."""
    if isinstance(solver, Auto) and BCFW().refusal(loss, regulariser):
        smoothed = Smoothing(LBFGS())
        return solver if smoothed.refusal(loss, regulariser) else smoothed
    needs_smoothing = solver.refusal(loss, regulariser) and not solver.refusal(
        loss.smoothed(1.0), regulariser
    )
    return Smoothing(solver) if needs_smoothing else solver
