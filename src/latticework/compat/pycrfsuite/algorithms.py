"""What each of CRFsuite's algorithm names runs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.compat.pycrfsuite.online import Change, StepRule, online_pass
from latticework.compat.pycrfsuite.parameters import UNLIMITED
from latticework.losses.hinge import HingeLoss
from latticework.losses.log import LogLoss
from latticework.losses.problem import TrainingSet
from latticework.losses.solvers import Perceptron
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import Auto
from latticework.scoring.blocks import Layouts

_NEAR = 100  # times delta. With a gap above this, a flat stretch is not yet the optimum.


class Plan(NamedTuple):
    problem: Problem
    regulariser: Regulariser
    solver: Solver
    tol: float
    max_iterations: int
    extra_passes: int = 0  # that are not counted as iterations


def plan_for(
    algorithm: str, settings: Mapping[str, Any], examples: TrainingSet, layout: Layouts
) -> Plan:
    iterations = settings["max_iterations"] or UNLIMITED
    if algorithm not in ("lbfgs", "l2sgd"):
        solver: Solver = Perceptron(settings.get("averaging", algorithm == "ap"))
        loss = _Mistakes(examples, layout, algorithm, settings)
        return Plan(loss, Regulariser(), solver, 0.0, iterations)
    # These two names stand for an objective, whose optimum is the same whatever solves it.
    # The first pass of a batch method only measures the start.
    regulariser = Regulariser(settings.get("c1", 0.0), settings["c2"])
    problem = LogLoss(examples, layout)
    solver = _UntilSettled(settings["period"])
    return Plan(problem, regulariser, solver, settings["delta"], iterations, extra_passes=1)


@dataclass
class _UntilSettled(Auto):
    """Also stops as CRFsuite does: when `period` passes lower the objective by less than delta."""

    period: int

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        passes, value = 0, math.inf
        for name in super()._run(objective, rng):
            yield name
            if objective.passes >= passes + self.period:
                fall = value - objective.best_value
                if fall < objective.tol * objective.best_value and (objective.excess or 0) < _NEAR:
                    return
                passes, value = objective.passes, objective.best_value


def _step_rule(algorithm: str, settings: Mapping[str, Any]) -> StepRule:
    if algorithm == "ap":
        return StepRule(is_perceptron=True)
    if algorithm == "arow":
        return StepRule(power=1.0, softness=settings["gamma"])
    plain = StepRule(power=0.5 * settings["error_sensitive"])
    capped, soft = plain._replace(cap=settings["c"]), plain._replace(softness=0.5 / settings["c"])
    return (plain, capped, soft)[int(settings["type"])]


class _Mistakes(HingeLoss):
    """The perceptron's loss, with CRFsuite's updates and its test for stopping."""

    keeps_last = True

    def __init__(
        self,
        examples: TrainingSet,
        layout: Layouts,
        algorithm: str,
        settings: Mapping[str, Any],
    ) -> None:
        super().__init__(examples, layout)
        size = layout.table_size
        self._rule, self._epsilon = _step_rule(algorithm, settings), settings["epsilon"]
        self._change = Change(aligned_zeros(size, float), np.empty(size, np.int64), np.empty(size))
        self._variances = np.full(size * (algorithm == "arow"), settings.get("variance", 0.0))

    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, accumulator: Floats
    ) -> tuple[float, int]:
        state = self.work, self._rule, self._change, self._variances
        loss = online_pass(*state, order, clock, point, accumulator)
        # A pass with no mistake still moves an average, so only epsilon ends that.
        goes_on = loss / len(order) >= self._epsilon and (loss > 0 or len(accumulator) > 0)
        return loss, int(goes_on)
