"""A training set as the compiled passes take it: a scorer, an oracle and arrays over places.

The passes know no structure and no weight layout. Each is compiled anew for each class of oracle
and of scorer, so that costs nothing when they run.
"""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inner
from latticework._jit.simd import LANES, load, prefetch, store
from latticework.arrays import Bools, Floats, Ints
from latticework.structures.oracles import Oracle
from latticework.structures.parts import Outputs

_ROUNDING = 1e-6  # relative, and wide enough for an oracle that computes in float32


class PlaceValues(NamedTuple):
    """`RowValues` for an example's padded scores. With no choices, every value is 0."""

    offsets: Ints  # (examples + 1,)
    choices: Ints  # int32 (rows,)
    values: Floats  # flat (distinct rows, width)
    width: int
    first_local: int

    @inner
    def add_to(self, i: int, scores: Floats) -> None:
        first, width = self.offsets[i], self.width
        for t in range(self.offsets[i + 1] - first if len(self.choices) else 0):
            at, row = self.first_local + t * width, self.choices[first + t] * width
            for j in range(0, width, LANES):
                store(scores, at + j, load(scores, at + j) + load(self.values, row + j))

    def at(self, i: int, place: int) -> float:
        if place < self.first_local or not len(self.choices):
            return 0.0
        row, column = divmod(np.uint32(place - self.first_local), np.uint32(self.width))
        return float(self.values[self.choices[self.offsets[i] + row] * self.width + column])


class Workspace(NamedTuple):
    """The data, and the buffers of one thread."""

    scorer: Any  # as `TableScorer`
    oracle: Oracle
    weights: Floats  # (examples,)
    gold: Outputs  # of places
    costs: PlaceValues
    allowed: PlaceValues
    is_partial: Bools  # (examples,)
    scores: Floats  # of one example
    spare: Floats  # likewise, and zero between uses
    output: Ints  # int32: the places of one example's output
    misses: Ints  # (1,): 1 + an example whose oracle fell short of a known output, or 0


@inner
def prefetch_example(data: Workspace, i: int) -> None:
    data.scorer.prefetch(i)
    start, stop = data.gold.starts[i], data.gold.starts[i + 1]
    for k in range(start, min(stop, start + 256), 16):
        prefetch(data.gold.parts, k)
    prefetch(data.costs.choices, data.costs.offsets[i])


@inner
def score_with_costs(data: Workspace, i: int, table: Floats, threshold: float) -> None:
    data.scorer.score(i, table, threshold, data.scores)
    data.costs.add_to(i, data.scores)


@inner
def note_miss(data: Workspace, i: int, shortfall: float, gold_score: float) -> bool:
    """Whether the oracle's result is below a known output's score by more than rounding."""
    is_miss = shortfall > _ROUNDING * (1 + abs(gold_score))
    if is_miss:
        data.misses[0] = i + 1
    return is_miss


@inner
def total_score(places: Ints, scores: Floats) -> float:
    total = 0.0
    for place in places:
        if place >= 0:
            total += scores[np.uint64(place)]
    return total


@inner
def add_indicators(places: Ints, amount: float, out: Floats) -> None:
    for place in places:
        if place >= 0:
            out[np.uint64(place)] += amount
