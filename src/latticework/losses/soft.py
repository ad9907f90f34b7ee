"""The soft maximum over outputs, less the gold output's score.

At temperature 1 and with no costs this is the negative log-likelihood (Lafferty, McCallum and
Pereira 2001). With costs it is the hinge, smoothed by entropy (Pillutla et al. 2018).
"""

from latticework._jit import inner, kernel
from latticework._jit.rows import add_rows, copy_rows, scale_rows
from latticework._jit.simd import LANES, full, lane_sum, load, maximum
from latticework.arrays import Floats
from latticework.losses.workspace import (
    Workspace,
    add_indicators,
    note_miss,
    score_with_costs,
    total_score,
)


@inner
def soft_loss(data: Workspace, i: int, table: Floats, temperature: float) -> float:
    """The unweighted loss. It leaves the gradient in the scores in `data.scores`."""
    scores, size = data.scores, data.scorer.size(i)
    score_with_costs(data, i, table, 0.0)
    if temperature != 1:
        scale_rows(scores, size, 1 / temperature)
    if data.is_partial[i]:  # The gold term covers every output that agrees with what is known.
        copy_rows(scores, size, data.spare)
        data.allowed.add_to(i, data.spare)
        gold = data.oracle.marginals(i, data.spare)
        log_partition = data.oracle.marginals(i, scores)
        add_rows(data.spare, size, -1.0, scores)
        scale_rows(data.spare, size, 0.0)
    else:
        gold = total_score(data.gold.of(i), scores)
        log_partition = data.oracle.marginals(i, scores)
        add_indicators(data.gold.of(i), -1.0, scores)
    note_miss(data, i, gold - log_partition, gold)
    return temperature * (log_partition - gold)


@inner
def _expected_cost(data: Workspace, i: int) -> float:
    """The costs times the residuals. A forbidden part has no residual, and must add no NaN."""
    costs, total = data.costs, full(data.scores, 0)
    for t in range(costs.offsets[i + 1] - costs.offsets[i] if len(costs.choices) else 0):
        at, row = costs.first_local + t * costs.width, costs.choices[costs.offsets[i] + t]
        for j in range(0, costs.width, LANES):
            finite = maximum(load(costs.values, row * costs.width + j), full(total, -1e300))
            total += finite * load(data.scores, at + j)
    return float(lane_sum(total))


@kernel
def soft_pass(
    data: Workspace, first: int, last: int, table: Floats, gradient: Floats, temperature: float
) -> tuple[float, float]:
    """The weighted loss and expected cost. Adds the gradient, unless `gradient` is empty."""
    total = total_cost = 0.0
    for i in range(first, last):
        total += data.weights[i] * soft_loss(data, i, table, temperature)
        if len(gradient):
            total_cost += data.weights[i] * _expected_cost(data, i)
            data.scorer.project(i, data.scores)
            data.scorer.add(i, data.scores, data.weights[i], gradient)
    return total, total_cost
