"""A loss that is a sum over shards, each of which stays on its worker."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import Cluster, added
from latticework.optim.problem import Problem


class Part:
    """One shard's problem, whose weights are those at `places` in the whole vector, or all."""

    def __init__(self, make: Callable[[], Any], n_bytes: int, places: Ints | None = None) -> None:
        self._make, self._n_bytes = make, n_bytes
        self.places, self.problem, self._lock = places, make(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # The problem's buffers must be aligned, so they are made anew.
        return Part, (self._make, self._n_bytes, self.places)

    def __sizeof__(self) -> int:
        return self._n_bytes  # It tells Dask that a part is dear to move.

    def then(self, change: Callable[[Any], Any]) -> "Part":
        """A part whose problem is made anew, and then changed."""
        make = self._make
        return Part(lambda: change(make()), self._n_bytes, self.places)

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
        return float(self._cluster.total_at(weights, partial(summed, _value), self._parts)[0])

    def value_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        loss, gradient = self._cluster.total_at(weights, _value_and_gradient, self._parts)
        return loss, np.require(gradient, requirements=["W", "A"])


def _traits(part: Part) -> tuple[Any, ...]:
    p = part.problem
    return p.n_examples, p.convex, p.smooth, p.keeps_last, p.n_free


def summed(function: Callable[..., Any], parts: list[Part], *shared: Any) -> tuple[Any, ...]:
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
