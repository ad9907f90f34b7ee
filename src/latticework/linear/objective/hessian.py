"""The Hessian of a linear model's loss."""

from functools import cached_property

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.objective.design import Design
from latticework.linear.objective.inverses import (
    Solve,
    by_output,
    centred_over_outputs,
    diagonal_inverse,
    matrix_cost,
    row_matrix_cost,
    through_rows,
    with_ridge,
)
from latticework.linear.objective.summed_loss import SummedLoss
from latticework.linear.objective.sweeper import ColumnSweeper
from latticework.optim.curvature import Hessian, Inverse, Sweeper
from latticework.optim.regulariser import Regulariser


class LinearHessian(Hessian):
    """Example i's Hessian in its scores is diag(c) - outer(c, p).

    c is `curvatures[i]`, and p is `probabilities[i]`, which only the multinomial loss has.
    """

    def __init__(self, problem: SummedLoss, curvatures: Floats) -> None:
        self.problem, self._design = problem, problem.design
        self.curvatures = curvatures * problem.sample_weights[:, None]
        self.probabilities = curvatures if problem.is_coupled else None

    @cached_property
    def own_curvatures(self) -> Floats:
        """The diagonals of the examples' Hessians."""
        p = self.probabilities
        return self.curvatures if p is None else self.curvatures * np.abs(1 - p)

    def times(self, vector: Floats) -> Floats:
        scores = self.problem.scores(vector)
        if self.probabilities is not None:
            scores -= np.einsum("ik,ik->i", scores, self.probabilities)[:, None]
        scores *= self.curvatures
        return self.problem.pulled_back(scores)

    def gram(self, design: Design, factors: Floats) -> Floats:
        """One block of the Hessian, with the intercept last."""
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
            out[k::n_outputs, k::n_outputs] = self.gram(design, self.own_curvatures[:, k])
            if self.probabilities is not None:
                for other in range(k):
                    block = -self.gram(design, self.curvatures[:, k] * self.probabilities[:, other])
                    out[k::n_outputs, other::n_outputs] = block
                    out[other::n_outputs, k::n_outputs] = block
        if size == len(chosen):
            return out
        places = np.searchsorted(features, chosen // n_outputs) * n_outputs + chosen % n_outputs
        return np.asarray(out[places].take(places, axis=1))

    def sweeper(
        self, chosen: Ints, weights: Floats, gradient: Floats, l1: float, l2: float
    ) -> Sweeper:
        penalty = Regulariser(l1, l2, None, self.problem.n_free)
        return ColumnSweeper(
            self.problem, self.curvatures, self.probabilities, chosen, weights, gradient, penalty
        )

    def inverse(self, l2: float, budget: float) -> Inverse:
        solve, is_exact, cost = self._best_solve(l2, budget)
        return Inverse(centred_over_outputs(self.problem, solve), is_exact, cost)

    def _best_solve(self, l2: float, budget: float) -> tuple[Solve, bool, float]:
        problem, per_output = self.problem, self.own_curvatures.T
        if problem.is_coupled and (cost := matrix_cost(problem, None, coupled=True)) <= budget / 2:
            matrix = self.matrix(np.arange(problem.n_weights))
            return with_ridge(matrix, l2, problem.n_free), True, cost
        if (cost := matrix_cost(problem, None, coupled=False)) <= budget:
            grams = (self.gram(problem.design, each) for each in per_output)
            blocks = [with_ridge(gram, l2, min(problem.n_free, 1)) for gram in grams]
            return by_output(blocks), not problem.is_coupled, cost
        if l2 and (cost := row_matrix_cost(problem)) <= budget:
            return by_output([through_rows(problem, each, l2) for each in per_output]), False, cost
        return self.scaling(l2), False, 1.0

    def scaling(self, l2: float) -> Solve:
        """The inverse if the centred features were uncorrelated, and the outputs alike."""
        curvatures = self.own_curvatures.mean(axis=1)
        centred, means = self.moments(curvatures)
        total = float(curvatures.sum())
        return diagonal_inverse(centred + 2 * l2, means if self.problem.n_free else None, total)

    def moments(self, factors: Floats) -> tuple[Floats, Floats]:
        """The columns' weighted sums of squares about their means, and those means."""
        squares, total = self._design.squares(factors), float(factors.sum()) or 1.0
        if not self.problem.n_free:
            return squares, np.zeros_like(squares)
        means = self._design.transposed_times(factors[:, None])[:, 0] / total
        return np.maximum(squares - total * means**2, 1e-13 * squares), means

    def diagonal(self) -> Floats:
        return np.column_stack([self.moments(each)[0] for each in self.own_curvatures.T]).ravel()
