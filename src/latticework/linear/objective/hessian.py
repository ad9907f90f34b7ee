"""The Hessian of a linear model's loss."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.objective.design import Design
from latticework.linear.objective.inverses import best_inverse, matrix_cost
from latticework.linear.objective.sweeper import ColumnSweeper
from latticework.optim.curvature import Hessian, Inverse, Sweeper

if TYPE_CHECKING:
    from latticework.linear.objective.problem import LinearProblem


class LinearHessian(Hessian):
    """Example i's Hessian in its scores is diag(bends[i]) - outer(bends[i], shares[i])."""

    def __init__(self, problem: "LinearProblem", bends: Floats) -> None:
        self.problem, self._design = problem, problem.design
        self.bends = bends * problem.sample_weights[:, None]
        self.shares = bends if problem.is_coupled else None

    @cached_property
    def own_bends(self) -> Floats:
        return self.bends if self.shares is None else self.bends * np.abs(1 - self.shares)

    def times(self, vector: Floats) -> Floats:
        scores = self.problem.scores(vector)
        if self.shares is not None:
            scores -= np.einsum("ik,ik->i", scores, self.shares)[:, None]
        scores *= self.bends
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
            out[k::n_outputs, k::n_outputs] = self.gram(design, self.own_bends[:, k])
            if self.shares is not None:
                for other in range(k):
                    block = -self.gram(design, self.bends[:, k] * self.shares[:, other])
                    out[k::n_outputs, other::n_outputs] = block
                    out[other::n_outputs, k::n_outputs] = block
        if size == len(chosen):
            return out
        places = np.searchsorted(features, chosen // n_outputs) * n_outputs + chosen % n_outputs
        return np.asarray(out[places].take(places, axis=1))

    def sweeper(
        self, chosen: Ints, weights: Floats, gradient: Floats, l1: float, l2: float
    ) -> Sweeper:
        return ColumnSweeper(self, chosen, weights, gradient, l1, l2)

    def inverse(self, l2: float, budget: float) -> Inverse:
        return best_inverse(self, l2, budget)

    def moments(self, factors: Floats) -> tuple[Floats, Floats]:
        """The columns' weighted sums of squares about their means, and those means."""
        squares, total = self._design.squares(factors), float(factors.sum()) or 1.0
        if not self.problem.n_free:
            return squares, np.zeros_like(squares)
        means = self._design.transposed_times(factors[:, None])[:, 0] / total
        return np.maximum(squares - total * means**2, 1e-13 * squares), means

    def diagonal(self) -> Floats:
        return np.column_stack([self.moments(bends)[0] for bends in self.own_bends.T]).ravel()
