"""The steps of dual-free SDCA (Shalev-Shwartz 2016) on the log loss.

Exact SDCA would keep a distribution over outputs, and needs its entropy. This keeps one number for
each part: the running gradient in the scores. The weights are a linear function of those. Shared
parts may be many more than an example's own, so a group of examples keeps just their sum.
"""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows
from latticework._jit.simd import LANES, full, lane_sum, load, maximum, prefetch, store
from latticework.arrays import Floats, Ints
from latticework.losses.workspace import (
    Workspace,
    add_indicators,
    prefetch_example,
    score_with_costs,
)

# The curvature's estimate takes rows for independent. A large change is of whole spans, whose rows
# change together, and a step that overshoots there upsets other examples in turn. Above this
# squared distance the estimate grows in proportion.
_WHOLE_SPAN = 12.0


class DualState(NamedTuple):
    groups: Ints  # (groups + 1,): each one's first example
    local: Floats  # every example's running gradient at its local places, end to end
    shared: Floats  # (groups, shared places): weighted sums of running gradients
    dampings: Floats  # (examples,): each one's own factor on the estimated curvature
    trail: Floats  # like the gold outputs: the direction of the last visit, at their places
    squared_norms: Floats  # (rows,): of the sparse attributes, times their gains
    one_label_per_row: bool


@kernel
def dual_sweep(
    data: Workspace,
    state: DualState,
    order: Ints,
    table: Floats,
    target: Floats,
    pooled: Floats,  # zeros (2, shared places): for a group's fresh gradients, and for their sizes
    distances: Floats,  # result, like `order`: how far a group was from its fresh gradient
    l1: float,
    l2: float,
    damping: float,
) -> None:
    """Visit the groups in `order`, moving each running gradient toward the fresh one.

    The table holds -(summed running gradients) / (2 l2), and its soft threshold is the weights.
    The step 1 / (1 + damping * curvature / (2 l2)) estimates SDCA's exact line search. It is a
    heuristic, so the caller has to watch the objective. Changes go to `target`, which is the table
    itself except in a warm start.
    """
    for visit, group in enumerate(order):
        first, last, steps, squares = state.groups[group], state.groups[group + 1], 0.0, 0.0
        following = state.groups[order[min(visit + 1, len(order) - 1)]]
        shared = state.shared[group * data.costs.first_local :]
        for i in range(first, last):
            prefetch_example(data, i + 1 if i + 1 < last else following)
            _find_marginals(data, state, i, table, l1 / (2 * l2), shared)
            _pool_shared(data, pooled, data.weights[i])
            step, norm = _local_step(data, state, i, target, l2, damping)
            steps, squares = steps + step, squares + data.weights[i] ** 2 * norm
        distances[visit] = np.sqrt(squares)
        _shared_step(data, pooled, shared, target, l2, damping, steps / (last - first))


@inner
def _running(data: Workspace, state: DualState, i: int) -> Floats:
    return state.local[data.scorer.start(i) - i * data.costs.first_local :]


@inner
def _find_marginals(
    data: Workspace, state: DualState, i: int, table: Floats, threshold: float, shared: Floats
) -> None:
    """Into `data.scores`, and the gold indicators into `data.spare`. The duals load meanwhile."""
    first_local, running = data.costs.first_local, _running(data, state, i)
    add_indicators(data.gold.of(i), 1.0, data.spare)
    score_with_costs(data, i, table, threshold)
    for j in range(0, min(data.scorer.size(i) - first_local, 1024), LANES):
        prefetch(running, j)
    data.oracle.marginals(i, data.scores)
    for j in range(0, min(first_local, 1024), LANES):
        prefetch(shared, j)


@inner
def _fresh_gradient(data: Workspace, j: int) -> Any:
    """For one vector. It clears the gold output's indicators."""
    fresh = load(data.scores, j) - load(data.spare, j)
    store(data.spare, j, full(fresh, 0))
    return fresh


@inner
def _pool_shared(data: Workspace, pooled: Floats, weight: float) -> None:
    size = data.costs.first_local
    for j in range(0, size, LANES):
        fresh = _fresh_gradient(data, j) * full(pooled, weight)
        store(pooled, j, load(pooled, j) + fresh)
        store(pooled, size + j, load(pooled, size + j) + maximum(fresh, full(fresh, 0) - fresh))


@inner
def _local_step(
    data: Workspace, state: DualState, i: int, target: Floats, l2: float, damping: float
) -> tuple[float, float]:
    """Returns the step's length, and the squared distance to the fresh gradient."""
    scorer, first_local, running = data.scorer, data.costs.first_local, _running(data, state, i)
    norm, variance, curvature = _differences(data, state, i, running)
    if not norm > 0:
        return 1.0, 0.0
    _adapt_damping(data, state, i)
    scorer.project(i, data.scores)
    curvature += variance * scorer.projected_norm() / norm
    curvature *= max(norm / _WHOLE_SPAN, 1.0)
    reach = data.weights[i] / (2 * l2)
    step = 1 / (1 + damping * state.dampings[i] * reach * max(curvature, 0.0) / norm)
    add_rows(data.scores[first_local:], scorer.size(i) - first_local, step, running)
    scorer.add_local(i, data.scores, -step * reach, target)
    return float(step), norm


@inner
def _shared_step(
    data: Workspace,
    pooled: Floats,
    running: Floats,
    target: Floats,
    l2: float,
    damping: float,
    step: float,
) -> None:
    """Take the examples' mean `step`, or a shorter one if their sum asks for it.

    The size of a part's gradient, |marginal - indicator|, is on average twice its variance.
    """
    size = data.costs.first_local
    squares = weighted = full(pooled, 0)
    for j in range(0, size, LANES):
        change = load(pooled, j) - load(running, j)
        store(data.scores, j, change)
        squares += change * change
        weighted += change * change * load(pooled, size + j) * full(pooled, data.scorer.gain(j))
        store(pooled, j, full(pooled, 0))
        store(pooled, size + j, full(pooled, 0))
    if lane_sum(squares) > 0:
        step = min(step, 1 / (1 + damping * lane_sum(weighted) / lane_sum(squares) / (4 * l2)))
        add_rows(data.scores, size, step, running)
        data.scorer.add_shared(data.scores, -step / (2 * l2), target)


@inner
def _differences(
    data: Workspace, state: DualState, i: int, running: Floats
) -> tuple[float, float, float]:
    """Turn the local marginals into d, the fresh gradient less the running one.

    It returns |d|^2, the summed variances of each row's d . indicators, and that sum weighted by
    the rows' squared norms. The variance is taken halfway between the fresh marginals and the
    running ones. It is exact for a row with one label. Otherwise a row's parts count as
    independent, and twice.
    """
    offsets, width, first_local = data.costs.offsets, data.costs.width, data.costs.first_local
    zero = full(running, 0)
    squares, variances, weighted = zero, zero, zero
    mean_squares = weighted_mean_squares = 0.0
    for t in range(offsets[i + 1] - offsets[i]):
        at, first, second = first_local + t * width, zero, zero
        for j in range(at, at + width, LANES):
            marginals = load(data.scores, j)
            change = _fresh_gradient(data, j) - load(running, j - first_local)
            store(data.scores, j, change)
            halfway = marginals - full(change, 0.5) * change
            moment = halfway * change
            if not state.one_label_per_row:
                moment = full(change, 2) * moment * (full(change, 1) - halfway)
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
    return (
        float(lane_sum(squares)),
        lane_sum(variances) - mean_squares,
        lane_sum(weighted) - weighted_mean_squares,
    )


@inner
def _adapt_damping(data: Workspace, state: DualState, i: int) -> None:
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
