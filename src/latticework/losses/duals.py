"""The dual blocks of the log loss, for dual-free SDCA (Shalev-Shwartz 2016).

Exact SDCA would keep a distribution over outputs, and needs its entropy. This keeps one number for
each part: the example's running gradient in its scores. The weights are a linear function of those.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows
from latticework._jit.simd import LANES, full, lane_sum, load, prefetch, store
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.losses.problem import PartsLoss
from latticework.losses.workspace import (
    Workspace,
    add_indicators,
    prefetch_example,
    score_with_costs,
)
from latticework.optim.penalties.norms import soft_threshold
from latticework.optim.problem import Duals


class _State(NamedTuple):
    running: Floats  # every example's places, end to end
    squared_norms: Floats  # (rows,): of the sparse attributes
    distances: Floats  # (examples,): how far each was from its fresh gradient at its last visit
    dampings: Floats  # (examples,): each one's own factor on the estimated curvature
    trail: Floats  # like the gold outputs: the direction of the last visit, at their places
    one_label_per_row: bool


class RunningGradients(Duals):
    def __init__(self, loss: PartsLoss, l1: float, l2: float, dtype: DTypeLike) -> None:
        self._data, self._slots, self._l1, self._l2 = (
            loss.workspace(dtype),
            loss.layout.slots,
            l1,
            l2,
        )
        self._table = aligned_zeros(loss.layout.table_size, dtype)
        self._sum, self._count = np.zeros_like(self._table), 0
        self._state = _State(
            running=aligned_zeros(loss.n_places, dtype),
            squared_norms=loss.squared_norms(),
            distances=np.zeros(loss.n_examples),
            dampings=np.full(loss.n_examples, 1.2),
            trail=np.zeros(len(loss.gold.parts), dtype),
            one_label_per_row=loss.data.structure.one_label_per_row and not loss.data.further,
        )
        self.distances = np.zeros(loss.n_examples)

    def visit(self, order: Ints, damping: float) -> None:
        self._sweep(order, damping, self._table)

    def _sweep(self, order: Ints, damping: float, target: Floats) -> None:
        dual_sweep(self._data, self._state, order, self._table, target, self._l1, self._l2, damping)
        self.distances = self._state.distances * self._data.weights

    def shift(self, offset: Floats) -> None:
        self._table[self._slots] += offset

    def adopt(self, weights: Floats) -> Floats:
        slots, level = self._slots, self._l1 / (2 * self._l2)
        self._table[slots] = point = weights + level * np.sign(weights)
        implied = np.zeros_like(self._table)
        self._sweep(np.arange(len(self.distances)), 0.0, implied)
        # A zero weight stays zero anywhere below the threshold.
        point = np.where(weights == 0, np.clip(implied[slots], -level, level), point)
        self._table[slots] = point
        offset: Floats = implied[slots] - point
        return offset

    def remember(self) -> None:
        self._sum += self._table
        self._count += 1

    def average(self) -> Floats:
        weights = self._weights_of(self._sum, self._count)
        self._sum.fill(0)
        self._count = 0
        return weights

    def weights(self) -> Floats:
        return self._weights_of(self._table, 1)

    def _weights_of(self, table: Floats, count: int) -> Floats:
        point = np.divide(table.take(self._slots), count, dtype=np.float64)
        return soft_threshold(point, self._l1 / (2 * self._l2))


@kernel
def dual_sweep(
    data: Workspace,
    state: _State,
    order: Ints,
    table: Floats,
    target: Floats,
    l1: float,
    l2: float,
    damping: float,
) -> None:
    """Visit the examples in `order`, moving each running gradient toward the fresh one.

    The table holds -(summed running gradients) / (2 l2), and its soft threshold is the weights.
    The step 1 / (1 + damping * curvature / (2 l2)) estimates SDCA's exact line search. It is a
    heuristic, so the caller has to watch the objective. Changes go to `target`, which is the table
    itself except in a warm start.
    """
    scorer, first_local = data.scorer, data.costs.first_local
    for visit, i in enumerate(order):
        running, size = state.running[scorer.start(i) :], scorer.size(i)
        prefetch_example(data, order[min(visit + 1, len(order) - 1)])
        add_indicators(data.gold.of(i), 1.0, data.spare)
        score_with_costs(data, i, table, l1 / (2 * l2))
        for j in range(first_local, min(size, first_local + 1024), LANES):
            prefetch(running, j)
        data.oracle.marginals(i, data.scores)
        for j in range(0, min(first_local, 1024), LANES):
            prefetch(running, j)
        norm, variance, curvature = _differences(data, state, i, running)
        state.distances[i] = np.sqrt(norm)
        if not norm > 0:
            continue
        _adapt_damping(data, state, i)
        scorer.project(i, data.scores)
        curvature += variance * scorer.projected_norm() / norm
        reach = data.weights[i] / (2 * l2)
        step = 1 / (1 + damping * state.dampings[i] * reach * max(curvature, 0.0) / norm)
        add_rows(data.scores, size, step, running)
        scorer.add(i, data.scores, -step * reach, target)


@inner
def _differences(
    data: Workspace, state: _State, i: int, running: Floats
) -> tuple[float, float, float]:
    """Turn the marginals into d, the fresh gradient less the running one.

    Over the local parts, it returns |d|^2, the summed variances of each row's d . indicators, and
    that sum weighted by the rows' squared norms. The variance is taken halfway between the fresh
    marginals and the running ones. It is exact for a row with one label. Otherwise a row's parts
    count as independent, and twice.
    """
    offsets, width, first_local = data.costs.offsets, data.costs.width, data.costs.first_local
    zero = full(running, 0)
    squares, variances, weighted = zero, zero, zero
    mean_squares = weighted_mean_squares = 0.0
    for t in range(offsets[i + 1] - offsets[i]):
        at, first, second = first_local + t * width, zero, zero
        for j in range(at, at + width, LANES):
            fresh = load(data.scores, j)
            change = _take_difference(data, running, j)
            halfway = fresh - full(fresh, 0.5) * change
            moment = halfway * change
            if not state.one_label_per_row:
                moment = full(fresh, 2) * moment * (full(fresh, 1) - halfway)
            first += moment
            second += moment * change
            squares += change * change
        squared_norm = state.squared_norms[offsets[i] + t]
        variances += second
        weighted += second * full(second, squared_norm)
        if state.one_label_per_row:
            mean = lane_sum(first)
            mean_squares += mean * mean
            weighted_mean_squares += mean * mean * squared_norm
    for j in range(0, first_local, LANES):
        _take_difference(data, running, j)
    return (
        float(lane_sum(squares)),
        lane_sum(variances) - mean_squares,
        lane_sum(weighted) - weighted_mean_squares,
    )


@inner
def _take_difference(data: Workspace, running: Floats, j: int) -> Any:
    """For one vector. It clears the gold output's indicators, which are in `data.spare`."""
    change = load(data.scores, j) - load(running, j) - load(data.spare, j)
    store(data.scores, j, change)
    store(data.spare, j, full(change, 0))
    return change


@inner
def _adapt_damping(data: Workspace, state: _State, i: int) -> None:
    """Damp an example more if its direction has turned back since its last visit, and else less.

    This corrects what the curvature estimate leaves out: rows that share attributes, and parts
    that change together.
    """
    product = new_size = old_size = 0.0
    for k in range(np.uint64(data.gold.starts[i]), np.uint64(data.gold.starts[i + 1])):
        if data.gold.parts[k] < data.costs.first_local:
            break  # The local parts come first.
        new, old = np.float64(data.scores[np.uint64(data.gold.parts[k])]), state.trail[k]
        state.trail[k] = new
        product += new * old
        new_size += new * new
        old_size += old * old
    if new_size * old_size > 0:
        cosine = product / np.sqrt(new_size * old_size)
        factor = np.exp(-cosine * (0.4 if cosine < 0 else 0.2))
        state.dampings[i] = max(state.dampings[i] * factor, 0.36)
