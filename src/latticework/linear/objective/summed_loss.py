"""The summed loss of a linear model: its values, gradients and affine lower bounds."""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.kernels.examples import LinearSum
from latticework.linear.objective.design import Design
from latticework.linear.objective.losses import Loss, Multinomial, Perceptron
from latticework.linear.objective.working_columns import WorkingColumns
from latticework.optim.curvature import CurvedProblem
from latticework.optim.finite_sum import take_steps
from latticework.optim.problem import ExampleSteps, LowerBound


class _Point(NamedTuple):
    weights: Floats
    scores: Floats
    loss: float
    duals: Floats


class SummedLoss(CurvedProblem):
    """The weights are a (features, outputs) table in row order, and then any intercepts."""

    has_examples = True

    def __init__(
        self, design: Design, loss: Loss, targets: Floats, sample_weights: Floats, intercept: bool
    ) -> None:
        self.design, self.loss = design, loss
        self.targets, self.sample_weights = targets, sample_weights
        self.n_examples, self.n_outputs = targets.shape
        self.n_free = self.n_outputs * intercept
        self.n_weights = self.n_outputs * design.shape[1] + self.n_free
        self.smooth, self.keeps_last = loss.smooth, isinstance(loss, Perceptron)
        self.is_coupled, self.flattens = isinstance(loss, Multinomial), loss.flattens
        self.dual_bytes = targets.nbytes
        self._last: _Point | None = None
        self._columns: WorkingColumns | None = None

    def scores(self, weights: Floats) -> Floats:
        table, width = weights.reshape(-1, self.n_outputs), self.design.shape[1]
        scores = self._columns.times(table[:width]) if self._columns else None
        if scores is None:
            is_zero = not weights.any()
            scores = np.zeros_like(self.targets) if is_zero else self.design.times(table[:width])
        if self.n_free:
            scores += table[width]
        return scores

    def pulled_back(self, factors: Floats) -> Floats:
        """From a gradient in the scores to the one in the weights."""
        table = self.design.transposed_times(factors)
        return np.append(table, np.einsum("ik->k", factors)) if self.n_free else table.ravel()

    def _total(self, terms: Floats) -> float:
        return float((self.sample_weights @ terms).sum())

    def _at(self, weights: Floats) -> _Point:
        """Solvers ask for a point's value, gradient, lower bound and Hessian in turn."""
        if self._last is None or not np.array_equal(weights, self._last.weights):
            with np.errstate(all="ignore"):  # a wild trial point gives a loss that is not finite
                scores = self.scores(weights)
                terms, duals = self.loss.evaluate(scores, self.targets)
                self._last = _Point(weights.copy(), scores, self._total(terms), duals)
        return self._last

    def value(self, weights: Floats) -> float:
        return self._at(weights).loss

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        point = self._at(weights)
        with np.errstate(all="ignore"):
            return point.loss, self.pulled_back(point.duals * self.sample_weights[:, None])

    def multipliers(self, weights: Floats) -> Floats:
        return self._at(weights).duals

    def lower_bound(self, weights: Floats, loss: float, gradient: Floats) -> LowerBound | None:
        if self.n_free:
            return self.lower_bound_from(self.multipliers(weights))
        return super().lower_bound(weights, loss, gradient)

    def lower_bound_from(self, multipliers: Floats, dual_sums: Floats | None = None) -> LowerBound:
        """`dual_sums` are those of all shards, if this problem is one of several."""
        with np.errstate(all="ignore"):
            if self.n_free:
                if dual_sums is None:
                    dual_sums = self.loss.dual_sums(multipliers, self.targets, self.sample_weights)
                multipliers = self.loss.balanced(multipliers, self.targets, dual_sums)
            slope = self.design.transposed_times(multipliers * self.sample_weights[:, None])
            return LowerBound(self.offset_of(multipliers), slope.ravel())

    def offset_of(self, duals: Floats) -> float:
        near = np.zeros_like(duals) if self._last is None else self._last.scores
        offset = -self._total(self.loss.conjugate(duals, self.targets, near))
        return offset if math.isfinite(offset) else -math.inf

    @cached_property
    def row_gram(self) -> Floats:
        return self.design.row_gram()

    def null_weights(self) -> Floats:
        """Zeros, and the intercepts that are best beside them."""
        weights = np.zeros(self.n_weights)
        if self.n_free:
            weights[-self.n_free :] = self.loss.best_constants(self.targets, self.sample_weights)
        return weights

    def columns(self, features: Ints) -> WorkingColumns:
        """At least these columns."""
        self._columns = self._columns or WorkingColumns(self.design, centred=bool(self.n_free))
        self._columns.fetch(features)
        return self._columns

    def features(self) -> Ints:
        return np.repeat(np.arange(self.design.shape[1]), self.n_outputs)

    def largest_curvature(self) -> float:
        """Of the loss in a score."""
        return self.loss.bound

    def example_smoothness(self) -> Floats:
        sizes = self.sample_weights * (self.design.norms + bool(self.n_free))
        return self.largest_curvature() * sizes

    def stiffness(self, l2: float) -> float:
        """How much a typical example's loss curves, beside the penalty."""
        return float(self.example_smoothness().mean()) / (2 * l2)

    def linear_sum(self, memory: bool) -> LinearSum:
        return LinearSum(
            self.design.rows,
            self.loss.kind,
            self.loss.delta,
            self.targets,
            self.sample_weights,
            np.zeros((self.n_examples * memory, self.n_outputs)),
            np.zeros(self.n_outputs),
        )

    def example_steps(self, memory: bool) -> ExampleSteps:
        touched = self.design.touched(self.n_outputs, bool(self.n_free))
        return ExampleSteps(partial(take_steps, self.linear_sum(memory)), touched)
