"""Stochastic dual coordinate ascent within ADMM (Suzuki 2014), for a hinge with any penalty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from latticework._jit.vectors import add_scaled, dot
from latticework.arrays import Floats, Ints
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import LowerBound, Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.bcfw import MaxLoss
from latticework.optim.solvers.incremental import draw
from latticework.settings import check_number

_PARTS = 4  # of a pass, each followed by the penalty's prox
_ADAPTIVE_FRACTION = 0.8  # of the draws; the rest are uniform
_RECENCY = 3  # the averages weigh a point by about this power of its number
_POLISH = 0.1  # of a full proximal step
_WIDEST = 1e4  # the factor by which kappa may leave its first value


@dataclass(kw_only=True)
class ADMM(Solver):
    """For a hinge with a penalty other than l2 alone, or with a constraint.

    Dual steps, as in BCFW or SDCA, work on the loss plus kappa / 2 * |w - centre|^2. A few times a
    pass, the penalty's prox then moves the centre. It needs neither smoothing nor marginals.

    Args:
        kappa: The weight of that term. By default it follows the sizes of the weights and of the
            loss's slope.
    """

    kappa: float | None = None

    def __post_init__(self) -> None:
        if self.kappa is not None:
            check_number("kappa", self.kappa, positive=True)

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        has_duals = problem.dual_bytes is not None and not (problem.smooth or problem.keeps_last)
        if not (has_duals or (isinstance(problem, MaxLoss) and not problem.smooth)):
            return "a hinge loss, with all examples on one machine"
        if not (regulariser.l1 or regulariser.l2 or regulariser.other):
            return "a penalty or a constraint"
        return regulariser.prox_refusal()

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        first = self.kappa or float(objective.problem.example_smoothness().mean()) or 1.0
        state, next_tuning = _State(objective, first), 1.0
        if objective.best_weights.any():  # a warm start may be the best point for a while
            objective.measure(objective.best_weights)
        while True:
            for _ in range(min(1 + math.isqrt(objective.passes), objective.passes_left)):
                objective.spend_pass()
                for part in np.array_split(
                    draw(state.duals.distances, _ADAPTIVE_FRACTION, rng), _PARTS
                ):
                    state.step(part)
                if self.kappa is None and objective.passes >= next_tuning:
                    state.retune(first / _WIDEST, first * _WIDEST)
                    next_tuning = 1.5 * objective.passes  # ever more rarely, so that it converges
            state.check()
            yield self.name


class _ExactDuals(Protocol):
    """Those of `Duals` that have a lower bound, and can go on under another l2."""

    @property
    def distances(self) -> Floats: ...

    def visit(self, order: Ints, damping: float) -> None: ...

    def weights(self) -> Floats: ...

    def shift(self, offset: Floats) -> None: ...

    def variables(self) -> Floats:
        """The dual variables, or a linear summary of them. It may be a view."""

    def lower_bound_from(self, variables: Floats) -> LowerBound: ...

    def set_l2(self, l2: float) -> None:
        """The dual variables and the weights stay as they are."""


class _BlockDuals:
    """The blocks of BCFW, as such duals."""

    def __init__(self, problem: MaxLoss, l2: float) -> None:
        self._blocks, self._l2 = problem.blocks(l2), l2
        self._blocks.set_l2(l2)
        self._blocks.rebuild(np.zeros(problem.n_examples, bool))  # an earlier solve shifted them
        self._shifted: Floats = np.zeros(problem.n_weights)

    @property
    def distances(self) -> Floats:
        return self._blocks.gaps

    def visit(self, order: Ints, damping: float) -> None:
        self._blocks.visit(order)

    def weights(self) -> Floats:
        return self._blocks.weights(self._blocks.point)

    def shift(self, offset: Floats) -> None:
        add_scaled(self._blocks.point, 1.0, self._blocks.as_point(offset))
        self._shifted += offset

    def variables(self) -> Floats:
        return np.append(2 * self._l2 * (self._shifted - self.weights()), self._blocks.offset())

    def lower_bound_from(self, variables: Floats) -> LowerBound:
        return LowerBound(float(variables[-1]), variables[:-1])

    def set_l2(self, l2: float) -> None:
        self._shifted = self.weights() + self.variables()[:-1] / (2 * l2)
        self._blocks.set_l2(l2)
        self._l2 = l2


class _State:
    """The duals' weights are centre - slope / kappa, where slope is that of their lower bound."""

    def __init__(self, objective: Objective, kappa: float) -> None:
        self._objective, self._regulariser = objective, objective.regulariser
        problem = objective.problem
        self.duals: _ExactDuals = (
            _BlockDuals(problem, kappa / 2)
            if isinstance(problem, MaxLoss)
            else cast(_ExactDuals, problem.duals(0.0, kappa / 2, True))
        )
        self._kappa, self._weights = kappa, objective.best_weights
        self._centre = self._weights - self.duals.weights()
        self.duals.shift(self._centre)
        # The frequent features' slopes swing with each step, and cancel only in an average.
        self._mean_weights, self._count = self._weights.copy(), 0
        self._mean_duals = self.duals.variables().copy()

    def step(self, order: Ints) -> None:
        """On a part of a pass, so the prox takes that part of a step. The duals then work where
        a whole step would lead, as in the method of Chambolle, Ehrhardt et al. (2018)."""
        self.duals.visit(order, 1.0)
        current, old = self.duals.weights(), self._weights
        point, n = old + (current - self._centre) / _PARTS, len(old) - self._regulariser.n_free
        point[n:] = current[n:]  # the duals move the free weights
        self._weights = self._regulariser.prox(point, 1 / (_PARTS * self._kappa))
        offset = self._weights + _PARTS * (self._weights - old) - current
        self.duals.shift(offset)
        self._centre += offset
        self._average()

    def _average(self) -> None:
        self._count += 1
        rate = (_RECENCY + 1) / (_RECENCY + self._count)
        for mean, new in (
            (self._mean_duals, self.duals.variables()),
            (self._mean_weights, self._weights),
        ):
            mean *= 1 - rate
            add_scaled(mean, rate, new)

    def check(self) -> None:
        """A short proximal step from the average brings back the zeros that averaging loses."""
        point, affine = self._mean_weights.copy(), self.duals.lower_bound_from(self._mean_duals)
        add_scaled(self._regulariser.penalised(point), -_POLISH / self._kappa, affine.slope)
        weights = self._regulariser.prox(point, _POLISH / self._kappa)
        self._objective.certify(affine, mix=True)
        self._objective.measure(weights)
        if not self._objective.gap or self._objective.best_value <= self._objective.gap:
            self._objective.measure(self._weights)  # an average never quite reaches a loss of zero

    def retune(self, least: float, most: float) -> None:
        """Balance the distances that the two sides have to go (Applegate et al. 2021)."""
        slope = self.duals.lower_bound_from(self._mean_duals).slope
        dual, primal = dot(slope, slope), dot(self._mean_weights, self._mean_weights)
        ratio = math.sqrt(dual / primal) if dual and primal else self._kappa
        wanted = min(max(ratio, self._kappa / 4, least), 4 * self._kappa, most)
        current = self.duals.weights()
        self._centre = current + (self._centre - current) * (self._kappa / wanted)
        self.duals.set_l2(wanted / 2)
        self._kappa = wanted
