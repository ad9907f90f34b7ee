"""Two ways to learn that need more of a margin loss than the general solvers know."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from latticework.losses.margin import LocalMarginLoss, MarginLoss
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective, OutOfPasses
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import FOR_SMOOTH_LOSSES, Auto, check_pairing

_FIRST_TEMPERATURE = 0.5  # in units of cost
_COOLING = 0.5
_SOLVED = 0.3  # a smoothed problem is left when its gap is this share of the hinge's
_COLDEST = 1e-9


@dataclass
class Perceptron(Solver):
    """Shuffled passes, until one has no mistake. The objective is the loss met during a pass."""

    average: bool

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        return None if isinstance(problem, LocalMarginLoss) else "all examples on one machine"

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        loss = objective.problem
        assert isinstance(loss, LocalMarginLoss)
        point, clock, mistakes = loss.as_point(objective.best_weights), 0, 1
        accumulator = np.zeros(len(point) * self.average)
        while mistakes:
            objective.spend_pass()
            order = rng.permutation(loss.n_examples)
            met, mistakes = loss.perceptron_pass(order, clock, point, accumulator)
            clock += len(order)
            weights = loss.as_weights(point)
            if self.average:
                weights -= loss.as_weights(accumulator) / clock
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
        if not problem.can_be_smoothed:
            return "a smooth loss, which takes a structure with marginals"
        return self.inner.refusal(problem.smoothed(1.0), regulariser)

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        assert isinstance(objective.problem, MarginLoss)
        temperature, weights = _FIRST_TEMPERATURE, objective.best_weights
        while temperature > _COLDEST:
            loss = objective.problem.smoothed(temperature)
            stage = Objective(loss, objective.regulariser, weights, objective.tol, 0)
            before = math.inf
            for _ in self._rounds(objective, stage, rng):
                weights = stage.best_weights
                objective.measure(weights)
                if objective.apparent_gap is not None and objective.passes_left > 0:
                    objective.spend_pass()
                    objective.certify(loss.hinge_bound(weights), mix=True)
                yield self.name
                if _is_solved(stage, objective, before):
                    break
                before = stage.best_value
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


def _is_solved(stage: Objective, hinge: Objective, before: float) -> bool:
    """`before` is the stage's value a round ago, which has to serve where there is no gap."""
    if stage.apparent_gap is None or hinge.apparent_gap is None:
        return before - stage.best_value <= _SOLVED * stage.tol * abs(stage.best_value)
    return stage.apparent_gap <= _SOLVED * hinge.apparent_gap


def for_hinge(solver: Solver, loss: MarginLoss, regulariser: Regulariser) -> Solver:
    """The solver, with smoothing if it cannot do without. One that cannot run at all is refused."""

    def adapted(each: Solver) -> Solver:
        is_auto = isinstance(each, Auto)
        if loss.automatic(regulariser) is None if is_auto else each.refusal(loss, regulariser):
            for inner in FOR_SMOOTH_LOSSES if is_auto else (each,):
                if not Smoothing(inner).refusal(loss, regulariser):
                    return Smoothing(inner)
        return each

    check_pairing(solver, loss, regulariser, adapted)
    return adapted(solver)
