"""A structured loss that is a sum over shards."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part, ShardedProblem
from latticework.scoring.layout import WeightLayout
from latticework.scoring.preconditioner import ChainPreconditioner, Moments, moments_of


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


def _chain_moments(part: Part) -> Moments:
    return moments_of(part.problem.data, len(part.problem.layout.indptr) - 1)
