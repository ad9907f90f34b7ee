"""Coordinate descent on working sets, inside a proximal Newton method (Yuan, Ho and Lin 2012)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from latticework._jit.vectors import dot, steepest_subgradient
from latticework.arrays import Floats, Ints
from latticework.optim.curvature import Hessian, Sweeper, factorise
from latticework.optim.objective import Evaluation, Objective
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.newton import Proposer, SecondOrder
from latticework.optim.sweeps import sweep_matrix

_FEWEST = 100  # zero weights that a working set may take in, however small the support
_FIRST_BUDGET = 5  # passes that the Hessian may cost before sweeps have been seen to be slow
_MOST_SWEEPS = 200  # in one step
_PATIENCE = 40  # sweeps between runs of conjugate gradients
_FORCING = 0.1  # of a quadratic model's own error, which its solver may leave
_MOST_SOLVES = 50
_ENOUGH = 1e-4  # a round that adds less than this fraction to the model's fall is the last
_LADDER = np.array([[1], [0.97], [0.9], [0.75], [0.5], [0.25], [0]])


@dataclass(kw_only=True)
class CoordinateDescent(SecondOrder):
    """For a linear model under l1 and l2.

    Each step minimises a quadratic model of the loss over a working set: the weights that are not
    zero, and the zeros with the largest gradients. So its cost follows the size of the solution.
    """

    name = "cd"

    def _proposer(self, objective: Objective, rng: np.random.Generator) -> Proposer:
        return _WorkingSets(objective, rng)


class _WorkingSets:
    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        self._objective, self._regulariser, self._rng = objective, objective.regulariser, rng
        self._budget = float(_FIRST_BUDGET)
        self._owed = 0.0  # the part of a pass that sweeps have taken, and that is not yet counted

    def __call__(self, here: Evaluation, hessian: Hessian) -> Floats:
        chosen, worst = self._choose(here)
        l1, l2 = self._regulariser.l1, self._regulariser.l2
        start, gradient = here.weights[chosen], here.gradient[chosen]
        target = here.weights.copy()
        if hessian.matrix_cost(chosen) <= self._budget:
            self._objective.spend_pass()
            model = hessian.matrix(chosen), gradient, start, self._regulariser.n_free
            target[chosen] = minimise_quadratic(*model, l1, l2, 1e-3 * min(worst, l1 or worst))
        else:
            target[chosen] = self._sweep(hessian, chosen, start, gradient, worst)
        return target

    def _choose(self, here: Evaluation) -> tuple[Ints, float]:
        """The working set, and the largest subgradient."""
        l1, l2 = self._regulariser.l1, self._regulariser.l2
        weights = self._regulariser.penalised(here.weights)
        gradient = self._regulariser.penalised(here.gradient)
        slopes = np.empty_like(weights)
        steepest_subgradient(weights, gradient + 2 * l2 * weights if l2 else gradient, l1, slopes)
        chosen = np.ones(len(here.weights), bool)
        if l1:
            chosen[: len(weights)] = weights != 0
            largest_support = min(self._objective.problem.n_examples, len(weights))
            room = max(_FEWEST, largest_support // 20, int(chosen.sum()))
            # Zeros just short of the threshold may cross it as the others move.
            near = np.flatnonzero((np.abs(gradient) > 0.9 * l1) & (weights == 0))
            if len(near) > room:
                near = near[np.argpartition(np.abs(gradient[near]), -room)[-room:]]
            chosen[near] = True
        free = here.gradient[len(weights) :]
        return np.flatnonzero(chosen), max(np.abs(part).max(initial=0) for part in (slopes, free))

    def _sweep(
        self, hessian: Hessian, chosen: Ints, start: Floats, gradient: Floats, worst: float
    ) -> Floats:
        objective, l1 = self._objective, self._regulariser.l1
        sweeper = hessian.sweeper(chosen, start, gradient, l1, self._regulariser.l2)
        order, spent = self._rng.permutation(len(chosen)), 0.0
        goal = max(0.1 * min(worst, max(l1, 0.1 * worst)), 0.3 * objective.tol * l1)
        for _ in islice(_rounds(sweeper, order, goal, abs(objective.best_value)), _MOST_SWEEPS):
            spent, self._owed = spent + sweeper.cost, self._owed + sweeper.cost
            while self._owed >= 1 and objective.passes_left > 0:
                objective.spend_pass()
                self._owed -= 1
            if objective.passes_left <= 1:
                break
        self._budget = max(self._budget, spent)
        return sweeper.weights()


def _rounds(sweeper: Sweeper, order: Ints, goal: float, value: float) -> Iterator[None]:
    """Yields after each sweep, or step of a like cost, until the model is solved well enough.

    That is when no subgradient exceeds `goal`, or when the fall still to come is small beside the
    model's own error. Sweeps find the support, and conjugate gradients take over where they crawl.
    """
    total = last = 0.0
    for number in count(1):
        violation = sweeper.sweep(order)
        yield
        fall, total = sweeper.fall, total + sweeper.fall
        to_come = fall * fall / (last - fall) if fall < last else math.inf  # a geometric series
        error = total * math.sqrt(total / (value or math.inf))  # cubic in the step's length
        if violation <= goal or to_come < _FORCING * error:
            return
        last = fall
        sweeper.extrapolate()
        if number % _PATIENCE == 0:
            for violation in sweeper.conjugate_steps():
                yield
                if violation <= goal / 2:
                    break


def minimise_quadratic(
    hessian: Floats, gradient: Floats, start: Floats, n_free: int, l1: float, l2: float, goal: float
) -> Floats:
    """Minimise the model with this gradient at `start`, until no subgradient exceeds `goal`."""
    n = len(start) - n_free
    if n_free:  # eliminate the free weights (a Schur complement), which centres the features
        solve = factorise(hessian[n:, n:])
        follow, own = solve(hessian[n:, :n]), solve(gradient[n:])
        reduced = hessian[:n, :n] - hessian[:n, n:] @ follow
        reduced.flat[:: n + 1] += 1e-13 * hessian.diagonal()[:n]  # what cancellation may have lost
        slopes = gradient[:n] - hessian[:n, n:] @ own
        found = minimise_quadratic(reduced, slopes, start[:n], 0, l1, l2, goal)
        return np.append(found, start[n:] - own - follow @ (found - start[:n]))
    weights, slopes = start.copy(), gradient.astype(np.float64)
    penalty, fall = Regulariser(l1, l2).value, 0.0
    for _ in range(_MOST_SOLVES):
        settled = sweep_matrix(hessian, slopes, weights, l1, l2, goal, 30) <= goal
        is_reached = _solve_on_support(hessian, slopes, weights, l1, l2)
        last, fall = fall, penalty(start) - penalty(weights)
        fall -= dot(gradient + slopes, weights - start) / 2
        if (is_reached and settled) or not fall - last > _ENOUGH * fall:
            break
    return weights


def _solve_on_support(
    hessian: Floats, slopes: Floats, weights: Floats, l1: float, l2: float
) -> bool:
    """Move toward the minimum that keeps the signs, and return whether it was reached.

    Sweeps find the support quickly, but crawl along correlated features, which this does not.
    """
    for _ in range(5):
        support = np.flatnonzero(weights)
        part, rows = weights[support], hessian[support]
        matrix = rows[:, support]
        matrix.flat[:: len(support) + 1] += 2 * l2
        slope = slopes[support] + 2 * l2 * part + l1 * np.sign(part)
        move = -factorise(matrix)(slope)
        rates = -move / part if l1 else np.zeros(0)  # a weight reaches zero at a step of 1 / rate
        fastest = float(rates.max(initial=0))
        if not math.isfinite(fastest):
            return True
        if fastest > 1:  # the best of several steps, on which a weight stops once it is zero
            steps = (1 / fastest) ** _LADDER
            moves = np.where(steps * rates >= 1 - 1e-12, -part, steps * move)
            move = moves[np.einsum("sj,sj->s", moves, moves @ matrix / 2 + slope).argmin()]
        weights[support] += move
        slopes += move @ rows
        if fastest <= 1:
            return True
    return False
