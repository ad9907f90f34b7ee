"""The blocks of SDCA where each is a shard, and keeps the duals of its own examples."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.distributed.disk import DiskResidents, OnDisk
from latticework.distributed.problem import Part
from latticework.distributed.residents import Residents
from latticework.losses.dual_sweep import DualState
from latticework.losses.duals import DualBlock, Setting, group_starts, new_state


class ShardBlocks:
    """The `Blocks` of a Dask cluster, or of a corpus on disk. Only a block's own weights travel."""

    def __init__(self, cluster: Any, parts: Sequence[Any], n_weights: int) -> None:
        self._cluster, self._parts, self._n_weights = cluster, parts, n_weights
        kind = DiskResidents if isinstance(cluster, OnDisk) else Residents
        self._residents = kind(cluster, parts, _block)
        self.waves: Sequence[Sequence[int]] = self._residents.waves
        self._firsts = offsets_from_lengths(np.array([*self._from_each(_n_groups)]))
        self._places, self.n_groups = self._from_each(_places), int(self._firsts[-1])

    def _from_each(self, function: Callable[[Part], Any]) -> Sequence[Any]:
        found: Sequence[Any] = self._cluster.gather(self._cluster.map(function, self._parts))
        return found

    def exposures(self) -> tuple[Floats, Floats]:
        sums, n_having = np.zeros((2, self._n_weights), np.float32)
        for places, own in zip(self._places, self._from_each(_exposures), strict=True):
            sums[places] += own
            n_having[places] += 1
        return sums, n_having.clip(1, max(map(len, self.waves)))

    def places(self, block: int) -> Ints:
        places: Ints = self._places[block]
        return places

    def share_out(self, order: Ints) -> list[tuple[Ints, int]]:
        firsts, owners = self._firsts[:-1].tolist(), self._firsts.searchsorted(order, "right") - 1
        ends = np.cumsum(np.bincount(owners, minlength=len(firsts)))
        own = np.split(order[np.argsort(owners, kind="stable")], ends[:-1])
        return [(groups - first, first) for groups, first in zip(own, firsts, strict=True)]

    def begin(self, wave: Sequence[int], settings: list[Setting]) -> None:
        self._residents.make(_new_state, wave, [(each,) for each in settings])

    def call(self, method: Callable[..., Any], wave: Sequence[int], arguments: Any) -> list[Any]:
        return self._residents.call(method, wave, arguments)


def _n_groups(part: Part) -> int:
    return len(group_starts(part.problem)) - 1


def _places(part: Part) -> Ints | None:
    return part.places


def _exposures(part: Part) -> Any:
    return part.problem.exposures()


def _new_state(part: Part, setting: Setting) -> tuple[Setting, DualState]:
    return setting, new_state(part.problem, setting)


def _block(part: Part, state: tuple[Setting, DualState]) -> DualBlock:
    return DualBlock(part.problem, *state)
