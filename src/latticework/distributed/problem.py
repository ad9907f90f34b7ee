"""A loss that is a sum over shards, each of which stays on its worker."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import Cluster, added
from latticework.objectives.layout import WeightLayout
from latticework.objectives.linear import LinearProblem
from latticework.objectives.linear_inverses import diagonal_inverse
from latticework.objectives.preconditioner import ChainPreconditioner, Moments, moments_of
from latticework.optim.problem import Plane, Problem


class Part:
    """One shard's problem, whose weights are those at `places` in the whole vector, or all."""

    def __init__(self, make: Callable[[], Any], n_bytes: int, places: Ints | None = None) -> None:
        self._arguments = make, n_bytes, places
        self.places, self.problem, self._lock = places, make(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, self._arguments  # The problem's buffers must be aligned, so they are new.

    def __sizeof__(self) -> int:
        return self._arguments[1]  # It tells Dask that a part is dear to move.

    @contextmanager
    def in_use(self) -> Iterator[Any]:
        """A task of an abandoned pass may still be running on the same buffers."""
        with self._lock:
            yield self.problem

    def own(self, weights: Floats) -> Floats:
        return np.array(weights) if self.places is None else weights.take(self.places)


class ShardedProblem(Problem):
    def __init__(self, cluster: Cluster, parts: Sequence[Any], n_weights: int) -> None:
        self._cluster, self._parts, self.n_weights = cluster, parts, n_weights
        traits = cluster.gather(cluster.map(_traits, parts))
        counts, convex, smooth, keeps_last, n_free = zip(*traits, strict=True)
        self.n_examples, self.convex = sum(counts), all(convex)
        self.smooth, self.keeps_last, self.n_free = smooth[0], keeps_last[0], n_free[0]

    def value(self, weights: Floats) -> float:
        return float(self._cluster.total_at(weights, partial(_summed, _value), self._parts)[0])

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        loss, gradient = self._cluster.total_at(weights, _value_and_gradient, self._parts)
        return loss, np.require(gradient, requirements=["W", "A"])


class ShardedChain(ShardedProblem):
    def __init__(
        self, cluster: Cluster, parts: Sequence[Any], layout: WeightLayout, attributes: list[Ints]
    ) -> None:
        """`attributes` has, for each shard, its attributes' numbers in the whole layout."""
        super().__init__(cluster, parts, layout.n_weights)
        self._layout, self._attributes = layout, attributes

    def features(self) -> Ints:
        return self._layout.features

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        counts, sizes = np.zeros((2, len(self._layout.indptr) - 1))
        found = self._cluster.gather(self._cluster.map(_chain_moments, self._parts))
        for moments, ids in zip(found, self._attributes, strict=True):
            counts[ids] += moments.counts
            sizes[ids] += moments.sizes
        names = "n_tokens", "total", "dense_sizes", "gram"
        rest: Any = {name: sum(getattr(moments, name) for moments in found) for name in names}
        return ChainPreconditioner(Moments(counts=counts, sizes=sizes, **rest), self._layout, l2)


class ShardedLinear(ShardedProblem):
    def __init__(
        self, cluster: Cluster, parts: Sequence[Any], shape: tuple[int, int], intercept: bool
    ) -> None:
        """`shape` is (outputs, features)."""
        super().__init__(cluster, parts, shape[0] * (shape[1] + intercept))
        self._shape = shape

    def features(self) -> Ints:
        return np.repeat(np.arange(self._shape[1]), self._shape[0])

    def plane(self, weights: Floats, loss: float, gradient: Floats) -> Plane | None:
        """An intercept's duals must balance over all shards together, which takes two rounds."""
        if not self.n_free:
            return super().plane(weights, loss, gradient)
        (flows,) = self._cluster.total_at(weights, partial(_summed, _flows), self._parts)
        return Plane(*self._cluster.total_at(weights, partial(_summed, _plane), self._parts, flows))

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        total, sums, squares = self._cluster.total(partial(_summed, _linear_moments), self._parts)
        means = sums / total
        spreads = np.maximum(squares - total * means**2, 1e-13 * squares)
        return diagonal_inverse(spreads + 2 * l2, means if self.n_free else None, total)


def _traits(part: Part) -> tuple[Any, ...]:
    p = part.problem
    return p.n_examples, p.convex, p.smooth, p.keeps_last, p.n_free


def _summed(function: Callable[..., Any], parts: list[Part], *shared: Any) -> tuple[Any, ...]:
    return reduce(added, (function(part, *shared) for part in parts))


def _value(part: Part, weights: Floats) -> tuple[float]:
    with part.in_use() as problem:
        return (problem.value(part.own(weights)),)


def _value_and_gradient(parts: list[Part], weights: Floats) -> tuple[float, Floats]:
    total, whole = 0.0, np.zeros(len(weights))
    for part in parts:
        with part.in_use() as problem:
            loss, gradient = problem.value_and_gradient(part.own(weights))
        total += loss
        whole[slice(None) if part.places is None else part.places] += gradient
    return total, whole


def _chain_moments(part: Part) -> Moments:
    return moments_of(part.problem.data, len(part.problem.layout.indptr) - 1)


def _linear_moments(part: Part) -> tuple[float, Floats, Floats]:
    hessian = part.problem.bounding_hessian()
    bends = hessian.own_bends.mean(axis=1)
    (spreads, means), total = hessian.moments(bends), float(bends.sum())
    return total, total * means, spreads + total * means**2


def _flows(part: Part, weights: Floats) -> tuple[Floats]:
    problem: LinearProblem
    with part.in_use() as problem:
        duals = problem.multipliers(part.own(weights))
        return (problem.loss.flows(duals, problem.targets, problem.sample_weights),)


def _plane(part: Part, weights: Floats, flows: Floats) -> tuple[float, Floats]:
    with part.in_use() as problem:
        offset, slope = problem.plane_of(problem.multipliers(part.own(weights)), flows)
        return offset, slope
