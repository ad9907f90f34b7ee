"""Proximal SDCA (Shalev-Shwartz and Zhang 2016) for a linear model.

An example's dual variables are derivatives of its loss in its scores, kept in `LinearSum.memory`.
Moving them by d moves the example's own scores by -stiffness * d.
"""

import math
from typing import Any

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import prefetch
from latticework.arrays import Floats, Ints
from latticework.linear.kernels.examples import (
    HINGE,
    HUBER,
    LOGISTIC,
    MULTINOMIAL,
    LinearSum,
    softmax,
)
from latticework.linear.kernels.rows import (
    AHEAD,
    Rows,
    add_outer,
    column,
    prefetch_row,
    row_scores,
    span,
)

_TINY = 1e-300


@inline
def _logistic_step(margin: float, old: float, stiffness: float) -> float:
    """The p with logit(p) + margin + stiffness * (p - old) = 0.

    By symmetry the logit is negative. The equation is convex there, so Newton's method is safe.
    """
    flipped, logit = margin + stiffness * (0.5 - old) < 0, math.log(old / (1 - old))
    if flipped:
        margin, old, logit = -margin, 1 - old, -logit
    highest, p = min(stiffness * old - margin, 0.0), old
    if not -math.inf < logit <= 0:  # else it starts from `old`, which is soon near the answer
        logit = min(-margin, 0.0)
        p = 1 / (1 + math.exp(-logit))
    for _ in range(60):
        variance = p * (1 - p)
        step = -(logit + margin + stiffness * (p - old)) / (1 + stiffness * variance)
        if abs(step) < 0.05:
            p += variance * step
            break
        logit = min(logit + step, highest)
        p = 1 / (1 + math.exp(-logit))
    return 1 - p if flipped else p


@inline
def _best_dual(data: LinearSum, score: float, target: float, old: float, stiffness: float) -> Any:
    if data.kind == LOGISTIC:
        return -target * _logistic_step(target * score, -target * old, stiffness)
    if data.kind == HUBER:
        return max(min(old + (score - target - old) / (1 + stiffness), data.delta), -data.delta)
    slack = 1 - target * score - stiffness * target * old
    if data.kind == HINGE:
        return -target * max(min(slack / max(stiffness, _TINY), 1.0), 0.0)
    return -target * max(slack / (stiffness + 0.5), 0.0)


@inner
def _multinomial_step(scores: Floats, targets: Floats, old: Floats, stiffness: float) -> None:
    """Turn the scores into the best duals on the line from the old ones to the model's own."""
    softmax(scores)
    size = first_slope = 0.0
    for k in range(len(scores)):
        change = scores[k] - targets[k] - old[k]
        size += stiffness * change * change
        first_slope += change * math.log(scores[k] + _TINY)
        scores[k] = change
    low, high, step = 0.0, 1.0, 1 / (2 + stiffness / 2)
    for _ in range(20):
        slope, curvature = first_slope - step * size, size + _TINY
        for k in range(len(scores)):
            p = max(old[k] + targets[k] + step * scores[k], _TINY)
            slope -= scores[k] * math.log(p)
            curvature += scores[k] * scores[k] / p
        low, high = (step, high) if slope > 0 else (low, step)
        last, step = step, step + slope / curvature
        if not low <= step <= high:
            step = (low + high) / 2
        if abs(step - last) < 0.03 * min(step, 1.1 - step):
            break
    for k in range(len(scores)):
        scores[k] = old[k] + step * scores[k]


@inner
def _thresholded_scores(rows: Rows, i: Any, point: Floats, level: float, out: Floats) -> None:
    size = np.uint64(len(out))
    start, stop = span(rows, i)
    for k in range(size):
        total = 0.0
        for at in range(start, stop):
            entry = point[column(rows, i, at) * size + k]
            total += rows.values[at] * (entry - max(min(entry, level), -level))
        out[k] = total


@kernel
def improve_duals(
    data: LinearSum,
    order: Ints,
    point: Floats,
    norms: Floats,
    l1: float,
    l2: float,
    coupling: float,
    distances: Floats,
) -> None:
    """Visit examples in turn. An intercept acts as a feature whose square is `coupling`."""
    rows, scores, primal_scale = data.rows, data.scores, 1 / (2 * l2)
    first_free, last = rows.width * len(scores), len(order) - 1
    for t in range(len(order)):
        i, soon, later = order[t], order[min(t + 2, last)], order[min(t + 6, last)]
        prefetch(rows.indptr, later)
        prefetch_row(rows, soon, AHEAD)
        prefetch(data.sample_weights, soon)
        prefetch(norms, soon)
        prefetch(distances, soon)
        prefetch(data.targets, soon * len(scores))
        prefetch(data.memory, soon * len(scores))
        weight = data.sample_weights[i]
        stiffness = weight * (norms[i] + coupling) * primal_scale
        if l1:
            _thresholded_scores(rows, i, point, l1 * primal_scale, scores)
        else:
            row_scores(rows, i, point, scores)
        for k in range(len(point) - first_free):
            scores[k] += point[first_free + k]
        if data.kind == MULTINOMIAL:
            _multinomial_step(scores, data.targets[i], data.memory[i], stiffness)
        moved = 0.0
        for k in range(len(scores)):
            old, new = data.memory[i, k], scores[k]
            if data.kind != MULTINOMIAL:
                new = _best_dual(data, scores[k], data.targets[i, k], old, stiffness)
            data.memory[i, k], scores[k] = new, (old - new) * weight * primal_scale
            moved += (new - old) * (new - old)
        distances[i] = weight * math.sqrt(moved * (norms[i] + coupling))
        add_outer(rows, i, scores, point)
        for k in range(len(point) - first_free):
            point[first_free + k] += coupling * scores[k]
