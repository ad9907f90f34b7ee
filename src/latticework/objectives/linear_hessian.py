"""The Hessian of a linear model's loss."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.objectives.linear_design import Design
from latticework.objectives.linear_sweeper import ColumnSweeper
from latticework.optim.curvature import Hessian, Inverse, Sweeper, factorise

if TYPE_CHECKING:
    from latticework.objectives.linear import LinearProblem

_SMALL_MATRIX = 1 << 20  # entries that a matrix may have, however few the data has
_CALL = 30_000  # multiplications that take as long as the Python round a product
_FACTOR_GAIN = 60  # a matrix of order m takes as long to factorise as m^3 / this multiplications


def matrix_cost(problem: "LinearProblem", features: Ints | None, coupled: bool) -> float:
    """In passes, to form and factorise the whole Hessian, or else each output's block of it."""
    design, k = problem.design, problem.n_outputs
    width = 1 + (design.shape[1] if features is None else len(features))
    order, count = (width * k, 1) if coupled else (width, k)
    if count * order**2 > max(_SMALL_MATRIX, design.size + problem.n_weights):
        return math.inf
    grams = k * (k + 1) // 2 if coupled and problem.is_coupled else k
    work = grams * (design.gram_work(features) + _CALL) + count * order**3 / _FACTOR_GAIN
    return work / (2 * design.size * (1 + (k - 1) / 4) + 10 * _CALL)


class LinearHessian(Hessian):
    """Example i's Hessian in its scores is diag(bends[i]) - outer(bends[i], shares[i])."""

    def __init__(self, problem: "LinearProblem", bends: Floats) -> None:
        self.problem, self._design = problem, problem.design
        self.bends = bends * problem.sample_weights[:, None]
        self.shares = bends if problem.is_coupled else None

    @cached_property
    def _own_bends(self) -> Floats:
        return self.bends if self.shares is None else self.bends * np.abs(1 - self.shares)

    def times(self, vector: Floats) -> Floats:
        scores = self.problem.scores(vector)
        if self.shares is not None:
            scores -= np.einsum("ik,ik->i", scores, self.shares)[:, None]
        scores *= self.bends
        return self.problem.pulled_back(scores)

    def _gram(self, design: Design, factors: Floats) -> Floats:
        gram = design.gram(factors)
        if not self.problem.n_free:
            return gram
        out = np.empty((len(gram) + 1,) * 2)
        out[:-1, :-1], out[-1, -1] = gram, factors.sum()
        out[-1, :-1] = out[:-1, -1] = design.transposed_times(factors[:, None])[:, 0]
        return out

    def _features(self, chosen: Ints) -> Ints:
        features = chosen[: len(chosen) - self.problem.n_free] // self.problem.n_outputs
        features = features if self.problem.n_outputs == 1 else np.unique(features)
        is_most = self._design.counts(features).sum() > 0.7 * self._design.size
        width = self._design.shape[1]
        # Then a copy of the columns would cost more than it saves.
        return np.arange(width) if is_most and width <= 3 * len(features) else features

    def matrix_cost(self, chosen: Ints) -> float:
        return matrix_cost(self.problem, self._features(chosen), coupled=True)

    def matrix(self, chosen: Ints) -> Floats:
        features, n_outputs = self._features(chosen), self.problem.n_outputs
        design = self._design.select(features)
        size = (len(features) + bool(self.problem.n_free)) * n_outputs
        out = np.zeros((size, size))
        for k in range(n_outputs):
            out[k::n_outputs, k::n_outputs] = self._gram(design, self._own_bends[:, k])
            if self.shares is not None:
                for other in range(k):
                    block = -self._gram(design, self.bends[:, k] * self.shares[:, other])
                    out[k::n_outputs, other::n_outputs] = block
                    out[other::n_outputs, k::n_outputs] = block
        if size == len(chosen):
            return out
        places = np.searchsorted(features, chosen // n_outputs) * n_outputs + chosen % n_outputs
        return out[places].take(places, axis=1)

    def sweeper(
        self, chosen: Ints, weights: Floats, gradient: Floats, l1: float, l2: float
    ) -> Sweeper:
        return ColumnSweeper(self, chosen, weights, gradient, l1, l2)

    def inverse(self, l2: float, budget: float) -> Inverse:
        problem = self.problem
        if problem.is_coupled and (cost := matrix_cost(problem, None, coupled=True)) <= budget / 2:
            matrix = self.matrix(np.arange(problem.n_weights))
            solve = _with_ridge(matrix, l2, problem.n_free)
            return Inverse(self._balanced(solve), True, cost)
        if (cost := matrix_cost(problem, None, coupled=False)) <= budget:
            return Inverse(self._balanced(self._blocks(l2)), not problem.is_coupled, cost)
        return Inverse(self._balanced(self.scaling(l2)), False, 1.0)

    def _balanced(self, solve: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        """Adding one number to all of a feature's weights leaves a multinomial loss as it was.

        A step keeps out of those directions, in which the optimum is zero and rounding is large.
        """
        if not self.problem.is_coupled:
            return solve

        def centred(vector: Floats) -> Floats:
            table = vector.reshape(-1, self.problem.n_outputs)
            return np.ravel(table - np.einsum("jk->j", table)[:, None] / table.shape[1])

        return lambda vector: centred(solve(centred(vector)))

    def _blocks(self, l2: float) -> Callable[[Floats], Floats]:
        n_outputs, n_free = self.problem.n_outputs, min(self.problem.n_free, 1)
        grams = (self._gram(self._design, factors) for factors in self._own_bends.T)
        solvers = [_with_ridge(gram, l2, n_free) for gram in grams]
        return lambda vector: np.column_stack(
            [solve(vector[k::n_outputs]) for k, solve in enumerate(solvers)]
        ).ravel()

    def _moments(self, factors: Floats) -> tuple[Floats, Floats, float]:
        """The columns' weighted sums of squares about their means, the means, and the weight."""
        squares, total = self._design.squares(factors), float(factors.sum()) or 1.0
        if not self.problem.n_free:
            return squares, np.zeros_like(squares), total
        means = self._design.transposed_times(factors[:, None])[:, 0] / total
        return np.maximum(squares - total * means**2, 1e-13 * squares), means, total

    def diagonal(self) -> Floats:
        return np.column_stack([self._moments(bends)[0] for bends in self._own_bends.T]).ravel()

    def scaling(self, l2: float) -> Callable[[Floats], Floats]:
        """The inverse if the features were uncorrelated about their means, and outputs alike."""
        spreads, means, total = self._moments(self._own_bends.mean(axis=1))
        spreads += 2 * l2
        scales = 1 / np.where(spreads > 0, spreads, 1.0)[:, None]

        def solve(vector: Floats) -> Floats:
            table = vector.reshape(-1, self.problem.n_outputs)
            if not self.problem.n_free:
                return np.ravel(table * scales)
            part = (table[:-1] - means[:, None] * table[-1]) * scales
            return np.append(part, table[-1] / total - means @ part)

        return solve


def _with_ridge(matrix: Floats, l2: float, n_free: int) -> Callable[[Floats], Floats]:
    penalised = np.arange(len(matrix) - n_free)
    matrix[penalised, penalised] += 2 * l2
    return factorise(matrix)
