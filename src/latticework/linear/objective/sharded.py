"""A linear model's loss as a sum over shards."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part, ShardedProblem, summed
from latticework.linear.objective.inverses import diagonal_inverse
from latticework.linear.objective.problem import LinearProblem
from latticework.optim.problem import LowerBound


class ShardedLinear(ShardedProblem):
    def __init__(
        self, cluster: Cluster, parts: Sequence[Any], shape: tuple[int, int], intercept: bool
    ) -> None:
        """`shape` is (outputs, features)."""
        super().__init__(cluster, parts, shape[0] * (shape[1] + intercept))
        self._shape = shape

    def features(self) -> Ints:
        return np.repeat(np.arange(self._shape[1]), self._shape[0])

    def lower_bound(self, weights: Floats, loss: float, gradient: Floats) -> LowerBound | None:
        """An intercept's duals must balance over all shards together, which takes two rounds."""
        if not self.n_free:
            return super().lower_bound(weights, loss, gradient)
        (dual_sums,) = self._cluster.total_at(weights, partial(summed, _dual_sums), self._parts)
        return LowerBound(
            *self._cluster.total_at(weights, partial(summed, _lower_bound), self._parts, dual_sums)
        )

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        total, sums, squares = self._cluster.total(partial(summed, _linear_moments), self._parts)
        means = sums / total
        centred = np.maximum(squares - total * means**2, 1e-13 * squares)
        return diagonal_inverse(centred + 2 * l2, means if self.n_free else None, total)


def _linear_moments(part: Part) -> tuple[float, Floats, Floats]:
    hessian = part.problem.bounding_hessian()
    curvatures = hessian.own_curvatures.mean(axis=1)
    (centred, means), total = hessian.moments(curvatures), float(curvatures.sum())
    return total, total * means, centred + total * means**2


def _dual_sums(part: Part, weights: Floats) -> tuple[Floats]:
    problem: LinearProblem
    with part.in_use() as problem:
        duals = problem.multipliers(part.own(weights))
        return (problem.loss.dual_sums(duals, problem.targets, problem.sample_weights),)


def _lower_bound(part: Part, weights: Floats, dual_sums: Floats) -> tuple[float, Floats]:
    with part.in_use() as problem:
        offset, slope = problem.lower_bound_from(problem.multipliers(part.own(weights)), dual_sums)
        return offset, slope
