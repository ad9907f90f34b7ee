"""The structured losses as sums over shards, each of which stays on its worker."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.distributed.cluster import Cluster, added
from latticework.distributed.disk import OnDisk
from latticework.distributed.problem import Part, ShardedProblem, summed
from latticework.limits import MEMORY_MB
from latticework.losses.choice import for_log_loss, memory_load
from latticework.losses.margin import MarginLoss
from latticework.losses.merging import MergedDuals
from latticework.losses.shard_blocks import ShardBlocks
from latticework.optim.driver import Solver
from latticework.optim.problem import Duals
from latticework.optim.regulariser import Regulariser
from latticework.scoring.blocks import Layouts
from latticework.scoring.preconditioner import Moments


class ShardedLoss(ShardedProblem):
    def __init__(
        self, cluster: Cluster, parts: Sequence[Any], layout: Layouts, attributes: list[Ints]
    ) -> None:
        """`attributes` has, for each shard, its attributes' numbers in the layout's first block."""
        super().__init__(cluster, parts, layout.n_weights)
        self._layout, self._attributes = layout, attributes
        self._is_exact = self._everywhere("is_exact")

    def _everywhere(self, trait: str) -> bool:
        return all(self._cluster.gather(self._cluster.map(_trait, self._parts, trait)))

    @property
    def is_exact(self) -> bool:
        return self._is_exact

    def features(self) -> Ints:
        return self._layout.features

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        counts, sizes = np.zeros((2, len(self._layout.blocks[0].indptr) - 1))
        found, totals = self._cluster.gather(self._cluster.map(_moments, self._parts)), None
        for (first, *further), ids in zip(found, self._attributes, strict=True):
            counts[ids] += first.counts
            sizes[ids] += first.sizes
            own = [first._replace(counts=0, sizes=0), *further]
            totals = own if totals is None else list(map(added, totals, own))
        joined, *others = (Moments(*each) for each in totals or ())
        return self._layout.preconditioner(
            [joined._replace(counts=counts, sizes=sizes), *others], l2
        )


class ShardedLogLoss(ShardedLoss):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        sizes, loads = zip(
            *self._cluster.gather(self._cluster.map(_dual_size, self._parts)), strict=True
        )
        self.dual_bytes, self._loads = sum(sizes), loads

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        waves, homes = self._cluster.placement(len(self._parts))
        load = np.bincount(np.unique(homes, return_inverse=True)[1], self._loads).max()
        where = f", here on {len(waves[0])} of {len(homes)} shards at a time"
        if isinstance(self._cluster, OnDisk):
            where = f", here on {len(homes)} pieces on disk, to keep within {MEMORY_MB.variable}"
        return for_log_loss(self, regulariser, load, where, has_shards=True)

    def dual_curvature(self) -> float:
        return 0.0  # which keeps Catalyst out: its momentum and the lag of merging do not mix

    def duals(self, l1: float, l2: float, precise: bool) -> Duals:
        return MergedDuals(ShardBlocks(self._cluster, self._parts, self.n_weights), l1, l2, precise)


class ShardedHinge(MarginLoss, ShardedLoss):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.can_be_smoothed, self._first_parts = self._everywhere("can_be_smoothed"), self._parts

    def sweep(self, weights: Floats, wanted: bool) -> tuple[float, float, Floats]:
        sweep = partial(summed, partial(_sweep, self.temperature, wanted))
        loss, cost, gradient, misses = self._cluster.total_at(weights, sweep, self._parts)
        self._is_exact &= not misses
        return loss, cost, np.require(gradient, requirements=["W", "A"])

    def guess_hidden(self, rng: np.random.Generator) -> Self:
        """Each shard numbers its clusters in its own way, so this is a rougher guess than one's."""
        self._parts = self._cluster.map(_guessed, self._first_parts, int(rng.integers(2**31)))
        return self

    def impute(self, weights: Floats) -> Self:
        self._parts = self._cluster.map(_imputed, self._first_parts, self._cluster.hold(weights))
        return self

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        return super().preconditioner(l2 * self.temperature)


def _trait(part: Part, name: str) -> bool:
    return bool(getattr(part.problem, name))


def _dual_size(part: Part) -> tuple[int, float]:
    return part.problem.dual_bytes, memory_load(part.problem.dual_bytes)


def _moments(part: Part) -> Any:
    return part.problem.moments()


def _sweep(temperature: float, wanted: bool, part: Part, weights: Floats) -> tuple[Any, ...]:
    with part.in_use() as problem:
        loss, cost, gradient = problem.smoothed(temperature).sweep(part.own(weights), wanted)
    whole = np.zeros(len(weights) * wanted)
    if wanted:
        whole[part.places] = gradient
    return loss, cost, whole, int(not problem.is_exact)


def _guessed(part: Part, seed: int) -> Part:
    """A new part and not a changed one, so that the scheduler can make a lost worker's again."""
    return part.then(lambda loss: loss.guess_hidden(np.random.default_rng(seed)))


def _imputed(part: Part, weights: Floats) -> Part:
    return part.then(methodcaller("impute", part.own(weights)))
