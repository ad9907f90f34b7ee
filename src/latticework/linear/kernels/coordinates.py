"""Coordinate descent along the columns of X, which never forms the Hessian."""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework.arrays import Floats, Ints
from latticework.linear.kernels.rows import (
    AHEAD,
    FOUR,
    ONE,
    THREE,
    TWO,
    Rows,
    is_dense,
    prefetch_entry,
    prefetch_row,
    row_add,
    span,
)
from latticework.optim.sweeps import coordinate_minimum


class Coordinates(NamedTuple):
    """A linear model's Hessian on chosen weights, and a move along them.

    Example i's Hessian in its scores is diag(c) - outer(c, p), where c is curvatures[:, i] and p
    is probabilities[:, i].
    """

    columns: Rows
    places: Ints  # (chosen,): each weight's row of `columns`
    outputs: Ints  # (chosen,)
    n_penalised: int  # the rest are free
    curvatures: Floats  # (outputs, examples)
    probabilities: Floats  # (outputs, examples), or empty where the outputs are independent
    diagonal: Floats  # (chosen,): negative until it is first needed
    moves: Floats  # (outputs + 1, examples): the scores' changes, and last their mean under p
    fall: Floats  # (1,): of the model in the last sweep, at least


@inline
def _term(columns: Rows, at: Any, curvatures: Floats, vector: Floats) -> Any:
    row = np.uint32(columns.indices[at])
    return columns.values[at] * curvatures[row] * vector[row]


@inline
def _weighted_dot(columns: Rows, j: Any, c: Floats, vector: Floats) -> float:
    """As `row_dot`, with a curvature c for each example."""
    at, stop = span(columns, j)
    a = b = 0.0
    if is_dense(columns, j):
        for i in range(stop - at):
            a += columns.values[at + i] * c[i] * vector[i]
        return a
    while at + FOUR <= stop:
        prefetch_entry(columns, at, AHEAD // 4)
        a += _term(columns, at, c, vector) + _term(columns, at + ONE, c, vector)
        b += _term(columns, at + TWO, c, vector) + _term(columns, at + THREE, c, vector)
        at += FOUR
    for k in range((stop - at) % FOUR):
        a += _term(columns, at + k, c, vector)
    return a + b


@inner
def _diagonal(model: Coordinates, j: Any, k: Any) -> float:
    columns, curvatures, total = model.columns, model.curvatures[k], 0.0
    (start, stop), dense = span(columns, j), is_dense(columns, j)
    for at in range(start, stop):
        row = np.uint32(at - start if dense else columns.indices[at])
        rest = 1 - model.probabilities[k, row] if len(model.probabilities) else 1.0
        total += columns.values[at] ** 2 * curvatures[row] * rest
    return total


@inline
def _add_weighted(columns: Rows, j: Any, factor: float, probabilities: Floats, out: Floats) -> None:
    start, stop = span(columns, j)
    for at in range(start, stop):
        row = np.uint32(at - start if is_dense(columns, j) else columns.indices[at])
        out[row] += factor * columns.values[at] * probabilities[row]


@kernel
def sweep_columns(
    model: Coordinates, order: Ints, gradient: Floats, weights: Floats, l1: float, l2: float
) -> float:
    """Visit the chosen weights in `order`. Returns the largest subgradient met."""
    columns, mean, worst = model.columns, model.moves[len(model.curvatures)], 0.0
    model.fall[0] = 0.0
    for t, c in enumerate(order):
        prefetch_row(columns, model.places[order[min(t + 1, len(order) - 1)]], 64)
        j, k, scale = model.places[c], model.outputs[c], 1.0 * (c < model.n_penalised)
        slope = gradient[c] + _weighted_dot(columns, j, model.curvatures[k], model.moves[k])
        if len(model.probabilities):
            slope -= _weighted_dot(columns, j, model.curvatures[k], mean)
        if weights[c] == 0 and abs(slope) <= scale * l1:
            continue
        if model.diagonal[c] < 0:
            model.diagonal[c] = _diagonal(model, j, k)
        best, violation = coordinate_minimum(
            weights[c], slope, model.diagonal[c], scale * l1, scale * l2
        )
        change, weights[c], worst = best - weights[c], best, max(worst, violation)
        model.fall[0] += abs(change) * violation / 2
        row_add(columns, j, change, model.moves[k], 0)
        if len(model.probabilities):
            _add_weighted(columns, j, change, model.probabilities[k], mean)
    return worst
