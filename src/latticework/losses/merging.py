"""SDCA on blocks that each work on their own copy of the weights, and are merged between rounds.

The blocks may be threads, shards on a cluster, or pieces of a corpus on disk. CoCoA+ (Ma et al.
2015) adds up their changes, and has each block count its own several times over, for safety. That
stalls on frequent features: within a round a block's copy bends to suit its own examples, so their
duals hardly move. Here a frequent weight takes only a share of each change at once, and of what is
left the same share after each round. It is a proximal term with a strength for each weight, whose
centre follows the point. A rare weight has a share near 1, and is merged once in a pass.

The same share keeps one example from jolting the frequent weights, so a single block gains too.
"""

import math
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.losses.duals import DualBlock, Setting, group_starts, new_state
from latticework.losses.problem import PartsLoss
from latticework.optim.penalties.norms import soft_threshold
from latticework.optim.problem import Duals

# A weight's stiffness is its loss's curvature over its penalty's. Chosen on chunks and entities.
_VARIANCE = 0.05  # of a label near the optimum
_FREQUENT = 3.0  # the stiffness from which a weight is merged after every round
_SOFT = 0.2  # a weight's share is the cube root of 1 / (1 + stiffness / _SOFT)
_RARE_OVERLAP = 0.7  # the odds that another block changes a rare weight too, over its stiffness
_MOST_ROUNDS = 16  # in a pass
_MANY_VISITS = 3  # of one group in a pass
_CATCH_UPS = 6  # in a pass, if blocks take turns. Their duals answer late, so more would oscillate
_FIRST_SUM, _SUM_EVERY = 10, 5  # passes before the duals are summed afresh
_FEWEST_SHIFTS = 16  # of a warm start's offset


class Blocks(Protocol):
    """Where the blocks live. Each has a number, and those of one wave run at once."""

    waves: Sequence[Sequence[int]]
    n_groups: int

    def exposures(self) -> tuple[Floats, Any]:
        """Each weight's `PartsLoss.exposures`, and how many blocks of a wave can have it."""

    def places(self, block: int) -> Ints | slice:
        """Of a block's weights, among all."""

    def share_out(self, order: Ints) -> list[tuple[Ints, int]]:
        """For each block, its groups in this order, and the number among all of its group 0."""

    def begin(self, wave: Sequence[int], settings: list[Setting]) -> None:
        """Give these blocks duals of zero."""

    def call(self, method: Callable[..., Any], wave: Sequence[int], arguments: Any) -> list[Any]:
        """A method of `DualBlock` on these blocks, each with its own tuple of arguments."""


class ThreadBlocks:
    """Threads share the duals, so each pass can deal the examples out afresh."""

    def __init__(self, loss: PartsLoss, n_threads: int) -> None:
        self._loss, self._sizes = loss, np.diff(loss.data.matrix.offsets[group_starts(loss)])
        self.n_groups = len(self._sizes)
        self.waves: Sequence[Sequence[int]] = [range(n_threads)]
        self._blocks: list[DualBlock] = []
        # A round is too short to start threads for. These start when needed, and end with the fit.
        self._pool = ThreadPoolExecutor(max(n_threads - 1, 1))
        weakref.finalize(self, self._pool.shutdown)

    def exposures(self) -> tuple[Floats, int]:
        return self._loss.exposures(), len(self.waves[0])

    def places(self, block: int) -> slice:
        return slice(None)

    def share_out(self, order: Ints) -> list[tuple[Ints, int]]:
        """Equal work for each. The groups with many visits go to as few threads as possible.

        They are often near copies, and two threads that both mended one mistake would overshoot.
        """
        if len(self._blocks) == 1:
            return [(order, 0)]
        visits, owners = np.bincount(order, minlength=self.n_groups), np.zeros(self.n_groups, int)
        owners[order] = np.arange(len(order)) % len(self._blocks)  # at random
        ranked = np.argsort(np.where(visits > _MANY_VISITS, -visits, owners), kind="stable")
        work = np.cumsum((visits * self._sizes)[ranked])
        owners[ranked] = np.maximum(work - 1, 0) * len(self._blocks) // max(work[-1], 1)
        return [(order[owners[order] == k], 0) for k in self.waves[0]]

    def begin(self, wave: Sequence[int], settings: list[Setting]) -> None:
        state = new_state(self._loss, settings[0])
        self._blocks = [DualBlock(self._loss, each, state) for each in settings]

    def call(self, method: Callable[..., Any], wave: Sequence[int], arguments: Any) -> list[Any]:
        others = [self._pool.submit(method, self._blocks[k], *arguments[k]) for k in wave[1:]]
        return [method(self._blocks[0], *arguments[0]), *(each.result() for each in others)]


class MergedDuals(Duals):
    """The point is the one that the duals imply, but for a `_lag`."""

    def __init__(
        self, blocks: Blocks, l1: float, l2: float, precise: bool, lags: bool = True
    ) -> None:
        self._blocks, self._level = blocks, l1 / (2 * l2)
        dtype = np.float64 if precise else np.float32
        exposures, n_sharing = blocks.exposures()
        stiffness = np.minimum(
            exposures * np.float32(lags * _VARIANCE / (2 * l2)), np.float32(1e30)
        )
        self._frequent = np.flatnonzero(stiffness > _FREQUENT)
        self._shares = (1 / np.cbrt(1 + stiffness / np.float32(_SOFT))).astype(dtype)
        wanted = min(math.sqrt(stiffness.max(initial=0)) / 4, _MOST_ROUNDS)
        self._n_rounds = max(math.ceil(wanted / len(blocks.waves)), 1)  # of a wave
        overlaps = _overlaps(stiffness, n_sharing, self._frequent)
        gains = (overlaps * self._shares).astype(np.float32)

        self._ranks = np.full(len(gains), -1, np.int32)  # among the frequent weights
        self._ranks[self._frequent] = np.arange(len(self._frequent))
        for wave in blocks.waves:
            places = map(blocks.places, wave)
            own = (
                (gains[each], overlaps[each], np.flatnonzero(self._ranks[each] >= 0))
                for each in places
            )
            blocks.begin(wave, [Setting(l1, l2, dtype, *each) for each in own])

        self._point, self._mean, self._lag = np.zeros((3, len(self._shares)), dtype)
        self.distances = np.zeros(blocks.n_groups)
        self._until_sum = math.inf if precise else _FIRST_SUM

    def visit(self, order: Ints, damping: float) -> None:
        if self._until_sum <= 0:
            self._sum_afresh()
        self._until_sum -= 1
        self._pass(order, damping, min(len(self._blocks.waves), 2), None)

    def _sum_afresh(self) -> None:
        """In float32, a frequent weight loses many tiny changes of one sign. This recovers them."""
        np.negative(self._point, out=self._lag)
        shared_out = self._blocks.share_out(np.arange(len(self.distances)))
        for wave in self._blocks.waves:
            found = self._blocks.call(DualBlock.implied, wave, [shared_out[k][:1] for k in wave])
            for block, own in zip(wave, found, strict=True):
                self._lag[self._blocks.places(block)] += own
        self._until_sum = _SUM_EVERY

    def visit_and_shift(self, order: Ints, damping: float, offset: Floats) -> None:
        n_laps = min(math.ceil(_FEWEST_SHIFTS / len(self._blocks.waves)), 4 * self._n_rounds)
        self._pass(order, damping, n_laps, offset / (n_laps * len(self._blocks.waves)))

    def _pass(self, order: Ints, damping: float, n_laps: int, offset: Floats | None) -> None:
        """Every wave comes once in a lap, and the offset is added before each."""
        n_rounds, frequent = math.ceil(self._n_rounds / n_laps), self._frequent
        waves, rng = (
            self._blocks.waves,
            np.random.default_rng(order[:8]),
        )  # Fixed turns would resonate.
        shared_out, start = self._blocks.share_out(order), self._mean
        start[:] = self._point
        lag, total = self._lag[frequent], np.zeros(len(frequent), start.dtype)
        for lap in range(n_laps):
            for wave in (waves[k] for k in rng.permutation(len(waves))):
                if offset is not None:
                    self._point += offset
                    start += offset
                own = [shared_out[block] for block in wave]
                own = [(np.array_split(groups, n_laps)[lap], first) for groups, first in own]
                total += self._wave(wave, own, damping, n_rounds, lag)
        merged, moved = self._point[frequent], self._point - start
        start += self._point
        start /= 2
        self._point += _catch_up(self._lag, moved, self._shares, 1.0)
        self._point[frequent], self._lag[frequent] = merged, lag
        self._mean[frequent] = total / (n_laps * len(self._blocks.waves))

    def _wave(
        self,
        wave: Sequence[int],
        orders: list[tuple[Ints, int]],
        damping: float,
        n_rounds: int,
        lag: Floats,
    ) -> Floats:
        """Returns the mean of the frequent weights over the rounds. `lag` is theirs."""
        places = [self._blocks.places(block) for block in wave]
        ranks = [self._ranks_of(each) for each in places]
        pieces = [np.array_split(groups, n_rounds) for groups, _ in orders]
        frequent, shares = self._point[self._frequent], self._shares[self._frequent]
        total, n_waves = np.zeros_like(lag), len(self._blocks.waves)
        pace = min(_CATCH_UPS / (n_waves * self._n_rounds), 1.0) if n_waves > 1 else 1.0
        for k in range(n_rounds):
            points = [None if k else self._point[each].copy() for each in places]
            arguments = [
                (own[k], damping, frequent[rank], point, k == n_rounds - 1)
                for own, rank, point in zip(pieces, ranks, points, strict=True)
            ]
            found, moved = self._blocks.call(DualBlock.step, wave, arguments), np.zeros_like(lag)
            for j, changes in enumerate(found):
                self.distances[orders[j][1] + pieces[j][k]] = changes.distances
                moved[ranks[j]] += changes.frequent
                if changes.others is not None:
                    self._point[places[j]] += changes.others
            frequent = frequent + moved + _catch_up(lag, moved, shares, pace)
            total += frequent
        self._point[self._frequent] = frequent
        return total / n_rounds

    def _ranks_of(self, places: Ints | slice) -> Ints | slice:
        return places if isinstance(places, slice) else (ranks := self._ranks[places])[ranks >= 0]

    def shift(self, offset: Floats) -> None:
        self._point += offset
        self._until_sum = math.inf  # The duals alone no longer give the point.

    def adopt(self, weights: Floats) -> Floats:
        level, implied = self._level, np.zeros(len(weights))
        self._point[:] = weights + level * np.sign(weights)
        shared_out = self._blocks.share_out(np.arange(len(self.distances)))
        for wave in self._blocks.waves:
            own = [(*shared_out[block], self._blocks.places(block)) for block in wave]
            arguments = [(groups, self._point[places]) for groups, _, places in own]
            found = self._blocks.call(DualBlock.adopt, wave, arguments)
            for (groups, first, places), (distances, change) in zip(own, found, strict=True):
                self.distances[first + groups] = distances
                implied[places] += change
        # A zero weight stays zero anywhere below the threshold.
        np.copyto(self._point, np.clip(implied, -level, level), "same_kind", where=weights == 0)
        implied -= self._point
        return implied

    def average(self) -> Floats:
        return self._weights_of(self._mean)

    def weights(self) -> Floats:
        return self._weights_of(self._point)

    def _weights_of(self, point: Floats) -> Floats:
        weights = point.astype(np.float64)
        return soft_threshold(weights, self._level) if self._level else weights


def _catch_up(lag: Floats, moved: Floats, shares: Floats, pace: float) -> Floats:
    """Weights have `moved` by their shares of a change. Returns their shares of all that lags."""
    lag += moved / shares
    lag -= moved
    later = shares * lag
    later *= pace
    lag -= later
    return later


def _overlaps(stiffness: Floats, n_sharing: Any, frequent: Ints) -> Floats:
    """How many blocks make the same change to a weight at once: all, if it is frequent."""
    chances = _RARE_OVERLAP * stiffness
    chances /= 1 + chances
    chances[frequent] = 1
    overlaps: Floats = (1 + (n_sharing - 1) * chances).astype(np.float32)
    return overlaps
