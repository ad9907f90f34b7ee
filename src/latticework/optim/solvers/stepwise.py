"""Stepwise search for the support under an L0 penalty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.optim.curvature import CurvedProblem, Hessian, factorise
from latticework.optim.driver import Solver
from latticework.optim.objective import Evaluation, Objective
from latticework.optim.penalties.norms import L0
from latticework.optim.solvers.coordinate import minimise_quadratic
from latticework.optim.solvers.newton import descend
from latticework.optim.solvers.proximal import ISTA

_CANDIDATES = 50  # zero weights that a round considers, beyond as many as the support has
_FIRST_GROWTH = 4  # weights that a round may add, beyond half as many as the support has
_REFITS = 25
_SETTLED = 1e-9


@dataclass
class Stepwise(Solver):
    """Forward and backward selection (Efroymson 1960) on quadratic models of a smooth loss.

    Hard thresholding judges a weight with the others held still, and so stops at a poor support
    when features are correlated or unevenly scaled. This lets the others follow. Thresholding
    takes over only if the support outgrows the memory for its Hessian.
    """

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        search = _Search(objective)
        here = objective.evaluate(objective.best_weights)
        try:
            here = search.refit(here.weights, search.support(here.weights))
            yield self.name
            while better := search.improve(here):
                here = better
                yield self.name
        except _TooLarge:
            yield from ISTA()._run(objective, rng)


class _TooLarge(Exception):
    pass


class _Search:
    def __init__(self, objective: Objective) -> None:
        self._objective, self._problem = objective, cast(CurvedProblem, objective.problem)
        self._convex = replace(objective.regulariser, other=None)
        self._price = cast(L0, objective.regulariser.other).strength
        self._n = self._problem.n_weights - self._problem.n_free

    def support(self, weights: Floats) -> Bools:
        """With the free weights."""
        return np.append(weights[: self._n] != 0, np.ones(self._problem.n_free, bool))

    def _matrix(self, hessian: Hessian, chosen: Ints) -> Floats:
        if hessian.matrix_cost(chosen) == math.inf:
            raise _TooLarge
        self._objective.spend_pass()
        return hessian.matrix(chosen)

    def refit(self, weights: Floats, support: Bools) -> Evaluation:
        """The best weights on a support."""
        chosen, objective, penalty = np.flatnonzero(support), self._objective, self._convex

        def propose(here: Evaluation, hessian: Hessian) -> Floats:
            target = here.weights.copy()
            model = self._matrix(hessian, chosen), here.gradient[chosen], target[chosen]
            target[chosen] = minimise_quadratic(*model, penalty.n_free, penalty.l1, penalty.l2, 0.0)
            return target

        last = math.inf
        steps = descend(objective, weights * support, propose, damping=0.1)
        for _, here in zip(range(_REFITS), steps, strict=False):
            value = here.loss + penalty.value(here.weights)
            if last - value <= _SETTLED * here.value:
                break
            last = value
        return here

    def improve(self, here: Evaluation) -> Evaluation | None:
        """A point of lower value with another support, if one is found."""
        hessian, support = self._problem.hessian(here.weights, 0.1), self.support(here.weights)
        l1, l2, size = self._convex.l1, self._convex.l2, int(support.sum())
        slopes = np.where(support, 0.0, here.gradient - np.clip(here.gradient, -l1, l1))
        gains = np.square(slopes[: self._n]) / np.maximum(hessian.diagonal() + 2 * l2, 1e-300)
        best = np.argsort(-gains, kind="stable")[: _CANDIDATES + size]
        chosen = np.union1d(np.flatnonzero(support), best[gains[best] > 0])
        matrix = self._matrix(hessian, chosen)
        penalised = np.flatnonzero(chosen < self._n)
        matrix[penalised, penalised] += 2 * l2
        model = matrix, slopes[chosen], here.weights[chosen], support[chosen], len(penalised)
        tried = {support[chosen].tobytes()}
        # The model errs, so a bold change may fail and a single one work. A cheaper price lets in
        # weights that pay only together; the next selection drops those that do not.
        for discount, most in (1.0, _FIRST_GROWTH + size // 2), (1.0, 1), (0.5, 1), (0.25, 4):
            kept = _select(*model, discount * self._price, most)
            if kept.tobytes() not in tried:
                tried.add(kept.tobytes())
                found = self.refit(here.weights, np.isin(np.arange(len(support)), chosen[kept]))
                found = self._pruned(found)
                if found.value < here.value * (1 - _SETTLED):
                    return found
        return None

    def _pruned(self, here: Evaluation) -> Evaluation:
        support = self.support(here.weights)
        chosen = np.flatnonzero(support)
        matrix = self._matrix(self._problem.hessian(here.weights, 0.1), chosen)
        penalised = np.flatnonzero(chosen < self._n)
        matrix[penalised, penalised] += 2 * self._convex.l2
        model = matrix, np.zeros(len(chosen)), here.weights[chosen], support[chosen], len(penalised)
        support[chosen] = _select(*model, self._price, len(chosen))
        if support[chosen].all():
            return here
        return min(here, self.refit(here.weights, support), key=lambda point: point.value)


def _select(
    matrix: Floats, slopes: Floats, weights: Floats, inside: Bools, n: int, price: float, most: int
) -> Bools:
    """The support after at most `most` changes to its first n places, each the best on the model.

    The table is swept (Goodnight 1979): minus the inverse Hessian on the support, and outside it
    the curvature that is left once the support has followed.
    """
    inside, support = inside.copy(), np.flatnonzero(inside)
    inverse = factorise(matrix[np.ix_(support, support)])(np.eye(len(support)))
    follow = inverse @ matrix[support]
    table = matrix - matrix[:, support] @ follow
    table[support], table[:, support] = follow, follow.T
    table[np.ix_(support, support)] = -inverse
    column = np.where(inside, weights, -slopes)
    for _ in range(min(most, n)):
        pivots = np.abs(table.diagonal())
        usable = inside | (pivots > 1e-10 * matrix.diagonal())
        worth = np.divide(column**2, 2 * pivots, out=np.zeros(len(column)), where=usable)
        profits = np.where(inside, price - worth, worth - price)[:n]
        if not profits[j := int(profits.argmax())] > 0:
            break
        row, pivot, entry, sign = table[j].copy(), table[j, j], column[j], -1 if inside[j] else 1
        table -= np.outer(row, row / pivot)
        column -= row * (entry / pivot)
        table[j] = table[:, j] = sign * row / pivot
        table[j, j], column[j], inside[j] = -1 / pivot, sign * entry / pivot, not inside[j]
    return inside
